"""The base class of modal dialogs, and the confirmation and text input dialogs."""

from collections.abc import Sequence
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.suggester import SuggestFromList
from textual.widgets import Input, Static

from posterm.engine.formatting.labels import replace_unprintable


def escape_text(text: str, style: str = "") -> Content:
    """Return `text` as Content in which markup and control sequences have no effect."""
    return Content.styled(replace_unprintable(text), style)


class Dialog[Result](ModalScreen[Result]):
    """Escape, or a click outside, dismisses it with None."""

    DEFAULT_CSS = """
    Dialog { align: center middle; }
    Dialog > #box {
        width: 68; max-width: 100%; height: auto; max-height: 100%; padding: 0 1;
        background: ansi_default;
        border: round $secondary;
        border-title-style: bold;
        border-title-color: ansi_default;
        border-subtitle-color: ansi_default;
        #error { color: $error; }
        OptionList { max-height: 16; scrollbar-size-vertical: 1; }
        OptionList > .option-list--option-highlighted, Checkbox:focus > .toggle--label {
            color: $block-cursor-foreground;
            background: $block-cursor-background;
            text-style: bold underline;
        }
    }
    """
    SCOPED_CSS = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss")]

    def __init__(self, title: str, key_hints: str) -> None:
        super().__init__()
        self._box = Vertical(id="box")
        self._box.border_title, self._box.border_subtitle = (
            escape_text(title),
            escape_text(key_hints),
        )

    def compose(self) -> ComposeResult:
        with self._box:
            yield from self.compose_body()

    def compose_body(self) -> ComposeResult:
        raise NotImplementedError

    def on_click(self, event: events.Click) -> None:
        if event.widget is self and self.is_active:
            self.dismiss()


class ConfirmDialog(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y", "dismiss(True)"), Binding("n", "dismiss")]

    def __init__(self, question: str) -> None:
        super().__init__("", "y yes · n no")
        self._question = question

    def compose_body(self) -> ComposeResult:
        yield Static(escape_text(self._question))


class InputDialog(Dialog[str]):
    def __init__(self, title: str, value: str = "", suggestions: Sequence[str] = ()) -> None:
        super().__init__(title, "enter accept · esc cancel")
        default_value = suggestions[0] if suggestions else ""
        self._input = Input(
            value or default_value, suggester=SuggestFromList(suggestions), compact=True
        )

    def compose_body(self) -> ComposeResult:
        yield self._input

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value.strip() or None)
