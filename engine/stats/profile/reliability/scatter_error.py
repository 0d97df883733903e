"""The error of a width or an area if the rows are scattered, as by a sampler or a random scan.

The true boundary lies beyond the outermost rows within the threshold, by a distance that grows with
their spacing and with the number of parameters. That number is measured: in d dimensions, the
profile of k variables accounts on average for k / d of a row's Δχ², whatever the sampler.

The coefficients were fitted to the tuning set of `benchmarks/envelope_check.py`.
"""

import math

import numpy as np

from posterm.engine.stats.bounds import Support
from posterm.engine.stats.profile.profile_1d import Profile1D
from posterm.engine.stats.profile.profile_2d import Profile2D
from posterm.engine.stats.profile.reliability.envelope_samples import EnvelopeSamples
from posterm.engine.stats.profile.reliability.minimum_error import estimate_minimum_error
from posterm.engine.util.array_types import FloatArray, IntArray

_MAX_ROWS = 2000  # larger sets are thinned, except for their outermost rows
_MAX_COMPONENTS = 24  # segments or paths; more are fragments of a sparse envelope
_MAX_DIMENSION = 10
_MIN_INDEPENDENT_ROWS = 60  # within the threshold
_INDEPENDENT_JUMP = 0.4  # mean distance between independent rows, relative to the region's width

_OUTER_ROW_COUNT, _MIN_OUTER_ROW_COUNT = 24, 4  # per endpoint
_MAX_CANDIDATES = 128  # outermost rows from which the independent ones are selected
# An endpoint's error per mean depth of its outer rows:
_CROSSING_FACTOR = 0.057  # times the dimension, where the profile crosses the threshold
_EDGE_FACTOR = 0.35  # where the rows stop below the threshold
_THRESHOLD_STEP = 1.15  # widens a cusp's interval by the same factor, and a smooth one's by less
_SENSITIVITY_FACTOR = 0.3  # of any further widening
_EXCESS_FACTOR = 0.45  # of the width that may not belong to the interval

_PATH_POINT_COUNT = 24
_NEIGHBOUR_RANK = 4
_MIN_PATH_AREA = 0.01  # of the total; the whole of a smaller path is uncertain
_MAX_SMOOTHING = 0.6  # more does not help, since it cannot restore the tips of a thin region
_SPARSE_FACTOR, _HIDDEN_FACTOR, _SPACING_FACTOR, _OFFSET_FACTOR = 0.27, 0.08, 0.17, 0.15


def estimate_scatter_width_error(
    samples: EnvelopeSamples,
    values: FloatArray,
    profile: Profile1D,
    threshold: float,
    support: Support,
) -> float:
    """Return the typical relative error of the total width; infinite if it is unknown."""
    segments = profile.find_intervals(threshold)
    width = sum(high - low for low, high in segments)
    if not width or len(segments) > _MAX_COMPONENTS:
        return math.inf
    if _count_independent_rows(samples, values, width, threshold) < _MIN_INDEPENDENT_ROWS:
        return math.inf
    values = values[: samples.count_rows_within(threshold)]
    thinned = _select_thinned_indices(samples, threshold)
    x, delta_chi2 = values[thinned], samples.delta_chi2[thinned]
    profile_chi2 = np.interp(x, profile.x, profile.delta_chi2)

    errors, max_gap = [], 0.0
    for low, high in segments:
        inside = np.flatnonzero((x >= low) & (x <= high))
        if not len(inside):
            errors.append(high - low)
            continue
        best = x[inside[0]]
        max_gap = max(max_gap, float(np.diff(np.sort(x[inside])).max(initial=0)))
        for sign, end, bound in ((1, low, support.lower), (-1, high, support.upper)):
            depth = _measure_outer_depth(samples, values, x[inside], sign, end, high - low)
            if is_open_endpoint(profile, end, threshold):
                bound_distance = math.inf if bound is None else abs(end - bound)
                errors.append(min(_EDGE_FACTOR * depth, bound_distance))
                continue
            side = inside[sign * x[inside] <= sign * best]
            dimension = _estimate_dimension(profile_chi2[side], delta_chi2[side], threshold, 1)
            errors.append(_CROSSING_FACTOR * dimension * depth)
    # The error scatters more if one endpoint dominates it than if two average out.
    error = max(sum(errors), (sum(errors) + math.sqrt(2) * math.hypot(*errors)) / 2) / width

    # A plateau or another mode just above the threshold makes the width sensitive to χ².
    wider = sum(high - low for low, high in profile.find_intervals(threshold * _THRESHOLD_STEP))
    error += _SENSITIVITY_FACTOR * max(wider / width - _THRESHOLD_STEP, 0)
    # The interval is too wide if the best row is above the minimum, or if it spans a barrier.
    slope = min((wider / width - 1) / (_THRESHOLD_STEP - 1), 1)
    offset_error = slope * estimate_minimum_error(samples) / threshold
    return max(error, _EXCESS_FACTOR * max(offset_error, max_gap / width))


