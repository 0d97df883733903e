"""A Textual driver that separates terminal replies from keys and transliterates its output."""

import codecs
import os
import select
import sys
import time
from collections.abc import Iterable

from textual import constants, events
from textual._xterm_parser import XTermParser  # Textual has no public input parser
from textual.drivers.linux_driver import LinuxDriver
from textual.message import Message

from posterm.tui.terminal.replies import BACKGROUND_PREFIX, ESCAPE, ReplyFilter

_POLL_INTERVAL = 0.05  # seconds between checks of the timeouts and of the exit event


class BackgroundReply(events.Event, bubble=False):
    """The terminal's reply to the OSC 11 background colour query."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.text = text


class TerminalDriver(LinuxDriver):
    """Filters replies, since Textual parses an OSC reply or a reply split by a pause as keys."""

    def run_input_thread(self) -> None:
        parser, reply_filter = XTermParser(), ReplyFilter(constants.ESCAPE_DELAY)
        decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        while not self.exit_event.is_set():
            if select.select([self.fileno], [], [], _POLL_INTERVAL)[0]:
                tokens = reply_filter.feed(decode(os.read(self.fileno, 4096)), time.monotonic())
            else:
                tokens = reply_filter.expire(time.monotonic())
            for token in tokens:
                for message in _parse_token(token, parser):
                    self.process_message(message)
            for message in parser.tick():
                self.process_message(message)

    def write(self, data: str) -> None:
        stream = sys.__stderr__  # LinuxDriver writes to this stream
        if stream and stream.encoding != "utf-8":
            from posterm.tui.terminal.streams import transliterate_screen

            data = transliterate_screen(data, stream.encoding)
        super().write(data)


def _parse_token(token: str, parser: XTermParser) -> Iterable[Message]:
    if token.startswith(BACKGROUND_PREFIX):
        return [BackgroundReply(token)]
    if token == ESCAPE:  # the parser would wait for the same timeout again
        return [events.Key("escape", ESCAPE)]
    return parser.feed(token)
