"""The status or error message above the footer."""

import time
from dataclasses import dataclass, field

from posterm.engine.errors import PostermError

_MIN_DISPLAY_SECONDS = 3.0


@dataclass(frozen=True)
class Notification:
    text: str
    is_error: bool = False
    is_background: bool = False  # from a worker, so the next key must not dismiss it unread
    has_saved_files: bool = False
    creation_time: float = field(default_factory=time.monotonic)

    @property
    def is_dismissible(self) -> bool:
        age = time.monotonic() - self.creation_time
        return not self.is_background or age > _MIN_DISPLAY_SECONDS


def format_error(error: Exception) -> str:
    """Return the message of `error`, with its type unless it is a PostermError."""
    if isinstance(error, PostermError):
        return str(error)
    return f"unexpected {type(error).__name__}: {error}"
