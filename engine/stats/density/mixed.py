"""The joint density of a discrete and a continuous variable, smooth along the continuous one."""

import numpy as np

from posterm.engine.stats.binning import compute_cell_centres, compute_cell_indices
from posterm.engine.stats.bounds import Support
from posterm.engine.stats.density.kde import estimate_density_1d
from posterm.engine.stats.density.results import Density1D, Density2D
from posterm.engine.util.array_types import FloatArray, Range

MAX_STRIPS = 24  # each costs a kernel density estimate
_CELL_COUNT = 200
_MIN_STRIP_SAMPLES = 25  # effective samples; a strip with fewer gets a coarse histogram
_CELLS_PER_COARSE_BIN = 20


def estimate_mixed_density(
    discrete: FloatArray,
    continuous: FloatArray,
    weights: FloatArray,
    *,
    bin_layout: tuple[Range, int],
    support: Support,
    span: Range,
    bandwidth: str | float,
    efficiency: float,
) -> Density2D:
    """Return a density with one strip per bin of `bin_layout`, indexed [discrete][continuous].

    `support` and `span` refer to `continuous`. `efficiency` is the ratio of the number of
    independent samples to Kish's effective sample size.
    """
    strip_span, strip_count = bin_layout
    edges = np.linspace(*span, _CELL_COUNT + 1)
    mass = np.zeros((strip_count, _CELL_COUNT))
    strips = compute_cell_indices(discrete, strip_span, strip_count)
    for index in range(strip_count):
        rows = strips == index
        if not (probability := float(weights.sum(where=rows))):
            continue
        values, strip_weights = continuous[rows], weights[rows] / probability
        sample_size = efficiency / float(np.square(strip_weights).sum())
        if values.min() == values.max():  # as in a model that fixes the other variable
            mass[index] = probability * np.histogram(values[:1], edges)[0]
            continue
        if sample_size < _MIN_STRIP_SAMPLES:
            coarse = np.histogram(values, edges[::_CELLS_PER_COARSE_BIN], weights=strip_weights)[0]
            mass[index] = probability * coarse.repeat(_CELLS_PER_COARSE_BIN) / _CELLS_PER_COARSE_BIN
            continue
        density = estimate_density_1d(
            values, strip_weights, bandwidth=bandwidth, support=support, effective_size=sample_size
        )
        mass[index] = probability * _integrate_cells(density, edges)
    area = (strip_span[1] - strip_span[0]) / strip_count * (edges[1] - edges[0])
    centres = compute_cell_centres(strip_span, strip_count), compute_cell_centres(span, _CELL_COUNT)
    return Density2D(*centres, mass / area, smooth=False)


def _integrate_cells(density: Density1D, edges: FloatArray) -> FloatArray:
    """Return the integral of `density` between each pair of consecutive `edges`."""
    if density.smooth:
        nodes = density.x
        increments = np.diff(nodes) * (density.values[1:] + density.values[:-1]) / 2
    else:
        nodes = np.linspace(*density.x_range, len(density.x) + 1)
        increments = np.diff(nodes) * density.values
    cumulative: FloatArray = np.interp(edges, nodes, np.concatenate([[0], increments.cumsum()]))
    return cumulative[1:] - cumulative[:-1]
