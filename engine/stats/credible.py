"""Highest-density credible regions.

The density estimate sets the shape of a region, and the weighted samples set its threshold (Hyndman
1996). The depth of a point is ln(maximum density / density).
"""

from collections.abc import Callable, Sequence

import numpy as np

from posterm.engine.stats.binning import bin_weights, iterate_row_blocks
from posterm.engine.stats.contours import trace_cell_outlines, trace_contours
from posterm.engine.stats.density.adaptive.bandwidth_selection import AnyFloatArray
from posterm.engine.stats.density.mesh import DensityMesh
from posterm.engine.stats.density.results import Density1D, Density2D, compute_outer_range
from posterm.engine.util.array_types import BoolArray, FloatArray, Range

_MAX_DEPTH = 80.0  # a density this many e-folds below the maximum counts as zero
_GAP_FRACTION = 0.3  # gap between the cells of two discrete values, relative to their spacing
_DEPTH_BIN_COUNT = 8192
_TOLERANCE = 1e-9

type Paths = tuple[FloatArray, ...]


def compute_hdi(
    density: Density1D, values: FloatArray, weights: FloatArray, levels: Sequence[float]
) -> tuple[tuple[Range, ...], ...]:
    """Return the ascending segments of the shortest credible region at each of `levels`.

    A region that wraps around a period has one segment at each end.
    """
    if not density.values.any():
        return tuple(() for _ in levels)
    if not density.smooth:
        edges = np.linspace(*density.x_range, len(density.x) + 1)
        mass = density.values * (edges[1] - edges[0])
        return tuple(
            tuple(
                (float(edges[start]), float(edges[stop])) for start, stop in _find_true_runs(mask)
            )
            for mask in _select_densest_cells(mass, levels)
        )
    x, depth = density.x, _compute_depth(density.values)
    values = density.support.wrap_values(values)
    # Bin the samples first: interpolating each one on a non-uniform grid is several times slower.
    positions, position_weights = _compress_samples(values, weights, x)
    max_depths = _find_depth_thresholds(
        lambda rows: np.interp(positions[rows], x, depth, left=_MAX_DEPTH, right=_MAX_DEPTH),
        position_weights,
        levels,
    )
    return tuple(_find_segments(x, depth, max_depth) for max_depth in max_depths)


def trace_credible_regions(
    density: Density2D,
    x: FloatArray,
    y: FloatArray,
    weights: FloatArray,
    levels: Sequence[float],
    gaps: tuple[bool, bool] = (False, False),
) -> tuple[Paths, ...]:
    """Return closed paths around the smallest credible region at each of `levels`.

    `gaps` separates a histogram's cells along x or y, where each cell is one discrete value.
    """
    if density.mesh is not None:
        return _trace_mesh_regions(density.mesh, x, y, weights, levels)
    x_edges = np.linspace(*density.x_range, len(density.x) + 1)
    y_edges = np.linspace(*density.y_range, len(density.y) + 1)
    mass = density.values * (x_edges[1] - x_edges[0]) * (y_edges[1] - y_edges[0])
    masks = _select_densest_cells(mass, levels)
    edges = [x_edges, y_edges]
    for axis in np.flatnonzero(gaps).tolist():
        edges[axis], masks = _insert_gaps(edges[axis], masks, axis)
    return tuple(trace_cell_outlines(edges[0], edges[1], mask) for mask in masks)


def _insert_gaps(
    edges: FloatArray, masks: list[BoolArray], axis: int
) -> tuple[FloatArray, list[BoolArray]]:
    """Return `edges` and `masks` with an empty cell between adjacent cells along `axis`."""
    margin = _GAP_FRACTION / 2 * (edges[1] - edges[0])
    narrowed_edges = np.column_stack([edges[:-1] + margin, edges[1:] - margin]).ravel()
    return narrowed_edges, [np.insert(m, np.arange(1, len(edges) - 1), False, axis) for m in masks]


def _select_densest_cells(mass: FloatArray, levels: Sequence[float]) -> list[BoolArray]:
    """Return, for each of `levels`, the mask of the smallest set of cells with that `mass`."""
    order = np.argsort(-np.round(mass.ravel(), 12), kind="stable")
    preceding_mass = np.empty(mass.size)
    preceding_mass[order] = mass.ravel()[order].cumsum() - mass.ravel()[order]
    return [
        (preceding_mass.reshape(mass.shape) < level - _TOLERANCE) & (mass > 0) for level in levels
    ]


