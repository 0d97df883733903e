"""A widget that displays pre-rendered lines, and repaints only those that change."""

from collections.abc import Sequence
from itertools import zip_longest

from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget


class StripView(Widget):
    DEFAULT_CSS = "StripView { width: 1fr; height: 1fr; }"
    ALLOW_SELECT = False
    strips: Sequence[Strip] = ()

    def set_strips(self, strips: Sequence[Strip]) -> None:
        width = self.outer_size.width
        dirty_regions = [
            Region(0, y, width, 1)
            for y, (old, new) in enumerate(zip_longest(self.strips, strips))
            if old is not new and old != new
        ]
        self.strips = strips
        if dirty_regions:
            self.refresh(*dirty_regions)

    def render_line(self, y: int) -> Strip:
        width = self.outer_size.width
        if y >= len(self.strips):
            return Strip.blank(width)
        return self.strips[y].adjust_cell_length(width)

    def render_lines(self, crop: Region) -> list[Strip]:
        # The base method restyles every segment, which is slow and doubles the bytes sent.
        return [self.render_line(y).crop(crop.x, crop.right) for y in crop.line_range]
