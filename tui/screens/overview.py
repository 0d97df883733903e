"""The base screen of the gallery and the summary table, from which a variable is opened."""

from collections.abc import Sequence
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.screen import ModalScreen

from posterm.engine.model.chain import Variable
from posterm.tui.widgets.lazy_grid import LazyGrid


class OverviewScreen(ModalScreen[str | None]):
    """Dismisses with the name of the variable to open, or None."""

    DEFAULT_CSS = """
    OverviewScreen {
        background: $background;
        & > .bar { height: 1; padding: 0 1; color: $secondary; text-wrap: nowrap; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q", "dismiss(None)", "back")]

    def __init__(self, variables: Sequence[Variable]) -> None:
        super().__init__()
        self.variables = variables

    def on_lazy_grid_selected(self, event: LazyGrid.Selected) -> None:
        if self.is_active:  # a second Enter may already be queued
            self.dismiss(self.variables[event.item].name)
