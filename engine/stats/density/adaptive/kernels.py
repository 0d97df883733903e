"""Matrices that smooth and interpolate along one axis of a 2D grid.

Sums under a wide kernel vary slowly, so they are evaluated only at nodes about one bandwidth apart.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from posterm.engine.stats.density.adaptive.bandwidth_selection import AnyFloatArray

# In cells. Without this blur, a ridge thinner than a cell would alias into separate peaks.
_ANTIALIAS_BANDWIDTH = 0.48
_KERNEL_RADIUS = 5.5  # in bandwidths; truncation keeps slow subnormal numbers out of the sums


class KernelMatrices(NamedTuple):
    nodes: AnyFloatArray  # in cells from the lower edge
    kernels: AnyFloatArray  # K, tK, t²K and K², each [node][cell]
    window: AnyFloatArray  # [node][cell]
    interpolation: AnyFloatArray  # [cell][node]


@lru_cache(maxsize=64)
def build_kernel_matrices(
    cell_count: int, periodic: bool, bandwidth: float, window_width: float
) -> KernelMatrices:
    interval_count = cell_count / bandwidth
    node_count = max(int(interval_count if interval_count > 60 else 1.5 * interval_count) + 1, 9)
    nodes = np.linspace(0, cell_count, node_count)
    offsets = _compute_offsets(nodes, cell_count, periodic)
    t = offsets / np.float32(bandwidth)
    gaussian = _evaluate_gaussian(t)
    kernels = np.array([gaussian, t * gaussian, t * t * gaussian, gaussian * gaussian])
    kernels = kernels @ build_blur_matrix(cell_count, periodic, _ANTIALIAS_BANDWIDTH)
    kernels[np.abs(kernels) < 1e-9] = 0
    # The window decays faster than a Gaussian, so that a strong feature does not limit the
    # bandwidth at distant points.
    window = _evaluate_gaussian(np.abs(offsets / np.float32(window_width)) ** 1.25)
    return KernelMatrices(
        nodes.astype(np.float32), kernels, window, _build_cubic_matrix(len(nodes), cell_count)
    )


@lru_cache(maxsize=16)
def build_blur_matrix(cell_count: int, periodic: bool, bandwidth: float) -> AnyFloatArray:
    """Return a narrow Gaussian kernel matrix that wraps if `periodic`, and otherwise reflects."""
    centres = np.arange(cell_count) + 0.5
    images = [centres] if periodic else [centres, -centres, 2 * cell_count - centres]
    offsets = [_compute_offsets(image, cell_count, periodic) for image in images]
    kernel: AnyFloatArray = np.sum([_evaluate_gaussian(d / bandwidth) for d in offsets], axis=0)
    return np.asarray(kernel / kernel.sum(axis=1, keepdims=True))


def _compute_offsets(positions: AnyFloatArray, cell_count: int, periodic: bool) -> AnyFloatArray:
    offsets = np.arange(cell_count) + 0.5 - positions[:, None]
    if periodic:
        offsets = (offsets + cell_count / 2) % cell_count - cell_count / 2
    return offsets.astype(np.float32)


def _evaluate_gaussian(t: AnyFloatArray) -> AnyFloatArray:
    return np.asarray(
        np.exp(-np.minimum(t * t, _KERNEL_RADIUS**2) / 2) * (np.abs(t) < _KERNEL_RADIUS)
    )


def _build_cubic_matrix(node_count: int, cell_count: int) -> AnyFloatArray:
    """Return the [cell][node] matrix of Lagrange interpolation through the 4 nearest nodes."""
    position = (np.arange(cell_count) + 0.5) * ((node_count - 1) / cell_count)
    first = np.clip(position.astype(np.intp) - 1, 0, node_count - 4)
    p = position - first
    matrix = np.zeros((cell_count, node_count), np.float32)
    matrix[np.arange(cell_count), first + np.arange(4)[:, None]] = [
        (p - 1) * (p - 2) * (3 - p) / 6,
        p * (p - 2) * (p - 3) / 2,
        p * (p - 1) * (3 - p) / 2,
        p * (p - 1) * (p - 2) / 6,
    ]
    return matrix
