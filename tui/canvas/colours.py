"""Colours as 0xRRGGBB integers, and their quantisation to 256 or 16 colours."""

import colorsys
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from rich.color import Color

type ColourArray = NDArray[np.int32]

DEFAULT_COLOUR = -1  # the terminal's default foreground or background

_CHANNEL_SHIFTS = np.array([16, 8, 0], dtype=np.int32)
_XTERM_CUBE_LEVELS = np.array([0, 95, 135, 175, 215, 255])
# The RGB values of xterm colours 16 to 255: the colour cube, then the greys.
_XTERM_PALETTE = np.concatenate(
    [
        np.stack(np.meshgrid(*[_XTERM_CUBE_LEVELS] * 3, indexing="ij"), axis=-1).reshape(-1, 3),
        np.arange(8, 239, 10).repeat(3).reshape(-1, 3),
    ]
)
_XTERM_CUBE_START, _XTERM_GREY_START = 16, 232
_ANSI_BY_HUE = (1, 3, 2, 6, 4, 5)  # red, yellow, green, cyan, blue, magenta


def parse_hex_colour(text: str) -> int:
    return int(text[1:7], 16)


def get_xterm_colours(*colour_numbers: int) -> ColourArray:
    return pack_rgb(_XTERM_PALETTE[np.array(colour_numbers) - _XTERM_CUBE_START])


def unpack_rgb(colours: ArrayLike) -> ColourArray:
    """Return the red, green and blue channels of `colours` along a new last axis."""
    return (np.asarray(colours, dtype=np.int32)[..., None] >> _CHANNEL_SHIFTS) & 255


def pack_rgb(rgb: ArrayLike) -> ColourArray:
    channels: ColourArray = np.rint(np.asarray(rgb)).astype(np.int32)
    return np.asarray((channels << _CHANNEL_SHIFTS).sum(axis=-1), dtype=np.int32)


def blend_colours(background: ArrayLike, foreground: ArrayLike, opacity: float) -> ColourArray:
    return pack_rgb(unpack_rgb(background) * (1 - opacity) + unpack_rgb(foreground) * opacity)


def compute_brightness(colours: ArrayLike) -> NDArray[np.float64]:
    """Return the luma (ITU-R BT.601), from 0 for black to 1 for white."""
    return np.asarray((unpack_rgb(colours) * (0.299, 0.587, 0.114)).sum(axis=-1) / 255)


@lru_cache(maxsize=4096)
def to_terminal_colour(colour: int, colour_depth: str, is_dark: bool) -> Color | None:
    """Return the nearest colour at `colour_depth`, or None for the terminal's default."""
    if colour == DEFAULT_COLOUR or colour_depth == "none":
        return None
    rgb = unpack_rgb(colour)
    if colour_depth == "truecolor":
        return Color.from_rgb(*rgb.tolist())
    hue, saturation, _ = colorsys.rgb_to_hsv(*(rgb / 255))
    if colour_depth == "256":
        # The greys are closely spaced, and would otherwise be nearest to every dim colour.
        cube_size = _XTERM_GREY_START - _XTERM_CUBE_START
        candidates = _XTERM_PALETTE[:cube_size] if saturation > 0.3 else _XTERM_PALETTE
        error = candidates - rgb
        chroma_error = error - error.mean(axis=1, keepdims=True)
        distances = (error**2 + 2 * chroma_error**2).sum(axis=1)
        return Color.from_ansi(_XTERM_CUBE_START + int(distances.argmin()))
    if saturation < 0.2:
        return None  # the grey of many 16-colour palettes is almost invisible
    return Color.from_ansi(_ANSI_BY_HUE[round(hue * 6) % 6] + 8 * is_dark)
