"""Rasterise shapes to masks. Coordinates are fractions of a panel, and row 0 is at the bottom."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from posterm.engine.model.scene import Axis
from posterm.engine.util.array_types import BoolArray, FloatArray, IntArray

UNIT_AXIS = Axis("", 0, 1)

_MAX_FRACTION = 1e12  # coordinates are clipped to this many panel widths, to prevent overflow


def to_fractions(axis: Axis, values: ArrayLike) -> FloatArray:
    """Map `values` linearly, so that the limits of `axis` are 0 and 1. NaN stays NaN."""
    with np.errstate(all="ignore"):
        offsets = np.asarray(values, dtype=float) / 2 - axis.lower / 2
        fractions = offsets / (axis.upper / 2 - axis.lower / 2)
        return np.asarray(np.clip(fractions, -_MAX_FRACTION, _MAX_FRACTION))


def to_indices(fractions: FloatArray, bin_count: int) -> IntArray:
    """Return the nearest of `bin_count` equal bins on [0, 1] to each of `fractions`."""
    return np.asarray(np.clip(fractions * bin_count, 0, bin_count - 1).astype(np.intp))


def is_in_view(fractions: FloatArray) -> BoolArray:
    return np.abs(fractions - 0.5) <= 0.5 + 1e-9


def find_cell_index(axis: Axis, value: float, cell_count: int) -> int | None:
    """Return which of `cell_count` cells contains `value`, or None if it is outside `axis`."""
    fraction = to_fractions(axis, value)
    return int(to_indices(fraction, cell_count)) if is_in_view(fraction) else None


def compute_centres(bin_count: int) -> FloatArray:
    """Return the centres of `bin_count` equal bins on [0, 1]."""
    return (np.arange(bin_count) + 0.5) / bin_count


def rasterise_polygons(paths: Sequence[FloatArray], width: int, height: int) -> BoolArray:
    """Return the pixels whose centres are inside the closed `paths`, by the even-odd rule."""
    starts = np.concatenate(paths) * (width, height) - 0.5
    ends = np.concatenate([np.roll(path, -1, axis=0) for path in paths]) * (width, height) - 0.5
    endpoint_rows = np.ceil([starts[:, 1], ends[:, 1]]).clip(0, height).astype(np.intp)
    start_rows, stop_rows = np.sort(endpoint_rows, axis=0)
    row_counts = stop_rows - start_rows
    # One item for each intersection of an edge with a scanline.
    edge_indices = np.repeat(np.arange(len(row_counts)), row_counts)
    rows = np.arange(len(edge_indices)) - np.repeat(row_counts.cumsum() - stop_rows, row_counts)
    (x0, y0), (x1, y1) = starts[edge_indices].T, ends[edge_indices].T
    columns = np.ceil(x0 + (rows - y0) / (y1 - y0) * (x1 - x0)).clip(0, width).astype(np.intp)
    crossings = np.bincount(rows * (width + 1) + columns, minlength=height * (width + 1))
    return np.asarray(crossings.reshape(height, -1)[:, :-1].cumsum(axis=1) % 2 == 1)


def find_isolated_pixels(points: FloatArray, mask: BoolArray) -> BoolArray:
    """Return the pixels of `points` that are not in or adjacent to `mask`.

    For a polygon's vertices and fill, these are where it is too thin to cover a pixel's centre.
    """
    points = points[is_in_view(points).all(axis=1)]
    height, width = mask.shape
    point_mask = np.zeros_like(mask)
    point_mask[to_indices(points[:, 1], height), to_indices(points[:, 0], width)] = True
    dilated = np.pad(mask, 1)
    dilated = dilated[:-2] | dilated[1:-1] | dilated[2:]
    return point_mask & ~(dilated[:, :-2] | dilated[:, 1:-1] | dilated[:, 2:])


def rasterise_spans(lower: FloatArray, upper: FloatArray, height: int) -> BoolArray:
    """Return, for each column, the pixels whose centres lie between `lower` and `upper`."""
    y = compute_centres(height)[:, None]
    return np.asarray((y >= lower) & (y <= upper))


def clip_segments(x: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Clip a polyline to the panel by the Liang-Barsky algorithm.

    Return the start and end points, each (n, 2), of the visible segments. One with a NaN is
    dropped.
    """
    points = np.column_stack([x, y])
    starts, deltas = points[:-1], np.diff(points, axis=0)
    with np.errstate(all="ignore"):
        t_at_zero, t_at_one = (-1e-9 - starts) / deltas, (1 + 1e-9 - starts) / deltas
    t_enter = np.minimum(t_at_zero, t_at_one).max(axis=1, initial=0)
    t_exit = np.maximum(t_at_zero, t_at_one).min(axis=1, initial=1)
    is_visible = t_enter <= t_exit
    starts, deltas = starts[is_visible], deltas[is_visible]
    return starts + t_enter[is_visible, None] * deltas, starts + t_exit[is_visible, None] * deltas
