"""The ridge of a mode: the minima of its surrogate with one or two variables held."""

from collections.abc import Sequence

import numpy as np

from posterm.engine.stats.surrogate.coordinate import Coordinate
from posterm.engine.stats.surrogate.minimiser import Minima, minimise
from posterm.engine.stats.surrogate.mode import Mode
from posterm.engine.util.array_types import BoolArray, FloatArray

# A start is the row that minimises χ² + weight × its squared distance to the target, in σ.
_DISTANCE_WEIGHTS = (50.0, 3.0)
_MAX_START_ROWS = 1500
_MAX_RELAXATIONS, _MIN_RELAXATION_GAIN = 8, 0.02
_MIN_BRANCH_DISTANCE = 1.2  # in σ; adjacent points of one ridge are closer
_MAX_MULTI_START_DIMENSIONS = 12  # above this, one start fewer is used, to save time


def trace_ridge(
    mode: Mode,
    coordinates: Sequence[Coordinate],
    targets: FloatArray,
    seeds: FloatArray,
    *,
    is_refinement: bool = False,
) -> Minima:
    """Return the best minimum at each row of `targets`, the standardised `coordinates`.

    One start is the nearest of the points `seeds`, and the others are good rows. If
    `is_refinement`, the seeds are ridge points close to the targets, and fewer starts are needed.
    """
    functions = [coordinate.function for coordinate in coordinates]
    seed_positions = np.hstack([function.evaluate(seeds) for function in functions])
    starts = [seeds[_measure_squared_distances(targets, seed_positions).argmin(axis=1)]]
    is_convex = mode.is_quadratic and all(f.degree == 1 for f in functions)
    row_start_count = 2 - is_refinement - (seeds.shape[1] > _MAX_MULTI_START_DIMENSIONS)
    if not is_convex and (weights := _DISTANCE_WEIGHTS[:row_start_count]):
        rows = slice(None, None, len(mode.rows) // _MAX_START_ROWS + 1)
        positions = np.column_stack([coordinate.row_values[rows] for coordinate in coordinates])
        distances = _measure_squared_distances(targets, positions)
        starts += [
            mode.points[rows][(mode.chi2[rows] + w * distances).argmin(axis=1)] for w in weights
        ]
    minima = minimise(mode, np.concatenate(starts), functions, np.tile(targets, (len(starts), 1)))
    best = minima.costs.reshape(len(starts), -1).argmin(axis=0) * len(targets)
    return minima.select_points(best + np.arange(len(targets)))


def relax_ridge(
    mode: Mode, coordinates: Sequence[Coordinate], targets: FloatArray, minima: Minima, limit: float
) -> Minima:
    """Restart from each other the adjacent nodes that lie in different local minima.

    `targets` is a (node, ..., coordinate) grid. Nodes above the cost `limit` are not restarted.
    """
    nodes = np.arange(len(minima.costs)).reshape(targets.shape[:-1])
    lines = [np.moveaxis(nodes, axis, 0) for axis in range(nodes.ndim)]
    pairs = np.hstack([[line[:-1].ravel(), line[1:].ravel()] for line in lines])
    all_sources, all_nodes = np.hstack([pairs, pairs[::-1]])
    functions, is_changed = [c.function for c in coordinates], np.ones(nodes.size, bool)
    for _ in range(_MAX_RELAXATIONS):
        gaps = mode.region.measure_lengths(minima.points[all_sources] - minima.points[all_nodes])
        is_source = is_changed & (minima.costs < limit) & ~minima.is_outside
        is_selected = is_source[all_sources] & (gaps > _MIN_BRANCH_DISTANCE)
        if not is_selected.any():
            break
        starts, restarted = minima.points[all_sources[is_selected]], all_nodes[is_selected]
        trials = minimise(mode, starts, functions, targets.reshape(nodes.size, -1)[restarted])
        choices = nodes.flatten()
        for index in np.argsort(-trials.costs):
            if trials.costs[index] < minima.costs[restarted[index]] - _MIN_RELAXATION_GAIN:
                choices[restarted[index]] = nodes.size + index
        minima, is_changed = minima.extend(trials).select_points(choices), choices >= nodes.size
    return minima


def _measure_squared_distances(targets: FloatArray, positions: FloatArray) -> FloatArray:
    distances: FloatArray = np.square(positions).sum(axis=1) - 2 * targets @ positions.T
    return distances  # less each target's squared norm, which does not affect its ranking


def limit_unsupported(half_deltas: FloatArray, is_outside: BoolArray) -> FloatArray:
    """Raise each node that `is_outside` to the lowest of its supported neighbours on the grid.

    Beyond the samples a polynomial has spurious minima. Such a node then lies inside a region, and
    fails its checks, only where the region really leaves the samples.
    """
    floors = find_neighbour_minima(np.where(is_outside, np.inf, half_deltas.mean(axis=0)))
    return np.where(is_outside, np.maximum(half_deltas, floors), half_deltas)


def find_neighbour_minima(values: FloatArray) -> FloatArray:
    """Return the minimum of each node of a grid and its neighbours along every axis."""
    padded, interior = np.pad(values, 1, constant_values=np.inf), (slice(1, -1),) * values.ndim
    shifted = [np.roll(padded, step, axis) for axis in range(values.ndim) for step in (-1, 0, 1)]
    minima: FloatArray = np.min(shifted, axis=0)[interior]
    return minima
