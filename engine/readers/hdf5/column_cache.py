"""Lazy, block-wise reading of columns from an HDF5 file."""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from threading import Lock
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from posterm.engine.readers.hdf5.file import (
    InvalidStructureError,
    Node,
    ReadTransaction,
    check_storage,
    find_node,
)
from posterm.engine.util.array_types import FloatArray
from posterm.engine.util.lru import LruCache

# In values of 8 bytes.
MAX_EAGER_VALUES = 2_000_000  # a run up to this size is read on opening, so it needs no file later
TARGET_BLOCK_VALUES = 1_000_000  # reading adjacent columns costs little more than reading one
MAX_BLOCK_VALUES = 16_000_000  # a block may grow to this, to avoid decompressing a chunk twice
MAX_CACHED_VALUES = 24_000_000

# Flattens the sample axes into one.
type RowFlattener = Callable[[ReadTransaction, NDArray[Any]], NDArray[Any]]


@dataclass(frozen=True, eq=False)
class DatasetInfo:
    """A dataset whose leading axes index samples and whose remaining axes index columns."""

    name: str
    sample_shape: tuple[int, ...]  # the length in use of each leading axis
    shape: tuple[int, ...]  # of one sample
    chunk_shape: tuple[int, ...]
    to_rows: RowFlattener
    field: str | None

    @classmethod
    def from_dataset(
        cls,
        dataset: Node,
        sample_shape: tuple[int, ...],
        to_rows: RowFlattener,
        field: str | None = None,
    ) -> Self:
        shape = dataset.shape[len(sample_shape) :]
        check_storage(dataset, math.prod(sample_shape) * math.prod(shape))
        chunk_shape = (dataset.chunks or (1,) * dataset.ndim)[len(sample_shape) :]
        element_shape = (dataset.dtype if field is None else dataset.dtype[field]).shape
        return cls(
            dataset.name,
            sample_shape,
            shape + element_shape,
            chunk_shape + element_shape,
            to_rows,
            field,
        )

    @property
    def column_count(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def block_shape(self) -> tuple[int, ...]:
        """The shape of the columns that are read together: complete chunks, if they fit."""
        row_count = max(math.prod(self.sample_shape), 1)
        shape = [
            min(chunk_length, length)
            for chunk_length, length in zip(self.chunk_shape, self.shape, strict=True)
        ]
        for axis in range(len(shape)):
            excess = math.ceil(row_count * math.prod(shape) / MAX_BLOCK_VALUES)
            shape[axis] = math.ceil(shape[axis] / excess)
        for axis in reversed(range(len(shape))):
            factor = max(TARGET_BLOCK_VALUES // (row_count * math.prod(shape)), 1)
            shape[axis] = min(shape[axis] * factor, self.shape[axis])
        return tuple(shape)

    def list_block_starts(self) -> list[tuple[int, ...]]:
        """Return the index of the first column of each block."""
        if not self.column_count:
            return []
        counts = [
            math.ceil(length / step)
            for length, step in zip(self.shape, self.block_shape, strict=True)
        ]
        return [
            tuple(map(int.__mul__, index, self.block_shape, strict=False))
            for index in np.ndindex(*counts)
        ]

    def read_block(self, transaction: ReadTransaction, block_start: tuple[int, ...]) -> FloatArray:
        """Read the block that starts at `block_start`, with rows along its last axis."""
        if (dataset := find_node(transaction.root, self.name)) is None:
            raise InvalidStructureError(f"{self.name} is missing")
        extents = zip(block_start, self.block_shape, self.shape, strict=True)
        selection = (
            *(slice(0, count) for count in self.sample_shape),
            *(slice(start, min(start + step, length)) for start, step, length in extents),
        )
        values = transaction.read(dataset, selection[: dataset.ndim])
        # A compound or array-typed element is read in full, and is indexed afterwards.
        values = values if self.field is None else values[self.field]
        element_index: Any = (..., *selection[dataset.ndim :])
        rows = self.to_rows(transaction, values[element_index])
        with np.errstate(all="ignore"):
            return np.ascontiguousarray(np.moveaxis(rows, 0, -1), dtype=np.float64)


class ColumnBlockCache:
    """Reads the columns of several datasets by a common index, caching recently used blocks."""

    def __init__(self, transaction: ReadTransaction, datasets: Sequence[DatasetInfo]) -> None:
        self._transaction = transaction
        self._datasets = datasets
        self._first_indices = [0, *accumulate(info.column_count for info in datasets)]
        self._blocks: LruCache[tuple[DatasetInfo, tuple[int, ...]], FloatArray] = LruCache(
            MAX_CACHED_VALUES, np.size
        )
        self._lock = Lock()  # held across a miss, so that concurrent threads read a block once
        value_count = sum(math.prod(info.sample_shape) * info.column_count for info in datasets)
        if value_count <= MAX_EAGER_VALUES:
            for info in datasets:
                for block_start in info.list_block_starts():
                    self._blocks.put((info, block_start), info.read_block(transaction, block_start))

    def __call__(self, column_index: int) -> FloatArray:
        dataset_index = bisect_right(self._first_indices, column_index) - 1
        info = self._datasets[dataset_index]
        flat_index = column_index - self._first_indices[dataset_index]
        index = [int(i) for i in np.unravel_index(flat_index, info.shape or 1)]
        offset = tuple(map(int.__mod__, index, info.block_shape, strict=False))
        block = self._get_block(info, tuple(map(int.__sub__, index, offset, strict=False)))
        # Copy, since a view would keep the entire block in memory.
        column: FloatArray = block[offset]
        return column.copy() if block.size > column.size else column

    def _get_block(self, info: DatasetInfo, block_start: tuple[int, ...]) -> FloatArray:
        def read_block() -> FloatArray:
            return self._transaction.resume(
                lambda transaction: info.read_block(transaction, block_start)
            )

        with self._lock:
            return self._blocks.get_or_compute((info, block_start), read_block)
