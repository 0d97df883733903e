"""The action palette: a searchable list of all actions."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Input, OptionList
from textual.widgets.option_list import Option

from posterm.tui.actions.keymap import Action, Keymap
from posterm.tui.screens.dialogs import Dialog


class ActionPalette[Context](Dialog[Action[Context]]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "move_cursor(1)"),
        Binding("up", "move_cursor(-1)"),
    ]

    def __init__(self, keymap: Keymap[Context]) -> None:
        super().__init__("Actions", "enter run · esc cancel")
        self._keymap = keymap
        self._option_list = OptionList(compact=True)
        self._option_list.can_focus = False

    def compose_body(self) -> ComposeResult:
        yield Input(placeholder="type to search", compact=True)
        yield self._option_list

    def on_mount(self) -> None:
        self._filter_actions("")

    def on_input_changed(self, event: Input.Changed) -> None:
        self._filter_actions(event.value.casefold())

    def on_input_submitted(self) -> None:
        self._option_list.action_select()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(self._keymap.actions.get(event.option.id or ""))

    def action_move_cursor(self, step: int) -> None:
        (self._option_list.action_cursor_down if step > 0 else self._option_list.action_cursor_up)()

    def _filter_actions(self, query: str) -> None:
        matches = [
            action
            for action in self._keymap.actions.values()
            if all(term in f"{action.title} {action.id}".casefold() for term in query.split())
        ]
        matches.sort(key=lambda action: not action.title.casefold().startswith(query))
        self._option_list.set_options(map(self._make_option, matches))
        self._option_list.highlighted = 0 if matches else None

    def _make_option(self, action: Action[Context]) -> Option:
        keys = "  ".join(self._keymap.format_keys(action.id))
        return Option(Content.assemble(f"{action.title:32}", (keys, "dim")), action.id)