def _compress_samples(
    values: FloatArray, weights: FloatArray, x: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Bin the samples 8 times finer than the grid `x`, if that at least halves their count."""
    span = float(x[0]), float(x[-1])
    min_spacing = max(float(np.diff(x)[1:-1].min(initial=x[-1] - x[0])), 1e-300)
    cell_count = 8 * (span[1] - span[0]) / min_spacing
    if cell_count > len(values) / 2:
        return values, weights
    edges = np.linspace(*span, round(cell_count) + 1)
    return (edges[1:] + edges[:-1]) / 2, bin_weights([values], weights, [span], [round(cell_count)])


def _compute_depth(density: FloatArray) -> FloatArray:
    """Return ln(maximum / `density`), which is nearly quadratic and so interpolates well."""
    depth: FloatArray = -np.log(np.maximum(density / density.max(), np.exp(-_MAX_DEPTH)))
    return depth


def _find_depth_thresholds(
    compute_depths: Callable[[slice], AnyFloatArray], weights: FloatArray, levels: Sequence[float]
) -> list[float]:
    """Return the weighted quantiles at `levels` of the samples' depths."""
    # The bins are uniform in depth^(1/4), which resolves even a nearly flat density.
    mass = np.zeros(_DEPTH_BIN_COUNT + 1)
    for rows in iterate_row_blocks(len(weights)):
        position = np.sqrt(np.sqrt(np.abs(compute_depths(rows)) / _MAX_DEPTH)) * _DEPTH_BIN_COUNT
        mass += np.bincount(position.astype(np.intp), weights[rows], _DEPTH_BIN_COUNT + 1)
    mass = mass[: _DEPTH_BIN_COUNT - 1].cumsum()
    bin_indices = np.searchsorted(mass, np.minimum(levels, mass[-1]) - _TOLERANCE) + 1
    return [float(depth) for depth in _MAX_DEPTH * (bin_indices / _DEPTH_BIN_COUNT) ** 4]


def _find_true_runs(mask: BoolArray) -> list[tuple[int, int]]:
    """Return the (start, stop) indices of each run of true values in `mask`."""
    changes = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(changes[::2], changes[1::2], strict=True))


def _find_segments(x: FloatArray, depth: FloatArray, max_depth: float) -> tuple[Range, ...]:
    """Return the intervals of `x` in which `depth` is at most `max_depth`."""

    def interpolate_crossing(inner_index: int, outer_index: int) -> float:
        if not 0 <= outer_index < len(x):
            return float(x[inner_index])
        indices = [inner_index, outer_index]
        return float(np.interp(max_depth, depth[indices], x[indices]))

    runs = _find_true_runs(depth <= max_depth)
    return tuple(
        (interpolate_crossing(start, start - 1), interpolate_crossing(stop - 1, stop))
        for start, stop in runs
    )


def _trace_mesh_regions(
    mesh: DensityMesh, x: FloatArray, y: FloatArray, weights: FloatArray, levels: Sequence[float]
) -> tuple[Paths, ...]:
    # Padding by one point on each side lets a region extend to the edge of the mesh.
    depth = np.pad(_compute_depth(mesh.relative_density), 1, mode="edge")
    u_span, v_span = compute_outer_range(mesh.u), compute_outer_range(mesh.v)
    u, v = np.r_[u_span[0], mesh.u, u_span[1]], np.r_[v_span[0], mesh.v, v_span[1]]
    interpolate_depth = _build_interpolator(depth, (u_span, v_span))

    def compute_depths(rows: slice) -> AnyFloatArray:
        return interpolate_depth(*mesh.project_samples(x[rows], y[rows]))

    return tuple(
        mesh.unproject_paths(trace_contours(u, v, -depth, -max_depth))
        for max_depth in _find_depth_thresholds(compute_depths, weights, levels)
    )


def _build_interpolator(
    depth: FloatArray, spans: tuple[Range, Range]
) -> Callable[[FloatArray, FloatArray], AnyFloatArray]:
    """Return a bilinear interpolator of `depth`, a grid over `spans` padded by one cell.

    Single precision halves the run time, and locates a sample to 1e-4 of a cell.
    """
    grid = depth.astype(np.float32)
    u_differences, v_differences = np.diff(grid, axis=0), np.diff(grid, axis=1)
    terms = (
        grid[:-1, :-1],
        v_differences[:-1],
        u_differences[:, :-1],
        np.diff(v_differences, axis=0),
    )
    coefficients = np.stack(terms, axis=-1).reshape(-1, 4)

    def interpolate(u: FloatArray, v: FloatArray) -> AnyFloatArray:
        cells, fractions, is_outside = [], [], np.zeros(len(u), dtype=bool)
        for coordinates, (lower, upper), point_count in zip((u, v), spans, grid.shape, strict=True):
            with np.errstate(over="ignore"):
                cells_per_unit = (point_count - 2) / (upper - lower)
                position = ((coordinates - lower) * cells_per_unit).astype(np.float32)
            if not (position.min() >= -0.01 and position.max() <= point_count - 1.99):
                out_of_range = ~((position >= -0.01) & (position <= point_count - 1.99))
                position[out_of_range] = 0
                is_outside |= out_of_range
            position += 0.5
            cells.append(np.floor(position))
            fractions.append(position - cells[-1])
        indices = (cells[0] * (grid.shape[1] - 1) + cells[1]).astype(np.intp)
        corner, v_slope, u_slope, cross_term = coefficients.take(indices, axis=0).T
        depths: AnyFloatArray = (
            corner + fractions[1] * v_slope + fractions[0] * (u_slope + fractions[1] * cross_term)
        )
        depths[is_outside] = _MAX_DEPTH
        return depths

    return interpolate
