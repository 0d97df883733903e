"""Weighted histograms, normalised as densities."""

import numpy as np

from posterm.engine.stats.binning import bin_weights, compute_cell_centres
from posterm.engine.stats.bounds import UNBOUNDED, Support
from posterm.engine.stats.density.results import Density1D, Density2D
from posterm.engine.stats.quantile_histogram import SampleHistogram
from posterm.engine.util.array_types import FloatArray, Range

_MAX_BINS = 100


def compute_histogram_1d(
    values: FloatArray,
    weights: FloatArray,
    *,
    bins: int | None = None,
    support: Support = UNBOUNDED,
    span: Range | None = None,
    histogram: SampleHistogram | None = None,
    effective_size: float | None = None,
) -> Density1D:
    """Return the histogram of `values` over `span`.

    `bins` defaults to 2.5 n^(1/3) for an effective sample size n, or one bin per value for
    integers.
    """
    histogram = SampleHistogram.from_support(support, values, weights, histogram)
    default_bins = 2.5 * (effective_size or histogram.kish_size) ** (1 / 3)
    span, bins = _select_bins(histogram, support, span, bins, default_bins)
    mass = bin_weights([histogram.values], weights, [span], [bins])
    density = mass * (bins / (span[1] - span[0]))
    return Density1D(compute_cell_centres(span, bins), density, support, False)


def compute_histogram_2d(
    x: FloatArray,
    y: FloatArray,
    weights: FloatArray,
    *,
    bins: int | None = None,
    supports: tuple[Support, Support] = (UNBOUNDED, UNBOUNDED),
    spans: tuple[Range | None, Range | None] = (None, None),
    histograms: tuple[SampleHistogram | None, SampleHistogram | None] = (None, None),
    effective_size: float | None = None,
    bin_layouts: tuple[tuple[Range, int] | None, tuple[Range, int] | None] = (None, None),
) -> Density2D:
    """Return the histogram of `x` and `y` over `spans`.

    `bins` defaults to 3 n^(1/4) per axis for an effective sample size n. `bin_layouts` fixes the
    range and bin count of either axis.
    """
    x_histogram = SampleHistogram.from_support(supports[0], x, weights, histograms[0])
    y_histogram = SampleHistogram.from_support(supports[1], y, weights, histograms[1])
    default_bins = 3 * (effective_size or x_histogram.kish_size) ** (1 / 4)
    x_span, x_bins = bin_layouts[0] or _select_bins(
        x_histogram, supports[0], spans[0], bins, default_bins
    )
    y_span, y_bins = bin_layouts[1] or _select_bins(
        y_histogram, supports[1], spans[1], bins, default_bins
    )
    mass = bin_weights(
        [x_histogram.values, y_histogram.values], weights, [x_span, y_span], [x_bins, y_bins]
    )
    density = mass * (x_bins / (x_span[1] - x_span[0])) * (y_bins / (y_span[1] - y_span[0]))
    return Density2D(
        compute_cell_centres(x_span, x_bins), compute_cell_centres(y_span, y_bins), density, False
    )


def _select_bins(
    histogram: SampleHistogram,
    support: Support,
    span: Range | None,
    bins: int | None,
    default_bins: float,
) -> tuple[Range, int]:
    """Return the range and bin count of one axis."""
    lower, upper = span or support.period or histogram.display_range
    if bins is not None:
        return (lower, upper), bins
    bins = int(np.clip(round(default_bins), 5, _MAX_BINS))
    step = histogram.lattice_step
    if step is None or support.period is not None or upper - lower < step:
        return (lower, upper), bins
    # Give each bin the same number of lattice values, to avoid aliasing.
    origin = histogram.extent[0]
    first, last = round((lower - origin) / step), round((upper - origin) / step)
    values_per_bin = 1 if last - first < _MAX_BINS else -((first - last - 1) // bins)
    bins = max((last - first) // values_per_bin + 1, 2)
    lower = origin + (first - 0.5) * step
    return (lower, lower + bins * values_per_bin * step), bins
