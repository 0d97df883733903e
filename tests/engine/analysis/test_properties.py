import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from posterm.engine.analysis.joint import create_joint
from posterm.engine.analysis.marginal import create_marginal
from posterm.engine.analysis.settings import VariableRef
from posterm.engine.analysis.summary import summarise

SEEDS = st.integers(0, 10**6)
limit_examples = settings(max_examples=8)


def draw_sample(seed):
    """Return a skewed or bimodal variable, integer weights and χ² values."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(3, 1500))
    x = np.exp(z[0] / 2) if seed % 2 else z[0] + rng.choice([-4, 4], 1500)
    return x, rng.integers(1, 4, 1500).astype(float), (z**2).sum(axis=0)


@pytest.fixture(scope="module")
def compute_statistics(make_chain):
    def summarise_to_array(x, weights, chi2):
        result = summarise(make_chain({"x": x}, raw_weights=weights, chi2=chi2))["x"]
        regions = result.credible + result.confidence
        endpoints = [value for region in regions for segment in region.pieces for value in segment]
        estimates = [result.best_fit, result.mean, result.std, result.median, result.mode]
        return np.array(estimates + endpoints)

    return summarise_to_array


@limit_examples
@given(SEEDS, st.sampled_from([1e-40, 0.37, 1e3, 1e40]))
def test_statistics_scale_with_column(compute_statistics, seed, factor):
    x, weights, chi2 = draw_sample(seed)
    scaled = compute_statistics(x * factor, weights, chi2) / factor
    np.testing.assert_allclose(scaled, compute_statistics(x, weights, chi2), rtol=1e-6)


@limit_examples
@given(SEEDS)
def test_statistics_are_invariant_to_row_order(compute_statistics, seed):
    order = np.random.default_rng(seed).permutation(1500)
    shuffled = compute_statistics(*(column[order] for column in draw_sample(seed)))
    np.testing.assert_allclose(shuffled, compute_statistics(*draw_sample(seed)), rtol=1e-6)


@limit_examples
@given(SEEDS, st.sampled_from([1e-300, 0.1, 1e300]), st.sampled_from([-4000, 1e5]))
def test_statistics_are_invariant_to_weight_scale_and_chi2_offset(
    compute_statistics, seed, factor, shift
):
    x, weights, chi2 = draw_sample(seed)
    transformed = compute_statistics(x, weights * factor, chi2 + shift)
    np.testing.assert_allclose(transformed, compute_statistics(x, weights, chi2), rtol=1e-6)


@limit_examples
@given(SEEDS)
def test_statistics_ignore_rows_with_zero_weight_and_high_chi2(compute_statistics, seed):
    x, weights, chi2 = draw_sample(seed)
    padding = np.append(np.random.default_rng(seed).uniform(-20, 20, 499), 1e200)
    padded = compute_statistics(
        np.r_[x, padding], np.r_[weights, np.zeros(500)], np.r_[chi2, np.full(500, 1e3)]
    )
    np.testing.assert_allclose(padded, compute_statistics(x, weights, chi2), rtol=1e-6)


@limit_examples
@given(SEEDS)
def test_integer_weights_equal_repeated_rows(make_chain, seed):
    x, weights, _ = draw_sample(seed)
    rows = np.repeat(x, weights.astype(int))
    result = create_marginal(make_chain({"x": x}, raw_weights=weights), VariableRef("x"))
    probabilities = [0.025, 0.25, 0.5, 0.9]
    assert (result.mean, result.std) == pytest.approx((rows.mean(), rows.std()))
    expected = np.quantile(rows, probabilities, method="averaged_inverted_cdf")
    np.testing.assert_allclose(result.compute_quantiles(probabilities), expected, rtol=1e-14)


def test_statistics_are_independent_of_bin_limits(make_chain):
    x, weights, chi2 = draw_sample(1)
    columns = {"x": x, "y": draw_sample(2)[0]}
    unlimited, limited = (
        create_joint(make_chain(columns, raw_weights=weights, chi2=chi2), x_ref, VariableRef("y"))
        for x_ref in (VariableRef("x"), VariableRef("x", bin_limits=(1, 2)))
    )
    assert limited.x.view_range == limited.profile.x_range == (1, 2)
    assert (limited.x.mean, limited.x.mode) == (unlimited.x.mean, unlimited.x.mode)
    assert (limited.x.credible, limited.x.confidence) == (
        unlimited.x.credible,
        unlimited.x.confidence,
    )
    for a, b in zip(
        unlimited.credible + unlimited.confidence,
        limited.credible + limited.confidence,
        strict=True,
    ):
        np.testing.assert_array_equal(np.concatenate(a.paths), np.concatenate(b.paths))
