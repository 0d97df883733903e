"""The terminal's capabilities, and the theme to render with."""

import codecs
import os
import sys
from dataclasses import dataclass
from typing import Self

from posterm.engine.theming import Theme


@dataclass(frozen=True)
class RenderSettings:
    theme: Theme
    dark: bool = True  # whether the terminal's background is dark
    colours: str = "truecolor"  # the colour depth: "truecolor", "256", "16" or "none"
    glyphs: str = "braille"  # the glyph set: "braille", "blocks" or "ascii"

    @classmethod
    def from_environment(
        cls,
        theme: Theme,
        dark: bool | None = None,
        colours: str | None = None,
        glyphs: str | None = None,
        is_terminal: bool = True,
    ) -> Self:
        """Detect each argument that is None or "auto". `is_terminal` is False for a pipe."""
        if not colours or colours == "auto":
            colours = _detect_colour_depth() if is_terminal else "none"
        if not glyphs or glyphs == "auto":
            glyphs = _detect_glyph_set()
        return cls(theme, _is_background_dark() if dark is None else dark, colours, glyphs)

    @property
    def has_solid_fills(self) -> bool:
        """Whether areas are filled with colour. If not, textures distinguish their levels."""
        return self.colours in ("truecolor", "256") and self.glyphs != "ascii"


def _is_background_dark() -> bool:
    return os.environ.get("COLORFGBG", "").rpartition(";")[2] not in ("7", "15")


def _detect_colour_depth() -> str:
    # rich's `Console.color_system` reads only the last part of TERM, and so reports 16 colours
    # for xterm-direct and screen-256color-bce.
    terminal_type = os.environ.get("TERM", "")
    if os.environ.get("NO_COLOR") or terminal_type == "dumb":
        return "none"
    colour_term = os.environ.get("COLORTERM", "").lower()
    if colour_term in ("truecolor", "24bit") or "direct" in terminal_type:
        return "truecolor"
    return "256" if "256" in terminal_type or "kitty" in terminal_type else "16"


def _detect_glyph_set() -> str:
    encoding = sys.__stdout__.encoding if sys.__stdout__ else "utf-8"
    if codecs.lookup(encoding).name != "utf-8":
        return "ascii"
    # The font of the Linux console has no braille.
    return "blocks" if os.environ.get("TERM") == "linux" else "braille"
