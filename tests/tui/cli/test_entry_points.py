import os
import subprocess
import sys

PROGRAM = [sys.executable, "-m", "posterm"]


def test_plot_succeeds_with_closed_output_streams(tmp_path):
    command = [*PROGRAM, "plot", "demo:", "-x", "g", "-o", tmp_path / "g.pdf"]
    subprocess.run(command, preexec_fn=lambda: os.closerange(1, 3), check=True)
    assert (tmp_path / "g.pdf").read_bytes().startswith(b"%PDF")


def test_interrupt_during_imports_exits_silently(tmp_path):
    (tmp_path / "click.py").write_text("raise KeyboardInterrupt")
    process = subprocess.run([*PROGRAM, "--help"], cwd=tmp_path, capture_output=True)
    assert (process.returncode, process.stderr) == (130, b"")


def test_private_api_does_not_change_output(tmp_path):
    code = "import matplotlib.figure; from posterm.tui.cli.entry_points import posterm; posterm()"
    for name, program in (("a.pdf", PROGRAM), ("b.pdf", [sys.executable, "-c", code])):
        subprocess.run([*program, "plot", "demo:", "-x", "g", "-o", tmp_path / name], check=True)
    assert (tmp_path / "a.pdf").read_bytes() == (tmp_path / "b.pdf").read_bytes()
