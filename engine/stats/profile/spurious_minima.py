"""Removal of the local minima of a 1D profile that are due to sampling noise.

Far from the best fit, few samples lie close to the true profile. Each one that does forms a local
minimum, which would fragment a confidence interval.
"""

import math
from bisect import bisect_left

import numpy as np

from posterm.engine.util.array_types import FloatArray

_SIGNIFICANCE = 7.0  # −ln of the probability below which a gap between samples is significant


def remove_spurious_minima(
    x: FloatArray,
    node_chi2: FloatArray,
    near_optimum: tuple[FloatArray, FloatArray],
    gap_starts: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    """Return the nodes without each insignificant ridge between a minimum and a deeper one.

    `near_optimum` is (values, Δχ²) of the samples near the best fit, by ascending Δχ². No ridge is
    removed across an unsampled interval; those start at `gap_starts`.
    """
    max_delta_chi2 = float(near_optimum[1][-1])
    padded = np.concatenate([[np.inf], node_chi2, [np.inf]])
    minimum_indices = np.flatnonzero(
        (node_chi2 < padded[:-2]) & (node_chi2 < padded[2:]) & (node_chi2 <= max_delta_chi2)
    )
    # Each unsampled interval, and each end, is a sentinel node with infinite Δχ².
    nodes = sorted(
        zip(
            [*x.tolist(), *gap_starts.tolist(), -math.inf, math.inf],
            [*node_chi2.tolist(), *[math.inf] * (len(gap_starts) + 2)],
            strict=True,
        )
    )
    minima = zip(node_chi2[minimum_indices].tolist(), x[minimum_indices].tolist(), strict=True)
    for chi2, position in sorted(minima)[:0:-1]:
        minimum_index = bisect_left(nodes, (position, chi2))
        if nodes[minimum_index] == (position, chi2):
            _remove_insignificant_ridge(nodes, minimum_index, near_optimum)
    retained = np.array([node for node in nodes if node[1] < math.inf])
    return retained[:, 0], retained[:, 1]


def _remove_insignificant_ridge(
    nodes: list[tuple[float, float]],
    minimum_index: int,
    near_optimum: tuple[FloatArray, FloatArray],
) -> None:
    peak_chi2, direction, peak_index, deeper_index = min(
        _find_ridge(nodes, minimum_index, -1), _find_ridge(nodes, minimum_index, 1)
    )
    if peak_chi2 == math.inf or peak_index == minimum_index:
        return
    basin_edge = minimum_index
    while nodes[basin_edge][1] < peak_chi2:
        basin_edge -= direction
    # Multiplying by `direction` puts the ridge on the right of the minimum.
    values = near_optimum[0][: near_optimum[1].searchsorted(peak_chi2)] * direction
    is_beyond_peak = values >= direction * nodes[peak_index][0]
    basin = values[(values > direction * nodes[basin_edge][0]) & ~is_beyond_peak]
    basin_max = float(basin.max(initial=-np.inf))
    if len(basin) < 2 or (width := basin_max - float(basin.min())) == 0:
        is_significant = len(basin) > 1 or peak_chi2 > near_optimum[1][-1]
    else:
        gap = float(values[is_beyond_peak].min(initial=np.inf)) - basin_max
        # n samples uniform over the basin and the gap all miss the gap with probability
        # (1 + gap / width)^−(n − 1).
        is_significant = (len(basin) - 1) * math.log1p(gap / width) > _SIGNIFICANCE
    if not is_significant:
        del nodes[min(minimum_index, deeper_index) + 1 : max(minimum_index, deeper_index)]


def _find_ridge(
    nodes: list[tuple[float, float]], minimum_index: int, direction: int
) -> tuple[float, int, int, int]:
    """Return (peak Δχ², `direction`, peak index, index of the next deeper node)."""
    min_chi2 = peak_chi2 = nodes[minimum_index][1]
    peak_index, index = minimum_index, minimum_index + direction
    while peak_chi2 < math.inf and (chi2 := nodes[index][1]) >= min_chi2:
        if chi2 > peak_chi2:
            peak_chi2, peak_index = chi2, index
        index += direction
    return peak_chi2, direction, peak_index, index
