"""Time the browser from outside, in a real pseudo-terminal (Linux).

python benchmarks/browser.py CHAIN [--size 120x40] [--keys 15]
"""

import argparse
import os
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from measure import POSTERM_EXECUTABLE, prepare_environment
from pseudo_terminal import PseudoTerminal

QUIET_SECONDS = 0.35  # a slower plot shows "drawing…" before this timeout
# Moving one row hits a prefetched plot; clicking two rows further does not.
ROW_CLICKS = [f"\x1b[<0;6;{row}M\x1b[<0;6;{row}m" for row in range(6, 36, 2)]
# Name -> (the setup keys, the keys that are timed in rotation).
SCENARIOS = {
    "1d, next variable": ("", ["j"]),
    "1d, a jump": ("", ROW_CLICKS),
    "chi2, a jump": ("]", ROW_CLICKS),
    "posterior-contours, next variable": ("xj", ["j"]),
    "posterior-contours, a jump": ("xj", ROW_CLICKS),
    "profile-contours, a jump": ("xj]", ROW_CLICKS),
    "posterior-map, a jump": ("xj]]", ROW_CLICKS),
    "profile-map, a jump": ("xj]]]", ROW_CLICKS),
    "scatter, a jump": ("xj[", ROW_CLICKS),
    "zoom and pan": ("xj", ["+", "L", "K", "-"]),
    "crosshair": ("xjc", ["l", "k"]),
    "triangle, one more variable": (" j ", ["j "]),
}
MAX_TRIANGLE_STEPS = 4
STARTUP_RUN_COUNT = 5
WORKER_START_SECONDS = 2.5  # for the export process to start


def open_browser(
    chain: str, size: tuple[int, int], *flags: str, directory: Path | None = None
) -> closing[PseudoTerminal]:
    return closing(
        PseudoTerminal(
            [str(POSTERM_EXECUTABLE), chain, *flags], size, directory, prepare_environment()
        )
    )


def wait_for_plot(terminal: PseudoTerminal) -> None:
    terminal.wait_until_idle(QUIET_SECONDS)
    while "Variables" not in terminal.text or "drawing…" in terminal.text:
        terminal.wait_until_idle(QUIET_SECONDS)


def capture_plot(terminal: PseudoTerminal) -> str:
    """Return the right half of the screen below the plot's title, with its colours."""
    screen = terminal.screen
    columns = range(screen.columns // 2, screen.columns)
    rows = (screen.buffer[y] for y in range(3, screen.lines - 2))
    return "".join(row[x].data + row[x].fg + row[x].bg for row in rows for x in columns)


def measure_plot_arrival(terminal: PseudoTerminal) -> float:
    """Return the time of the last change to the plot, or 0 if it did not change."""
    last_plot, change_time = capture_plot(terminal), 0.0
    while True:
        terminal.wait_until_idle(QUIET_SECONDS)
        for arrival_time in terminal.replay_output():
            if (plot := capture_plot(terminal)) != last_plot:
                last_plot, change_time = plot, arrival_time
        if "Variables" in terminal.text and "drawing…" not in terminal.text:
            return change_time


def measure_startup(chain: str, size: tuple[int, int]) -> tuple[float, float]:
    with open_browser(chain, size) as terminal:
        terminal.wait_until(lambda: b"posterm" in terminal.raw_output)
        paint_time = time.perf_counter()
        return paint_time - terminal.start_time, measure_plot_arrival(
            terminal
        ) - terminal.start_time


def measure_key_latency(
    terminal: PseudoTerminal, steps: list[str]
) -> tuple[list[float], list[int]]:
    seconds, byte_counts = [], []
    for keys in steps:
        initial_length, start = len(terminal.raw_output), time.perf_counter()
        terminal.send_keys(keys)
        if arrival_time := measure_plot_arrival(terminal):  # 0 at the end of the list
            seconds.append(arrival_time - start)
            byte_counts.append(len(terminal.raw_output) - initial_length)
    return seconds, byte_counts


def measure_first_export(chain: str, *flags: str) -> float:
    """Return the seconds from Enter in the export dialog until the PDF exists."""
    with (
        tempfile.TemporaryDirectory() as directory,
        open_browser(chain, (120, 40), *flags, directory=Path(directory)) as terminal,
    ):
        wait_for_plot(terminal)
        terminal.wait_until_idle(WORKER_START_SECONDS)
        terminal.send_keys("e")
        terminal.wait_until_idle(QUIET_SECONDS)
        start = time.perf_counter()
        terminal.send_keys("\r")
        terminal.wait_until(lambda: any(Path(directory).glob("[!.]*.pdf")))
        return time.perf_counter() - start


def read_cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure_idle_load(terminal: PseudoTerminal, seconds: float = 10) -> tuple[float, int]:
    """Return the fraction of a core used, and the bytes sent, while no key is pressed."""
    initial_cpu, initial_length = read_cpu_seconds(terminal.process.pid), len(terminal.raw_output)
    terminal.wait_until_idle(seconds)
    cpu_seconds = read_cpu_seconds(terminal.process.pid) - initial_cpu
    return cpu_seconds / seconds, len(terminal.raw_output) - initial_length


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chain")
    parser.add_argument("--size", default="120x40")
    parser.add_argument("--keys", type=int, default=15, help="key presses timed in each scenario")
    arguments = parser.parse_args()
    columns, rows = map(int, arguments.size.split("x"))
    chain, size = arguments.chain, (columns, rows)

    measure_startup(chain, size)  # fills the caches
    runs = [measure_startup(chain, size) for _ in range(STARTUP_RUN_COUNT)]
    paint_seconds, plot_seconds = map(statistics.median, zip(*runs, strict=True))
    print(f"first paint {paint_seconds:.2f} s, first plot {plot_seconds:.2f} s")
    print(f"{'key to frame':36}{'median ms':>10}{'p95 ms':>10}{'median kB':>11}")
    for name, (setup_keys, steps) in SCENARIOS.items():
        step_count = MAX_TRIANGLE_STEPS if "triangle" in name else arguments.keys
        with open_browser(chain, size) as terminal:
            terminal.send_keys(setup_keys)
            wait_for_plot(terminal)
            terminal.wait_until_idle(WORKER_START_SECONDS)
            seconds, byte_counts = measure_key_latency(terminal, (steps * step_count)[:step_count])
        if len(seconds) > 1:
            p95 = statistics.quantiles(seconds, n=20, method="inclusive")[-1]
            times = f"{1e3 * statistics.median(seconds):10.0f}{1e3 * p95:10.0f}"
            print(f"{name:36}{times}{statistics.median(byte_counts) / 1e3:11.1f}", flush=True)
    with open_browser(chain, size, "--follow") as terminal:
        wait_for_plot(terminal)
        terminal.wait_until_idle(3)
        cpu_fraction, byte_count = measure_idle_load(terminal)
    print(f"idle while following: {cpu_fraction:.1%} of a core, {byte_count} bytes")


if __name__ == "__main__":
    main()
