"""Vectorised parsing of lines that are all well-formed rows. Other input gives None."""

from collections.abc import Sequence

import numpy as np

from posterm.engine.readers.text.fields import BOOLEANS, encode_text_field
from posterm.engine.readers.text.parsers.fixed_width import parse_fixed_width
from posterm.engine.readers.text.sniffer import TableFormat
from posterm.engine.readers.text.stream import decode_text
from posterm.engine.util.array_types import FloatArray


def parse_bulk(data: bytes, table_format: TableFormat, use_arrow: bool) -> FloatArray | None:
    """Return values[column, row] of the complete lines in `data`, using the fastest parser.

    `use_arrow` means that the input is large enough to amortise importing pyarrow.
    """
    if (
        table_format.delimiter is None
        and (columns := parse_fixed_width(data, table_format.column_count)) is not None
    ):
        return columns
    if b"#" in data or data.isspace():
        return None
    is_numeric_only = not (
        table_format.text_columns
        or table_format.trailing_field_count
        or table_format.dialect.decimal_comma
    )

    def parse_numbers(data: bytes) -> FloatArray | None:
        if use_arrow and is_numeric_only and b'"' not in data:
            from posterm.engine.readers.text.parsers.arrow import parse_free_width

            return parse_free_width(data, table_format.column_count, table_format.delimiter)
        return parse_lines(decode_text(data).split("\n")[:-1], table_format)

    columns = parse_numbers(data)
    if (
        columns is None
        and is_numeric_only
        and (normalised := _normalise_numbers(data, table_format)) != data
    ):
        return parse_numbers(normalised)
    return columns


def _normalise_numbers(data: bytes, table_format: TableFormat) -> bytes:
    """Rewrite Fortran exponents with e, booleans as 0 or 1, and missing values as nan."""
    data = data.translate(bytes.maketrans(b"dD", b"ee"))
    data = data.replace(b"none", b"nan").replace(b"NA", b"nan")
    for literal, number in BOOLEANS.items():
        data = data.replace(literal.encode(), b"%d" % number)
    delimiter = (table_format.delimiter or "").encode()
    empty_row = b"\n" + delimiter * (table_format.column_count - 1)
    if delimiter and empty_row not in b"\n" + data:
        for gap in (
            delimiter + delimiter,
            delimiter + delimiter,
            delimiter + b"\n",
            delimiter + b"\r",
            b"\n" + delimiter,
        ):
            data = data.replace(gap, gap[:1] + b"nan" + gap[1:])
    text = np.frombuffer(data + b"\n\n\n", dtype=np.uint8)
    sign_indices = np.flatnonzero((text == ord("-")) | (text == ord("+")))
    sign_indices = sign_indices[text[sign_indices - 1] - ord("0") <= 9]
    next_digits = [text[sign_indices + offset] - np.uint8(ord("0")) for offset in range(1, 5)]
    lacks_exponent_marker = (
        (next_digits[0] >= 1)
        & (next_digits[0] <= 3)
        & (next_digits[1] <= 9)
        & (next_digits[2] <= 9)
        & (next_digits[3] > 9)
    )
    return np.insert(text[:-3], sign_indices[lacks_exponent_marker], ord("e")).tobytes()


def parse_lines(lines: Sequence[str], table_format: TableFormat) -> FloatArray | None:
    if table_format.dialect.decimal_comma:
        if table_format.delimiter == "," or any("." in line for line in lines):
            return None
        lines = [line.replace(",", ".") for line in lines]
    non_numeric_indices = [
        *table_format.text_columns,
        *range(
            table_format.column_count, table_format.column_count + table_format.trailing_field_count
        ),
    ]
    try:
        rows = np.loadtxt(
            lines,
            delimiter=table_format.delimiter,
            comments=None,
            quotechar='"',
            converters=dict.fromkeys(non_numeric_indices, encode_text_field) or None,
            ndmin=2,
        )
    except ValueError:
        return None
    if (
        rows.shape != (len(lines), table_format.column_count + table_format.trailing_field_count)
        or rows[:, table_format.column_count :].any()
    ):
        return None
    return rows.T[: table_format.column_count]
