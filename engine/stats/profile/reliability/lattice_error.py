"""The error of a width or an area if the variables take few values, as in a grid scan.

Each node's best row is corrected for the other parameters, and the nodes are interpolated by
parabolas through the previous node and through the next. Both are exact for a Gaussian, and they
differ where the step does not resolve χ².
"""

import math
from itertools import product

import numpy as np

from posterm.engine.stats.profile.profile_1d import Profile1D
from posterm.engine.stats.profile.profile_2d import Profile2D
from posterm.engine.stats.profile.reliability.envelope_samples import EnvelopeSamples
from posterm.engine.stats.profile.reliability.minimum_error import (
    estimate_minimum_error,
    extrapolate_excess,
)
from posterm.engine.stats.profile.reliability.raster import (
    RowLookup,
    estimate_grid_excess,
    find_grid_steps,
)
from posterm.engine.util.array_types import BoolArray, FloatArray, IntArray

_POINT_COUNT_1D, _POINT_COUNT_2D = 1000, 120  # per axis, at which the interpolants are evaluated
_RANK, _MIN_RANK = 24, 3
_EXPONENT = 0.3  # see `extrapolate_excess`
_MAX_NODE_COUNT = 40  # within the threshold; more are close enough to count as scattered
_MAX_PROBE_ROWS = 256
_MIN_ROWS_PER_NODE = 4
_MIN_STEP_RATIO = 1 / 3
_RESOLUTION = 1e-9  # of the range; closer values are one node


