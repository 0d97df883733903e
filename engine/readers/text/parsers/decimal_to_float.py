"""Vectorised, correctly rounded conversion of decimal mantissas and exponents to float64."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from posterm.engine.util.array_types import FloatArray, IntArray

_MAX_EXACT_EXPONENT = 22  # 10**22 is the largest power of ten that float64 holds exactly
# Beyond this, the low parts of a double-double would underflow or the high parts overflow.
_MAX_TABLE_EXPONENT = 280
_MULTIPLIERS = np.array(
    [
        float(10 ** max(exponent, 0))
        for exponent in range(-_MAX_EXACT_EXPONENT, _MAX_EXACT_EXPONENT + 1)
    ]
)
_DIVISORS = _MULTIPLIERS[::-1].copy()


def convert_decimals(mantissas: NDArray[np.uint64], exponents: NDArray[np.int16]) -> FloatArray:
    """Return `mantissas * 10**exponents`, rounded as `float()` rounds."""
    # Where both factors are exact, one multiplication or division rounds only once.
    table_indices = exponents.astype(np.intp)
    table_indices += _MAX_EXACT_EXPONENT
    values = mantissas.astype(np.float64)
    inexact_indices = np.flatnonzero(
        (np.abs(exponents) > _MAX_EXACT_EXPONENT) | (values >= 2.0**53)
    )
    values /= _DIVISORS.take(table_indices, mode="clip")
    if exponents.max() > 0:
        values *= _MULTIPLIERS.take(table_indices, mode="clip")
    if len(inexact_indices):
        values[inexact_indices] = _multiply_double_double(
            mantissas[inexact_indices], table_indices[inexact_indices] - _MAX_EXACT_EXPONENT
        )
    return values


def _multiply_double_double(mantissas: NDArray[np.uint64], exponents: IntArray) -> FloatArray:
    """Multiply by Dekker's (1971) exact product, with each factor as a sum of two floats.

    Results too close to a rounding boundary fall back to `float()`.
    """
    high = mantissas.astype(np.float64)
    low = (mantissas - high.astype(np.uint64)).view(np.int64).astype(np.float64)
    power_high, power_low = (
        part.take(exponents + _MAX_TABLE_EXPONENT, mode="clip") for part in _build_power_table()
    )
    product = high * power_high
    (a, b), (c, d) = _split_floats(high), _split_floats(power_high)
    residual = (((a * c - product) + a * d + b * c) + b * d) + (high * power_low + low * power_high)
    values: FloatArray = product + residual * (1 + 1e-9)
    needs_fallback = (values != product + residual * (1 - 1e-9)) | (
        np.abs(exponents) > _MAX_TABLE_EXPONENT
    )
    pairs = zip(mantissas[needs_fallback].tolist(), exponents[needs_fallback].tolist(), strict=True)
    values[needs_fallback] = [float(f"{mantissa}e{exponent}") for mantissa, exponent in pairs]
    return values


def _split_floats(values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Split `values` into high and low parts of at most 26 significant bits each."""
    scaled = values * (2.0**27 + 1)
    high = scaled - (scaled - values)
    return high, values - high


@cache
def _build_power_table() -> tuple[FloatArray, FloatArray]:
    """Return the high and low parts of each power of ten in the table's range."""
    highs, lows = [], []
    for exponent in range(-_MAX_TABLE_EXPONENT, _MAX_TABLE_EXPONENT + 1):
        numerator, denominator = 10 ** max(exponent, 0), 10 ** max(-exponent, 0)
        highs.append(numerator / denominator)
        rounded_numerator, rounded_denominator = highs[-1].as_integer_ratio()
        lows.append(
            (numerator * rounded_denominator - rounded_numerator * denominator)
            / (denominator * rounded_denominator)
        )
    return np.array(highs), np.array(lows)
