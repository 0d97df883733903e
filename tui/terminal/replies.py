"""Separation of terminal replies from key presses, however the input is split into reads."""

import re
from collections.abc import Iterator

ESCAPE = "\x1b"
BACKGROUND_PREFIX = "\x1b]11;"  # OSC 11

_COLOUR_PATTERN = r"[\da-fA-Frg:/#?]*"
# The background colour, ended by BEL or ST; a cursor position; a mode report.
_REPLY_PATTERN = re.compile(
    rf"\x1b(\]11;{_COLOUR_PATTERN}(\a|\x1b\\|\x9c)|\[\d+;\d+R|\[\?\d+;\d\$y)"
)
_PREFIX_PATTERN = re.compile(rf"\x1b(\](1|11|11;{_COLOUR_PATTERN}\x1b?)?|\[\??(\d+(;\d*\$?)?)?)?")
_BRACKET_TIMEOUT = 0.5  # seconds; Escape and a bracket may be two keys
_PARTIAL_REPLY_TIMEOUT = 5.0
_MIN_CONTINUATION_LENGTH = 3  # characters in one read; typing gives one at a time


class ReplyFilter:
    """Buffers an incomplete reply. Yields complete replies, Escape keys and other input."""

    def __init__(self, escape_timeout: float) -> None:
        self._escape_timeout = escape_timeout
        self._pending = ""
        self._expired_prefix = ""  # a prefix that timed out and was yielded as keys
        self._deadline: float | None = None

    def feed(self, text: str, now: float) -> Iterator[str]:
        """Yield the tokens completed by `text`, which was read at the monotonic time `now`."""
        expired_prefix, self._expired_prefix = self._expired_prefix, ""
        if expired_prefix and _is_continuation(expired_prefix, text):
            self._pending = expired_prefix
        for character in text:
            yield from self._feed_character(character)
        timeouts = {1: self._escape_timeout, 2: _BRACKET_TIMEOUT}
        timeout = timeouts.get(len(self._pending), _PARTIAL_REPLY_TIMEOUT)
        self._deadline = now + timeout if self._pending else None

    def expire(self, now: float) -> Iterator[str]:
        """After the timeout, yield a short prefix as keys and discard a truncated reply."""
        if self._deadline is not None and now >= self._deadline:
            pending, self._pending, self._deadline = self._pending, "", None
            self._expired_prefix = pending
            if len(pending) <= 2:
                yield from pending

    def _feed_character(self, character: str) -> Iterator[str]:
        pending, candidate = self._pending, self._pending + character
        if _PREFIX_PATTERN.fullmatch(candidate):
            self._pending = candidate
        elif _REPLY_PATTERN.fullmatch(candidate):
            self._pending = ""
            yield candidate
        elif not pending.startswith(BACKGROUND_PREFIX):
            self._pending = ESCAPE if character == ESCAPE else ""
            yield pending if self._pending else candidate
        elif pending.endswith(ESCAPE):  # it starts another sequence, so the reply was truncated
            self._pending = ESCAPE
            yield from self._feed_character(character)
        else:  # a key between two parts of the reply
            yield character


def _is_continuation(prefix: str, text: str) -> bool:
    if _REPLY_PATTERN.match(prefix + text):
        return True
    return len(text) >= _MIN_CONTINUATION_LENGTH and bool(_PREFIX_PATTERN.fullmatch(prefix + text))
