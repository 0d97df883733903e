"""Parser for Fortran's fixed-width output, in which every digit has a known byte offset."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from posterm.engine.readers.text.parsers.decimal_to_float import convert_decimals
from posterm.engine.util.array_types import BoolArray, FloatArray

type Bytes = NDArray[np.uint8]
_FIRST_FIELD = re.compile(rb" *[ -]\d\.(\d{1,18})([EeDd][+-]\d{2,3}|[+-]\d{3})(?=\s)")
_SPACE, _MINUS, _PLUS, _POINT, _ZERO = b" -+.0"


def parse_fixed_width(data: bytes, column_count: int) -> FloatArray | None:
    """Return values[column, row], or None unless all fields have the first field's format."""
    first_field, line_length = _FIRST_FIELD.match(data), data.find(b"\n") + 1
    if first_field is None or len(data) % line_length or column_count < 2:
        return None
    decimal_count, field_length = len(first_field[1]), 3 + len(first_field[1]) + len(first_field[2])
    field_stride, remainder = divmod(
        len(data[:line_length].rstrip()) - first_field.end(), column_count - 1
    )
    if remainder or field_stride < field_length:
        return None
    row_count, text = len(data) // line_length, np.frombuffer(data, dtype=np.uint8)
    # One plane per character position in a field: the sign, a digit, the point, and so on.
    strided = np.ndarray(
        (field_length, row_count, column_count),
        np.uint8,
        data,
        first_field.end() - field_length,
        (1, line_length, field_stride),
    )
    planes = strided.copy().reshape(field_length, -1)

    is_negative = planes[0] == _MINUS
    line_ending = np.frombuffer(b"\r\n" if data.endswith(b"\r\n") else b"\n", dtype=np.uint8)
    expected_space_count = row_count * (
        line_length - len(line_ending) - column_count * (field_length - 1)
    ) - np.count_nonzero(is_negative)
    exponents = _parse_exponents(planes[3 + decimal_count :])
    is_regular = (
        exponents is not None
        and (planes[2] == _POINT).all()
        and (is_negative | (planes[0] == _SPACE)).all()
        and (text.reshape(row_count, line_length)[:, -len(line_ending) :] == line_ending).all()
        and np.count_nonzero(text == _SPACE) == expected_space_count
    )
    planes[2] = planes[1]
    digits = planes[2 : 3 + decimal_count]
    digits -= _ZERO
    if exponents is None or not is_regular or digits.max() > 9:
        return None
    values = convert_decimals(_combine_digits(digits), exponents - np.int16(decimal_count))
    values *= _compute_signs(is_negative)
    return np.ascontiguousarray(values.reshape(row_count, column_count).T)


def _parse_exponents(planes: Bytes) -> NDArray[np.int16] | None:
    sign, digits = planes[1], planes[2:] - np.uint8(_ZERO)
    lacks_marker = (planes[0] | 0x21) != ord("e")  # D, E, d and e differ in only those two bits
    if lacks_marker.any():  # a three-digit exponent replaces the E
        hundreds = np.where(lacks_marker, sign - np.uint8(_ZERO), np.uint8(0))
        if len(digits) != 2 or hundreds.max() > 3 or not hundreds[lacks_marker].all():
            return None
        sign, digits = np.where(lacks_marker, planes[0], sign), np.vstack([hundreds, digits])
    is_negative = sign == _MINUS
    if digits.max() > 9 or not (is_negative | (sign == _PLUS)).all():
        return None
    exponents: NDArray[np.int16] = digits[0].astype(np.int16)
    for digit in digits[1:]:
        exponents = exponents * np.int16(10) + digit
    exponents *= _compute_signs(is_negative)
    return exponents


def _compute_signs(is_negative: BoolArray) -> NDArray[np.int8]:
    return np.int8(1) - np.int8(2) * is_negative.view(np.int8)


def _combine_digits(digits: Bytes) -> NDArray[np.uint64]:
    """Combine `digits` in pairs, fours, then eights, so that most sums use narrow dtypes."""
    groups: NDArray[Any] = digits
    for base, dtype in ((10, np.uint8), (100, np.uint16), (10_000, np.uint32)):
        unpaired_count = len(groups) % 2
        combined = np.empty((unpaired_count + len(groups) // 2, groups.shape[1]), dtype=dtype)
        combined[:unpaired_count] = groups[:unpaired_count]
        np.multiply(groups[unpaired_count::2], dtype(base), out=combined[unpaired_count:])
        combined[unpaired_count:] += groups[unpaired_count + 1 :: 2]
        groups = combined
    mantissas: NDArray[np.uint64] = groups[0].astype(np.uint64)
    for group in groups[1:]:
        mantissas *= np.uint64(10**8)
        mantissas += group
    return mantissas
