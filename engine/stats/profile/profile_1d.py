"""The profile likelihood of one variable, as the lower envelope of the samples' Δχ².

Every sample is an upper bound on the profile at its value, so the curve interpolates samples and
never moves one to a bin centre. The bin width only sets the width below which a local maximum is
attributed to sparse sampling, unless it is a barrier (see `barriers`).
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from posterm.engine.stats.binning import compute_cell_indices, iterate_row_blocks
from posterm.engine.stats.profile.barriers import find_barrier_rows
from posterm.engine.stats.profile.spurious_minima import remove_spurious_minima
from posterm.engine.util.array_types import BoolArray, FloatArray, IntArray, Range

_MIN_CELL_COUNT = 400  # cells from which the nodes of the curve are selected
_CURVE_POINT_COUNT = 200
_MAX_ISOLATED_SAMPLES = 8  # too few to establish either a gap or an excluded interval
_MAX_CHORD_PASSES = 6
_MAX_CHORD_FRACTION = 1 / 3  # maximum chord length, relative to the width of the mode


@dataclass(frozen=True, eq=False)
class Profile1D:
    x: FloatArray  # ascending, non-uniform
    delta_chi2: FloatArray  # NaN where not sampled
    unsampled: tuple[Range, ...]
    sampled_values: FloatArray  # one per occupied cell
    sparse_gap_starts: (
        FloatArray  # starts of the unsampled intervals that adjoin only isolated samples
    )

    @classmethod
    def from_curve(cls, x: FloatArray, delta_chi2: FloatArray) -> Profile1D:
        """Return the profile with the given nodes, where NaN marks an unsampled interval."""
        known = np.flatnonzero(~np.isnan(delta_chi2))
        gaps = np.flatnonzero(np.diff(known) > 1)
        unsampled = zip(x[known[gaps]].tolist(), x[known[gaps + 1]].tolist(), strict=True)
        nodes = slice(known[0], known[-1] + 1) if len(known) else slice(0)
        return cls(x[nodes], delta_chi2[nodes], tuple(unsampled), np.empty(0), np.empty(0))

    def find_intervals(self, threshold: float) -> tuple[Range, ...]:
        """Return the intervals in which Δχ² is at most `threshold`."""
        inside = np.concatenate([[False], self.delta_chi2 <= threshold, [False]])
        changes = np.flatnonzero(inside[1:] != inside[:-1]).reshape(-1, 2).tolist()
        segments: list[Range] = []
        for start, stop in changes:
            low = self._interpolate_crossing(start, start - 1, threshold)
            high = self._interpolate_crossing(stop - 1, stop, threshold)
            if segments and self._is_spurious_gap(segments[-1][1], low):
                low = segments.pop()[0]
            segments.append((low, high))
        return tuple(segments)

    def _is_spurious_gap(self, low: float, high: float) -> bool:
        sample_count = np.count_nonzero((self.sampled_values > low) & (self.sampled_values < high))
        return bool(
            sample_count <= _MAX_ISOLATED_SAMPLES
            and ((self.sparse_gap_starts >= low) & (self.sparse_gap_starts < high)).any()
        )

    def _interpolate_crossing(self, inner: int, outer: int, threshold: float) -> float:
        if not 0 <= outer < len(self.x) or np.isnan(self.delta_chi2[outer]):
            return float(self.x[inner])
        low, high = math.sqrt(self.delta_chi2[inner]), math.sqrt(self.delta_chi2[outer])
        fraction = (math.sqrt(threshold) - low) / (high - low) if high > low else 0
        return float(self.x[inner] + fraction * (self.x[outer] - self.x[inner]))


def update_cell_minima(
    cells: IntArray,
    scores: FloatArray,
    cell_minima: FloatArray,
    best_rows: IntArray,
    first_row: int,
) -> None:
    """Update `cell_minima` and `best_rows` in place from a block that starts at `first_row`."""
    improved = np.flatnonzero(scores < cell_minima.take(cells))
    cells, scores = cells[improved], scores[improved]
    np.minimum.at(cell_minima, cells, scores)
    minimisers = np.flatnonzero(scores == cell_minima.take(cells))
    best_rows[cells[minimisers]] = improved[minimisers] + first_row


def compute_profile_1d(
    values: FloatArray,
    delta_chi2: FloatArray,
    near_optimum: tuple[FloatArray, FloatArray],
    span: Range,
    bins: int | None = None,
) -> Profile1D:
    """Return the profile over `span`, ignoring rows with a NaN value or an infinite Δχ².

    `near_optimum` is (values, Δχ²) of the samples that affect intervals, by ascending Δχ². It must
    be non-empty and lie within `span`.
    """
    bins = bins or min(max(math.isqrt(len(near_optimum[0])) // 2, 4), 50)
    cells_per_bin = math.ceil(_MIN_CELL_COUNT / bins)
    cell_count = bins * cells_per_bin
    cell_minima, best_rows = np.full(cell_count + 1, np.inf), np.zeros(cell_count + 1, np.intp)
    for block in iterate_row_blocks(len(values)):
        cells = compute_cell_indices(values[block], span, cell_count)
        update_cell_minima(cells, delta_chi2[block], cell_minima, best_rows, block.start)
    cell_minima, best_rows = cell_minima[:-1], best_rows[:-1]
    occupied = np.flatnonzero(np.isfinite(cell_minima))

    window = max(cells_per_bin, _estimate_lattice_step(occupied))
    breaks = np.flatnonzero(np.diff(occupied) > window)
    gaps = values[best_rows[occupied[breaks]]], values[best_rows[occupied[breaks + 1]]]

    on_envelope = cell_minima[occupied] <= _apply_opening(cell_minima, window)[occupied]
    envelope_rows = best_rows[occupied[on_envelope]]
    barrier_rows = find_barrier_rows(values, delta_chi2, near_optimum)
    barrier_values = values[barrier_rows]
    if len(barrier_values):
        modes = _split_modes(near_optimum[0], barrier_values)
        extreme_indices = np.concatenate(
            [mode[_find_running_extremes(near_optimum[0][mode])] for mode in modes]
        )
        mode_widths = np.array([np.ptp(near_optimum[0][mode]) for mode in modes])
    else:
        extreme_indices, mode_widths = _find_running_extremes(near_optimum[0]), np.array([np.inf])
    node_rows = np.concatenate([envelope_rows, barrier_rows])
    x = np.concatenate([near_optimum[0][extreme_indices], values[node_rows]])
    node_chi2 = np.concatenate([near_optimum[1][extreme_indices], delta_chi2[node_rows]])
    order = np.lexsort((node_chi2, x))
    order = order[_mask_distinct(x[order])]

    window_width = (span[1] - span[0]) * window / cell_count
    x, node_chi2 = remove_spurious_minima(
        x[order], node_chi2[order], near_optimum, np.append(gaps[0], barrier_values)
    )
    max_chords = np.minimum(
        window_width, _MAX_CHORD_FRACTION * mode_widths[barrier_values.searchsorted(x)]
    )
    x, node_chi2 = _remove_nodes_above_chords(
        x, node_chi2, max_chords, np.concatenate([*gaps, barrier_values])
    )
    unsampled = list(zip(gaps[0].tolist(), gaps[1].tolist(), strict=True))
    grid, curve = _interpolate_nodes(x, node_chi2, unsampled)
    margins = [(span[0], float(x[0])), (float(x[-1]), span[1])]
    unsampled += [(low, high) for low, high in margins if high - low > window_width]
    sparse_gap_starts = _find_sparse_gap_starts(gaps, near_optimum[0])
    return Profile1D(
        grid, curve, tuple(sorted(unsampled)), values[best_rows[occupied]], sparse_gap_starts
    )


def _find_sparse_gap_starts(
    gaps: tuple[FloatArray, FloatArray], near_values: FloatArray
) -> FloatArray:
    if not len(gaps[0]):
        return gaps[0]
    counts = np.bincount(gaps[1].searchsorted(near_values, "right"), minlength=len(gaps[1]) + 1)
    return gaps[0][np.minimum(counts[:-1], counts[1:]) <= _MAX_ISOLATED_SAMPLES]


def _estimate_lattice_step(occupied: IntArray) -> int:
    """Return the spacing of a grid scan in cells, so that it is not mistaken for gaps."""
    if len(occupied) < 4:
        return 1
    steps = np.sort(np.diff(occupied))
    return int(steps[len(steps) // 2]) + 1


def _apply_opening(cell_minima: FloatArray, window: int) -> FloatArray:
    """Return the morphological opening of `cell_minima` by `window` cells.

    It removes every narrower maximum and does not shift slopes.
    """
    padding = np.full(window - 1, np.inf)
    padded = np.concatenate([padding, cell_minima, padding])
    eroded = sliding_window_view(padded, window).T.min(axis=0)
    opened: FloatArray = sliding_window_view(eroded, window).T.max(axis=0)
    return opened


def _mask_distinct(ascending: FloatArray) -> BoolArray:
    return np.concatenate([[True], ascending[1:] > ascending[:-1]])


def _find_running_extremes(values: FloatArray) -> IntArray:
    """Return the indices of the running minima and maxima of `values`.

    For samples sorted by Δχ², these are the exact interval endpoints at every level.
    """
    indices, start, low, high = [np.zeros(1, np.intp)], 1, values[0], values[0]
    while start < len(values):
        # Few values are running extremes, so the extremes of earlier blocks eliminate most.
        block = values[start : 16 * start]
        rows = np.flatnonzero((block < low) | (block > high))
        if len(rows):
            candidates = block[rows]
            running_min = np.minimum.accumulate(candidates)
            running_max = np.maximum.accumulate(candidates)
            is_minimum = (candidates == running_min) & (candidates < low)
            is_maximum = (candidates == running_max) & (candidates > high)
            indices.append(rows[is_minimum | is_maximum] + start)
            low, high = min(low, running_min[-1]), max(high, running_max[-1])
        start *= 16
    return np.concatenate(indices)


def _split_modes(values: FloatArray, barrier_values: FloatArray) -> list[IntArray]:
    """Return the indices of `values` in each interval delimited by ascending `barrier_values`."""
    edges = [-np.inf, *barrier_values, np.inf]
    return [np.flatnonzero((values >= low) & (values <= high)) for low, high in pairwise(edges)]


def _remove_nodes_above_chords(
    x: FloatArray, node_chi2: FloatArray, max_chords: FloatArray, fixed_values: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Remove the nodes that lie above a short chord, which smooths steps in the envelope."""
    best_fit = x[node_chi2.argmin()]
    # Chords shorten toward the best fit, so that a narrow peak is not widened.
    max_lengths = np.minimum(max_chords, np.abs(x - best_fit) / 2)
    max_lengths[np.searchsorted(x[:-1], fixed_values)] = 0
    for _ in range(_MAX_CHORD_PASSES):
        length = x[2:] - x[:-2]
        chord = node_chi2[:-2] + (node_chi2[2:] - node_chi2[:-2]) * ((x[1:-1] - x[:-2]) / length)
        excess = np.zeros(len(x))
        excess[1:-1] = (node_chi2[1:-1] - chord) * (length <= max_lengths[1:-1])
        # Never remove adjacent nodes in one pass, so that each chord keeps both endpoints.
        keep = excess <= 0
        keep[1:-1] |= (excess[1:-1] <= excess[:-2]) | (excess[1:-1] < excess[2:])
        if keep.all():
            break
        x, node_chi2, max_lengths = x[keep], node_chi2[keep], max_lengths[keep]
    return x, node_chi2


