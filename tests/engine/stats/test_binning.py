import numpy as np
import pytest

from posterm.engine.stats.binning import bin_weights, compute_cell_indices, iterate_row_blocks
from posterm.engine.stats.bounds import Support
from posterm.engine.stats.density.results import Density1D, Density2D


def test_cell_indices_include_edges_and_map_others_to_overflow():
    values = np.array([0, 0.49, 0.5, 1, np.nextafter(1, 2), -1e-300, np.nan, np.inf, -1e308])
    assert compute_cell_indices(values, (0, 1), 2).tolist() == [0, 0, 1, 1, 2, 2, 2, 2, 2]


def test_bin_weights_matches_numpy_across_row_blocks():
    x, y, weights = np.random.default_rng(0).random((3, 300_000))
    assert len(list(iterate_row_blocks(len(weights)))) > 1
    spans = [(0.1, 0.9), (0.2, 1.0)]
    expected = np.histogram2d(x, y, (7, 5), spans, weights=weights)[0]
    assert bin_weights([x, y], weights, spans, (7, 5)) == pytest.approx(expected)


def test_support_wraps_only_if_periodic():
    values = np.array([-10.0, 370, 20])
    assert Support(0, 360, periodic=True).wrap_values(values).tolist() == [350, 10, 20]
    assert Support(0, 360).wrap_values(values) is values


def test_density_modes_include_tied_maxima():
    x = np.array([0.5, 1.5, 2.5])
    histogram = Density1D(x, np.array([0.4, 0.2, 0.4]), smooth=False)
    assert (histogram.modes, histogram.x_range) == ((0.5, 2.5), (0, 3))
    assert Density2D(x, x, np.diag([1.0, 0, 1]), smooth=False).modes == ((0.5, 0.5), (2.5, 2.5))
