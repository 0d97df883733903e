"""The driver's assumptions about Textual's internals."""

import inspect

import pytest
from textual.drivers.linux_driver import LinuxDriver

from posterm.tui.terminal.driver import BackgroundReply, XTermParser, _parse_token


@pytest.mark.parametrize(
    ("token", "key"),
    [("j", "j"), ("\x1b", "escape"), ("\x1b[A", "up"), ("\x1b[1;2D", "shift+left")],
)
def test_parse_token_yields_key_event(token, key):
    parser = XTermParser()
    assert [event.key for event in _parse_token(token, parser)] == [key]
    assert list(parser.tick()) == []


def test_parse_token_yields_cursor_position():
    [event] = _parse_token("\x1b[12;40R", XTermParser())
    assert (event.x, event.y) == (39, 11)


def test_parse_token_yields_background_reply():
    reply = "\x1b]11;rgb:ffff/eeee/dddd\a"
    [event] = _parse_token(reply, XTermParser())
    assert isinstance(event, BackgroundReply)
    assert event.text == reply


def test_linux_driver_writes_to_original_stderr():
    assert "sys.__stderr__" in inspect.getsource(LinuxDriver.__init__)
