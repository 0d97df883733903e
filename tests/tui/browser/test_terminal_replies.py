"""Late replies and non-UTF-8 output, in a real pseudo-terminal."""

import re
import shlex
import shutil
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
POSTERM = [sys.executable, "-m", "posterm"]
WHITE_BACKGROUND_REPLY = "\x1b]11;rgb:ffff/ffff/ffff"
POSITION_REPLY = "\x1b[5;5R"


@pytest.mark.parametrize("terminator", ["\a", "\x1b\\"])
def test_late_split_reply_does_not_reach_dialog_input(run_in_terminal, terminator):
    with run_in_terminal([*POSTERM, "demo"], send_replies=False) as terminal:
        terminal.wait_until(lambda: "best fit" in terminal.text)
        terminal.send_keys("eone")
        terminal.wait_until(lambda: "enter save" in terminal.text)
        for part in (
            WHITE_BACKGROUND_REPLY[:12],
            WHITE_BACKGROUND_REPLY[12:] + terminator[:-1],
            terminator[-1] + "two",
        ):
            terminal.send_keys(part)
            terminal.wait_until_idle(0.3)  # longer than the timeout of the Escape key
        terminal.wait_until(lambda: "onetwo " in terminal.text)
        terminal.send_keys("\x1b")
        terminal.wait_until(lambda: "enter save" not in terminal.text)
        terminal.wait_until(lambda: terminal.text and terminal.screen.buffer[0][1].fg == "blue")


def test_early_exit_leaves_no_reply_for_shell(run_in_terminal):
    script = f'{shlex.join(POSTERM)} missing.txt; echo prompt; read line; echo "line=<$line>"'
    with run_in_terminal(["sh", "-c", script], send_replies=False) as terminal:
        terminal.wait_until(lambda: b"\x1b[6n" in terminal.raw_output)
        terminal.send_keys(POSITION_REPLY * 4)  # GNU screen's order
        terminal.wait_until_idle(0.7)
        terminal.send_keys(WHITE_BACKGROUND_REPLY + "\a")
        terminal.wait_until(lambda: b"prompt" in terminal.raw_output)
        terminal.send_keys("\n")
        terminal.wait_until(lambda: b"line=<" in terminal.raw_output)
        assert b"line=<>" in terminal.raw_output


@pytest.mark.skipif(not shutil.which("screen"), reason="needs GNU screen")
def test_gnu_screen_forwards_background_reply_and_escape(run_in_terminal, tmp_path_factory):
    socket_directory = tmp_path_factory.mktemp("s")
    command = ["screen", "-c", "/dev/null", "-U", *POSTERM, "demo"]
    with run_in_terminal(
        command,
        send_replies=False,
        environment={"SCREENDIR": str(socket_directory)},
        background="ffff/ffff/ffff",
    ) as terminal:
        try:
            terminal.wait_until(lambda: "best fit" in terminal.text)
            terminal.replies_enabled = (
                True  # screen itself has already reported the cursor position
            )
            terminal.wait_until(lambda: terminal.text and terminal.screen.buffer[0][1].fg == "blue")
            terminal.send_keys("e")
            terminal.wait_until(lambda: "demo_1d_m_0.pdf" in terminal.text)
            terminal.send_keys("\x1b")
            terminal.wait_until(lambda: "enter save" not in terminal.text)
        finally:
            terminal.send_keys("\x03")  # a hang-up would only detach the session
            terminal.wait_until(lambda: terminal.process.poll() is not None)


def test_ascii_output_preserves_signs(run_in_terminal):
    command = [*POSTERM, "demo:", "-x", "m_0"]
    with run_in_terminal(
        command, send_replies=False, environment={"PYTHONIOENCODING": "ascii"}
    ) as terminal:
        terminal.wait_until(lambda: "best fit" in terminal.text)
        assert terminal.raw_output.isascii()
        assert re.search(r"\+\d+ -\d+", terminal.text)
        assert "chi^2" in terminal.text
