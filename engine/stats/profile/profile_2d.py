"""The profile likelihood of two variables, as the lower envelope of the samples' Δχ².

The minimum in each cell is an upper bound on the profile. The envelope is the morphological opening
of those minima (a closing of the likelihood). It interpolates across empty or sparse cells but,
unlike a blur or wide bins, moves no slope or edge outward. Interpolated patches that many samples
reject are then raised (see `rejection`). The envelope is in √Δχ², in which a Gaussian is a cone.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from posterm.engine.stats.binning import (
    compute_cell_centres,
    compute_flat_indices,
    iterate_row_blocks,
)
from posterm.engine.stats.contours import trace_contours
from posterm.engine.stats.profile.barriers import estimate_correlation_time
from posterm.engine.stats.profile.profile_1d import update_cell_minima
from posterm.engine.stats.profile.rejection import raise_rejected_patches
from posterm.engine.util.array_types import BoolArray, FloatArray, IntArray, Range

_MAX_CELL_COUNT = 160
_SHORT_RADIUS, _LONG_RADIUS = 3, 16  # in cells: half of the widest gap that is interpolated
_PARABOLOID_HEIGHT = 1.5  # the rise of the envelope across the widest gap
# A cell's minimum has converged if this many samples lie within this Δχ² of it.
_MIN_CONVERGED_SAMPLES, _CONVERGENCE_TOLERANCE = 4, 0.5
_MIN_COMPONENT_WIDTH = 0.8  # in cells; a smaller component is one sample just below the threshold
_MAX_SAMPLES = 20_000  # rows used to estimate the distribution of Δχ² above the envelope
_MAX_SQRT_CHI2 = 1e30  # fits single precision


@dataclass(frozen=True, eq=False)
class Profile2D:
    x: FloatArray  # uniform cell centres
    y: FloatArray
    delta_chi2: FloatArray  # [x][y]; NaN where not sampled
    x_range: Range
    y_range: Range
    envelope: FloatArray  # √Δχ² over the same ranges, in cells that may be smaller
    smoothing_width: float = 0  # of the contours, in vertices

    def measure_area(self, threshold: float) -> float:
        """Return the area of the cells in which Δχ² is at most `threshold`."""
        (x_low, x_high), (y_low, y_high) = self.x_range, self.y_range
        return float(np.mean(self.envelope**2 <= threshold)) * (x_high - x_low) * (y_high - y_low)

    def trace_region(self, threshold: float) -> tuple[FloatArray, ...]:
        """Return closed paths around the region where Δχ² is at most `threshold`."""
        sqrt_threshold, shape = math.sqrt(threshold), np.array(self.envelope.shape)
        # In cells, with a point on each outer edge so that a region can extend to it.
        u, v = (np.concatenate([[0], np.arange(size) + 0.5, [size]]) for size in shape)
        sqrt_chi2 = np.pad(np.minimum(self.envelope, sqrt_threshold + 1), 1, mode="edge")
        low, high = np.array([self.x_range, self.y_range]).T
        paths = trace_contours(u, v, -sqrt_chi2, -sqrt_threshold)
        visible = [
            path for path in paths if len(path) > 5 or np.ptp(path[:, 0]) > _MIN_COMPONENT_WIDTH
        ] or paths
        return tuple(
            low + (high - low) * (_smooth_path(path, self.smoothing_width, shape) / shape)
            for path in visible
        )


def compute_profile_2d(
    x: FloatArray,
    y: FloatArray,
    delta_chi2: FloatArray,
    near_optimum_rows: IntArray,
    spans: tuple[Range, Range],
    bins: int | None = None,
) -> Profile2D:
    """Return the profile over `spans`, ignoring rows with a NaN value or an infinite Δχ².

    `near_optimum_rows` lists the distinct rows with a small Δχ². Their count sets the resolution,
    unless `bins` is given.
    """
    cell_count, radius = _select_resolution(max(len(near_optimum_rows), 1), bins)
    shape = cell_count, cell_count
    min_chi2, best_rows, row_counts = _find_cell_minima(x, y, delta_chi2, spans, shape)
    sampled = np.isfinite(min_chi2)
    coordinates = x[best_rows[sampled]], y[best_rows[sampled]]
    if not bins and (lattice := _detect_lattice(coordinates)):
        sqrt_chi2 = np.sqrt(_find_cell_minima(x, y, delta_chi2, *lattice)[0])
        return _build_profile(sqrt_chi2, lattice[0], sqrt_chi2, 0)

    cell_minima = np.minimum(np.sqrt(min_chi2), np.where(sampled, _MAX_SQRT_CHI2, np.inf))
    short_radius = min(_SHORT_RADIUS, radius)
    cell_minima[sampled] += _compute_centre_corrections(
        _apply_opening(cell_minima, short_radius), sampled, coordinates, spans
    )
    np.maximum(cell_minima, 0, out=cell_minima)

    # The long radius applies only to cells whose minimum has not converged, so it does not merge
    # separate, well-sampled modes.
    cells = compute_flat_indices([x[near_optimum_rows], y[near_optimum_rows]], spans, shape)
    near_chi2 = delta_chi2[near_optimum_rows]
    is_close = near_chi2 <= np.pad(min_chi2, (0, 1)).take(cells) + _CONVERGENCE_TOLERANCE
    close_counts = np.bincount(cells[is_close], minlength=(cell_count + 1) ** 2)
    is_unconverged = close_counts.reshape(cell_count + 1, -1)[:-1, :-1] < _MIN_CONVERGED_SAMPLES
    unconverged_minima = np.where(is_unconverged, cell_minima, np.inf)
    short_envelope = _apply_opening(cell_minima, short_radius)
    envelope = np.minimum(short_envelope, _apply_opening(unconverged_minima, radius))

    stride = max(len(x) // _MAX_SAMPLES, 1)
    cells = compute_flat_indices([x[::stride], y[::stride]], spans, shape)
    usable = np.isfinite(delta_chi2[::stride])
    estimates = np.pad(envelope**2, (0, 1), constant_values=np.inf).take(cells[usable])
    envelope = raise_rejected_patches(
        envelope,
        cell_minima,
        short_envelope,
        min_chi2,
        row_counts / estimate_correlation_time(x, y, delta_chi2),
        (estimates, delta_chi2[::stride][usable]),
        float(near_chi2.max(initial=0)),
    )
    return _build_profile(
        _downsample_envelope(envelope, cell_minima, bins) if bins else envelope,
        spans,
        envelope,
        radius / 3,
    )


def _select_resolution(sample_count: int, bins: int | None) -> tuple[int, int]:
    """Return the cell count per axis, and the radius of the widest opening in cells."""
    relative_radius = float(np.clip(1.9 / sample_count ** (1 / 3), 0.04, 0.4))  # of the range
    if bins:
        relative_radius = max(min(relative_radius, 5 / bins), 0.5 / bins)
        # The number of cells per bin is odd, so that a cell lies at each bin's centre.
        cell_count = bins * (_MAX_CELL_COUNT // bins | 1)
    else:
        cell_count = min(
            _MAX_CELL_COUNT,
            round(_LONG_RADIUS / relative_radius),
            8 + round(3 * math.sqrt(sample_count)),
        )
    return cell_count, math.ceil(cell_count * relative_radius)


def _build_profile(
    sqrt_chi2: FloatArray, spans: tuple[Range, Range], envelope: FloatArray, smoothing_width: float
) -> Profile2D:
    x, y = map(compute_cell_centres, spans, sqrt_chi2.shape, strict=False)
    return Profile2D(
        x, y, np.where(np.isinf(sqrt_chi2), np.nan, sqrt_chi2**2), *spans, envelope, smoothing_width
    )


def _find_cell_minima(
    x: FloatArray,
    y: FloatArray,
    delta_chi2: FloatArray,
    spans: tuple[Range, Range],
    shape: tuple[int, int],
) -> tuple[FloatArray, IntArray, IntArray]:
    """Return each cell's minimum Δχ², the row of that minimum, and its count of finite rows."""
    min_chi2 = np.full((shape[0] + 1, shape[1] + 1), np.inf)
    best_rows, row_counts = np.zeros((2, *min_chi2.shape), np.intp)
    for block in iterate_row_blocks(len(x)):
        cells = compute_flat_indices([x[block], y[block]], spans, shape)
        update_cell_minima(
            cells, delta_chi2[block], min_chi2.ravel(), best_rows.ravel(), block.start
        )
        finite = delta_chi2[block] < np.inf
        np.add.at(row_counts.ravel(), cells if finite.all() else cells[finite], 1)
    return min_chi2[:-1, :-1], best_rows[:-1, :-1], row_counts[:-1, :-1]


