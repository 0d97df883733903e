import re

import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter

from posterm.engine.analysis.limits.monte_carlo import estimate_error
from posterm.engine.analysis.limits.selection import format_estimate, format_region
from posterm.engine.analysis.marginal import create_marginal
from posterm.engine.analysis.settings import EstimatorSettings, VariableRef
from posterm.engine.analysis.summary import summarise
from posterm.engine.formatting.limits import format_two_sided
from posterm.engine.model.chain import SamplingMethod
from posterm.engine.tables import format_summaries
from posterm.tui.workers.variable_previews import format_estimates

X = VariableRef("x")


def draw_autoregressive(rng, size, correlation):
    return lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], rng.normal(size=size))


def count_decimals(text):
    return max(map(len, re.findall(r"\.(\d+)", text)), default=0)


def test_monte_carlo_errors_match_closed_forms(make_chain):
    size = 10_000
    result = create_marginal(make_chain({"x": stats.norm.ppf((np.arange(size) + 0.5) / size)}), X)
    for probability, estimate in result.quantile_estimates.items():
        expected = np.sqrt(probability * (1 - probability) / size) / stats.norm.pdf(
            stats.norm.ppf(probability)
        )
        assert estimate.error == pytest.approx(expected, rel=0.05)
    assert estimate_error(result, "mean") == pytest.approx(0.01, rel=0.01)


@pytest.mark.parametrize("interval", ["equal-tail", "hdi"])
@pytest.mark.parametrize(
    ("sampling", "decimals"), [(SamplingMethod.DRAWS, 2), (SamplingMethod.MCMC, 1)]
)
def test_autocorrelation_reduces_printed_digits(make_chain, rng, sampling, decimals, interval):
    # τ = 399, so the error of the median is 0.13, against 0.007 for independent draws.
    x = 5 + 0.8 * draw_autoregressive(rng, 20_000, 0.995)
    result = create_marginal(
        make_chain({"x": x}, sampling=sampling), X, EstimatorSettings(interval=interval)
    )
    assert count_decimals(result.get_limit().text) == decimals
    assert (
        count_decimals(format_region(result, result.credible, 1, is_credible=True).text) <= decimals
    )
    assert count_decimals(" ".join(format_estimates(result))) == decimals


def test_format_estimate_rounds_mean_below_error_to_zero(make_chain, rng):
    draws = rng.normal(size=1000)
    result = create_marginal(make_chain({"x": 1e-5 + np.append(draws, -draws)}), X)
    assert format_estimate(result, "mean") == "0.00"  # its error is 1 / √2000 = 0.02
    assert repr(result.mean) in format_summaries(summarise(result.chain), "csv")


def test_format_estimate_limits_best_fit_digits_in_high_dimensions(make_chain, rng):
    x = rng.normal(size=(12, 20_000))
    chain = make_chain({"x": 5 + x[0]}, chi2=np.square(x).sum(axis=0))
    result = create_marginal(chain, X, EstimatorSettings(profile_method="samples"))
    assert format_estimate(result, "best_fit") == f"{result.best_fit:.1f}"


@pytest.mark.parametrize(
    ("centre_and_endpoints", "errors", "text"),
    [
        ((1.0, 0.05, 20.09), (0.03, 0.004, 1.3), "1.00 +19 −0.95"),
        ((0.123, -0.829, 1.075), (0.09, 0.11, 0.12), "0.1 ± 1.0"),
        ((4.8, -5.05, 5.05), (4.8, 0.003, 0.003), "[−5.0, 5.0]"),
    ],
)
def test_format_two_sided_rounds_each_number_to_its_error(centre_and_endpoints, errors, text):
    assert format_two_sided(*centre_and_endpoints, 0.68, errors=errors).text == text


def test_ess_threshold_accounts_for_autocorrelation(make_chain, rng):
    x = rng.normal(size=10).repeat(500)
    result = create_marginal(make_chain({"x": x}, sampling=SamplingMethod.MCMC), X)
    assert (result.get_limit().text, result.credible) == ("too few samples", ())
    assert format_estimates(result) == ("too few samples", "n/a")
