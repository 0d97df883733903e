"""Parsed tables: that of one file, and the concatenation of a run's files."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from posterm.engine.errors import PostermError
from posterm.engine.model.chain import SubChain, tile_subchains
from posterm.engine.readers.text.column_store import MIN_MAPPED_BYTES, ColumnStore
from posterm.engine.readers.text.sniffer import TableFormat
from posterm.engine.util.array_types import FloatArray


class Comment(NamedTuple):
    row_index: int  # number of rows above the comment
    text: str


@dataclass(frozen=True, eq=False)
class ParsedTable:
    path: Path
    table_format: TableFormat
    row_count: int
    get_column: Callable[[int], FloatArray]  # returns a read-only array
    comments: tuple[Comment, ...] = ()
    break_rows: tuple[int, ...] = ()  # indices of the rows that follow a blank line
    notes: tuple[str, ...] = ()

    @property
    def column_count(self) -> int:
        return self.table_format.column_count

    @property
    def names(self) -> tuple[str, ...] | None:
        return self.table_format.names

    @property
    def text_columns(self) -> frozenset[int]:
        """Indices of the columns whose values are codes from `encode_text_field`."""
        return self.table_format.text_columns


class ConcatenatedTable:
    """The tables of one run's files, concatenated lazily, column by column."""

    def __init__(
        self,
        tables: Sequence[ParsedTable],
        select_rows: Callable[[ParsedTable], slice] | None = None,
    ) -> None:
        """`select_rows` returns the slice of each table to include; the default is all rows."""
        self.tables = tuple(table for table in tables if table.row_count)
        if not self.tables:
            suffix = f", nor do the {len(tables) - 1} other files" if len(tables) > 1 else ""
            raise PostermError(f"{tables[0].path} has no complete rows of numbers{suffix}")
        first = self.tables[0]
        self.column_count, self.names, self.text_columns = (
            first.column_count,
            first.names,
            first.text_columns,
        )
        for table in self.tables[1:]:
            if table.column_count != self.column_count or table.names != self.names:
                difference = (
                    "their names differ"
                    if table.column_count == self.column_count
                    else f"{table.column_count} and {self.column_count} columns"
                )
                raise PostermError(
                    f"{table.path} and {first.path.name} have different columns ({difference}); "
                    "open one of them with --single-file"
                )
        self._row_slices = [
            select_rows(table) if select_rows else slice(None) for table in self.tables
        ]
        lengths = [
            len(range(table.row_count)[row_slice])
            for table, row_slice in zip(self.tables, self._row_slices, strict=True)
        ]
        self.row_count = sum(lengths)
        parts = zip(
            _get_subchain_names([table.path.name for table in self.tables]), lengths, strict=True
        )
        non_empty = {label: length for label, length in parts if length}
        self.subchains: tuple[SubChain, ...] = tile_subchains(
            list(non_empty), list(non_empty.values())
        )
        self.notes = tuple(note for table in tables for note in table.notes)
        if empty_names := [table.path.name for table in tables if not table.row_count]:
            self.notes += (f"No rows yet in {', '.join(empty_names)}.",)
        self._mapped_columns: dict[int, FloatArray] = {}

    def get_column(self, index: int) -> FloatArray:
        if index in self._mapped_columns:
            return self._mapped_columns[index]
        parts = [
            table.get_column(index)[row_slice]
            for table, row_slice in zip(self.tables, self._row_slices, strict=True)
        ]
        if len(parts) == 1:
            return parts[0]
        if 8 * self.row_count < MIN_MAPPED_BYTES // 8:
            return np.concatenate(parts)
        store = ColumnStore(1, self.row_count, always_mapped=True)
        for part in parts:
            store.append(part[np.newaxis])
        self._mapped_columns[index] = store.get_columns()[0]
        store.close()
        return self._mapped_columns[index]


def _get_subchain_names(file_names: Sequence[str]) -> list[str]:
    """Return the last number in each file name if these are distinct, else 1, 2, 3, ..."""
    numbers = [re.findall(r"\d+", name)[-1:] for name in file_names]
    labels = [str(int(digits[0])) for digits in numbers if digits]
    if len(file_names) > 1 and len(set(labels)) == len(file_names):
        return labels
    return [str(i + 1) for i in range(len(file_names))]
