"""Render a density as one row of text."""

import numpy as np

from posterm.engine.util.array_types import FloatArray


def render_sparkline(values: FloatArray, width: int, glyphs: str = "braille") -> str:
    """Return `width` bars. Each is the maximum of its `values`, so that spikes stay visible."""
    # Full blocks would merge with the row above.
    bars = "_.:=*#" if glyphs == "ascii" else "▁▂▃▄▅▆"
    heights = np.nan_to_num(np.asarray(values, dtype=float), posinf=0).clip(min=0)
    if width < 1 or not heights.any():
        return " " * width
    heights = np.maximum.reduceat(heights, np.arange(width) * len(heights) // width)
    return "".join(bars[round(height)] for height in heights / heights.max() * (len(bars) - 1))
