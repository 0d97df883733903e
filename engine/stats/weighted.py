"""Moments and quantiles of weighted samples. Values are finite; weights sum to one."""

import math
from collections.abc import Sequence

import numpy as np

from posterm.engine.stats.binning import iterate_row_blocks
from posterm.engine.util.array_types import FloatArray, Range

_QUANTILE_CELL_COUNT = 4096
_TIE_TOLERANCE = 1e-11  # a cumulative weight this close to a probability counts as equal to it


def compute_mean_and_std(values: FloatArray, weights: FloatArray) -> tuple[float, float]:
    """Return the mean Σwx and the standard deviation √Σw(x − mean)², at any offset and scale."""
    # np.dot would wake the BLAS threads; einsum does not.
    centre = float(np.einsum("i,i", values, weights))
    max_magnitude = max(abs(float(values.min())), abs(float(values.max())))
    # Scaling by a power of two is exact, and prevents overflow and underflow of the squares.
    scale = math.ldexp(1, max(math.frexp(max_magnitude)[1] - 1, -1000))
    first_moment = second_moment = 0.0
    for block in iterate_row_blocks(len(values)):
        deviations = values[block] * (1 / scale)
        deviations -= centre / scale
        weighted_deviations = deviations * weights[block]
        first_moment += float(weighted_deviations.sum())
        second_moment += float(np.einsum("i,i", weighted_deviations, deviations))
    return centre + first_moment * scale, math.sqrt(max(second_moment - first_moment**2, 0)) * scale


def compute_quantiles(
    values: FloatArray,
    weights: FloatArray,
    probabilities: Sequence[float] | FloatArray,
    bulk_range: Range,
) -> FloatArray:
    """Return the smallest values at which the cumulative weight reaches `probabilities`.

    Where it equals a probability exactly, the result is the midpoint to the next value, as in
    numpy's "averaged_inverted_cdf". `bulk_range` should contain most of the weight, and affects
    only speed.
    """
    requested = np.asarray(probabilities, dtype=np.float64)
    targets = np.concatenate([requested - _TIE_TOLERANCE, requested + _TIE_TOLERANCE])
    targets = np.clip(targets, _TIE_TOLERANCE, 1 - _TIE_TOLERANCE)
    cells = np.zeros(len(values), np.uint16)
    masses = np.zeros(_QUANTILE_CELL_COUNT + 1)
    for block in iterate_row_blocks(len(values)):
        # Clipping puts each tail in an end cell, which preserves the order of the cells.
        positions = values[block].clip(*bulk_range)
        positions -= bulk_range[0]
        positions /= bulk_range[1] - bulk_range[0]  # its reciprocal may overflow
        positions *= _QUANTILE_CELL_COUNT
        indices = positions.astype(np.intp)
        masses += np.bincount(indices, weights[block], _QUANTILE_CELL_COUNT + 1)
        cells[block] = indices
    targets *= masses.sum()

    # Sort only the rows in the cells that contain a quantile.
    has_quantile = np.zeros(len(masses), bool)
    has_quantile[np.searchsorted(np.cumsum(masses), targets)] = True
    rows = np.concatenate(
        [
            np.flatnonzero(has_quantile.take(cells[block])) + block.start
            for block in iterate_row_blocks(len(cells))
        ]
    )
    rows = rows[np.argsort(values[rows])]
    skipped_mass = np.cumsum(np.where(has_quantile, 0, masses))
    cumulative = np.cumsum(weights[rows]) + skipped_mass[cells[rows]]
    bracket_values = values[rows[np.minimum(np.searchsorted(cumulative, targets), len(rows) - 1)]]
    below, above = bracket_values[: len(requested)], bracket_values[len(requested) :]
    midpoints: FloatArray = below + (above - below) / 2
    return midpoints


def compute_circular_mean(values: FloatArray, weights: FloatArray, period: Range) -> float:
    """Return the mean direction atan2(Σw sin θ, Σw cos θ), as a value within `period`."""
    low, high = period
    radians_per_unit = 2 * math.pi / (high - low)
    sine_sum = cosine_sum = 0.0
    for block in iterate_row_blocks(len(values)):
        angles = (values[block] - low) * radians_per_unit
        sine_sum += float(np.einsum("i,i", np.sin(angles), weights[block]))
        cosine_sum += float(np.einsum("i,i", np.cos(angles), weights[block]))
    return low + math.atan2(sine_sum, cosine_sum) % (2 * math.pi) / radians_per_unit
