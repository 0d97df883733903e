import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from posterm.engine.stats.weighted import (
    compute_circular_mean,
    compute_mean_and_std,
    compute_quantiles,
)

PROBABILITIES = [0, 0.001, 0.16, 0.25, 0.5, 0.75, 0.975, 1]


@given(st.lists(st.tuples(st.integers(-9, 9), st.integers(0, 4)), min_size=1), st.integers(-12, 12))
def test_quantiles_match_numpy_for_any_bulk_range(rows, bulk_start):
    values, counts = np.array([*rows, (0, 1)]).T
    expected = np.quantile(np.repeat(values, counts), PROBABILITIES, method="averaged_inverted_cdf")
    actual = compute_quantiles(
        values.astype(float), counts / counts.sum(), PROBABILITIES, (bulk_start, bulk_start + 3)
    )
    assert actual.tolist() == expected.tolist()


def test_quantiles_are_exact_for_long_heavy_tailed_column():
    rng = np.random.default_rng(0)
    values, weights = rng.standard_cauchy(200_000), rng.exponential(size=200_000)
    expected = np.quantile(values, PROBABILITIES, weights=weights, method="inverted_cdf")
    assert (
        compute_quantiles(values, weights / weights.sum(), PROBABILITIES, (-5, 5)).tolist()
        == expected.tolist()
    )


@pytest.mark.parametrize(
    ("offset", "scale"), [(2459000.5, 1e-5), (5e-45, 1e-45), (0, 1e-200), (0, 1e200)]
)
def test_mean_and_std_are_accurate_at_any_offset_and_scale(offset, scale):
    rng = np.random.default_rng(1)
    values, weights = offset + scale * rng.normal(size=100_000), rng.random(100_000)
    weights /= weights.sum()
    scores = (values - offset) / scale
    mean, std = compute_mean_and_std(values, weights)
    assert abs(mean - (offset + scale * (weights @ scores))) <= max(
        np.spacing(offset), scale / 1e12
    )
    assert std / scale == pytest.approx(np.cov(scores, aweights=weights, bias=True) ** 0.5, 1e-9)


def test_circular_mean_wraps_around_period():
    assert compute_circular_mean(np.array([350.0, 30]), np.full(2, 0.5), (0, 360)) == pytest.approx(
        10
    )


def test_quantiles_are_exact_near_underflow():
    values = np.arange(1.0, 6.0) * 1e-307
    assert compute_quantiles(values, np.full(5, 0.2), [0.5], (1e-307, 5e-307))[0] == values[2]
