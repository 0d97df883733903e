"""Styled text and box borders for the widgets, in the terminal's 16-colour palette."""

import sys
from collections.abc import Iterable, Sequence
from functools import lru_cache

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from posterm.engine.formatting.labels import replace_unprintable
from posterm.engine.model.scene import MarkRole, StyleKey
from posterm.tui.canvas import RenderSettings
from posterm.tui.terminal.transliteration import transliterate

_ASCII_SYMBOLS = str.maketrans("╭╮╰╯├┤─│┃▸▾▶●·…█░✓✗−", "++++++-|#+->*|~#.+!-")


class TextStyles:
    def __init__(self, render_settings: RenderSettings) -> None:
        def parse_style(on_dark: str, on_light: str, monochrome: str = "none") -> Style:
            if render_settings.colours == "none":
                return Style.parse(monochrome)
            return Style.parse(on_dark if render_settings.dark else on_light)

        self._encoding = get_screen_encoding()
        self.glyphs = render_settings.glyphs
        self.dim = Style(dim=True)
        self.bold = Style(bold=True)
        self.cursor = Style(reverse=True, bold=True)
        self.accent = parse_style("cyan", "blue")
        posterior_style = render_settings.theme.get_style(
            StyleKey(MarkRole.POSTERIOR), render_settings.dark
        )
        self.density = (
            Style(color=posterior_style.colour) if render_settings.has_solid_fills else self.accent
        )
        self.key = parse_style("bold cyan", "bold blue", "bold")
        self.success = parse_style("green", "green")
        self.warning = parse_style("yellow", "magenta")
        self.error = parse_style("bold bright_red", "bold red", "bold")

    def convert_symbols(self, text: str) -> str:
        return text.translate(_ASCII_SYMBOLS) if self.glyphs == "ascii" else text

    def make_segment(self, text: str, style: Style | None = None) -> Segment:
        # Transliterate before the layout, because a replacement can be wider than one cell.
        return Segment(
            transliterate(self.convert_symbols(replace_unprintable(text)), self._encoding), style
        )

    def fit_text(self, text: str, width: int) -> str:
        """Pad or truncate `text` to `width` cells."""
        if cell_len(text) > width > 0:
            return set_cell_size(text, width - 1) + self.convert_symbols("…")
        return set_cell_size(text, max(width, 0))

    def fit_line(self, segments: Iterable[Segment], width: int) -> list[Segment]:
        """Pad or truncate `segments` to `width` cells."""
        line = list(segments)
        if measure_width(line) > width > 0:
            return [*Segment.adjust_line_length(line, width - 1), self.make_segment("…", self.dim)]
        return Segment.adjust_line_length(line, max(width, 0))

    def make_border(
        self, corners: str, width: int, left: Sequence[Segment] = (), right: Sequence[Segment] = ()
    ) -> Strip:
        """Return a horizontal border between two `corners`, with `left` and `right` labels."""
        space = Segment(" ")
        if left:
            left = [space, *self.fit_line(left, min(measure_width(left), width - 4)), space]
        right = [space, *right, space] if right else []
        if measure_width(left) + measure_width(right) > width - 3:
            right = []
        rule_width = width - 2 - measure_width(left) - measure_width(right)
        rule = self.make_segment("─" * rule_width, self.dim)
        left_corner, right_corner = (self.make_segment(corner, self.dim) for corner in corners)
        return Strip([left_corner, *left, rule, *right, right_corner])

    def add_side_borders(self, segments: Iterable[Segment], width: int, right: str = "│") -> Strip:
        """Enclose `segments`, which must be exactly `width` cells wide, in vertical borders."""
        left_border, right_border = (
            Segment(self.convert_symbols(symbol), self.dim) for symbol in ("│", right)
        )
        return Strip([left_border, *segments, right_border], width + 2)

    def join_parts(self, parts: Iterable[Sequence[Segment]]) -> list[Segment]:
        line: list[Segment] = []
        for part in parts:
            line += [self.make_segment(" · ", self.dim), *part] if line else part
        return line


def measure_width(segments: Iterable[Segment]) -> int:
    return sum(segment.cell_length for segment in segments)


def get_screen_encoding() -> str:
    """Return the encoding of standard error, on which Textual draws."""
    return sys.__stderr__.encoding if sys.__stderr__ else "utf-8"


@lru_cache
def get_text_styles(render_settings: RenderSettings) -> TextStyles:
    return TextStyles(render_settings)
