"""Parsing of a block of complete lines: in bulk if well formed, otherwise line by line."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from posterm.engine.readers.text.fields import (
    encode_text_field,
    is_ambiguous,
    is_missing,
    is_overflow,
)
from posterm.engine.readers.text.parsers.bulk import parse_bulk, parse_lines
from posterm.engine.readers.text.sniffer import TableFormat, is_blank, is_comment
from posterm.engine.readers.text.stream import decode_text
from posterm.engine.util.array_types import FloatArray

_GROUP_LINE_COUNT = 32  # a malformed line sends this many lines to the slow parser


class AmbiguousNumberError(Exception):
    """A number whose decimal mark or thousands separators differ from the file's dialect."""

    def __init__(self, line_index: int, field: str) -> None:
        super().__init__(line_index, field)
        self.line_index = line_index
        self.field = field


@dataclass
class ParsedBlock:
    """The result for one block. Row and line indices are relative to the block's start."""

    columns: FloatArray  # indexed [column, row]
    line_count: int
    comments: list[tuple[int, str]] = field(default_factory=list)  # (row index, text)
    break_rows: list[int] = field(default_factory=list)  # rows that follow a blank line
    malformed: list[int] = field(default_factory=list)  # line indices
    overflowed: list[int] = field(default_factory=list)  # line indices


def parse_block(data: bytes, table_format: TableFormat, use_arrow: bool = False) -> ParsedBlock:
    """Parse `data`, which ends in a newline. `use_arrow` permits importing pyarrow."""
    if (columns := parse_bulk(data, table_format, use_arrow)) is not None:
        return ParsedBlock(columns, columns.shape[1])
    lines = decode_text(data).split("\n")[:-1]
    block = ParsedBlock(np.empty((table_format.column_count, 0)), len(lines))
    parts: list[FloatArray] = []
    row_count = start = 0
    non_row_indices = [i for i, line in enumerate(lines) if is_comment(line) or is_blank(line)]
    for stop in [*non_row_indices, len(lines)]:
        for group_start in range(start, stop, _GROUP_LINE_COUNT):
            group = lines[group_start : min(group_start + _GROUP_LINE_COUNT, stop)]
            part = parse_lines(group, table_format)
            parts.append(
                _parse_line_by_line(group, group_start, table_format, block)
                if part is None
                else part
            )
            row_count += parts[-1].shape[1]
        if stop < len(lines) and is_comment(lines[stop]):
            block.comments.append((row_count, strip_comment_marker(lines[stop])))
        elif stop < len(lines) and block.break_rows[-1:] != [row_count]:
            block.break_rows.append(row_count)
        start = stop + 1
    block.columns = np.concatenate([block.columns, *parts], axis=1)
    return block


def strip_comment_marker(line: str) -> str:
    return line.strip().lstrip("#").strip()


def _parse_line_by_line(
    lines: Sequence[str], start_index: int, table_format: TableFormat, block: ParsedBlock
) -> FloatArray:
    rows = []
    for line_index, line in enumerate(lines, start_index):
        fields = table_format.dialect.split_row(line)
        has_expected_count = len(fields) >= table_format.column_count and not any(
            fields[table_format.column_count :]
        )
        row = (
            _parse_row(fields[: table_format.column_count], line_index, table_format)
            if has_expected_count and "\0" not in line
            else None
        )
        if row is None:
            block.malformed.append(line_index)
            continue
        if "*" in line and any(map(is_overflow, fields)):
            block.overflowed.append(line_index)
        rows.append(row)
    return np.array(rows, dtype=np.float64).reshape(-1, table_format.column_count).T


def _parse_row(
    fields: Sequence[str], line_index: int, table_format: TableFormat
) -> list[float] | None:
    """Return the values of `fields`, with NaN for missing ones, or None if one is malformed."""
    row = []
    for index, text in enumerate(fields):
        value = (
            encode_text_field(text)
            if index in table_format.text_columns
            else table_format.dialect.parse_number(text)
        )
        if value is None:
            if table_format.delimiter and is_ambiguous(text):
                raise AmbiguousNumberError(line_index, text)
            if not (is_missing(text) or is_overflow(text)):
                return None
        row.append(math.nan if value is None else value)
    return row
