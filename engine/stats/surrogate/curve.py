"""The surrogate's profile of one variable, and the checks on its intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from posterm.engine.stats.profile.profile_1d import Profile1D
from posterm.engine.stats.surrogate.coordinate import Coordinate
from posterm.engine.stats.surrogate.failure import Failure
from posterm.engine.stats.surrogate.minimiser import estimate_extrapolation_errors
from posterm.engine.stats.surrogate.model import Surrogate
from posterm.engine.stats.surrogate.residuals import ResidualTrend
from posterm.engine.stats.surrogate.ridge import (
    find_neighbour_minima,
    limit_unsupported,
    relax_ridge,
    trace_ridge,
)
from posterm.engine.util.array_types import BoolArray, FloatArray, Range

_NODE_COUNT, _MIN_SPACING = 29, 1e-6
_MAX_REFINEMENTS = _LOG_SUBDIVISIONS = 4
_MAX_SQRT_BEND, _MIN_BENT_SQRT = 0.03, 0.5  # √Δχ² has a corner at the minimum itself
_MAX_SQRT_STEP, _MAX_REFINED_SQRT = 0.4, 3.2  # of √Δχ² between adjacent nodes
_MAX_BIASES = (0.055, 0.08)  # of the interval's length, for each estimate of `ResidualTrend`
_MAX_LEVERAGE_SHRINKAGE = 0.08  # of the interval's length, if each node's expected error is added
_MAX_ENDPOINT_SHIFT = 0.1  # between the two fits, as a fraction of the interval's length


@dataclass(frozen=True, eq=False)
class ProfileCurve:
    x: FloatArray  # ascending, in the variable's units
    half_deltas: FloatArray  # (half, node) Δχ² of each fit; infinite where no mode is sampled
    is_outside: BoolArray  # the samples do not support the node
    errors: FloatArray  # of Δχ² at each node, from the fits' leverage beyond that at the optimum
    trend: ResidualTrend
    refuted_threshold: float  # see `Surrogate.find_refuted_threshold`

    @property
    def sqrt_deltas(self) -> FloatArray:
        return _take_root(self.half_deltas)

    def interpolate(self, values: FloatArray) -> FloatArray:
        """Return Δχ² at `values`, linearly in √Δχ²; NaN where the samples do not support it."""
        nodes = np.where(self.is_outside | np.isinf(self.sqrt_deltas), np.nan, self.sqrt_deltas)
        return np.interp(values, self.x, nodes, left=np.nan, right=np.nan) ** 2

    def estimate_deltas(self, values: FloatArray) -> FloatArray:
        """Return Δχ² at `values`, supported or not; infinite beyond the nodes."""
        return np.interp(values, self.x, self.sqrt_deltas, left=np.inf, right=np.inf) ** 2

    def find_failure(self, threshold: float) -> Failure | None:
        """Return the reason to withhold the interval in which Δχ² ≤ `threshold`."""
        # The endpoints are interpolated from the first nodes beyond them.
        if self.is_outside[find_neighbour_minima(self.sqrt_deltas) ** 2 <= threshold].any():
            return Failure.OUTSIDE_SAMPLES
        # Where the curve is shallow, both fits can share an error that moves an endpoint far.
        length, pessimistic_length = (
            np.diff(_find_segments(self.x, self.sqrt_deltas**2 + errors, threshold)).sum()
            for errors in (0, self.errors)
        )
        if pessimistic_length < (1 - _MAX_LEVERAGE_SHRINKAGE) * length:
            return Failure.OUTSIDE_SAMPLES
        if threshold >= self.refuted_threshold:
            return Failure.ROWS_BELOW_FIT
        # A misfit that distorts the 1σ interval, such as a cusp, also affects the wider ones.
        if any(
            (self._measure_biases(t) > _MAX_BIASES).any() for t in {min(threshold, 1), threshold}
        ):
            return Failure.BIASED_FIT
        first, second = (_find_segments(self.x, deltas, threshold) for deltas in self.half_deltas)
        if not first or len(first) != len(second):
            return Failure.HALVES_DISAGREE
        max_shift = _MAX_ENDPOINT_SHIFT * np.diff([first, second]).sum() / 2
        return Failure.HALVES_DISAGREE if np.ptp([first, second], 0).max() > max_shift else None

    def _measure_biases(self, threshold: float) -> FloatArray:
        """Return the relative changes in the interval's length that the trend implies."""
        x = np.sort(np.append(self.x, self.trend.x))
        deltas = self.interpolate(x)
        length, *shifted_lengths = (
            np.diff(_find_segments(x, values - np.nanmin(values), threshold)).sum()
            for values in (deltas, *(deltas + self.trend.interpolate(x)))
        )
        biases: FloatArray = np.abs(np.subtract(shifted_lengths, length)) / (length or np.inf)
        return biases


def _find_segments(x: FloatArray, deltas: FloatArray, threshold: float) -> tuple[Range, ...]:
    finite = np.where(np.isinf(deltas), np.nan, np.maximum(deltas, 0))
    return Profile1D.from_curve(x, finite).find_intervals(threshold)


