import numpy as np
import pytest
from scipy import stats

from posterm.engine.analysis.joint import create_joint
from posterm.engine.analysis.marginal import create_marginal
from posterm.engine.analysis.settings import EstimatorSettings, VariableRef
from posterm.engine.analysis.summary import summarise
from posterm.engine.formatting.numbers import format_probability
from posterm.engine.model.chain import SamplingMethod
from posterm.engine.tables import format_summaries

X, Y, SIZE = VariableRef("x"), VariableRef("y"), 4000


def draw_stratified(distribution, rng):
    return rng.permutation(distribution.ppf((np.arange(SIZE) + 0.5) / SIZE))


@pytest.mark.parametrize(
    ("distribution", "expected_texts"),
    [
        (stats.bernoulli(0.02), ["P(1) = 2.0%"] * 2),
        (stats.poisson(0.3), [f"≤ 1 ({stats.poisson(0.3).cdf(1):.1%})", "≤ 2 (99.65%)"]),
        (
            stats.rv_discrete(values=([1, 2, 3], [0.1, 0.8, 0.1])),
            ["= 2 (80.0%)", "[1, 3] (> 99.9%)"],
        ),
        (stats.binom(3, 0.9), [f"≥ 2 ({stats.binom(3, 0.9).sf(1):.1%})", "≥ 1 (99.90%)"]),
    ],
)
def test_discrete_limit_states_actual_probability(make_chain, rng, distribution, expected_texts):
    result = create_marginal(make_chain({"x": draw_stratified(distribution, rng)}), X)
    assert [result.get_limit(index).text for index in (0, 1)] == expected_texts
    values, probabilities = np.array(result.probabilities).T
    np.testing.assert_allclose(probabilities, distribution.pmf(values), atol=1 / SIZE)


def test_probabilities_use_weights(make_chain):
    x = np.resize([-1, 1], SIZE)
    result = create_marginal(make_chain({"x": x}, raw_weights=2.0 + x), X)
    np.testing.assert_allclose(result.probabilities, [(-1, 0.25), (1, 0.75)])
    assert result.mode == 1


def test_discrete_hdi_excludes_improbable_value(make_chain, rng):
    distribution = stats.rv_discrete(values=([0, 1, 2, 3], [0.4, 0.1, 0.25, 0.25]))
    chain = make_chain({"x": draw_stratified(distribution, rng)})
    assert (
        create_marginal(chain, X, EstimatorSettings(interval="hdi")).get_limit().text
        == "{0} ∪ [2, 3] (90.0%)"
    )


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.normal(size=SIZE).round(1),
        lambda rng: 1e9 * rng.normal(size=SIZE).round(1),
        lambda rng: rng.normal(0.3, 0.012, SIZE).round(2),
        lambda rng: rng.normal(1000, 50, SIZE).round(),
        lambda rng: rng.normal(2459000.5, 0.3, SIZE).astype(np.float32),
        lambda rng: rng.normal(size=8).repeat(SIZE // 8),
        lambda rng: rng.normal(1000, 100, 10).round().repeat(SIZE // 10),
    ],
    ids=["tenths", "scaled", "two digits", "units", "float32", "repeated", "repeated and rounded"],
)
def test_rounded_or_repeated_samples_are_continuous(make_chain, rng, draw):
    assert create_marginal(make_chain({"x": draw(rng)}), X).probabilities == ()


@pytest.mark.parametrize("values", [[0, 1e9], [0.5, 1, 1.5], [0, 1, np.pi]])
def test_few_recurring_values_are_discrete(make_chain, rng, values):
    result = create_marginal(make_chain({"x": rng.choice(values, SIZE)}), X)
    assert [value for value, _ in result.probabilities] == values


def test_point_mass_gives_closed_limit(make_chain, rng):
    x = np.where(np.arange(SIZE) % 50, 0, rng.exponential(size=SIZE))
    result = create_marginal(make_chain({"x": x}), X)
    assert result.probabilities == ()
    assert result.get_limit().text in ("≤ 0 (98.0%)", "= 0 (98.0%)")


def test_probability_digits_account_for_autocorrelation(make_chain, rng):
    x = np.cumsum(rng.random(20_000) < 0.01) % 2
    assert create_marginal(
        make_chain({"x": x}, sampling=SamplingMethod.MCMC), X
    ).get_limit().text == (f"P(1) = {x.mean():.0%}")


@pytest.mark.parametrize(
    ("probability", "sample_size", "text"),
    [(0.3045, 100, "30%"), (1, 1000, "> 99.7%"), (1e-7, 1000, "< 0.4%"), (2e-4, 1e6, "0.020%")],
)
def test_format_probability_never_rounds_to_zero_or_one(probability, sample_size, text):
    assert format_probability(probability, sample_size) == text


@pytest.mark.parametrize(
    ("table_format", "expected"),
    [
        ("table", "P(1) = 2.0%"),
        ("markdown", "| x | P(1) = 2.0% |"),
        ("latex", r"\multicolumn{2}{c}{$P(1) = 2.0\%$}"),
        ("csv", "probability,0.02"),
        ("json", '"text": "P(1) = 2.0%"'),
    ],
)
def test_every_table_format_includes_probability(make_chain, rng, table_format, expected):
    chain = make_chain({"x": draw_stratified(stats.bernoulli(0.02), rng)})
    assert expected in format_summaries(summarise(chain), table_format)


def test_discrete_confidence_intervals_end_on_values(make_chain, rng):
    x = rng.integers(0, 7, SIZE)
    result = create_marginal(make_chain({"x": x}, chi2=((x - 3) / 1.4) ** 2), X)
    assert [intervals.pieces for intervals in result.confidence] == [((2, 4),), ((1, 5),)]
    assert "discrete" in result.profile_caveat


@pytest.mark.parametrize(
    "settings",
    [
        EstimatorSettings(),
        EstimatorSettings(bandwidth="scott"),
        EstimatorSettings(kde=False, bins=9),
    ],
)
def test_credible_contours_exclude_gaps_between_values(
    make_chain, mask_enclosed_points, rng, settings
):
    x = rng.integers(0, 2, 20_000)
    y = rng.normal(3 * x)
    for contour in create_joint(make_chain({"x": x, "y": y}), X, Y, settings).credible:
        coverage = mask_enclosed_points(contour.paths, x, y).mean()
        assert contour.level - 0.01 < coverage < contour.level + (0.03 if settings.kde else 0.2)
        assert not mask_enclosed_points(contour.paths, np.full(len(y), 0.5), y).any()


def test_spike_and_slab_has_point_hdi_and_histogram_density(make_chain, rng):
    chain = make_chain({"x": rng.permutation(np.r_[np.zeros(3200), rng.normal(size=800)])})
    result = create_marginal(chain, X, EstimatorSettings(interval="hdi"))
    assert result.get_limit().text == "= 0 (80.0%)"
    assert not result.density.smooth
