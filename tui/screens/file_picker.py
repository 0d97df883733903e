"""The file picker: the directories and probable chains that match the path in its input."""

import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, OptionList, Static

from posterm.engine.formatting.labels import replace_unprintable
from posterm.tui.state.notification import format_error
from posterm.tui.workers.task_queue import CoalescingTaskQueue

_MAX_ENTRIES = 500  # a longer name narrows the list to the remaining entries


@dataclass(frozen=True)
class _DirectoryEntry:
    path: Path
    is_directory: bool

    @property
    def text(self) -> str:
        return replace_unprintable(self.path.name) + "/" * self.is_directory


def _list_entries(directory: Path, typed_path: str) -> list[_DirectoryEntry]:
    """Return the matches for `typed_path`: an exact match, then chains, then directories."""
    from posterm.engine.readers import is_chain_file  # after the first paint: it needs numpy

    parent, name_part = os.path.split(os.path.expanduser(typed_path))  # noqa: PTH111 (keeps a final slash)
    directory /= parent
    entries = [] if name_part not in ("", "..") else [_DirectoryEntry(directory / "..", True)]
    paths = (path for path in directory.iterdir() if name_part.casefold() in path.name.casefold())
    for path in sorted(paths, key=lambda path: (path.name != name_part, path.name.casefold())):
        if path.name.startswith(".") and not name_part.startswith("."):
            continue
        is_directory = os.path.isdir(path)  # noqa: PTH112 (false, not an error, if access is denied)
        if is_directory or path.name == name_part or is_chain_file(path):
            entries.append(_DirectoryEntry(path, is_directory))
        if len(entries) == _MAX_ENTRIES:
            break
    return sorted(entries, key=lambda entry: (entry.path.name != name_part, entry.is_directory))


class FilePickerScreen(ModalScreen[Path | None]):
    DEFAULT_CSS = """
    FilePickerScreen {
        background: $background;
        & > .bar {
            height: 1; padding: 0 1; color: $secondary; text-wrap: nowrap; text-overflow: ellipsis;
        }
        & > Input { margin: 1 1 0 1; }
        & > #error { height: 1; padding: 0 1; color: $text-error; }
        & > OptionList {
            height: 1fr; max-height: 100%; border: none; background: transparent;
            & > .option-list--option-highlighted {
                color: $block-cursor-foreground; background: $block-cursor-background;
                text-style: bold underline;
            }
        }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss(None)", "back"),
        Binding("down", "move_cursor('cursor_down')", show=False),
        Binding("up", "move_cursor('cursor_up')", show=False),
        Binding("pagedown", "move_cursor('page_down')", show=False),
        Binding("pageup", "move_cursor('page_up')", show=False),
        Binding("tab", "complete_path", "complete"),
    ]

    def __init__(self, directory: Path) -> None:
        super().__init__()
        self._directory = directory.resolve()
        self._entries: list[_DirectoryEntry] = []
        self._listed_query: tuple[Path, str] | None = None  # the query that produced `_entries`
        self._is_submit_pending = False
        self._heading = Static(classes="bar", markup=False)
        self._input = Input(
            placeholder="Type a name or a path", compact=True, select_on_focus=False
        )
        self._input.cursor_blink = False
        self._error_label = Static(id="error", markup=False)
        self._option_list = OptionList()
        self._option_list.can_focus = False
        self.task_queue = CoalescingTaskQueue(
            self.call_later, lambda error: self._error_label.update(format_error(error))
        )

    def compose(self) -> ComposeResult:
        yield from (self._heading, self._input, self._error_label, self._option_list)
        yield Static("up, down move   enter open   tab complete   esc back", classes="bar")

    def on_mount(self) -> None:
        self._change_directory(self._directory)

    def on_unmount(self) -> None:
        self.task_queue.close()

    def _change_directory(self, directory: Path) -> None:
        self._directory, self._input.value = directory.resolve(), ""
        self._heading.update(f"Open a chain in {replace_unprintable(str(self._directory))}")
        self._request_listing()

    @on(Input.Changed)
    def _request_listing(self) -> None:
        """List the directory in the background: on a network disk it can take seconds."""
        query = self._directory, self._input.value
        on_result, on_error = partial(self._show_entries, query), partial(self._show_error, query)
        self.task_queue.submit("list", partial(_list_entries, *query), on_result, on_error)

    def _show_error(self, query: tuple[Path, str], error: Exception) -> None:
        system_message = error.strerror if isinstance(error, OSError) else None
        self._show_entries(query, [], system_message or format_error(error))

    def _show_entries(
        self, query: tuple[Path, str], entries: list[_DirectoryEntry], error_message: str = ""
    ) -> None:
        if query != (self._directory, self._input.value) or query == self._listed_query:
            return
        self._listed_query, self._entries = query, entries
        self._error_label.update(
            replace_unprintable(error_message or ("" if entries else "Nothing here matches"))
        )
        self._option_list.set_options(
            Content.styled(entry.text, "" if entry.is_directory else "bold") for entry in entries
        )
        self._option_list.highlighted = 0 if entries else None
        if self._is_submit_pending:
            self._open_highlighted_entry()

    async def action_move_cursor(self, action: str) -> None:
        await self._option_list.run_action(action)

    def action_complete_path(self) -> None:
        if self._option_list.highlighted is not None:
            parent = os.path.split(self._input.value)[0]
            text = self._entries[self._option_list.highlighted].text
            self._input.value = os.path.join(parent, text)  # noqa: PTH118 (keeps a final slash)
            self._input.action_end()

    @on(Input.Submitted)
    def _open_highlighted_entry(self) -> None:
        self._is_submit_pending = self._listed_query != (self._directory, self._input.value)
        if self._is_submit_pending or self._option_list.highlighted is None:
            return
        entry = self._entries[self._option_list.highlighted]
        if not entry.is_directory:
            if self.is_active:
                self.dismiss(entry.path)
        elif self._input.value.endswith("/") and entry.path.name == "..":
            self._change_directory(entry.path.parent)  # the directory in the input
        else:
            self._change_directory(entry.path)

    @on(OptionList.OptionSelected)
    def _on_entry_clicked(self) -> None:
        self._open_highlighted_entry()
