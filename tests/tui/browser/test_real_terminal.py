"""The installed program in a real pseudo-terminal."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from posterm.tui.terminal.probe import TerminalProbe

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
POSTERM = [sys.executable, "-m", "posterm"]


def list_processes():
    """Return the parent id of every process that is not a zombie."""
    output = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,stat="], text=True)
    rows = map(str.split, output.splitlines())
    return {int(pid): int(parent) for pid, parent, status in rows if not status.startswith("Z")}


def test_browser_exports_and_quits_on_light_terminal(run_in_terminal, write_nested_run):
    with run_in_terminal([*POSTERM, write_nested_run()], background="ffff/ffff/ffff") as terminal:
        terminal.wait_until(lambda: "best fit" in terminal.text)
        terminal.send_keys("xje\r")
        terminal.wait_until(lambda: "Saved" in terminal.text)
        assert "contours" in terminal.text
        assert terminal.screen.buffer[0][1].fg == "blue"  # cyan on a dark background
        terminal.resize(80, 24)
        terminal.send_keys("@")
        terminal.wait_until(
            lambda: b"\x1b]52;c;" in terminal.raw_output and "Copied: scp" in terminal.text
        )
        terminal.send_keys("q")
        terminal.wait_until(lambda: terminal.process.poll() is not None)
        assert terminal.process.returncode == 0
    assert [path.name for path in Path().glob("*.pdf")] == ["run_posterior-contours_a_b.pdf"]


@pytest.mark.skipif(not shutil.which("ps"), reason="needs ps")
def test_hangup_leaves_no_process_or_partial_file(run_in_terminal, write_nested_run):
    with run_in_terminal([*POSTERM, write_nested_run()]) as terminal:
        terminal.wait_until(lambda: "best fit" in terminal.text)
        terminal.send_keys("E\r")
        terminal.wait_until(lambda: terminal.process.pid in list_processes().values())
        worker_pids = {
            pid for pid, parent in list_processes().items() if parent == terminal.process.pid
        }
    assert not worker_pids & list_processes().keys()
    assert not list(Path().glob(".*"))


def test_missing_chain_exits_with_one_line_error(run_in_terminal):
    with run_in_terminal([*POSTERM, "missing.txt"]) as terminal:
        terminal.wait_until(
            lambda: not terminal.read_output(0.05) and terminal.process.poll() is not None
        )
        terminal.wait_until_idle(0)
        last_line = terminal.raw_output.decode().rpartition("\x1b[?1004l")[2].strip()
        assert terminal.process.returncode == 1
        assert "missing.txt" in last_line
        assert "\n" not in last_line


def test_app_module_imports_no_numerical_library():
    code = "import sys, posterm.tui.app; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "plotext", "matplotlib", "scipy", "h5py"} & set(modules)


def test_probe_throttles_frames_only_after_first_reply():
    probe = TerminalProbe(lambda text: None)
    probe.send_initial_queries()
    for _ in range(10):
        probe.record_frame_sent()
    assert not probe.is_congested
    probe.record_position_reply()
    for _ in range(3):
        probe.record_frame_sent()
    assert probe.is_congested
    probe.record_position_reply()
    assert not probe.is_congested
