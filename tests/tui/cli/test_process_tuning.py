"""The commands tune their process, and library calls do not."""

import platform
import subprocess
import sys

import pytest

from posterm.engine.util.process_tuning import DEFAULT_ENVIRONMENT

LIBRARY_SCRIPT = """
import gc, logging, os, signal

def get_process_state():
    loggers = [logging.getLogger(name) for name in ("pypdf", "pylatexenc")]
    return (
        (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        dict(os.environ),
        [signal.getsignal(number) for number in signal.Signals],
        [(logger.level, logger.handlers[:]) for logger in loggers],
    )

expected = get_process_state()
import posterm
chain = posterm.load("demo:")
posterm.table(chain)
posterm.summarise(chain)
posterm.figure(chain, x="g")
posterm.save(chain, "g.pdf", x="g")

from pathlib import Path
from posterm.engine.export.signatures import is_plot_output
assert is_plot_output(Path("g.pdf"))
assert get_process_state() == expected
"""

# Runs the entry point, then counts the page faults of 16 temporaries of increasing size.
PAGE_FAULT_SCRIPT = """
import contextlib, resource, sys
if sys.argv[1:]:
    from posterm.tui.cli.entry_points import posterm
    with contextlib.suppress(SystemExit):
        posterm()
    assert "numpy" not in sys.modules
before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
for size in range(1, 17):
    b"x" * (size << 20)
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""


@pytest.fixture(autouse=True)
def clear_tuning_environment(monkeypatch):
    # A Dask cluster in an earlier test sets MALLOC_TRIM_THRESHOLD_, which fixes glibc's thresholds.
    for name in (*DEFAULT_ENVIRONMENT, "MALLOC_TRIM_THRESHOLD_"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_tuned_process_has_one_thread_after_native_imports():
    code = (
        "import os; from posterm.engine.util.process_tuning import tune_command_process\n"
        "with tune_command_process(): import numpy, pyarrow\n"
        "print(len(os.listdir('/proc/self/task')))"
    )
    assert subprocess.check_output([sys.executable, "-c", code]) == b"1\n"


def test_library_calls_leave_process_state_unchanged(tmp_path):
    command = [sys.executable, "-c", LIBRARY_SCRIPT]
    subprocess.run(command, cwd=tmp_path, check=True)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the tuning is specific to glibc")
def test_entry_point_reduces_page_faults_without_importing_numpy():
    def count_page_faults(*args):
        output = subprocess.check_output([sys.executable, "-c", PAGE_FAULT_SCRIPT, *args])
        return int(output.split()[-1])

    assert count_page_faults("--version") < count_page_faults() / 2


def test_collect_deferred_garbage_runs_only_in_tuned_process():
    script = """
import gc
from posterm.engine.util.process_tuning import collect_deferred_garbage, tune_command_process
calls = []
gc.collect = calls.append
collect_deferred_garbage()
with tune_command_process():
    collect_deferred_garbage()
print(calls)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[0]\n"
