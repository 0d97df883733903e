"""Adaptive smoothing of a 2D histogram. Lengths are in cells, from the lower corner."""

import math
from collections.abc import Sequence

import numpy as np

from posterm.engine.stats.density.adaptive.bandwidth_selection import (
    AnyFloatArray,
    LepskiParameters,
    VarianceInflation,
    compute_log_chi2_ratio,
)
from posterm.engine.stats.density.adaptive.kernels import (
    KernelMatrices,
    build_blur_matrix,
    build_kernel_matrices,
)
from posterm.engine.stats.density.adaptive.local_likelihood import (
    compute_basis_terms,
    compute_boundary_correction,
    compute_shrinkage,
    fit_global_model,
    guess_coefficients,
)
from posterm.engine.stats.density.mesh import HalfPlane
from posterm.engine.util.array_types import FloatArray

_LEPSKI_PARAMETERS = LepskiParameters(
    bandwidth_ratio=1.7,
    min_bandwidth=1.8,
    max_relative_bandwidth=1 / 9,
    window_width=1.1,
    threshold=2.7,
    threshold_slope=1.5,
    global_threshold_factor=1.8,
    lookahead_weight=0.7,
    lookahead_range=(-0.9, 1.5),
    transition_width=1.3,
)
_BASE_BANDWIDTH = 0.7  # of the standard KDE that precedes the local fits
_MIN_VARIANCE = 0.2
_EXTRAPOLATION_MARGIN = 2  # beyond a boundary, so that contours meet it without bending
_GLOBAL_POINT_COUNT = 36  # along each axis, in the sums of the global fit


def smooth_histogram_2d(
    binned: FloatArray,
    boundaries: Sequence[HalfPlane],
    periodic: tuple[bool, bool],
    inflation: VarianceInflation,
) -> FloatArray:
    """Return each cell's probability from `binned`, its sums of weights [0] and squares [1]."""
    shape = binned.shape[1:]
    total = binned[0].sum()
    typical_weight = binned[1].sum() / total
    is_significant = binned[0] > 1e-7 * typical_weight
    counts = (binned[0] * is_significant / typical_weight).astype(np.float32)
    squared_counts = (binned[1] * is_significant / typical_weight**2).astype(np.float32)
    i, j = (np.arange(cell_count, dtype=np.float32) + 0.5 for cell_count in shape)
    distance = np.full(shape, _EXTRAPOLATION_MARGIN, np.float32)
    for boundary in boundaries:
        np.minimum(distance, boundary.compute_distance(i[:, None], j), out=distance)
    coverage = np.clip(distance + 0.5, 0, 1)

    bandwidths = _LEPSKI_PARAMETERS.compute_bandwidths(max(shape))
    previous_bandwidths = [bandwidths[0] / _LEPSKI_PARAMETERS.bandwidth_ratio, *bandwidths]
    step_bandwidths = [*bandwidths, bandwidths[-1] * _LEPSKI_PARAMETERS.bandwidth_ratio]
    kernel_pairs = [
        [
            build_kernel_matrices(*axis, bandwidth, _LEPSKI_PARAMETERS.window_width * previous)
            for axis in zip(shape, periodic, strict=True)
        ]
        for bandwidth, previous in zip(step_bandwidths, previous_bandwidths, strict=True)
    ]
    sqrt_estimates = np.empty((len(bandwidths) + 2, *shape), np.float32)
    sqrt_estimates[0] = _estimate_base_sqrt_counts(counts, coverage, periodic)
    for step, bandwidth in enumerate(bandwidths):
        sqrt_estimates[step + 1] = _estimate_local_sqrt_counts(
            counts, squared_counts, boundaries, bandwidth, kernel_pairs[step]
        )
    sqrt_estimates[-1] = _estimate_global_sqrt_counts(counts, distance, periodic)

    std, _ = compute_std_and_correlation(binned[0])
    thresholds = _LEPSKI_PARAMETERS.compute_thresholds(previous_bandwidths)
    log_ratios = np.empty_like(sqrt_estimates[1:])
    for step, (x, y) in enumerate(kernel_pairs):
        squared_change = np.square(sqrt_estimates[step + 1] - sqrt_estimates[step]) * coverage
        sums = [x.window @ grid @ y.window.T for grid in (squared_change, counts, squared_counts)]
        inflation_factor = inflation.compute_factor(previous_bandwidths[step] / std)
        threshold = float(thresholds[step]) * inflation_factor
        node_ratios = compute_log_chi2_ratio(sums[0], sums[1], sums[2], threshold)
        log_ratios[step] = x.interpolation @ node_ratios @ y.interpolation.T
    blended = _LEPSKI_PARAMETERS.blend_estimates(sqrt_estimates, log_ratios)
    mass = (blended * (distance > -_EXTRAPOLATION_MARGIN)).astype(float)
    return np.asarray(mass * (total / (mass * coverage).sum()))


def compute_std_and_correlation(mass: FloatArray) -> tuple[float, float]:
    """Return the geometric mean of the two standard deviations of `mass`, and its correlation."""
    offsets, variances = [], []
    total = mass.sum()
    for marginal in (mass.sum(axis=1) / total, mass.sum(axis=0) / total):
        positions = np.arange(len(marginal))
        offsets.append(positions - marginal @ positions)
        variances.append(marginal @ offsets[-1] ** 2 + 1 / 12)
    std_product = math.sqrt(variances[0] * variances[1])
    return math.sqrt(std_product), float(offsets[0] @ mass @ offsets[1] / (total * std_product))


