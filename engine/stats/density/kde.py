"""Kernel density estimates (KDE) from weighted samples, with adaptive or fixed bandwidth."""

import numpy as np

from posterm.engine.stats.binning import compute_cell_centres
from posterm.engine.stats.bounds import UNBOUNDED, Support
from posterm.engine.stats.density.adaptive.estimate_1d import estimate_adaptive_1d
from posterm.engine.stats.density.adaptive.estimate_2d import estimate_adaptive_2d
from posterm.engine.stats.density.fixed_bandwidth import estimate_fixed_1d, estimate_fixed_2d
from posterm.engine.stats.density.histogram import compute_histogram_1d, compute_histogram_2d
from posterm.engine.stats.density.mesh import DensityMesh
from posterm.engine.stats.density.results import Density1D, Density2D
from posterm.engine.stats.quantile_histogram import SampleHistogram
from posterm.engine.stats.support_detection import find_support
from posterm.engine.util.array_types import FloatArray, Range

_MAX_DISCRETE_VALUES = 40  # a variable with at most this many lattice values gets a histogram
_IMAGE_CELL_COUNT = 192
_RIDGE_IMAGE_CELL_COUNT = 400


def estimate_density_1d(
    values: FloatArray,
    weights: FloatArray,
    *,
    bandwidth: str | float = "auto",
    support: Support = UNBOUNDED,
    span: Range | None = None,
    effective_size: float | None = None,
    histogram: SampleHistogram | None = None,
    detect_bounds: bool = True,
) -> Density1D:
    """Estimate the density from all `values`, then restrict it to `span`.

    `bandwidth` is "auto", "scott", "silverman" or a factor on the standard deviation.
    `effective_size` is the number of independent samples. A precomputed `histogram` saves a pass
    over the rows. Unless `detect_bounds` is true, no bounds are added to `support`.
    """
    histogram = SampleHistogram.from_support(support, values, weights, histogram)
    if bandwidth == "auto" and _is_discrete(histogram):
        return compute_histogram_1d(
            values, weights, support=support, span=span, histogram=histogram
        )
    if detect_bounds:
        support = find_support(histogram, support, effective_size)
    if bandwidth == "auto":
        x, density = estimate_adaptive_1d(histogram, support, effective_size)
    else:
        x, density = estimate_fixed_1d(histogram, bandwidth)
    if span is not None:
        x, density = _restrict_curve(x, density, span)
    # At a large offset, adjacent positions can round to the same float.
    is_distinct = np.diff(x, prepend=-np.inf) > 0
    return Density1D(x[is_distinct], density[is_distinct], support)


def estimate_density_2d(
    x: FloatArray,
    y: FloatArray,
    weights: FloatArray,
    *,
    bandwidth: str | float = "auto",
    supports: tuple[Support, Support] = (UNBOUNDED, UNBOUNDED),
    spans: tuple[Range | None, Range | None] = (None, None),
    effective_size: float | None = None,
    histograms: tuple[SampleHistogram | None, SampleHistogram | None] = (None, None),
    detect_bounds: bool = True,
) -> Density2D:
    """Estimate the joint density on a uniform grid over `spans`; see `estimate_density_1d`."""
    x_histogram = SampleHistogram.from_support(supports[0], x, weights, histograms[0])
    y_histogram = SampleHistogram.from_support(supports[1], y, weights, histograms[1])
    if bandwidth != "auto":
        mesh = estimate_fixed_2d(x_histogram, y_histogram, bandwidth)
        return _resample_mesh(mesh, spans[0] or mesh.x_limits, spans[1] or mesh.y_limits)
    if _is_discrete(x_histogram) or _is_discrete(y_histogram):
        return compute_histogram_2d(
            x, y, weights, supports=supports, spans=spans, histograms=(x_histogram, y_histogram)
        )
    bounds = supports
    if detect_bounds:
        bounds = (
            find_support(x_histogram, bounds[0], effective_size),
            find_support(y_histogram, bounds[1], effective_size),
        )
    mesh = estimate_adaptive_2d(x_histogram, y_histogram, bounds, effective_size)
    x_span = spans[0] or _compute_display_range(mesh.x_limits, x_histogram, bounds[0])
    y_span = spans[1] or _compute_display_range(mesh.y_limits, y_histogram, bounds[1])
    return _resample_mesh(mesh, x_span, y_span)


def _is_discrete(histogram: SampleHistogram) -> bool:
    step = histogram.lattice_step
    return (
        step is not None
        and histogram.extent[1] - histogram.extent[0] < (_MAX_DISCRETE_VALUES - 0.5) * step
    )


def _restrict_curve(
    x: FloatArray, density: FloatArray, span: Range
) -> tuple[FloatArray, FloatArray]:
    lower, upper = max(span[0], x[0]), min(span[1], x[-1])
    if lower >= upper:
        return np.array(span, dtype=float), np.zeros(2)
    positions = np.concatenate([[lower], x[(x > lower) & (x < upper)], [upper]])
    return positions, np.interp(positions, x, density)


def _compute_display_range(limits: Range, histogram: SampleHistogram, support: Support) -> Range:
    lower, upper = histogram.display_range
    margin = (upper - lower) * (0.05 + 2 / histogram.kish_size**0.5)
    return support.period or (max(limits[0], lower - margin), min(limits[1], upper + margin))


def _resample_mesh(mesh: DensityMesh, x_span: Range, y_span: Range) -> Density2D:
    cell_count = max(_IMAGE_CELL_COUNT, *mesh.mass.shape)
    if 5 * np.ptp(mesh.v) < abs(mesh.transform.slope) * np.ptp(mesh.u):
        cell_count = _RIDGE_IMAGE_CELL_COUNT
    values = mesh.compute_cell_masses(
        np.linspace(*x_span, cell_count + 1), np.linspace(*y_span, cell_count + 1)
    )
    values *= cell_count / (x_span[1] - x_span[0])
    values *= cell_count / (y_span[1] - y_span[0])
    return Density2D(
        compute_cell_centres(x_span, cell_count),
        compute_cell_centres(y_span, cell_count),
        values,
        True,
        mesh,
    )
