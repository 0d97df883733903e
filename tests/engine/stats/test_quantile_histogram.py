import numpy as np
import pytest

from posterm.engine.stats.quantile_histogram import SampleHistogram

ROW_COUNT = 20_000
UNIFORM_WEIGHTS = np.full(ROW_COUNT, 1 / ROW_COUNT)
NORMAL = np.random.default_rng(0).normal(size=ROW_COUNT)


@pytest.mark.parametrize("weight", [0, 1e-30])
def test_display_range_ignores_negligible_weight_outlier(weight):
    display_range = SampleHistogram(
        np.append(NORMAL, 1000), np.append(UNIFORM_WEIGHTS, weight)
    ).display_range
    assert display_range == SampleHistogram(NORMAL, UNIFORM_WEIGHTS).display_range
    assert display_range == pytest.approx((-3.5, 3.5), abs=0.3)


@pytest.mark.parametrize("outlier", [1e3, 1e30, -1e300])
def test_display_range_ignores_single_outlier(outlier):
    assert SampleHistogram(
        np.append(NORMAL[1:], outlier), UNIFORM_WEIGHTS
    ).display_range == pytest.approx((-3.5, 3.5), abs=0.3)


def test_display_range_truncates_heavy_tails():
    lower, upper = SampleHistogram(
        np.random.default_rng(1).standard_cauchy(ROW_COUNT), UNIFORM_WEIGHTS
    ).display_range
    assert -60 < lower < -14  # the 95.4% interval is ±14
    assert 14 < upper < 60


@pytest.mark.parametrize(
    "values",
    [
        NORMAL,
        np.exp(20 * NORMAL),
        2459000.5 + 1e-5 * NORMAL,
        np.where(NORMAL < 0.2, 0, NORMAL),
        NORMAL.round(),
    ],
    ids=["normal", "decades", "offset", "point mass", "integers"],
)
def test_quantiles_are_accurate_relative_to_spacing(values):
    probabilities = [0.1, 0.25, 0.5, 0.75, 0.99]
    exact = np.quantile(values, probabilities, method="inverted_cdf")
    gaps = np.diff(exact)
    min_gaps = np.minimum(np.r_[gaps, np.inf], np.r_[np.inf, gaps])
    assert (
        abs(SampleHistogram(values, UNIFORM_WEIGHTS).compute_quantiles(probabilities) - exact)
        <= 0.1 * min_gaps
    ).all()


def test_lattice_step_detects_uniform_spacing():
    assert SampleHistogram(
        np.round(NORMAL * 4) / 4 + 0.1, UNIFORM_WEIGHTS
    ).lattice_step == pytest.approx(0.25)
    assert SampleHistogram(NORMAL, UNIFORM_WEIGHTS).lattice_step is None
    assert (
        SampleHistogram(np.resize([0, 1, np.pi], ROW_COUNT), UNIFORM_WEIGHTS).lattice_step is None
    )


def test_duplication_factor_counts_repeated_rows():
    assert SampleHistogram(NORMAL, UNIFORM_WEIGHTS).duplication_factor == 1
    assert SampleHistogram(
        NORMAL[: ROW_COUNT // 5].repeat(5), UNIFORM_WEIGHTS
    ).duplication_factor == pytest.approx(5, rel=0.25)