def _estimate_base_sqrt_counts(
    counts: AnyFloatArray, coverage: AnyFloatArray, periodic: tuple[bool, bool]
) -> AnyFloatArray:
    x, y = (
        build_blur_matrix(*axis, _BASE_BANDWIDTH)
        for axis in zip(counts.shape, periodic, strict=True)
    )
    smoothed = x @ counts @ y.T
    if coverage.min() < 1:
        smoothed /= np.maximum(x @ coverage @ y.T, 0.02)
    return np.asarray(np.sqrt(smoothed))


def _estimate_local_sqrt_counts(
    counts: AnyFloatArray,
    squared_counts: AnyFloatArray,
    boundaries: Sequence[HalfPlane],
    bandwidth: float,
    kernel_pair: Sequence[KernelMatrices],
) -> AnyFloatArray:
    """Return the square root of the local log-quadratic estimate of the count in each cell."""
    x, y = kernel_pair
    x_moments = x.kernels[:3] @ counts
    mass = x_moments[0] @ y.kernels[0].T + 1e-9

    def compute_moment(x_order: int, y_order: int) -> AnyFloatArray:
        return np.asarray(x_moments[x_order] @ y.kernels[y_order].T / mass)

    shrinkage = compute_shrinkage(mass, x.kernels[3] @ squared_counts @ y.kernels[3].T + 1e-15)
    fit_weight, min_variance = 1 - shrinkage, _MIN_VARIANCE / bandwidth**2
    mean_x, mean_y = compute_moment(1, 0), compute_moment(0, 1)
    xx = np.maximum(compute_moment(2, 0) - mean_x * mean_x, min_variance) * fit_weight + shrinkage
    yy = np.maximum(compute_moment(0, 2) - mean_y * mean_y, min_variance) * fit_weight + shrinkage
    xy = (compute_moment(1, 1) - mean_x * mean_y) * fit_weight
    mean_x, mean_y = mean_x * fit_weight, mean_y * fit_weight
    conditional_variance = np.maximum(yy - xy * xy / xx, min_variance)
    log_peak = np.log(mass / (2 * math.pi * bandwidth**2 * np.sqrt(xx * conditional_variance)))
    for boundary in boundaries:
        a, b, _ = boundary
        distance = boundary.compute_distance(x.nodes[:, None], y.nodes) / bandwidth
        variance = np.maximum(a * a * xx + 2 * a * b * xy + b * b * yy, min_variance)
        log_peak += compute_boundary_correction(
            distance, distance + a * mean_x + b * mean_y, variance
        )
    # These three terms vary slowly even where the density is much narrower than the node spacing.
    node_terms = [
        log_peak / 2,
        mean_x / np.sqrt(4 * xx),
        (mean_y - xy / xx * mean_x) / np.sqrt(4 * conditional_variance),
    ]
    half_log_peak, x_score, y_score = x.interpolation @ np.array(node_terms) @ y.interpolation.T
    return np.asarray(
        np.exp(np.clip(half_log_peak - x_score * x_score - y_score * y_score, -15, 10))
    )


def _estimate_global_sqrt_counts(
    counts: AnyFloatArray, distance: AnyFloatArray, periodic: tuple[bool, bool]
) -> AnyFloatArray:
    x, y = (
        np.array([np.ones(size), *compute_basis_terms((np.arange(size) + 0.5) / size, is_periodic)])
        for size, is_periodic in zip(counts.shape, periodic, strict=True)
    )
    # Each term of the model is the product of one row of `x` and one row of `y`.
    x_orders, y_orders = [1, 2, 0, 0, 1], [0, 0, 1, 2, 1]
    sums = x @ counts @ y.T
    # Newton's method works on blocks of cells, each with the mean of its terms.
    coverage = np.clip(distance + 0.5, 0, 1)
    x_averaging, y_averaging = (_build_averaging_matrix(cell_count) for cell_count in counts.shape)
    terms = (x @ x_averaging.T)[x_orders, :, None] * (y @ y_averaging.T)[y_orders, None, :]
    area = x_averaging @ coverage @ y_averaging.T
    inside = area > 0
    means = sums[x_orders, y_orders] / sums[0, 0]
    initial = np.r_[
        guess_coefficients(means[:2], periodic[0]), guess_coefficients(means[2:4], periodic[1]), 0
    ]
    coefficients = np.zeros((3, 3))
    coefficients[x_orders, y_orders] = fit_global_model(
        terms[:, inside], means, initial, area[inside]
    )
    exponent = (x.T @ coefficients @ y).astype(np.float32)
    exponent[distance <= -_EXTRAPOLATION_MARGIN] = -np.inf
    sqrt_counts = np.exp(np.maximum(exponent - exponent.max(), -30) / 2)
    return np.asarray(
        sqrt_counts * math.sqrt(sums[0, 0] / (sqrt_counts * sqrt_counts * coverage).sum())
    )


def _build_averaging_matrix(cell_count: int) -> FloatArray:
    block_size = max(
        divisor
        for divisor in range(1, cell_count // _GLOBAL_POINT_COUNT + 2)
        if cell_count % divisor == 0
    )
    return np.eye(cell_count // block_size).repeat(block_size, axis=1) / block_size
