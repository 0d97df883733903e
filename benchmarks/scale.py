"""Measure time and heap memory on very long and very wide chains. Writes about 10 GB of input."""

import shutil
from functools import partial

from inputs import write_mcmc_run, write_nested_chain
from measure import (
    CACHE_DIRECTORY,
    POSTERM_EXECUTABLE,
    WORK_DIRECTORY,
    measure_peak_megabytes,
    measure_seconds,
    prepare_environment,
)

FIGURE_PATH = WORK_DIRECTORY / "posterm.pdf"


def main() -> None:
    env = prepare_environment() | {"POSTERM_CACHE_MB": "8000"}
    chains = {
        f"{row_count:,} × 32": write_nested_chain(
            WORK_DIRECTORY / f"large-{row_count}", row_count, 30
        )
        for row_count in (100_000, 1_000_000, 10_000_000)
    }
    chains["Stan, 4 × 1,000 × 20,000"] = write_mcmc_run(WORK_DIRECTORY, "stan", 4, 1000, 20_000)
    print(
        "| Chain | Summary, first open | Summary, again | 2D PDF | Scatter PDF | Scatter PDF size |"
    )
    print("|---|---|---|---|---|---|")
    for title, path in chains.items():
        summary = [POSTERM_EXECUTABLE, "summary", path]
        plot_2d = [POSTERM_EXECUTABLE, "plot", path, "-x", "3", "-y", "4", "-o", FIGURE_PATH]
        cells = []
        for command in (summary, summary, plot_2d, [*plot_2d, "-z", "5"]):
            results = []
            for measure in (measure_seconds, partial(measure_peak_megabytes, include_mapped=False)):
                if not cells:
                    shutil.rmtree(CACHE_DIRECTORY, ignore_errors=True)
                results.append(measure(command, env))
            cells.append("{:.1f} s, {:.0f} MB".format(*results))
        size = f"{FIGURE_PATH.stat().st_size / 1e6:.2f} MB"
        print("| " + " | ".join([title, *cells, size]) + " |", flush=True)


if __name__ == "__main__":
    main()
