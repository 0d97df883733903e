"""A rendered Scene, and conversion between its cells and data coordinates."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from rich.segment import Segment

from posterm.engine.model.scene import Panel
from posterm.tui.canvas.raster.cells import CellRect
from posterm.tui.canvas.raster.geometry import find_cell_index

# By index into Scene.panels: each visible panel and the rectangle inside its border.
type PanelRects = Mapping[int, tuple[Panel, CellRect]]


class HitResult(NamedTuple):
    panel_index: int  # an index into Scene.panels
    x: float  # data coordinates of the cell's centre
    y: float
    cell_size: tuple[float, float]  # the cell's width and height in data units


@dataclass(frozen=True, eq=False)
class RenderedScene:
    lines: list[list[Segment]]
    panel_rects: PanelRects

    @property
    def panels(self) -> dict[int, Panel]:
        return {index: panel for index, (panel, _) in self.panel_rects.items()}

    def hit_test(self, column: int, row: int) -> HitResult | None:
        """Return the data coordinates of a cell, or None if it is outside every panel."""
        for index, (panel, rect) in self.panel_rects.items():
            if rect.left <= column < rect.right and rect.top <= row < rect.bottom:
                cell_width = (panel.x.upper - panel.x.lower) / rect.width
                cell_height = (panel.y.upper - panel.y.lower) / rect.height
                return HitResult(
                    index,
                    panel.x.lower + (column - rect.left + 0.5) * cell_width,
                    panel.y.upper - (row - rect.top + 0.5) * cell_height,
                    (abs(cell_width), abs(cell_height)),
                )
        return None

    def find_cell(self, panel_index: int, x: float, y: float) -> tuple[int, int] | None:
        """Return the column and row of the point (`x`, `y`), or None if it is not visible."""
        if panel_index not in self.panel_rects:
            return None
        panel, rect = self.panel_rects[panel_index]
        x_index = find_cell_index(panel.x, x, rect.width)
        y_index = find_cell_index(panel.y, y, rect.height)
        if x_index is None or y_index is None:
            return None
        return rect.left + x_index, rect.bottom - 1 - y_index

    def to_text(self) -> str:
        """Return the text without colours. A blank with a background colour becomes a block."""
        return "\n".join(
            "".join(
                text.replace(" ", "█") if style and style.bgcolor else text
                for text, style, _ in line
            ).rstrip()
            for line in self.lines
        )

    def to_ansi(self) -> str:
        """Return the text with ANSI escape codes for its colours, if it has any."""
        return "\n".join(
            "".join(style.render(text) if style else text for text, style, _ in line).rstrip()
            for line in self.lines
        )
