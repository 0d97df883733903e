"""Time every plot kind, table and large-file reader on MCMC runs, which peers.py omits."""

import argparse
import shlex
import shutil
import sys
from pathlib import Path

from inputs import FORMAT_WRITERS, write_mcmc_run
from measure import (
    CACHE_DIRECTORY,
    POSTERM_EXECUTABLE,
    WORK_DIRECTORY,
    measure_seconds,
    prepare_environment,
)

from posterm.engine.options.plot_spec import KINDS

STEP_COUNTS = {"small": 2_500, "large": 250_000}  # in each of four chains
PARAMETER_COUNT = 20
MULTI_VARIABLE_ARGUMENTS = "--vars p0,p1,p2,p3,p4,p5"
VARIABLE_ARGUMENTS = dict.fromkeys(("1d", "chi2", "trace", "ecdf"), "-x p1") | dict.fromkeys(
    ("triangle", "intervals", "violin", "band"), MULTI_VARIABLE_ARGUMENTS
)
PLOT_ARGUMENTS = {
    kind: f"--kind {kind} {VARIABLE_ARGUMENTS.get(kind, '-x p0 -y p1')}" for kind in KINDS
}
PLOT_ARGUMENTS["two runs, triangle"] = f"{{other}} {MULTI_VARIABLE_ARGUMENTS}"
TABLE_ARGUMENTS = {
    "summary, with convergence": "",
    "JSON": "--format json",
    "LaTeX, two runs": "{other} --format latex",
    "correlations": "--correlations",
    "best rows": "--best 20",
    "define, where and reweight": "--define s=p0*exp(p1) --where p2>0.1 --add-chi2 (p3-1)**2",
}
LIBRARY_SCRIPT = "import sys; from posterm.engine import *; summarise(load(sys.argv[1])).variables"


def print_row(title: str, times: list[float]) -> None:
    print("| " + " | ".join([title, *(f"{time:.2f}" for time in times)]) + " |", flush=True)


def print_header(*titles: str) -> None:
    print("\n| " + " | ".join(titles) + " |\n" + "|---" * len(titles) + "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["readers", "plots", "tables"])
    parts, env = parser.parse_args().parts, prepare_environment()

    def write_run(format_name: str, size: str) -> Path:
        chain_count = 40 if format_name == "emcee" else 4
        return write_mcmc_run(
            WORK_DIRECTORY,
            format_name,
            chain_count,
            4 * STEP_COUNTS[size] // chain_count,
            PARAMETER_COUNT,
        )

    def time_command(command: str, size: str, arguments: str) -> float:
        other_run = write_mcmc_run(WORK_DIRECTORY, "cobaya", 2, STEP_COUNTS[size], PARAMETER_COUNT)
        arguments = shlex.split(arguments.format(other=shlex.quote(str(other_run))))
        output = ["-o", WORK_DIRECTORY / "posterm.pdf"] * (command == "plot")
        argv = [POSTERM_EXECUTABLE, command, write_run("cobaya", size), *arguments, *output]
        return min(measure_seconds(argv, env) for _ in range(2))

    if "readers" in parts:
        print_header("Summary of", "Small", "Large, first open", "Large, again")
        for format_name in FORMAT_WRITERS:
            commands = [
                [POSTERM_EXECUTABLE, "summary", write_run(format_name, size)]
                for size in (*STEP_COUNTS, "large")
            ]
            shutil.rmtree(CACHE_DIRECTORY, ignore_errors=True)
            print_row(format_name, [measure_seconds(argv, env) for argv in commands])
    if "plots" in parts:
        print_header("Plot", "Small, preview", "Small, PDF", "Large, preview", "Large, PDF")
        for title, arguments in PLOT_ARGUMENTS.items():
            times = [
                time_command(command, size, arguments)
                for size in STEP_COUNTS
                for command in ("preview", "plot")
            ]
            print_row(title, times)
    if "tables" in parts:
        print_header("Table", "Small", "Large")
        for title, arguments in TABLE_ARGUMENTS.items():
            print_row(title, [time_command("summary", size, arguments) for size in STEP_COUNTS])
        commands = [
            [sys.executable, "-c", LIBRARY_SCRIPT, write_run("cobaya", size)]
            for size in STEP_COUNTS
        ]
        print_row("the library's full summary", [measure_seconds(argv, env) for argv in commands])


if __name__ == "__main__":
    main()
