"""The dialog that asks how to interpret an ambiguous file."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import OptionList, Static

from posterm.engine.errors import AmbiguityError, Interpretation
from posterm.engine.model.source import Source
from posterm.tui.screens.dialogs import Dialog, escape_text


class AmbiguityDialog(Dialog[Interpretation]):
    DEFAULT_CSS = "AmbiguityDialog OptionList { margin-top: 1; }"

    def __init__(self, error: AmbiguityError) -> None:
        super().__init__("Which reading is right?", "enter choose · esc cancel")
        self._error = error

    def compose_body(self) -> ComposeResult:
        yield Static(escape_text(f"{self._error.reason}."))
        yield OptionList(*map(_render_interpretation, self._error.interpretations), compact=True)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(self._error.interpretations[event.option_index])


def resolve_ambiguity(
    sources: Sequence[Source], error: AmbiguityError, interpretation: Interpretation
) -> list[Source]:
    """Return `sources` in order, with `interpretation` applied only to the paths of `error`."""
    resolved_sources = []
    for source in sources:
        for is_ambiguous, paths in groupby(source.paths, lambda path: path in error.paths):
            spec = source.spec.with_values(interpretation.options) if is_ambiguous else source.spec
            resolved_sources.append(replace(source, paths=tuple(paths), spec=spec))
    return resolved_sources


def _render_interpretation(interpretation: Interpretation) -> Content:
    flags = escape_text(interpretation.flags, "dim")
    return Content.assemble(escape_text(interpretation.description), "\n  ", flags)