def _detect_lattice(
    coordinates: tuple[FloatArray, FloatArray],
) -> tuple[tuple[Range, Range], tuple[int, int]] | None:
    """Return the ranges and shape of cells centred on the points of a grid scan, or None."""
    spans, shape = [], []
    for values in coordinates:
        steps = np.diff(np.sort(values))
        steps = steps[steps > 0]
        if not 2 <= len(steps) < len(values) / 2:
            return None
        step = float(steps.min())
        step_count = round(float(steps.sum()) / step)
        if (
            step_count > 2 * max(len(steps), _MAX_CELL_COUNT)
            or np.abs((steps / step + 0.5) % 1 - 0.5).max() > 0.05
        ):
            return None
        half_step = float(steps.sum()) / step_count / 2
        spans.append((float(values.min()) - half_step, float(values.max()) + half_step))
        shape.append(step_count + 1)
    return (spans[0], spans[1]), (shape[0], shape[1])


def _apply_opening(sqrt_chi2: FloatArray, radius: int) -> FloatArray:
    """Return the morphological opening of `sqrt_chi2` by a paraboloid of `radius` cells."""
    envelope = np.pad(sqrt_chi2.astype(np.float32), radius, constant_values=np.inf)
    for extremum, height in ((np.minimum, _PARABOLOID_HEIGHT), (np.maximum, -_PARABOLOID_HEIGHT)):
        for _ in range(2):  # a paraboloid is the sum of a parabola along each axis
            size = len(envelope) - 2 * radius if extremum is np.maximum else len(envelope)
            source = envelope if size < len(envelope) else _pad_rows(envelope, radius)
            filtered = source[radius : radius + size].copy()
            for step in range(1, radius + 1):
                pair = extremum(source[radius - step :][:size], source[radius + step :][:size])
                pair += np.float32(height * (step / radius) ** 2)
                extremum(filtered, pair, out=filtered)
            envelope = np.ascontiguousarray(filtered.T)
    return np.clip(envelope, 0, sqrt_chi2)


