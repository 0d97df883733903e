"""Binning of weighted samples on uniform grids."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from posterm.engine.util.array_types import FloatArray, IntArray, Range

_BLOCK_SIZE = 1 << 17  # in rows; temporaries fit the CPU cache, and threads seldom wait


def compute_cell_centres(span: Range, cell_count: int) -> FloatArray:
    cell_width = (span[1] - span[0]) / cell_count
    return span[0] + (np.arange(cell_count, dtype=np.float64) + 0.5) * cell_width


def compute_cell_indices(values: FloatArray, span: Range, cell_count: int) -> IntArray:
    """Return the index of each of `values` among `cell_count` uniform cells over `span`.

    The last cell includes its upper edge. NaN and out-of-range values get the overflow index,
    `cell_count`.
    """
    indices = np.empty(len(values), dtype=np.intp)
    with np.errstate(over="ignore", invalid="ignore"):
        for rows in iterate_row_blocks(len(values)):
            block = values[rows]
            position = block - span[0]
            position *= cell_count / (span[1] - span[0])
            if not (position.min() >= 0 and position.max() < cell_count - 1e-3):
                np.minimum(position, cell_count - 1, out=position)
                position[~((block >= span[0]) & (block <= span[1]))] = cell_count
            indices[rows] = position
    return indices


def iterate_row_blocks(row_count: int) -> Iterator[slice]:
    return (slice(start, start + _BLOCK_SIZE) for start in range(0, row_count, _BLOCK_SIZE))


def bin_weights(
    columns: Sequence[FloatArray], weights: FloatArray, spans: Sequence[Range], shape: Sequence[int]
) -> FloatArray:
    """Return the sum of `weights` in each cell of a uniform grid with one axis per column."""
    totals = np.zeros([cell_count + 1 for cell_count in shape])
    for rows in iterate_row_blocks(len(weights)):
        indices = compute_flat_indices([column[rows] for column in columns], spans, shape)
        np.add.at(totals.reshape(-1), indices, weights[rows])
    return totals[tuple(slice(cell_count) for cell_count in shape)]


def bin_moments(
    get_coordinates: Callable[[slice], Sequence[FloatArray]],
    weights: FloatArray,
    spans: Sequence[Range],
    shape: Sequence[int],
) -> FloatArray:
    """Return the sums of `weights` [0] and of their squares [1] in each cell of a uniform grid.

    `get_coordinates(rows)` returns the coordinates of a block of rows, one array per axis.
    """
    totals = np.zeros([2, *(cell_count + 1 for cell_count in shape)])
    flat_totals = totals.reshape(2, -1)
    for rows in iterate_row_blocks(len(weights)):
        indices, block_weights = (
            compute_flat_indices(get_coordinates(rows), spans, shape),
            weights[rows],
        )
        np.add.at(flat_totals[0], indices, block_weights)
        np.add.at(flat_totals[1], indices, block_weights * block_weights)
    return totals[:, *(slice(cell_count) for cell_count in shape)]


def compute_flat_indices(
    columns: Sequence[FloatArray], spans: Sequence[Range], shape: Sequence[int]
) -> IntArray:
    """Return each row's flat index in a grid of `shape` plus one overflow cell per axis."""
    indices = compute_cell_indices(columns[0], spans[0], shape[0])
    for column, span, cell_count in zip(columns[1:], spans[1:], shape[1:], strict=True):
        indices *= cell_count + 1
        indices += compute_cell_indices(column, span, cell_count)
    return indices
