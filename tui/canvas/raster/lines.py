"""Rasterise lines to braille dots: 2 columns and 4 rows in each cell."""

import numpy as np

from posterm.engine.util.array_types import BoolArray, FloatArray
from posterm.tui.canvas.raster.geometry import (
    clip_segments,
    is_in_view,
    rasterise_spans,
    to_indices,
)
from posterm.tui.canvas.raster.plotext_adapter import draw_braille_lines

_MAX_SAMPLED_LENGTH = 4  # dots; segments this short are sampled, and longer ones go to plotext
_MAX_SEGMENTS = 20_000  # far more than a terminal can resolve


def rasterise_line(x: FloatArray, y: FloatArray, width: int, height: int) -> BoolArray:
    """Return the dots of a polyline in `width` × `height` cells.

    `x` and `y` are fractions of the panel, and a NaN breaks the line.
    """
    valid_x = x[~np.isnan(x)]
    if is_in_view(valid_x).sum() >= width and (np.diff(valid_x) >= 0).all():
        return _rasterise_envelope(x, y, 2 * width, 4 * height)
    dots = np.zeros((4 * height, 2 * width), dtype=bool)
    starts, ends = (points.clip(0, 1 - 1e-6) * dots.shape[::-1] for points in clip_segments(x, y))
    is_short = np.abs(ends - starts).max(axis=1) <= _MAX_SAMPLED_LENGTH
    columns, rows = _sample_segments(starts[is_short], ends[is_short]).astype(np.intp).T
    dots[rows, columns] = True
    if is_short.all():
        return dots
    points, is_connected = _join_segments(
        starts[~is_short][:_MAX_SEGMENTS], ends[~is_short][:_MAX_SEGMENTS]
    )
    # plotext's run time grows with the area, so it draws only the line's bounding box.
    cell_points = points / (2, 4)
    left, bottom = cell_points.min(axis=0).astype(int).tolist()
    right, top = (cell_points.max(axis=0).astype(int) + 1).tolist()
    dots[4 * bottom : 4 * top, 2 * left : 2 * right] |= draw_braille_lines(
        cell_points[:, 0] - left, top - cell_points[:, 1], is_connected, right - left, top - bottom
    )[::-1]
    return dots


def apply_dash_pattern(dots: BoolArray, dash_length: int, period: int) -> BoolArray:
    """Cut gaps in a line: by row where it is steep, else by column. Never erase all of it."""
    if dash_length >= period:
        return dots
    rows, columns = np.nonzero(dots)
    padded_dots = np.pad(dots, 1)
    is_steep = padded_dots[rows, columns + 1] | padded_dots[rows + 2, columns + 1]
    is_gap = np.where(is_steep, rows, columns) % period >= dash_length
    dashed_dots = dots.copy()
    dashed_dots[rows[is_gap], columns[is_gap]] = False
    return dashed_dots if dashed_dots.any() else dots


def _sample_segments(starts: FloatArray, ends: FloatArray) -> FloatArray:
    """Return points along the segments, one dot apart."""
    lengths = np.abs(ends - starts).max(axis=1) + 1e-9
    cumulative_lengths = lengths.cumsum()
    distances = np.arange(cumulative_lengths.max(initial=0))
    indices = np.searchsorted(cumulative_lengths, distances)
    remaining_fractions = ((cumulative_lengths[indices] - distances) / lengths[indices]).clip(0, 1)
    return np.asarray(ends[indices] + (starts - ends)[indices] * remaining_fractions[:, None])


def _join_segments(starts: FloatArray, ends: FloatArray) -> tuple[FloatArray, BoolArray]:
    """Return the endpoints without duplicates, and whether each is joined to the previous one."""
    begins_path = np.append(True, np.abs(starts[1:] - ends[:-1]).max(axis=1) > 1e-3)
    is_distinct = np.column_stack([begins_path, np.ones_like(begins_path)]).ravel()
    endpoints = np.stack([starts, ends], axis=1).reshape(-1, 2)
    return endpoints[is_distinct], np.flatnonzero(is_distinct) % 2 == 1


def _rasterise_envelope(x: FloatArray, y: FloatArray, dot_columns: int, dot_rows: int) -> BoolArray:
    """Rasterise a dense curve with sorted `x`: each column spans its minimum to maximum `y`."""
    is_valid = ~np.isnan(x)
    y = np.where(np.append(is_valid[1:], True), y, np.nan)[is_valid]
    x = x[is_valid]
    y_at_edges = np.interp(np.linspace(0, 1, dot_columns + 1), x, y, left=np.nan, right=np.nan)
    lower = np.fmin(y_at_edges[:-1], y_at_edges[1:])
    upper = np.fmax(y_at_edges[:-1], y_at_edges[1:])
    is_visible = is_in_view(x)
    columns = to_indices(x[is_visible], dot_columns)
    np.fmin.at(lower, columns, y[is_visible])
    np.fmax.at(upper, columns, y[is_visible])
    dots = rasterise_spans(lower, upper, dot_rows)
    midpoints = (lower + upper) / 2
    is_flat = is_in_view(midpoints) & ~dots.any(axis=0)  # the span contains no dot's centre
    dots[to_indices(midpoints[is_flat], dot_rows), is_flat] = True
    return dots
