"""The first screen: the files being read and a progress bar."""

from collections.abc import Sequence
from pathlib import Path

from rich.cells import cell_len
from rich.segment import Segment
from textual.app import ComposeResult
from textual.screen import Screen
from textual.strip import Strip

from posterm.tui.widgets.strip_view import StripView

_PROGRESS_BAR_WIDTH = 30
_MAX_NAMES_LENGTH = 200


class LoadingScreen(Screen[None]):
    def __init__(self) -> None:
        super().__init__()
        self._strip_view = StripView()
        self._file_names = ""

    def compose(self) -> ComposeResult:
        yield self._strip_view

    def set_paths(self, paths: Sequence[Path]) -> None:
        names = ", ".join(path.name or str(path) for path in paths)[:_MAX_NAMES_LENGTH]
        self._file_names = "".join(char if char.isprintable() else "?" for char in names)
        self.set_progress(0)

    def set_progress(self, fraction: float) -> None:
        bar = ("█" * round(fraction * _PROGRESS_BAR_WIDTH)).ljust(_PROGRESS_BAR_WIDTH, "░")
        width, height = self.app.size
        lines = [""] * (height // 2 - 2)
        lines += ["posterm", "", f"Reading {self._file_names}", f"{bar} {fraction:4.0%}"]
        self._strip_view.set_strips(
            [Strip([Segment(" " * ((width - cell_len(line)) // 2) + line)]) for line in lines]
        )
