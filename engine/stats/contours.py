"""Closed contour paths around the superlevel sets of a grid."""

import numpy as np

from posterm.engine.util.array_types import BoolArray, FloatArray


def trace_contours(
    x: FloatArray, y: FloatArray, values: FloatArray, threshold: float
) -> tuple[FloatArray, ...]:
    """Return closed (n, 2) paths around `values[x][y] >= threshold`, clipped to the grid.

    NaN counts as outside. Outer boundaries run anticlockwise and holes clockwise.
    """
    from contourpy import FillType, contour_generator

    with np.errstate(over="ignore"):
        excess = values - threshold
    is_finite = np.isfinite(excess)
    if not is_finite.all():
        excess = _fill_non_finite(excess, is_finite)
    inside = excess >= 0
    if not inside.any():
        return ()
    columns, rows = (_find_padded_slice(np.asarray(inside.any(axis=axis))) for axis in (1, 0))
    x, y, excess = x[columns], y[rows], excess[columns, rows]
    # contourpy includes only values strictly above its level. It runs in index coordinates, so that
    # the scales of `x` and `y` do not matter.
    excess[excess == 0] = 1e-9 * (np.abs(excess).max() or 1.0)
    generator = contour_generator(z=excess.T, fill_type=FillType.ChunkCombinedOffset)
    filled = generator.filled(0.0, np.inf)
    vertices, offsets = filled[0][0], filled[1][0]
    if vertices is None or offsets is None:
        return ()
    vertex_x = np.interp(vertices[:, 0], np.arange(len(x)), x)
    vertex_y = np.interp(vertices[:, 1], np.arange(len(y)), y)
    return tuple(np.split(np.column_stack([vertex_x, vertex_y]), offsets[1:-1]))


def _find_padded_slice(mask: BoolArray) -> slice:
    """Return the slice that covers the true entries of `mask` and one more on each side."""
    first, last = np.flatnonzero(mask)[[0, -1]]
    return slice(max(first - 1, 0), last + 2)


def _fill_non_finite(excess: FloatArray, is_finite: BoolArray) -> FloatArray:
    """Give each non-finite `excess` the largest magnitude among its four neighbours.

    The contour then passes midway between the two points.
    """
    padded = np.pad(np.where(is_finite, np.abs(excess), 0.0), 1)
    magnitude = np.maximum.reduce(
        [padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]]
    )
    magnitude[magnitude == 0] = 1e-9 * (padded.max() or 1.0)
    return np.where(is_finite, excess, np.where(excess > 0, magnitude, -magnitude))


def trace_cell_outlines(
    x_edges: FloatArray, y_edges: FloatArray, mask: BoolArray
) -> tuple[FloatArray, ...]:
    """Return closed paths along the edges of the cells where `mask` is true."""
    # Each cell becomes its four corners, so that every crossing lies exactly on an edge.
    corners = mask.repeat(2, axis=0).repeat(2, axis=1).astype(float)
    paths = trace_contours(x_edges.repeat(2)[1:-1], y_edges.repeat(2)[1:-1], corners, 0.5)
    return tuple(path[np.append(True, np.diff(path, axis=0).any(axis=1))] for path in paths)
