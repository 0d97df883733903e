"""Adaptive 1D KDE: local likelihood fits at all bandwidths, in one batch of FFTs."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from posterm.engine.stats.binning import bin_moments, compute_cell_centres
from posterm.engine.stats.bounds import Support
from posterm.engine.stats.density.adaptive.bandwidth_selection import (
    AnyFloatArray,
    LepskiParameters,
    VarianceInflation,
    compute_log_chi2_ratio,
)
from posterm.engine.stats.density.adaptive.grid_axis import GridAxis, select_grid_axis
from posterm.engine.stats.density.adaptive.local_likelihood import (
    compute_basis_terms,
    compute_boundary_correction,
    compute_shrinkage,
    fit_global_model,
    guess_coefficients,
)
from posterm.engine.stats.quantile_histogram import SampleHistogram
from posterm.engine.util.array_types import FloatArray

_LEPSKI_PARAMETERS = LepskiParameters(
    bandwidth_ratio=1.65,
    min_bandwidth=1.3,
    max_relative_bandwidth=1 / 6,
    window_width=1.5,
    threshold=0.5,
    threshold_slope=0.95,
    global_threshold_factor=1.5,
    lookahead_weight=0.85,
    lookahead_range=(-1.2, 3.2),
    transition_width=1.0,
)
_MIN_CELL_COUNT, _MAX_CELL_COUNT = 256, 2048
_MAX_CELL_MASS = 0.04  # cells are merged in pairs while none exceeds this mass
_MIN_VARIANCE = 0.2  # in cells²; a narrower peak would fall between the grid points
_FFT_TOLERANCE = 1e-13  # rounding error, relative to the total count


def estimate_adaptive_1d(
    histogram: SampleHistogram, support: Support, effective_size: float | None
) -> tuple[FloatArray, FloatArray]:
    """Return ascending positions and the density at each."""
    axis = select_grid_axis(histogram, support, _MAX_CELL_COUNT // 2)
    cell_count = axis.cell_count or _MAX_CELL_COUNT
    binned = bin_moments(
        lambda rows: [axis.transform.apply(histogram.values[rows])],
        histogram.weights,
        [axis.transformed_range],
        [cell_count],
    )
    while axis.cell_count is None and cell_count > max(
        _MIN_CELL_COUNT, math.sqrt(histogram.kish_size)
    ):
        merged = binned[:, ::2] + binned[:, 1::2]
        if merged[0].max() > _MAX_CELL_MASS + 3 / histogram.kish_size:
            break
        binned, cell_count = merged, cell_count // 2
    inflation = VarianceInflation(histogram.kish_size, effective_size, histogram.duplication_factor)
    mass = _smooth_histogram(binned, axis, inflation)
    if axis.periodic:
        first = last = (mass[0] + mass[-1]) / 2
    else:
        first, last = np.maximum(1.5 * mass[[0, -1]] - 0.5 * mass[[1, -2]], 0)
    u_range = axis.transformed_range
    u = np.concatenate([u_range[:1], compute_cell_centres(u_range, cell_count), u_range[1:]])
    x = np.clip(axis.transform.invert(u), *axis.limits)
    x[[0, -1]] = axis.limits
    density = np.concatenate([[first], mass, [last]]) / axis.transform.compute_jacobian(u)
    return x, density * (binned[0].sum() / np.trapezoid(density, x))


def _smooth_histogram(
    binned: FloatArray, axis: GridAxis, inflation: VarianceInflation
) -> AnyFloatArray:
    cell_count = binned.shape[1]
    bank = _build_kernel_bank(cell_count, axis.periodic)

    def invert_fft(spectra: NDArray[np.complex128]) -> FloatArray:
        return np.fft.irfft(spectra, bank.fft_size)[..., :cell_count]

    typical_weight = binned[1].sum() / binned[0].sum()
    counts = binned / [[typical_weight], [typical_weight**2]]
    spectra = np.fft.rfft(counts, bank.fft_size)
    moments = invert_fft(bank.kernels * spectra[[0, 0, 0, 1], None])
    local_estimates = _estimate_local_sqrt_counts(
        moments, np.array(bank.bandwidths)[:, None], axis, counts[0].sum()
    )
    sqrt_estimates = np.vstack([local_estimates, _estimate_global_sqrt_counts(counts[0], axis)])

    squared_change = invert_fft(
        np.fft.rfft(np.diff(sqrt_estimates, axis=0) ** 2, bank.fft_size) * bank.windows
    )
    weight_sum, squared_weight_sum = invert_fft(spectra[:, None] * bank.windows)
    positions = np.arange(cell_count)
    std = math.sqrt(max(binned[0] @ (positions - binned[0] @ positions) ** 2, 1))
    factors = [inflation.compute_factor(bandwidth / std) for bandwidth in bank.bandwidths]
    thresholds = _LEPSKI_PARAMETERS.compute_thresholds(bank.bandwidths) * factors
    return _LEPSKI_PARAMETERS.blend_estimates(
        sqrt_estimates,
        compute_log_chi2_ratio(squared_change, weight_sum, squared_weight_sum, thresholds[:, None]),
    )


def _estimate_local_sqrt_counts(
    moments: FloatArray, bandwidth: FloatArray, axis: GridAxis, total: float
) -> FloatArray:
    """Return the square root of the estimated count in each cell, for each `bandwidth`."""
    mass, squared_weight_sum = np.maximum(moments[[0, 3]], 0) + _FFT_TOLERANCE * total
    shrinkage = compute_shrinkage(mass, squared_weight_sum)
    mean = moments[1] / mass
    variance = np.maximum(moments[2] / mass - mean * mean, _MIN_VARIANCE / bandwidth**2)
    variance += shrinkage * (1 - variance)
    mean *= 1 - shrinkage
    exponent = -0.5 * mean * mean / variance
    distance = (np.arange(mass.shape[1]) + 0.5) / bandwidth
    if axis.bounded[0]:
        exponent += compute_boundary_correction(distance, distance + mean, variance)
    if axis.bounded[1]:
        exponent += compute_boundary_correction(
            distance[:, ::-1], distance[:, ::-1] - mean, variance
        )
    count = np.exp(np.clip(exponent, -200, 20)) * mass / (bandwidth * np.sqrt(2 * np.pi * variance))
    return np.asarray(np.sqrt(count))


def _estimate_global_sqrt_counts(counts: FloatArray, axis: GridAxis) -> FloatArray:
    terms = np.array(compute_basis_terms(compute_cell_centres((0, 1), len(counts)), axis.periodic))
    means = terms @ counts / counts.sum()
    exponent = fit_global_model(terms, means, guess_coefficients(means, axis.periodic)) @ terms
    fitted = np.exp(np.maximum(exponent - exponent.max(), -200))
    return np.asarray(np.sqrt(fitted * (counts.sum() / fitted.sum())))


class _KernelBank(NamedTuple):
    bandwidths: list[float]  # in cells
    fft_size: int  # at least twice the grid size, unless the axis is periodic
    kernels: NDArray[np.complex128]  # spectra of K, tK, t²K and K², for each bandwidth
    windows: FloatArray


@lru_cache(maxsize=12)
def _build_kernel_bank(cell_count: int, periodic: bool) -> _KernelBank:
    bandwidths = _LEPSKI_PARAMETERS.compute_bandwidths(cell_count)
    fft_size = cell_count if periodic else 1 << (2 * cell_count - 1).bit_length()
    t = -np.fft.fftfreq(fft_size, 1 / fft_size) / np.array(bandwidths)[:, None]
    gaussian = np.exp(-np.minimum(t * t / 2, 100))
    kernels = np.fft.rfft([gaussian, t * gaussian, t * t * gaussian, gaussian * gaussian])
    windows = np.fft.rfft(
        np.exp(-np.minimum((t / _LEPSKI_PARAMETERS.window_width) ** 2 / 2, 100))
    ).real
    return _KernelBank(bandwidths, fft_size, kernels, windows)