def _interpolate_nodes(
    x: FloatArray, node_chi2: FloatArray, gaps: list[Range]
) -> tuple[FloatArray, FloatArray]:
    """Interpolate linearly in √Δχ², which is exact for a Gaussian, with NaN inside `gaps`."""
    midpoints = [low + (high - low) / 2 for low, high in gaps]
    grid = np.sort(np.concatenate([x, np.linspace(x[0], x[-1], _CURVE_POINT_COUNT), midpoints]))
    grid = grid[_mask_distinct(grid)]
    curve = np.interp(grid, x, np.sqrt(node_chi2)) ** 2
    curve[np.searchsorted(grid, x)] = node_chi2
    for low, high in gaps:
        curve[(grid > low) & (grid < high)] = np.nan
    return grid, curve


def compute_theory_band(
    x: FloatArray, delta_chi2: FloatArray, tau: float
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return (x, lower, upper), the envelope of `delta_chi2` under shifts of up to ±`tau`.

    The band extends `tau` beyond the curve. Unsampled intervals contribute to neither edge, and the
    band is NaN where no sampled point lies within `tau`.
    """
    sampled_x = x[~np.isnan(delta_chi2)]
    if not len(sampled_x):
        return x, delta_chi2, delta_chi2
    grid = np.unique(np.concatenate([x, sampled_x - tau, sampled_x + tau]))
    tolerance = 4 * np.spacing(np.abs(grid).max())  # (x + tau) − tau can differ from x by rounding
    starts = np.searchsorted(x, grid - tau - tolerance)
    stops = np.searchsorted(x, grid + tau + tolerance, side="right")
    sqrt_chi2 = np.sqrt(delta_chi2)
    left, right = (
        np.interp(grid + shift, x, sqrt_chi2, np.nan, np.nan) ** 2 for shift in (-tau, tau)
    )
    padded, windows = np.append(delta_chi2, np.nan), np.column_stack([starts, stops]).ravel()
    lower, upper = (
        extremum(
            extremum(left, right),
            np.where(stops > starts, extremum.reduceat(padded, windows)[::2], np.nan),
        )
        for extremum in (np.fmin, np.fmax)
    )
    return grid, lower, upper
