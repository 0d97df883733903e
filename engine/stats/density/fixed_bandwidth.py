"""Fixed-bandwidth Gaussian KDE by FFT, without boundary correction.

The kernel covariance is the sample covariance times the square of a bandwidth factor, as in
appendix B of the Superplot paper (Fowlie and Bardsley 2016) and in `scipy.stats.gaussian_kde`.
"""

import math

import numpy as np

from posterm.engine.stats.binning import bin_weights, compute_cell_centres, iterate_row_blocks
from posterm.engine.stats.density.mesh import AxisTransform, DensityMesh, ShearTransform
from posterm.engine.stats.quantile_histogram import SampleHistogram
from posterm.engine.util.array_types import FloatArray, Range

_CURVE_CELL_COUNT = 1 << 14
_CURVE_STRIDE = 16  # cells per point of the returned curve
_MESH_CELL_COUNT = 256
_KERNEL_RADIUS = 4.0  # in bandwidths
_FINITE_RANGE = (-1e100, 1e100)  # prevents overflow from an outlier in a zero-weight row
MIN_RELATIVE_WIDTH = 1e-3  # the width given to collinear samples, relative to their length


def compute_bandwidth_factor(rule: str | float, effective_size: float, dimensions: int) -> float:
    """Return the factor on the standard deviation: `rule` itself if it is a number.

    Scott's rule is n^(−1 / (d + 4)) and Silverman's is (n (d + 2) / 4)^(−1 / (d + 4)), where n is
    `effective_size` and d is `dimensions`.
    """
    if not isinstance(rule, str):
        return rule
    if rule == "silverman":
        effective_size *= (dimensions + 2) / 4
    return float(effective_size ** (-1 / (dimensions + 4)))


def estimate_fixed_1d(
    histogram: SampleHistogram, rule: str | float
) -> tuple[FloatArray, FloatArray]:
    """Return ascending positions and the density at each, with the bandwidth set by `rule`."""
    transform = _build_unit_transform(histogram)
    unsheared = ShearTransform(transform, transform)
    std = math.sqrt(compute_covariance(unsheared, histogram, histogram)[0, 0])
    bandwidth = _compute_bandwidth(std, histogram, rule, 1)
    span = _widen_range(
        transform.transform_range(_compute_bulk_range(histogram)), _KERNEL_RADIUS * bandwidth
    )
    limits = transform.invert(np.array(span))
    mass = bin_weights([histogram.values], histogram.weights, [tuple(limits)], [_CURVE_CELL_COUNT])
    cell_width = (span[1] - span[0]) / _CURVE_CELL_COUNT
    cell_bandwidth = max(bandwidth / cell_width, _CURVE_STRIDE / 2)
    smoothed = _convolve_gaussian(mass, cell_bandwidth, 0)[::_CURVE_STRIDE]
    density = smoothed / (cell_width * transform.scale)
    return transform.invert(compute_cell_centres(span, _CURVE_CELL_COUNT)[::_CURVE_STRIDE]), density


def estimate_fixed_2d(
    x_histogram: SampleHistogram, y_histogram: SampleHistogram, rule: str | float
) -> DensityMesh:
    """Return the 2D density, with the bandwidth set by `rule`."""
    x_transform = _build_unit_transform(x_histogram)
    y_transform = _build_unit_transform(y_histogram)
    unsheared = ShearTransform(x_transform, y_transform)
    (xx, xy), (_, yy) = compute_covariance(unsheared, x_histogram, y_histogram).tolist()
    # After shearing by the regression of y on x, the kernel is uncorrelated.
    transform = ShearTransform(x_transform, y_transform, xy / xx if xx else 0.0)
    residuals = build_residual_histogram(transform, x_histogram, y_histogram)
    stds = math.sqrt(xx), math.sqrt(max(yy - transform.slope * xy, 0))
    bandwidths = [_compute_bandwidth(std, x_histogram, rule, 2) for std in stds]
    bandwidths[1] = max(bandwidths[1], MIN_RELATIVE_WIDTH / _KERNEL_RADIUS)
    u_margin, v_margin = (_KERNEL_RADIUS * bandwidth for bandwidth in bandwidths)
    x_bulk_range = _compute_bulk_range(x_histogram)
    spans = [
        _widen_range(x_transform.transform_range(x_bulk_range), u_margin),
        _widen_range(_compute_bulk_range(residuals), v_margin),
    ]
    x_limits = _widen_range(x_bulk_range, u_margin * x_transform.scale)
    columns = [x_histogram.values, residuals.values]
    fine_count = 3 * _MESH_CELL_COUNT
    mass = bin_weights(columns, y_histogram.weights, [x_limits, spans[1]], [fine_count] * 2)
    for axis, (bandwidth, span) in enumerate(zip(bandwidths, spans, strict=True)):
        cell_bandwidth = max(fine_count * bandwidth / (span[1] - span[0]), 1.5)
        mass = _convolve_gaussian(mass, cell_bandwidth, axis)
        mass = 3 * mass.take(np.arange(1, fine_count, 3), axis)
    y_bandwidth = math.hypot(bandwidths[1], transform.slope * bandwidths[0])
    y_margin = _KERNEL_RADIUS * y_bandwidth * y_transform.scale
    return DensityMesh(
        transform,
        compute_cell_centres(spans[0], _MESH_CELL_COUNT),
        compute_cell_centres(spans[1], _MESH_CELL_COUNT),
        mass,
        x_limits,
        _widen_range(_compute_bulk_range(y_histogram), y_margin),
    )


