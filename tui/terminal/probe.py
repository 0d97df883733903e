"""Terminal queries: the background colour, and cursor positions for flow control."""

import re
import time
from collections.abc import Callable

_BACKGROUND_QUERY = "\x1b]11;?\x1b\\"  # OSC 11
_POSITION_QUERY = "\x1b[6n"  # the reply acknowledges all earlier output
_BACKGROUND_PATTERN = re.compile(r"11;rgba?:([\da-f]{2})\w*/([\da-f]{2})\w*/([\da-f]{2})", re.I)
_MAX_FRAMES_IN_FLIGHT = 3
REPLY_TIMEOUT = 3.0  # seconds
_FIRST_REPLY_TIMEOUT = 2.0  # seconds; some terminals never reply


class TerminalProbe:
    """Tracks unanswered queries, since the buffers of a slow link can hold minutes of frames."""

    def __init__(self, write: Callable[[str], object]) -> None:
        self._write = write
        self._pending_query_count = 0
        self._wait_start_time = 0.0  # time of the last reply, or of the first query after it
        self._has_replied = False
        self._background_deadline = 0.0
        self.is_dark: bool | None = None
        self.is_exiting = False  # if set, no more queries are sent

    def send_initial_queries(self) -> None:
        """Send the initial background colour and cursor position queries."""
        self._background_deadline = time.monotonic() + _FIRST_REPLY_TIMEOUT
        self._write(_BACKGROUND_QUERY)
        self._query_position()

    def record_frame_sent(self) -> None:
        """Request an acknowledgement of the frame, if the terminal is known to reply."""
        if self._has_replied and not self.is_exiting:
            self._query_position()

    def record_position_reply(self) -> None:
        """Record a cursor position reply."""
        self._has_replied, self._wait_start_time = True, time.monotonic()
        self._pending_query_count = max(0, self._pending_query_count - 1)

    def record_background(self, reply: str) -> None:
        """Set `is_dark` from the luma of the colour in the OSC 11 `reply`."""
        self._background_deadline = 0.0
        if match := _BACKGROUND_PATTERN.search(reply):
            red, green, blue = (int(channel, 16) for channel in match.groups())
            self.is_dark = 0.3 * red + 0.59 * green + 0.11 * blue < 128

    @property
    def is_congested(self) -> bool:
        """Whether too many frames are unacknowledged for another to be sent."""
        return self._pending_query_count >= _MAX_FRAMES_IN_FLIGHT and self._is_position_pending

    @property
    def has_pending_reply(self) -> bool:
        """Whether a reply is outstanding, which the user's shell would receive after an exit."""
        # GNU screen forwards the background query, so that reply can follow the position's.
        return self._is_position_pending or time.monotonic() < self._background_deadline

    @property
    def _is_position_pending(self) -> bool:
        timeout = REPLY_TIMEOUT if self._has_replied else _FIRST_REPLY_TIMEOUT
        return self._pending_query_count > 0 and time.monotonic() - self._wait_start_time < timeout

    def _query_position(self) -> None:
        if not self._is_position_pending:
            self._pending_query_count, self._wait_start_time = 0, time.monotonic()
        self._pending_query_count += 1
        self._write(_POSITION_QUERY)