def _pad_rows(envelope: NDArray[np.float32], radius: int) -> NDArray[np.float32]:
    padding = np.full((radius, envelope.shape[1]), np.inf, envelope.dtype)
    return np.concatenate([padding, envelope, padding])


def _compute_centre_corrections(
    envelope: FloatArray,
    sampled: BoolArray,
    coordinates: tuple[FloatArray, FloatArray],
    spans: tuple[Range, Range],
) -> FloatArray:
    """Return the change in `envelope` from each cell's best sample to the cell centre."""
    cell_count = len(envelope)
    masked = np.where(np.isinf(envelope), np.nan, envelope)
    padded = np.pad(masked, 2, constant_values=np.nan).ravel()
    indices = np.nonzero(sampled)
    flat_indices = (indices[0] + 2) * (cell_count + 4) + indices[1] + 2
    change = np.zeros(len(flat_indices))
    for cells, values, (low, high), stride in zip(
        indices, coordinates, spans, (cell_count + 4, 1), strict=True
    ):
        backward = padded[flat_indices] - padded[flat_indices - 2 * stride]
        forward = padded[flat_indices + 2 * stride] - padded[flat_indices]
        # Minmod limiter: the smaller one-sided slope, and zero at an extremum or an edge.
        slope = np.where(
            backward * forward > 0, np.where(abs(backward) < abs(forward), backward, forward), 0
        )
        change += slope / 2 * (cells + 0.5 - (values - low) * (cell_count / (high - low)))
    return change


def _downsample_envelope(envelope: FloatArray, cell_minima: FloatArray, bins: int) -> FloatArray:
    """Return `envelope` at the centres of the bins that contain a sample."""
    cells_per_bin = len(envelope) // bins
    bin_minima = cell_minima.reshape(bins, cells_per_bin, bins, cells_per_bin).min(axis=(1, 3))
    centres = envelope[cells_per_bin // 2 :: cells_per_bin, cells_per_bin // 2 :: cells_per_bin]
    # Use the bin minimum for a feature that is too narrow to include the bin centre.
    return np.where(np.isinf(bin_minima) | (centres > bin_minima + 1), bin_minima, centres)


def _smooth_path(path: FloatArray, width: float, shape: IntArray) -> FloatArray:
    """Smooth `path` along its length, which preserves thin regions that a blur would erase."""
    vertex_count = len(path) - 1
    if not width or vertex_count < 8:
        return path
    gain = np.exp(-2 * (np.pi * min(width, vertex_count / 12) * np.fft.rfftfreq(vertex_count)) ** 2)
    gain *= 2 - gain  # twicing: adding back the smoothed residual cancels the shrinkage
    smoothed = np.fft.irfft(np.fft.rfft(path[:-1], axis=0) * gain[:, None], vertex_count, axis=0)
    on_edge = (path[:-1] == 0) | (path[:-1] == shape)
    smoothed = np.where(on_edge, path[:-1], np.clip(smoothed, 0, shape))
    return np.concatenate([smoothed, smoothed[:1]])