def compute_curve(surrogate: Surrogate, coordinates: Sequence[Coordinate]) -> ProfileCurve:
    """Return the profile of the variable that has `coordinates` in the surrogate's modes."""
    parts = [_trace_mode(surrogate, *pair) for pair in enumerate(coordinates)]
    ends = np.sort([part.x[[0, -1]] for part in parts], axis=0)
    gaps = (ends[:-1, 1] + ends[1:, 0]) / 2  # a node between two modes separates their curves
    x = np.unique(np.concatenate([gaps, *(part.x for part in parts)]))
    parts = [part.resample(x) for part in parts]
    best = np.argmin([part.half_deltas.max(axis=0) for part in parts], axis=0)
    is_outside = np.choose(best, [part.is_outside for part in parts])
    errors = np.choose(best, [part.errors for part in parts])
    deltas = np.choose(best, [part.half_deltas for part in parts])

    row_values = [coordinate.natural_row_values for coordinate in coordinates]
    heights = _take_root(deltas)
    row_deltas = [np.interp(values, x, heights) ** 2 for values in row_values]
    refuted_threshold = surrogate.find_refuted_threshold(row_deltas, deltas)
    trend = surrogate.measure_trend(row_values, row_deltas)
    return ProfileCurve(x, deltas, is_outside, errors, trend, refuted_threshold)


class _ModeCurve(NamedTuple):
    x: FloatArray
    half_deltas: FloatArray
    is_outside: BoolArray
    errors: FloatArray

    def resample(self, x: FloatArray) -> _ModeCurve:
        """Return the curve at `x`, linearly in the signed square root of Δχ²."""
        nodes = np.copysign(np.sqrt(np.abs(self.half_deltas)), self.half_deltas)
        roots = np.array([np.interp(x, self.x, half, np.inf, np.inf) for half in nodes])
        is_outside = np.interp(x, self.x, self.is_outside, 0, 0) > 0
        return _ModeCurve(x, roots * np.abs(roots), is_outside, np.interp(x, self.x, self.errors))


def _trace_mode(surrogate: Surrogate, mode_index: int, coordinate: Coordinate) -> _ModeCurve:
    """Trace the ridge at even positions and at the optimum, then subdivide where it is coarse."""
    mode, optimum = surrogate.modes[mode_index], surrogate.optima[[mode_index]]
    lower, upper = coordinate.edges.limits[:, 0]
    positions = np.linspace(lower, upper, _NODE_COUNT)
    centre = coordinate.function.evaluate(optimum)[0, 0]
    positions = np.sort(np.append(positions[np.abs(positions - centre) > _MIN_SPACING], centre))
    minima = trace_ridge(mode, [coordinate], positions[:, None], optimum)
    limit = surrogate.min_chi2 + _MAX_REFINED_SQRT**2
    minima = relax_ridge(mode, [coordinate], positions[:, None], minima, limit)
    for _ in range(_MAX_REFINEMENTS):
        deltas = limit_unsupported((minima.chi2 - surrogate.half_minima).T, minima.is_outside)
        is_outside = minima.is_outside | coordinate.mask_soft_edges(positions)
        is_coarse = _mask_coarse_segments(positions, _take_root(deltas), is_outside)
        if not len(added := (positions[:-1] + np.diff(positions) / 2)[is_coarse]):
            break
        extra = trace_ridge(mode, [coordinate], added[:, None], minima.points, is_refinement=True)
        order = np.argsort(positions := np.append(positions, added))
        positions, minima = positions[order], minima.extend(extra).select_points(order)
    if len(positions) > _NODE_COUNT + 1:
        minima = relax_ridge(mode, [coordinate], positions[:, None], minima, limit)
    is_outside = minima.is_outside | coordinate.mask_soft_edges(positions)
    deltas = limit_unsupported((minima.chi2 - surrogate.half_minima).T, is_outside)
    error_ratios = mode.predict(np.vstack([optimum, minima.points])).error_ratio
    optimum_error, *node_errors = estimate_extrapolation_errors(mode, error_ratios)
    errors = np.maximum(np.subtract(node_errors, optimum_error), 0)
    curve = _ModeCurve(positions, deltas, is_outside, errors)
    if coordinate.scaling.is_log[0]:  # later interpolation is linear in the variable itself
        indices = np.arange(len(positions))
        subdivided = np.arange(_LOG_SUBDIVISIONS * indices[-1] + 1) / _LOG_SUBDIVISIONS
        curve = curve.resample(np.interp(subdivided, indices, positions))
    return curve._replace(x=coordinate.restore(curve.x))


def _take_root(half_deltas: FloatArray) -> FloatArray:
    return np.sqrt(np.maximum(half_deltas.mean(axis=0), 0))


def _mask_coarse_segments(
    x: FloatArray, sqrt_deltas: FloatArray, is_outside: BoolArray
) -> BoolArray:
    """Return which segments between nodes are too steep or bent, or leave the samples."""
    heights = np.minimum(sqrt_deltas, _MAX_REFINED_SQRT + 1)
    chords = heights[:-2] + (heights[2:] - heights[:-2]) * (x[1:-1] - x[:-2]) / (x[2:] - x[:-2])
    is_bent = (np.abs(heights[1:-1] - chords) > _MAX_SQRT_BEND) & (heights[1:-1] > _MIN_BENT_SQRT)
    is_bent = np.pad(is_bent, 1)
    is_coarse = (np.abs(np.diff(heights)) > _MAX_SQRT_STEP) | is_bent[:-1] | is_bent[1:]
    is_coarse |= np.diff(is_outside)
    mask: BoolArray = is_coarse & (np.minimum(heights[:-1], heights[1:]) < _MAX_REFINED_SQRT)
    return mask