def is_lattice_variable(samples: EnvelopeSamples, values: FloatArray, threshold: float) -> bool:
    """Return whether the rows within `threshold` share few of `values`, or form a table."""
    start = 0 if samples.is_raster else samples.collapsed_row_count
    probe = values[start : samples.count_rows_within(threshold)]
    probe = probe[:: len(probe) // _MAX_PROBE_ROWS + 1]
    probe = probe[~np.isnan(probe)]
    if not len(probe):
        return False
    node_count = len(np.unique(_round_values(probe)))
    if samples.is_raster:
        return node_count <= _MAX_NODE_COUNT or _is_table_axis(samples, values)
    return node_count <= min(_MAX_NODE_COUNT, len(probe) / _MIN_ROWS_PER_NODE)


def _is_table_axis(samples: EnvelopeSamples, values: FloatArray) -> bool:
    previous, following = samples.consecutive_pairs
    steps = values[following] - values[previous]
    return bool((steps > 0).all() or (steps < 0).all())


def _round_values(values: FloatArray) -> FloatArray:
    unit = float(np.ptp(values)) * _RESOLUTION or 1.0
    rounded: FloatArray = np.rint((values - values[0]) / unit)
    return rounded


def estimate_lattice_width_error(
    samples: EnvelopeSamples, values: FloatArray, profile: Profile1D, threshold: float
) -> float:
    """Return the relative error of the total width at `threshold`; infinite if it is unknown."""
    is_valid = ~np.isnan(values)
    values = values[is_valid]
    _, best, node_indices = np.unique(_round_values(values), True, True)
    nodes, minima = values[best], samples.delta_chi2[is_valid][best]
    corrected = minima - _estimate_node_excesses(samples, is_valid, node_indices, best, threshold)
    if np.isnan(corrected).any():
        return math.inf
    is_discrete = not samples.is_raster and (
        not samples.is_scan or bool((nodes == np.rint(nodes)).all())
    )
    if is_discrete:
        return _compare_linear_widths(nodes, minima, corrected, threshold)

    if samples.is_descent and len(nodes) > 1:
        # An optimiser's steps shrink toward the best fit, and a table's do not.
        steps = np.diff(nodes)
        if steps[min(int(minima.argmin()), len(steps) - 1)] < _MIN_STEP_RATIO * steps.max():
            return math.inf

    # The profile also has the nodes that are too far from the best fit to be in `samples`.
    sampled = profile.sampled_values
    tolerance = np.ptp(nodes) * _RESOLUTION
    is_far = nodes.searchsorted(sampled - tolerance) == nodes.searchsorted(
        sampled + tolerance, "right"
    )
    far_nodes = sampled[is_far]
    order = np.argsort(nodes := np.append(nodes, far_nodes))
    corrected = np.append(corrected, np.interp(far_nodes, profile.x, profile.delta_chi2))[order]
    nodes = nodes[order]
    width = sum(high - low for low, high in profile.find_intervals(threshold))
    return _compare_with_parabolas(samples, width, [nodes], corrected, threshold)


def estimate_lattice_area_error(
    samples: EnvelopeSamples,
    columns: tuple[FloatArray, FloatArray],
    profile: Profile2D,
    threshold: float,
    area: float,
) -> float:
    """Return the relative error of `area`, for a `profile` whose cells are a grid's nodes."""
    is_valid = ~np.isnan(columns[0] + columns[1])
    i, j = (
        (axis[:-1] / 2 + axis[1:] / 2).searchsorted(column[is_valid])
        for axis, column in zip((profile.x, profile.y), columns, strict=True)
    )
    cells, best, node_indices = np.unique(i * len(profile.y) + j, True, True)
    excesses = _estimate_node_excesses(samples, is_valid, node_indices, best, threshold)
    if np.isnan(excesses).any():
        return math.inf
    corrected = profile.delta_chi2.copy()
    corrected.flat[cells] -= excesses
    return _compare_with_parabolas(samples, area, [profile.x, profile.y], corrected, threshold)


def _estimate_node_excesses(
    samples: EnvelopeSamples,
    is_valid: BoolArray,
    node_indices: IntArray,
    best: IntArray,
    threshold: float,
) -> FloatArray:
    """Return the Δχ² of each node's `best` row above the minimum over the other parameters.

    It is NaN where it is unknown for a node within `threshold`.
    """
    delta_chi2 = samples.delta_chi2[is_valid]
    if len(best) == len(delta_chi2):  # there are no other parameters
        return np.zeros(len(best))
    if samples.is_raster:
        # The nodes' keys are far enough apart that no step leads to another node.
        keys = samples.rows[is_valid] + 4 * samples.row_count * node_indices
        lookup = RowLookup(keys, delta_chi2)
        steps = find_grid_steps(keys[node_indices == node_indices[0]], lookup)
        by_step = [estimate_grid_excess(keys[best], step, lookup) for step in steps]
        resolved = [excess for excess in by_step if not np.isnan(excess[node_indices[0]])]
        excesses = np.sum(resolved, axis=0) if resolved else np.full(len(best), np.nan)
    else:
        counts = np.bincount(node_indices)
        by_node = delta_chi2[np.argsort(node_indices, kind="stable")]
        starts, ranks = counts.cumsum() - counts, np.minimum(counts - 1, _RANK)
        spacings = by_node[starts + ranks] - by_node[starts]
        excesses = np.array(
            [
                extrapolate_excess(spacing, rank, _EXPONENT) if rank >= _MIN_RANK else np.nan
                for spacing, rank in zip(spacings.tolist(), ranks.tolist(), strict=True)
            ]
        )
    return np.where(np.isnan(excesses) & (delta_chi2[best] > threshold), 0, excesses)


def _compare_linear_widths(
    nodes: FloatArray, minima: FloatArray, corrected: FloatArray, threshold: float
) -> float:
    """Return the relative change in width, in units of nodes, from `minima` to `corrected`."""
    points = np.linspace(0, len(nodes) - 1, _POINT_COUNT_1D)
    observed, expected = (
        np.count_nonzero(np.interp(points, np.arange(len(nodes)), chi2) <= threshold)
        for chi2 in (minima, corrected)
    )
    return float(1 - observed / expected) if observed else math.inf


def _compare_with_parabolas(
    samples: EnvelopeSamples,
    size: float,
    axes: list[FloatArray],
    delta_chi2: FloatArray,
    threshold: float,
) -> float:
    """Return the largest relative difference of `size` from that of an interpolated region."""
    if min(map(len, axes)) < 3:
        return math.inf
    # An absent node is excluded, so it is no better than any other.
    delta_chi2 = np.where(np.isnan(delta_chi2), np.nanmax(delta_chi2), delta_chi2)
    point_count = _POINT_COUNT_1D if len(axes) == 1 else _POINT_COUNT_2D
    grids, cell_size = [], 1.0
    # The margin includes a mode that reaches `threshold` only between nodes.
    for nodes, indices in zip(axes, np.nonzero(delta_chi2 <= threshold + 1), strict=True):
        low, high = nodes.take([indices.min() - 1, indices.max() + 1], mode="clip")
        grids.append(low + (high - low) * (np.arange(point_count) + 0.5) / point_count)
        cell_size *= (high - low) / point_count
    errors, minimum_error = [], estimate_minimum_error(samples)
    for shifts in product((0, 1), repeat=len(axes)):
        surface = delta_chi2
        for nodes, grid, shift in zip(axes, grids, shifts, strict=True):
            surface = _interpolate_parabolas(nodes, surface, grid, shift).T
        minimum = min(surface.min(), -minimum_error)
        reference = np.count_nonzero(surface <= minimum + threshold) * cell_size
        errors.append(abs(size / reference - 1) if reference else math.inf)
    return float(max(errors))


def _interpolate_parabolas(
    nodes: FloatArray, node_chi2: FloatArray, points: FloatArray, shift: int
) -> FloatArray:
    """Interpolate along axis 0, with the third node on the left if `shift` is 0, else the right."""
    first = np.clip(nodes.searchsorted(points) - 2 + shift, 0, len(nodes) - 3)
    a, b, c = (nodes[first + offset] for offset in range(3))
    weights = [
        (points - q) / (p - q) * ((points - r) / (p - r))
        for p, q, r in ((a, b, c), (b, a, c), (c, a, b))
    ]
    terms = [node_chi2[first + offset].T * weight for offset, weight in enumerate(weights)]
    interpolated: FloatArray = (terms[0] + terms[1] + terms[2]).T
    return interpolated
