"""The dialog that hides, renames and closes chains, and excludes sub-chains."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import OptionList, Static

from posterm.engine.errors import PostermError
from posterm.tui.actions import runs
from posterm.tui.screens.dialogs import Dialog, InputDialog, escape_text
from posterm.tui.state.browser_state import BrowserState

_REFRESH_INTERVAL_SECONDS = 0.25


class _ChainEntry(NamedTuple):
    text: str
    run_index: int
    subchain_name: str | None = None


class ChainsDialog(Dialog[bool]):
    """Dismisses with True if the user asks to add a chain."""

    # It covers the variable list, so that the verdict and the plot stay visible as they update.
    DEFAULT_CSS = """
    ChainsDialog { align: left top; }
    ChainsDialog > #box { width: 48; margin-top: 2; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "toggle_entry"),
        Binding("r", "rename_chain"),
        Binding("d,delete", "close_chain"),
        Binding("a", "dismiss(True)"),
        Binding("j", "move_cursor(1)"),
        Binding("k", "move_cursor(-1)"),
        Binding("q,C", "dismiss"),
    ]

    def __init__(self, state: BrowserState) -> None:
        super().__init__("Chains", "space on/off · r rename · a add · d close")
        self._state = state
        self._option_list = OptionList(compact=True)
        self._error_label = Static(id="error")
        self._entries: list[_ChainEntry] = []

    @property
    def _current_entry(self) -> _ChainEntry:
        return self._entries[self._option_list.highlighted or 0]

    def compose_body(self) -> ComposeResult:
        yield self._option_list
        yield self._error_label

    def on_mount(self) -> None:
        self._update_entries()
        # The loader may still reject a change in the background.
        self.set_interval(_REFRESH_INTERVAL_SECONDS, self._update_entries)

    def on_option_list_option_selected(self) -> None:
        self.action_toggle_entry()

    def action_move_cursor(self, step: int) -> None:
        (self._option_list.action_cursor_down if step > 0 else self._option_list.action_cursor_up)()

    def action_toggle_entry(self) -> None:
        entry = self._current_entry
        with self._edit_runs():
            if entry.subchain_name is None:
                runs.toggle_hidden(self._state, entry.run_index)
            else:
                runs.toggle_subchain(self._state, entry.run_index, entry.subchain_name)

    def action_close_chain(self) -> None:
        if (entry := self._current_entry).subchain_name is None:
            with self._edit_runs():
                runs.remove_run(self._state, entry.run_index)

    def action_rename_chain(self) -> None:
        run_index = self._current_entry.run_index

        def apply_name(name: str | None) -> None:
            with self._edit_runs():
                runs.rename_run(self._state, run_index, name)

        current_name = self._state.view.runs[run_index].name
        self.app.push_screen(InputDialog("Name in legends", current_name), apply_name)

    @contextmanager
    def _edit_runs(self) -> Iterator[None]:
        """Display any PostermError from the block, then update the list."""
        self._error_label.update("")
        try:
            yield
        except PostermError as error:
            self._error_label.update(escape_text(str(error)))
        self._update_entries()

    def _update_entries(self) -> None:
        if (entries := list(_generate_entries(self._state))) != self._entries:
            highlighted_index, self._entries = self._option_list.highlighted or 0, entries
            self._option_list.set_options(escape_text(entry.text) for entry in entries)
            self._option_list.highlighted = min(highlighted_index, len(entries) - 1)


def _generate_entries(state: BrowserState) -> Iterator[_ChainEntry]:
    chains_by_paths = {run.settings.source.paths: run.chain for run in state.runs.loaded.runs}
    for run_index, run in enumerate(state.view.runs):
        chain = chains_by_paths.get(run.source.paths)
        size = f"{chain.sample_count:,} samples" if chain else "reading…"
        yield _ChainEntry(f"[{' ' if run.is_hidden else 'x'}] {run.name}  ({size})", run_index)
        for subchain in chain.subchains if chain and len(chain.subchains) > 1 else ():
            check = " " if subchain.name in run.source.spec.exclude else "x"
            size = f"{subchain.stop - subchain.start:,} rows, burn-in {subchain.burn_in:,}"
            yield _ChainEntry(f"    [{check}] {subchain.name}  ({size})", run_index, subchain.name)