def compute_covariance(
    transform: ShearTransform,
    x_histogram: SampleHistogram,
    y_histogram: SampleHistogram,
    spans: tuple[Range, Range] = (_FINITE_RANGE, _FINITE_RANGE),
) -> FloatArray:
    """Return the weighted covariance of (u, v) under `transform`, clipped to `spans`."""
    sums = np.zeros(5)
    for rows in iterate_row_blocks(len(y_histogram.weights)):
        weights = y_histogram.weights[rows]
        u, v = transform.apply(x_histogram.values[rows], y_histogram.values[rows])
        u, v = u.clip(*spans[0]), v.clip(*spans[1])
        wu, wv = weights * u, weights * v
        products = (np.einsum("i,i->", a, b) for a, b in ((wu, u), (wu, v), (wv, v)))
        sums += (wu.sum(), wv.sum(), *products)
    covariance: FloatArray = sums[[[2, 3], [3, 4]]] - np.outer(sums[:2], sums[:2])
    np.fill_diagonal(covariance, np.maximum(covariance.diagonal(), 0))
    return covariance


def build_residual_histogram(
    transform: ShearTransform, x_histogram: SampleHistogram, y_histogram: SampleHistogram
) -> SampleHistogram:
    """Return the histogram of v, the sheared coordinate of `transform`."""
    v = np.empty(len(y_histogram.weights))
    for rows in iterate_row_blocks(len(v)):
        v[rows] = transform.apply(x_histogram.values[rows], y_histogram.values[rows])[1]
    return SampleHistogram(v, y_histogram.weights)


def _build_unit_transform(histogram: SampleHistogram) -> AxisTransform:
    lower, upper = histogram.display_range
    return AxisTransform((lower + upper) / 2, upper - lower)


def _compute_bulk_range(histogram: SampleHistogram) -> Range:
    """Return the extent of the samples, without outliers that would make the grid too coarse."""
    lower, upper = histogram.display_range
    return max(histogram.extent[0], 2 * lower - upper), min(histogram.extent[1], 2 * upper - lower)


def _compute_bandwidth(
    std: float, histogram: SampleHistogram, rule: str | float, dimensions: int
) -> float:
    unbiased_std = std / math.sqrt(max(1 - 1 / histogram.kish_size, 1e-12))
    return min(unbiased_std * compute_bandwidth_factor(rule, histogram.kish_size, dimensions), 1e6)


def _widen_range(span: Range, margin: float) -> Range:
    return span[0] - margin, span[1] + margin


def _convolve_gaussian(mass: FloatArray, bandwidth: float, axis: int) -> FloatArray:
    """Convolve `mass` along `axis` with a Gaussian of `bandwidth` cells.

    The convolution is circular, so `mass` must have empty margins.
    """
    cell_count = mass.shape[axis]
    kernel = np.exp(-2 * (np.pi * bandwidth * np.fft.rfftfreq(cell_count)) ** 2)
    spectrum = np.fft.rfft(np.moveaxis(mass, axis, -1)) * kernel
    return np.moveaxis(np.maximum(np.fft.irfft(spectrum, cell_count), 0), -1, axis)
