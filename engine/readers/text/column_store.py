"""Column-major storage of parsed numbers, in memory or, if large, in a memory-mapped file."""

import errno
import mmap
import os
from collections.abc import Callable
from contextlib import suppress
from typing import IO

import numpy as np

from posterm.engine.util.array_types import FloatArray

MIN_MAPPED_BYTES = 64 * 2**20  # uncached data of at least this size goes to a temporary file
# Rows are buffered up to either limit, since a flush costs one system call per column.
_MAX_BUFFERED_ROWS, _MAX_BUFFERED_BYTES = 4096, 56 * 2**20


def compute_checksums(columns: FloatArray) -> np.ndarray[tuple[int], np.dtype[np.uint64]]:
    """Return each column's sum of bit patterns, modulo 2**64."""
    return np.atleast_1d(columns.view(np.uint64).sum(axis=-1, dtype=np.uint64))


def map_columns(file: IO[bytes], column_count: int, capacity: int) -> FloatArray:
    memory = mmap.mmap(file.fileno(), 8 * column_count * capacity, access=mmap.ACCESS_READ)
    return np.frombuffer(memory, dtype=np.float64).reshape(column_count, capacity)


class ColumnStore:
    """An append-only float64 table, so views returned earlier stay valid."""

    def __init__(
        self,
        column_count: int,
        capacity: int,
        create_cache_file: Callable[[int], IO[bytes] | None] | None = None,
        always_mapped: bool = False,
    ) -> None:
        """Allocate `capacity` rows.

        `create_cache_file(size)` returns a file in the cache, or None to decline. `always_mapped`
        requests a temporary file even below `MIN_MAPPED_BYTES`.
        """
        self._always_mapped = always_mapped
        self.column_count = column_count
        self.row_count = 0
        self.file: IO[bytes] | None = None
        self.checksums = np.zeros(column_count, dtype=np.uint64)
        self._create_cache_file = create_cache_file
        self._columns: FloatArray = np.empty((column_count, 0))
        self._buffer: list[FloatArray] = []
        self._buffered_row_count = 0
        self._reallocate(max(capacity, 1))

    @property
    def capacity(self) -> int:
        return int(self._columns.shape[1])

    @property
    def is_in_cache(self) -> bool:
        """Whether the rows are in a file from `create_cache_file`."""
        return self._create_cache_file is not None

    def append(self, columns: FloatArray) -> None:
        self._buffer.append(columns)
        self._buffered_row_count += columns.shape[1]
        buffered_count = self._buffered_row_count
        if (
            self.file is None
            or buffered_count >= _MAX_BUFFERED_ROWS
            or 8 * buffered_count * self.column_count > _MAX_BUFFERED_BYTES
        ):
            self._flush_buffer()

    def get_columns(self) -> FloatArray:
        """Return a read-only view of all rows, indexed [column, row]."""
        self._flush_buffer()
        columns = self._columns[:, : self.row_count]
        columns.flags.writeable = False
        return columns

    def _flush_buffer(self) -> None:
        blocks, self._buffer, self._buffered_row_count = self._buffer, [], 0
        if not blocks:
            return
        columns = blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=1)
        row_count = self.row_count + columns.shape[1]
        if row_count > self.capacity:
            self._reallocate(row_count + row_count // 2)
        while True:
            try:
                self._write_rows(columns, self.row_count)
                break
            except OSError:
                self._reallocate(self.capacity, after_failure=True)
        if self._create_cache_file:
            self.checksums += compute_checksums(columns)
        self.row_count = row_count

    def _write_rows(self, columns: FloatArray, start_row: int) -> None:
        if self.file is None:
            self._columns[:, start_row : start_row + columns.shape[1]] = columns
            return
        # Writing through the memory map would raise SIGBUS on a full disk.
        descriptor, stride = self.file.fileno(), 8 * self.capacity
        for index, column in enumerate(columns):
            data = np.ascontiguousarray(column).data
            if os.pwrite(descriptor, data, index * stride + 8 * start_row) < data.nbytes:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def _reallocate(self, capacity: int, after_failure: bool = False) -> None:
        """Copy the rows to the first usable storage: cache file, temporary file or memory."""
        old_columns, size = self._columns[:, : self.row_count], 8 * self.column_count * capacity
        may_use_disk = not after_failure or self._create_cache_file is not None
        if after_failure:
            self._create_cache_file = None
        self.close()
        try:
            self.file = self._create_cache_file(size) if self._create_cache_file else None
            if self.file is None:
                self._create_cache_file = None
                if may_use_disk and (self._always_mapped or size >= MIN_MAPPED_BYTES):
                    from tempfile import TemporaryFile

                    self.file = TemporaryFile(buffering=0)  # noqa: SIM115
            if self.file:
                self.file.truncate(size)
                self._columns = map_columns(self.file, self.column_count, capacity)
            else:
                self._columns = np.empty((self.column_count, capacity))
            if self.row_count:
                self._write_rows(old_columns, 0)
        except OSError:
            self._columns = old_columns
            self._reallocate(capacity, after_failure=True)

    def close(self) -> None:
        if self.file:
            with suppress(OSError):
                self.file.close()
        self.file = None

    __del__ = close
