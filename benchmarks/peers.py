"""Time posterm, GetDist, corner and anesthetic on the same jobs.

The peers are installed, and the inputs are written, under build/benchmarks.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from browser import measure_first_export
from inputs import write_nested_chain, write_paramnames
from measure import (
    CACHE_DIRECTORY,
    POSTERM_EXECUTABLE,
    WORK_DIRECTORY,
    measure_peak_megabytes,
    measure_seconds,
    prepare_environment,
)

SCRIPT_DIRECTORY = Path(__file__).resolve().parent
PEERS = ("getdist", "corner", "anesthetic")
MAX_REPEAT_RATIO = 1.8  # a peer this many times slower than the fastest is timed only once
TRIANGLE_COLUMNS = (0, 1, 2, 3, 5, 6, 7, 8, 10, 11)  # these vary in the Superplot paper's chain


@dataclass(frozen=True)
class BenchmarkCase:
    title: str
    job: str
    root: Path
    columns: tuple[int, ...]
    cold_cache: bool
    peers: tuple[str, ...]
    in_browser: bool = False


def iterate_cases(
    small_root: Path, large_root: Path | None, parameter_count: int
) -> Iterator[BenchmarkCase]:
    jobs = {"summary": (0,), "2d": (0, 1), "triangle": TRIANGLE_COLUMNS}
    warm_peers = ("getdist-cached", "corner", "anesthetic")
    for job, columns in (jobs | {"each": tuple(range(parameter_count))}).items():
        yield BenchmarkCase(f"small, {job}", job, small_root, columns, False, warm_peers)
        if job in ("summary", "2d"):
            yield BenchmarkCase(f"small, {job}, first open", job, small_root, columns, True, PEERS)
    yield BenchmarkCase(
        "small, 2d, from the browser", "2d", small_root, jobs["2d"], False, warm_peers, True
    )
    for job, columns in jobs.items() if large_root else ():
        # anesthetic is several times slower than the others at this size.
        yield BenchmarkCase(f"large, {job}, first open", job, large_root, columns, True, PEERS[:2])
        yield BenchmarkCase(f"large, {job}, again", job, large_root, columns, False, warm_peers[:1])


def build_variable_arguments(case: BenchmarkCase) -> list[str]:
    indices = [str(column + 2) for column in case.columns]
    return {
        "2d": ["-x", indices[0], "-y", indices[-1]],
        "triangle": ["--vars", ",".join(indices)],
        "each": ["--each", "variable"],
    }[case.job]


def build_posterm_command(case: BenchmarkCase) -> list[object]:
    if case.job == "summary":
        return [POSTERM_EXECUTABLE, "summary", f"{case.root}.txt"]
    return [
        POSTERM_EXECUTABLE,
        "plot",
        f"{case.root}.txt",
        *build_variable_arguments(case),
        "-o",
        WORK_DIRECTORY / "posterm.pdf",
    ]


def build_peer_command(peer: str, case: BenchmarkCase, python: Path) -> list[object]:
    columns = ",".join(map(str, case.columns))
    return [
        python,
        SCRIPT_DIRECTORY / "peer_jobs.py",
        peer,
        case.job,
        case.root,
        WORK_DIRECTORY / "peer.pdf",
        columns,
    ]


def run_case(case: BenchmarkCase, python: Path, repeats: int, env: dict[str, str]) -> None:
    commands = {"posterm": build_posterm_command(case)} | {
        peer: build_peer_command(peer, case, python) for peer in case.peers
    }

    def prepare_run() -> dict[str, str]:
        if case.cold_cache:
            shutil.rmtree(CACHE_DIRECTORY, ignore_errors=True)
        return env

    def time_tool(name: str) -> float:
        if case.in_browser and name == "posterm":
            return measure_first_export(f"{case.root}.txt", *build_variable_arguments(case))
        return measure_seconds(commands[name], prepare_run())

    if not case.cold_cache:
        for name in commands.keys() & {"posterm", "getdist-cached"}:
            measure_seconds(commands[name], env)
    memory = {
        name: measure_peak_megabytes(command, prepare_run()) for name, command in commands.items()
    }
    timings = {name: [time_tool(name)] for name in commands}
    fastest = min(timings[peer][0] for peer in case.peers)
    repeated_tools = [name for name in commands if timings[name][0] < MAX_REPEAT_RATIO * fastest]
    for name in repeated_tools * (repeats - 1):
        timings[name].append(time_tool(name))
    medians = {name: statistics.median(timings[name]) for name in commands}
    speedup = min(medians[peer] for peer in case.peers) / medians["posterm"]
    cells = {
        name.removesuffix("-cached"): f"{medians[name]:.2f} s, {memory[name]:.0f} MB"
        for name in commands
    }
    if case.in_browser:  # the memory measured is that of the command, not the browser
        cells["posterm"] = f"{medians['posterm']:.2f} s"
    row = [case.title, *(cells.get(name, "") for name in ("posterm", *PEERS)), f"{speedup:.1f}×"]
    print("| " + " | ".join(row) + " |", flush=True)


def install_peers() -> Path:
    """Create the peers' virtualenv if necessary, and return its Python executable."""
    python = WORK_DIRECTORY / "peers" / "bin" / "python"
    if not (marker_path := WORK_DIRECTORY / "peers" / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", WORK_DIRECTORY / "peers"], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *PEERS], check=True)
        marker_path.touch()
    return python


def prepare_small_chain(source_path: Path | None) -> tuple[Path, int]:
    """Return the root and parameter count of a copy of `source_path`, or of a generated chain."""
    if source_path is None:
        return write_nested_chain(WORK_DIRECTORY / "small", 26_863, 61).with_suffix(""), 61
    root = WORK_DIRECTORY / f"copy-of-{source_path.stem}"
    if not (copy_path := root.with_name(f"{root.name}.txt")).exists():
        # GetDist requires a .paramnames file in the same directory.
        shutil.copy2(source_path, copy_path)
    with copy_path.open() as file:
        parameter_count = len(file.readline().split()) - 2
    write_paramnames(root, parameter_count)
    return root, parameter_count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chain", type=Path, help="a MultiNest table to use as the small chain")
    parser.add_argument(
        "--rows", type=int, default=1_000_000, help="row count of the large chain; 0 skips it"
    )
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", default="", help="run the cases whose title contains this text")
    arguments = parser.parse_args()

    env, python = prepare_environment(), install_peers()
    small_root, parameter_count = prepare_small_chain(arguments.chain)
    large_root = None
    if arguments.rows:
        large_root = write_nested_chain(
            WORK_DIRECTORY / f"large-{arguments.rows}", arguments.rows, 30
        ).with_suffix("")
    print("| Job | posterm | GetDist | corner | anesthetic | Speed-up over the fastest peer |")
    print("|---|---|---|---|---|---|")
    for case in iterate_cases(small_root, large_root, parameter_count):
        if arguments.only in case.title:
            run_case(case, python, arguments.repeats, env)


if __name__ == "__main__":
    main()
