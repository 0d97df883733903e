import pytest

from posterm.tui.terminal.replies import ESCAPE, ReplyFilter

REPLIES = [
    "\x1b]11;rgb:ffff/eeee/dddd\x1b\\",
    "\x1b]11;rgba:ffff/eeee/dddd/cccc\a",
    "\x1b[12;40R",
    "\x1b[?2026;2$y",
]


def filter_reads(*reads):
    """Return the tokens of `reads`, each a (time in seconds, text) pair."""
    reply_filter, tokens = ReplyFilter(escape_timeout=0.1), []
    for now, text in reads:
        tokens += [*reply_filter.expire(now), *reply_filter.feed(text, now)]
    return tokens


@pytest.mark.parametrize("reply", REPLIES)
def test_reply_split_at_any_index_is_one_token(reply):
    for index in range(1, len(reply)):
        pause = 0.05 if index == 1 else 0.4
        reads = (0, "e" + reply[:index]), (pause, reply[index:] + "d")
        assert filter_reads(*reads) == ["e", reply, "d"]


@pytest.mark.parametrize("reply", REPLIES)
def test_reply_continuation_is_recognised_after_escape_timeout(reply):
    assert filter_reads((0, ESCAPE), (1, reply[1:])) == [ESCAPE, reply]


def test_escape_before_reply_is_key():
    assert filter_reads((0, ESCAPE + REPLIES[0] + "j")) == [ESCAPE, REPLIES[0], "j"]


def test_keys_resembling_reply_prefix_are_yielded():
    assert filter_reads((0, ESCAPE), (0.2, "]"), (0.3, "1"), (0.4, "^")) == [ESCAPE, *"]1^"]
    assert filter_reads((0, ESCAPE + "]"), (1, "j")) == [ESCAPE, "]", "j"]
    assert "".join(filter_reads((0, "\x1b[1;2D\x1b[5~\x1bOP"))) == "\x1b[1;2D\x1b[5~\x1bOP"


def test_keys_are_yielded_during_incomplete_reply():
    head, tail = REPLIES[0][:12], REPLIES[0][12:]
    assert filter_reads((0, head), (1, "j"), (2, tail)) == ["j", REPLIES[0]]
    assert filter_reads((0, head), (1, "\x1b[A")) == ["\x1b[A"]
    assert filter_reads((0, head), (10, "e")) == ["e"]
