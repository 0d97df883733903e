"""Measure the wall time and peak memory of a command."""

import compileall
import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[1]
WORK_DIRECTORY = ROOT / "build" / "benchmarks"
CACHE_DIRECTORY = WORK_DIRECTORY / "cache"
POSTERM_EXECUTABLE = Path(sys.executable).with_name("posterm")
_TIMEOUT_SECONDS = 600


def prepare_environment() -> dict[str, str]:
    """Compile the bytecode, and return an environment with a separate cache and config."""
    WORK_DIRECTORY.mkdir(parents=True, exist_ok=True)
    for package in ("engine", "themes", "tui"):
        compileall.compile_dir(ROOT / package, quiet=1)
    directories = {"POSTERM_CACHE": CACHE_DIRECTORY, "POSTERM_CONFIG": WORK_DIRECTORY / "config"}
    directories["XDG_CACHE_HOME"] = WORK_DIRECTORY / "peer-cache"
    return (
        os.environ | {"MPLBACKEND": "pdf"} | {key: str(path) for key, path in directories.items()}
    )


def measure_seconds(command: Sequence[object], env: Mapping[str, str]) -> float:
    start_time = time.perf_counter()
    result = subprocess.run(list(map(str, command)), env=env, capture_output=True, text=True)
    elapsed = time.perf_counter() - start_time
    if result.returncode:
        raise RuntimeError(
            f"{command} exited with status {result.returncode}:\n{result.stderr[-2000:]}"
        )
    return elapsed


def measure_peak_megabytes(
    command: Sequence[object], env: Mapping[str, str], include_mapped: bool = True
) -> float:
    """Return the peak total RSS of `command` and its children, in MB.

    Memory-mapped files count only if `include_mapped`. Polling uses CPU time, so measure the wall
    time in a separate run.
    """
    devnull = subprocess.DEVNULL
    process = psutil.Popen(list(map(str, command)), env=env, stdout=devnull, stderr=devnull)
    peak_bytes, deadline = 0, time.monotonic() + _TIMEOUT_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(psutil.Error):
            processes = [process, *process.children(recursive=True)]
            memory_infos = [member.memory_info() for member in processes]
            peak_bytes = max(
                peak_bytes,
                sum(info.rss - (0 if include_mapped else info.shared) for info in memory_infos),
            )
        time.sleep(0.005)
    return peak_bytes / 1e6
