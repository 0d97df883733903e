"""Draw axes boxes and braille lines with plotext. No other module imports it."""

import threading
from functools import lru_cache
from typing import Any

import numpy as np

from posterm.engine.util.array_types import BoolArray, FloatArray
from posterm.tui.canvas.raster.glyphs import CodePointArray, decode_braille, to_code_points

_PLOTEXT_LOCK = threading.Lock()  # its compiled kernel is not documented as thread-safe


def _create_figure(width: int, height: int) -> Any:
    """Return a new figure, independent of plotext's global one, with limits at cell edges."""
    import plotext

    figure = type(plotext.figure)(_get_unlimited_terminal())
    figure.plot_size(width, height)
    figure.ruler("both").alignment(lim="edge").frequency(0)
    return figure


@lru_cache(maxsize=1)
def _get_unlimited_terminal() -> Any:
    import plotext

    return type(plotext.terminal)().limit(False, False)


def _render_figure(figure: Any) -> CodePointArray:
    lines = figure.build().string(colorless=True).splitlines()
    return np.stack([to_code_points(line) for line in lines])


@lru_cache(maxsize=512)
def draw_axes_box(
    width: int, height: int, x_ticks: tuple[int, ...], y_ticks: tuple[int, ...]
) -> CodePointArray:
    """Return the border around `width` × `height` cells.

    `x_ticks` are columns from the left, and `y_ticks` are rows from the top.
    """
    # plotext draws a tick only with its label, so each has a placeholder that is cropped off.
    label_width, label_height = int(bool(y_ticks)), int(bool(x_ticks))
    with _PLOTEXT_LOCK:
        figure = _create_figure(width + 2 + label_width, height + 2 + label_height)
        figure.ruler("x").lim(0, width).ticks([x + 0.5 for x in x_ticks], ["."] * len(x_ticks))
        figure.ruler("y").lim(0, height).ticks(
            [height - y - 0.5 for y in y_ticks], ["."] * len(y_ticks)
        )
        return _render_figure(figure)[: height + 2, label_width:]


def draw_braille_lines(
    x: FloatArray, y: FloatArray, is_connected: BoolArray, width: int, height: int
) -> BoolArray:
    """Return the dots of lines through (`x`, `y`), given in cells from the top left.

    `is_connected` is True for each point that is joined to the previous one.
    """
    # plotext aborts the process on a NaN or a distant point.
    x, y = np.nan_to_num(x).clip(0, width), np.nan_to_num(y).clip(0, height)
    with _PLOTEXT_LOCK:
        figure = _create_figure(width, height).axes(False)
        figure.ruler("x").lim(0, width)
        figure.ruler("y").lim(0, height)
        signal = figure.signal(x.tolist(), (height - y).tolist(), marker="braille")
        for index in np.flatnonzero(is_connected).tolist():
            signal.line(index)
        return decode_braille(_render_figure(figure.draw(signal)))