def is_open_endpoint(profile: Profile1D, endpoint: float, threshold: float) -> bool:
    """Return whether the rows stop at `endpoint` before the profile reaches `threshold`."""
    return bool(np.interp(endpoint, profile.x, profile.delta_chi2) < threshold * (1 - 1e-6))


def estimate_scatter_area_error(
    samples: EnvelopeSamples,
    columns: tuple[FloatArray, FloatArray],
    profile: Profile2D,
    threshold: float,
    paths: tuple[FloatArray, ...],
) -> float:
    """Return the typical relative error of the area within `paths`; infinite if it is unknown."""
    if len(paths) > _MAX_COMPONENTS:
        return math.inf
    for column, width in zip(columns, np.ptp(np.concatenate(paths), axis=0), strict=True):
        if _count_independent_rows(samples, column, width, threshold) < _MIN_INDEPENDENT_ROWS:
            return math.inf

    # All lengths are in cells.
    low, high = np.array([profile.x_range, profile.y_range]).T
    shape = np.array(profile.envelope.shape)
    paths = tuple((path - low) / (high - low) * shape for path in paths)
    area = sum(map(compute_path_area, paths))
    count = samples.count_rows_within(threshold)
    # The rows nearest the boundary have the largest Δχ², except where it follows a bound.
    start = max(count - 2 * _MAX_ROWS, 0)
    indices = np.append(np.arange(0, start, start // _MAX_ROWS + 1), np.arange(start, count))
    points = _convert_to_cells(columns, indices, profile)
    is_new = np.append(True, (points[1:] != points[:-1]).any(axis=1))
    points = points[is_new & ~np.isnan(points).any(axis=1)]
    if len(points) < _MIN_INDEPENDENT_ROWS:
        return math.inf
    spacing = sum(_measure_unsupported_area(path, points, area) for path in paths) / area

    thinned = _select_thinned_indices(samples, threshold)
    points = _convert_to_cells(columns, thinned, profile)
    is_valid = ~np.isnan(points).any(axis=1)
    i, j = np.clip(points[is_valid], 0, shape - 1).astype(np.intp).T
    delta_chi2 = samples.delta_chi2[thinned[is_valid]]
    dimension = _estimate_dimension(profile.envelope[i, j] ** 2, delta_chi2, threshold, 2)

    # The boundary recedes between rows that are farther apart than the envelope interpolates.
    perimeter = sum(float(np.abs(np.diff(path, axis=0)).sum()) for path in paths)
    smoothing = min(profile.smoothing_width * perimeter / area, _MAX_SMOOTHING)
    sparse_error = _SPARSE_FACTOR * spacing**2.2 / smoothing**1.5
    hidden_error = _HIDDEN_FACTOR * (dimension - 2) * spacing**0.6
    offset_error = _OFFSET_FACTOR * estimate_minimum_error(samples) / threshold
    return float(max(sparse_error + hidden_error, _SPACING_FACTOR * spacing) + offset_error)


def compute_path_area(path: FloatArray) -> float:
    """Return the area within a closed path, which is negative for a hole."""
    x, y = (path - path[0]).T
    with np.errstate(over="ignore", invalid="ignore"):  # a caller rejects a non-finite area
        return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


def _count_independent_rows(
    samples: EnvelopeSamples, values: FloatArray, width: float, threshold: float
) -> float:
    """Return the rows within `threshold`, over the steps that a walk needs to cross `width`."""
    if samples.is_raster:
        return samples.count_rows_within(threshold)
    previous, following = samples.consecutive_pairs
    jumps = values[following] - values[previous]
    jumps = jumps[~np.isnan(jumps)]
    count = samples.count_rows_within(threshold) - samples.collapsed_row_count
    if not len(jumps):
        return 0
    if not samples.is_descent and ((jumps >= 0).all() or (jumps <= 0).all()):
        return count  # the chain is sorted by this variable
    return count * min(float(np.abs(jumps).mean()) / (_INDEPENDENT_JUMP * width), 1) ** 2


def _select_thinned_indices(samples: EnvelopeSamples, threshold: float) -> IntArray:
    """Thin each half of the range of Δχ² separately, since either can hold most of the rows."""
    middle, stop = map(samples.count_rows_within, (threshold / 2, threshold))
    return np.append(
        np.arange(0, middle, middle // _MAX_ROWS + 1),
        np.arange(middle, stop, (stop - middle) // _MAX_ROWS + 1),
    )


def _estimate_dimension(
    profile_chi2: FloatArray, delta_chi2: FloatArray, threshold: float, variable_count: int
) -> float:
    """Return the number of parameters, from the rows in the outer half of the range of Δχ²."""
    is_outer = (delta_chi2 > threshold / 2) & ~np.isnan(profile_chi2)
    if not is_outer.any():
        return _MAX_DIMENSION
    fraction = float(np.minimum(profile_chi2[is_outer] / delta_chi2[is_outer], 1).mean())
    return variable_count / max(fraction, variable_count / _MAX_DIMENSION)


def _measure_outer_depth(
    samples: EnvelopeSamples,
    values: FloatArray,
    thinned_values: FloatArray,
    sign: int,
    end: float,
    length: float,
) -> float:
    """Return the mean distance from `end` of a segment's outermost independent rows.

    The segment extends `length` from `end` in the direction of `sign`, and holds `thinned_values`.
    """
    max_depth = length
    if len(thinned_values) > _MAX_CANDIDATES:
        max_depth = np.partition(sign * (thinned_values - end), _MAX_CANDIDATES)[_MAX_CANDIDATES]
    low, high = sorted((end, end + sign * max_depth))
    indices = np.flatnonzero((values >= low) & (values <= high))
    depths = sign * (values[indices] - end)
    order = np.argsort(depths)[:_MAX_CANDIDATES]
    indices, depths = indices[order], depths[order]
    is_repeat = (np.diff(depths) == 0) & (np.diff(samples.delta_chi2[indices]) == 0)
    is_kept = samples.mask_independent_rows(samples.rows[indices])
    is_kept[1:] &= ~is_repeat
    depths = depths[is_kept][:_OUTER_ROW_COUNT]
    if len(depths) < _MIN_OUTER_ROW_COUNT:
        return length * _OUTER_ROW_COUNT / _MIN_OUTER_ROW_COUNT
    return float(depths.mean()) * _OUTER_ROW_COUNT / len(depths)


def _convert_to_cells(
    columns: tuple[FloatArray, FloatArray], indices: IntArray, profile: Profile2D
) -> FloatArray:
    low, high = np.array([profile.x_range, profile.y_range]).T
    points = np.column_stack([column[indices] for column in columns])
    cells: FloatArray = (points - low) / (high - low) * profile.envelope.shape
    return cells


def _measure_unsupported_area(path: FloatArray, points: FloatArray, total_area: float) -> float:
    """Return the length of `path` times its mean distance from the nearest few of `points`.

    Both are measured in coordinates that whiten the path, so a correlation has no effect.
    """
    area = abs(compute_path_area(path))
    if area < _MIN_PATH_AREA * total_area:
        return 3 * area
    factor = np.linalg.cholesky(np.cov(path.T))
    whitening = np.linalg.inv(factor).T
    path, points = (path - path[0]) @ whitening, (points - path[0]) @ whitening
    arc = np.append(0, np.hypot(*np.diff(path, axis=0).T).cumsum())
    positions = (np.arange(_PATH_POINT_COUNT) + 0.5) / _PATH_POINT_COUNT * arc[-1]
    dx, dy = (np.interp(positions, arc, path[:, k])[:, None] - points[:, k] for k in (0, 1))
    squares = np.partition(dx * dx + dy * dy, _NEIGHBOUR_RANK - 1)[:, _NEIGHBOUR_RANK - 1]
    return float(arc[-1] * np.sqrt(squares).mean() * factor[0, 0] * factor[1, 1])
