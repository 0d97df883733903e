"""Selection of the grid along one variable for the adaptive KDE."""

import math
from dataclasses import dataclass

import numpy as np

from posterm.engine.stats.bounds import Support
from posterm.engine.stats.density.mesh import AxisTransform
from posterm.engine.stats.quantile_histogram import SampleHistogram
from posterm.engine.util.array_types import Range

_LONG_TAIL_RATIO = 20.0  # extent over interquartile range; about 6 for normal samples
TAIL_FRACTION = 1e-5  # of the weight, which may lie outside the grid at each end
_MAX_DECADES = 100
_MAX_MARGIN = 5.0  # in transformed units, which are e-folds in a long tail
_MAX_CELL_MASS = 0.06  # a peak with more mass in one cell needs finer cells


@dataclass(frozen=True)
class GridAxis:
    transform: AxisTransform
    limits: Range
    bounded: tuple[bool, bool] = (False, False)  # whether each limit is a hard bound
    periodic: bool = False
    cell_count: int | None = None  # set if the cells must align with a lattice of values

    @property
    def transformed_range(self) -> Range:
        """`limits` in transformed units."""
        return self.transform.transform_range(self.limits)


def select_grid_axis(histogram: SampleHistogram, support: Support, cell_count: int) -> GridAxis:
    """Return an axis on which about `cell_count` cells resolve the samples."""
    extent = histogram.compute_trimmed_range(TAIL_FRACTION)
    if support.period is not None:
        lower, upper = support.period
        period_transform = AxisTransform(lower, upper - lower)
        start, stop = pad_range(period_transform.transform_range(extent), histogram.kish_size)
        if start < 0 or stop > 1:
            return GridAxis(period_transform, support.period, periodic=True)
    if histogram.lattice_step is not None:
        return _build_lattice_axis(histogram, support, histogram.lattice_step, cell_count)
    transform = _build_tail_transform(histogram, extent) or _build_peak_transform(
        histogram, extent, cell_count
    )
    padded_range = pad_range(transform.transform_range(extent), histogram.kish_size)
    start, stop = transform.invert(np.array(padded_range)).tolist()
    lower, upper = support.clip_range((start, stop))
    return GridAxis(transform, (lower, upper), (lower == support.lower, upper == support.upper))


def pad_range(span: Range, sample_size: float) -> Range:
    """Return `span` with margins in which the density can decay beyond the last samples."""
    margin = min((span[1] - span[0]) * (0.04 + 1.5 / math.sqrt(sample_size)), _MAX_MARGIN)
    return span[0] - margin, span[1] + margin


def _build_tail_transform(histogram: SampleHistogram, extent: Range) -> AxisTransform | None:
    """Return a transform that is linear in the core and logarithmic in long tails, or None."""
    lower_quartile, median, upper_quartile = histogram.compute_quantiles([0.25, 0.5, 0.75])
    iqr, length = upper_quartile - lower_quartile, extent[1] - extent[0]
    is_skewed = min(median - extent[0], extent[1] - median) < 0.02 * length
    if iqr == 0 or (length < _LONG_TAIL_RATIO * iqr and not is_skewed):
        return None
    min_scale = max(length * 10.0**-_MAX_DECADES, 1e4 * math.ulp(median))
    if median - histogram.extent[0] < iqr:
        extreme, tail_quantile = histogram.compute_quantiles([0.0, 0.02])
    elif histogram.extent[1] - median < iqr:
        tail_quantile, extreme = histogram.compute_quantiles([0.98, 1.0])
    else:
        return AxisTransform(median, max(iqr, min_scale), is_asinh=True)
    return AxisTransform(
        extreme, max(abs(tail_quantile - extreme) or iqr, min_scale), is_asinh=True
    )


def _build_peak_transform(
    histogram: SampleHistogram, extent: Range, cell_count: int
) -> AxisTransform:
    """Return a linear transform, or one that magnifies the peak if the grid cannot resolve it."""

    def compute_max_cell_mass(transform: AxisTransform) -> float:
        edges = transform.invert(np.linspace(*transform.transform_range(extent), cell_count + 1))
        return float(np.diff(histogram.compute_cdf(edges)).max())

    length = extent[1] - extent[0]
    linear = AxisTransform(extent[0], length)
    max_cell_mass = compute_max_cell_mass(linear)
    if max_cell_mass < _MAX_CELL_MASS + 5 / histogram.kish_size:
        return linear
    peak, width = histogram.find_peak()
    if width:
        return AxisTransform(
            peak, max(4 * width, 1e-9 * length, 1e4 * math.ulp(peak)), is_asinh=True
        )
    for scale in length / 2.0 ** np.arange(3, 9):
        transform = AxisTransform(peak, float(scale), is_asinh=True)
        if compute_max_cell_mass(transform) < max(_MAX_CELL_MASS / 2, max_cell_mass / 6):
            return transform
    return linear


def _build_lattice_axis(
    histogram: SampleHistogram, support: Support, step: float, max_cell_count: int
) -> GridAxis:
    """Return an axis with the same number of lattice values in each cell, to avoid aliasing."""
    lower, upper = histogram.extent
    value_count = round((upper - lower) / step) + 1
    bounded = (
        support.lower is not None and support.lower > lower - step,
        support.upper is not None and support.upper < upper + step,
    )
    lower_padding, upper_padding = (
        0 if is_bounded else value_count // 16 for is_bounded in bounded
    )
    values_per_cell = math.ceil((lower_padding + value_count + upper_padding) / max_cell_count)
    cell_count = math.ceil((lower_padding + value_count + upper_padding) / values_per_cell)
    start = lower - (lower_padding + 0.5) * step
    return GridAxis(
        AxisTransform(lower, step),
        (start, start + cell_count * values_per_cell * step),
        bounded,
        cell_count=cell_count,
    )
