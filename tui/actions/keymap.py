"""The mapping from keys to actions, with the overrides from the user's config."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from textual import events
from textual.keys import Keys

from posterm.engine.errors import PostermError, format_suggestions
from posterm.tui.state.browser_state import BrowserState

_NAMED_KEYS = {key.value for key in Keys} | {"space"}
_CHORD_PATTERN = re.compile(r"((ctrl|alt|shift)\+)+\w+")
_KEY_ABBREVIATIONS = {"escape": "esc", "pageup": "pgup", "pagedown": "pgdn"}
_ARROW_SYMBOLS = {"up": "↑", "down": "↓", "left": "←", "right": "→"}

type KeyHint = tuple[str, str]  # the formatted keys, and their label


@dataclass(frozen=True)
class Action[Context]:
    id: str
    keys: Sequence[str]  # characters, or Textual's key names such as "ctrl+r"
    title: str
    handler: Callable[[Context], object]
    hint: str = ""  # its label in the footer
    is_ready: Callable[[BrowserState], bool] | None = None  # its key waits briefly for this


class Keymap[Context]:
    def __init__(
        self,
        groups: Mapping[str, Sequence[Action[Context]]],
        overrides: Mapping[str, str],
        config_path: str = "",
    ) -> None:
        """`overrides` maps action ids to keys separated by commas or spaces, as in the config."""
        self.groups = groups
        self.actions = {action.id: action for actions in groups.values() for action in actions}
        self._actions_by_key = {
            key: action
            for action in self.actions.values()
            if action.id not in overrides
            for key in action.keys
        }
        overridden_keys: dict[str, str] = {}
        for action_id, keys in overrides.items():
            location = f"{config_path}: keys.{action_id}"
            if action_id not in self.actions:
                suggestion = format_suggestions(action_id, self.actions)
                raise PostermError(f"{location}: unknown action id{suggestion}")
            for key in [keys] if len(keys) == 1 else keys.replace(",", " ").split():
                if not (len(key) == 1 or key in _NAMED_KEYS or _CHORD_PATTERN.fullmatch(key)):
                    raise PostermError(
                        f"{location}: expected a character or a key name, got {key!r}"
                        f"{format_suggestions(key, _NAMED_KEYS)}"
                    )
                if (bound_id := overridden_keys.setdefault(key, action_id)) != action_id:
                    raise PostermError(f"{location}: {key!r} is already bound to {bound_id}")
                self._actions_by_key[key] = self.actions[action_id]

    def find_action(self, event: events.Key) -> Action[Context] | None:
        character = event.character if event.is_printable and "alt+" not in event.key else None
        return self._actions_by_key.get(event.key) or self._actions_by_key.get(character or "")

    def format_keys(self, action_id: str) -> list[str]:
        bindings = self._actions_by_key.items()
        return [_format_key(key) for key, action in bindings if action.id == action_id]

    def format_primary_key(self, action_id: str) -> str:
        return next(iter(self.format_keys(action_id)), "")

    def build_hints(self, action_ids: Sequence[str]) -> list[KeyHint]:
        """Return the footer entries of `action_ids`. Actions with the same hint share one."""
        keys_by_hint: dict[str, list[str]] = {}
        for action_id in action_ids:
            if key := self.format_primary_key(action_id):
                keys_by_hint.setdefault(self.actions[action_id].hint, []).append(key)
        return [(" ".join(keys), hint) for hint, keys in keys_by_hint.items()]


def _format_key(key: str) -> str:
    modifiers, separator, base_key = key.rpartition("+")
    if base_key in _ARROW_SYMBOLS:
        return modifiers + separator + _ARROW_SYMBOLS[base_key]
    return _KEY_ABBREVIATIONS.get(key, key)
