"""Classification of a last line with no newline as a complete row or a partly written one."""

import re
from collections.abc import Sequence
from enum import Enum, auto

import numpy as np

from posterm.engine.readers.text.sniffer import TableFormat
from posterm.engine.util.array_types import FloatArray

_NUMBER_PARTS = re.compile(r"[+-]?\d*(?:[.,](\d*))?([eEdD]?[+-]?)(\d*)")
_MIN_ROWS_FOR_FIXED_FORMAT, _MIN_COMPARED_ROWS = 60, 20


class LastLineState(Enum):
    COMPLETE = auto()
    TRUNCATED = auto()
    AMBIGUOUS = auto()


def classify_last_line(
    line: str, table_format: TableFormat, last_column: FloatArray
) -> LastLineState:
    """Classify `line` by comparing the format of its last field with that of the first rows.

    Samplers use one number format throughout, so a shorter field indicates truncation.
    `last_column` holds the last field's value in every earlier row.
    """
    fields = table_format.dialect.split_line(line)
    rows = [table_format.dialect.split_row(row) for row in table_format.first_rows]
    if len(fields) < table_format.column_count or not (rows or table_format.names):
        return LastLineState.TRUNCATED
    if len(fields) > table_format.column_count or line[-1].isspace() or line[-1] == '"':
        return (
            LastLineState.COMPLETE
            if fields[table_format.column_count - 1] or line[-1] == "\r"
            else LastLineState.AMBIGUOUS
        )
    number_formats = {
        number_format
        for row in rows
        if (number_format := _get_number_format(row[-1 - table_format.trailing_field_count]))
    }
    number_format = _get_number_format(fields[-1])
    if table_format.column_count - 1 in table_format.text_columns:
        return LastLineState.AMBIGUOUS
    if not _is_fixed_format(number_formats, rows):
        lengths = sorted(len(row[table_format.column_count - 1]) for row in rows)
        value = table_format.dialect.parse_number(fields[-1])
        is_truncated = len(rows) >= _MIN_COMPARED_ROWS and (
            len(fields[-1]) < lengths[0] - 1
            or (len(fields[-1]) < lengths[len(lengths) // 2] and _is_outlier(value, last_column))
        )
        return LastLineState.TRUNCATED if is_truncated else LastLineState.AMBIGUOUS
    if number_format is None:
        return (
            LastLineState.TRUNCATED
            if table_format.dialect.parse_number(fields[-1]) is None
            else LastLineState.COMPLETE
        )
    if number_format < min(number_formats):
        return LastLineState.TRUNCATED
    return (
        LastLineState.COMPLETE if number_format >= max(number_formats) else LastLineState.AMBIGUOUS
    )  # e-10 may be a truncated e-100


def _is_outlier(value: float | None, column: FloatArray) -> bool:
    """Return whether `value` is far outside the magnitudes in `column`.

    A number that has lost integer digits or its exponent is wrong by a factor of 10 or more.
    """
    magnitudes = np.abs(column[np.isfinite(column)])
    if value is None or not len(magnitudes):
        return False
    return not magnitudes.min() / 2 <= abs(value) <= 2 * magnitudes.max()


def _get_number_format(field: str) -> tuple[int, int] | None:
    """Return the number of decimals and the exponent's length, or None for a non-number."""
    match = _NUMBER_PARTS.fullmatch(field)
    return (len(match[1] or ""), len(match[2] + match[3])) if match and field else None


def _is_fixed_format(number_formats: set[tuple[int, int]], rows: Sequence[Sequence[str]]) -> bool:
    formats = list(number_formats)
    if not formats or len({decimals for decimals, _ in formats}) > 1 or formats[0][0] == 0:
        return False
    if all(exponent >= len("e+00") for _, exponent in formats):
        return True
    # Free formats drop trailing zeros, so a few rows can have as many decimals by chance.
    is_zero_padded = formats[0][0] > 1 and any(row[-1].endswith("0") for row in rows)
    return len(formats) == 1 and (is_zero_padded or len(rows) >= _MIN_ROWS_FOR_FIXED_FORMAT)
