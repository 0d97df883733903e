import numpy as np
import pytest

from posterm.engine.stats.bounds import Support
from posterm.engine.stats.density.histogram import compute_histogram_1d, compute_histogram_2d

ROW_COUNT = 5000
RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(2, ROW_COUNT))
WEIGHTS = RNG.dirichlet(np.ones(ROW_COUNT))


def test_histogram_1d_normalises_by_total_weight_with_partial_span():
    density = compute_histogram_1d(X, WEIGHTS, bins=10, span=(0, 2))
    assert density.values == pytest.approx(np.histogram(X, 10, (0, 2), weights=WEIGHTS)[0] / 0.2)
    assert density.x_range == pytest.approx((0, 2))
    assert not density.smooth


def test_histogram_2d_is_indexed_x_then_y():
    spans = ((-1, 3), (-2, 0))
    density = compute_histogram_2d(X, Y, WEIGHTS, bins=4, spans=spans)
    assert density.values == pytest.approx(np.histogram2d(X, Y, 4, spans, weights=WEIGHTS)[0] / 0.5)


def test_histogram_1d_ignores_zero_weight_row():
    expected, padded = (
        compute_histogram_1d(X, WEIGHTS),
        compute_histogram_1d(np.r_[X, 1000], np.r_[WEIGHTS, 0]),
    )
    assert padded.x == pytest.approx(expected.x)
    assert padded.values == pytest.approx(expected.values)


def test_histogram_1d_uses_one_bin_per_integer():
    values = np.resize([1.0, 2, 2, 4], ROW_COUNT)
    density = compute_histogram_1d(values, np.full(ROW_COUNT, 1 / ROW_COUNT))
    assert density.x == pytest.approx([1, 2, 3, 4])
    assert density.values == pytest.approx([0.25, 0.5, 0, 0.25])


def test_histogram_1d_avoids_aliasing_with_many_integers():
    density = compute_histogram_1d(
        np.resize(np.arange(500.0), ROW_COUNT), np.full(ROW_COUNT, 1 / ROW_COUNT)
    )
    assert density.values[:-1] == pytest.approx(1 / 500)


def test_histogram_1d_wraps_periodic_values():
    density = compute_histogram_1d(10 * X, WEIGHTS, bins=4, support=Support(0, 360, periodic=True))
    expected = [WEIGHTS[X >= 0].sum(), 0, 0, WEIGHTS[X < 0].sum()]
    assert density.values * 90 == pytest.approx(expected)
