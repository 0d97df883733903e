"""Pivoting long tables (one row per variable and draw), as from tidybayes or pandas' melt."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from posterm.engine.errors import PostermError
from posterm.engine.readers import column_names
from posterm.engine.readers.detection.column_roles import ColumnReader
from posterm.engine.readers.text.fields import encode_text_field
from posterm.engine.readers.text.stream import decode_text, open_lines
from posterm.engine.readers.text.table import ConcatenatedTable, ParsedTable
from posterm.engine.util.array_types import FloatArray


@dataclass(frozen=True)
class WideTable:
    names: list[str]
    read_column: ColumnReader
    row_count: int
    text_columns: frozenset[int]


def pivot_long_table(table: ConcatenatedTable, names: Sequence[str]) -> WideTable | None:
    """Return `table` with one column per variable, or None if it lacks a key or value column."""

    def find_columns(pattern: str) -> list[int]:
        return [
            i
            for i, name in enumerate(names)
            if re.fullmatch(pattern, column_names.normalise_name(name))
        ]

    key_columns = [i for i in find_columns(column_names.LONG_FORMAT_KEY) if i in table.text_columns]
    value_columns = find_columns(column_names.LONG_FORMAT_VALUE)
    if not (key_columns and value_columns):
        return None
    path, key_index, value_index = table.tables[0].path, key_columns[0], value_columns[0]
    codes, first_rows, group_indices, row_counts = np.unique(
        table.get_column(key_index), return_index=True, return_inverse=True, return_counts=True
    )
    if len(table.tables) > 1 or row_counts.min() != row_counts.max():
        raise PostermError(
            f"{path} is in long format; expected one file with equally many rows for each "
            f"{names[key_index]}, got {row_counts.min():,} to {row_counts.max():,} rows"
        )
    rows_by_variable = np.argsort(first_rows[group_indices], kind="stable").reshape(len(codes), -1)
    id_columns = [
        index for index in range(table.column_count) if index not in (key_index, value_index)
    ]
    # An unnamed column is the long table's row number. The others must identify the draw.
    id_columns = [index for index in id_columns if names[index]]
    for index in id_columns:
        id_values = table.get_column(index)[rows_by_variable]
        if not np.array_equal(
            id_values, np.broadcast_to(id_values[0], rows_by_variable.shape), equal_nan=True
        ):
            raise PostermError(
                f"{path} is in long format, but column {names[index]} differs between its "
                "variables; sort it by variable and draw, or save one column for each variable"
            )
    variable_names = _decode_text_column(table.tables[0], key_index, set(codes.tolist()))

    def read_column(wide_index: int) -> FloatArray:
        if wide_index < len(id_columns):
            return table.get_column(id_columns[wide_index])[rows_by_variable[0]]
        values: FloatArray = table.get_column(value_index)[
            rows_by_variable[wide_index - len(id_columns)]
        ]
        return values

    return WideTable(
        [
            *(names[i] for i in id_columns),
            *(variable_names.get(code, "") for code in codes[np.argsort(first_rows)]),
        ],
        read_column,
        rows_by_variable.shape[1],
        frozenset(i for i, index in enumerate(id_columns) if index in table.text_columns),
    )


def _decode_text_column(table: ParsedTable, index: int, codes: set[float]) -> dict[float, str]:
    """Map `codes` in column `index` to their text, by rereading it; the parser keeps only codes."""
    texts: dict[float, str] = {}
    with open_lines(table.path) as stream:
        stream.seek(table.table_format.data_offset)
        for line in stream:
            for field in table.table_format.dialect.split_line(decode_text(line))[
                index : index + 1
            ]:
                if (code := encode_text_field(field)) in codes:
                    texts[code] = field
            if len(texts) == len(codes):
                break
    return texts
