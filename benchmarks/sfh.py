"""Time the star-formation methods; --whole also times the default experiment and its report.

python benchmarks/sfh.py [--templates FILE] [--whole]
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the posterm command does

import numpy as np
from scipy.optimize import nnls

from posterm.engine.analysis.convergence.variable import diagnose_variable
from posterm.engine.sfh.bootstrap import generate_realisations, solve_nnls
from posterm.engine.sfh.posterior import sample_posterior
from posterm.engine.sfh.problem import FitProblem, simulate_problem
from posterm.engine.sfh.spec import SfhSpec
from posterm.engine.sfh.synthetic import build_synthetic_library
from posterm.engine.sfh.templates import read_library
from posterm.engine.util.cpu_count import get_worker_count


def measure_cpu_time[T](function: Callable[[], T]) -> tuple[T, float]:
    start = time.process_time()
    return function(), time.process_time() - start


def time_nnls(problem: FitProblem, fit_count: int) -> None:
    """Time the QR-reduced NNLS, including its QR and projections, against scipy's full NNLS."""
    blocks = list(generate_realisations(problem, fit_count, seed=0))
    design = problem.design
    reference, reference_seconds = measure_cpu_time(
        lambda: [nnls(design, flux)[0] for block in blocks for flux in block]
    )
    reduced, reduced_seconds = measure_cpu_time(
        lambda: [solve_nnls(problem, problem.project_spectra(b)[0]) for b in blocks]
    )
    difference = np.abs(np.vstack(reduced) - reference).max()
    speedup = reference_seconds / reduced_seconds
    print(
        f"NNLS, {fit_count:,} fits: {reduced_seconds:.2f} s against {reference_seconds:.2f} s on "
        f"the full matrix, {speedup:.0f} times faster; largest difference {difference:.1g}"
    )


def time_posterior(problem: FitProblem, draws: int) -> None:
    """Time the posterior sampler, including its approximation, warm-up and diagnostics."""
    (_, chain), seconds = measure_cpu_time(lambda: sample_posterior(problem, draws, seed=0))
    results = [diagnose_variable(chain, variable) for variable in chain.select_variables("beta")]
    min_ess = min(result.ess_bulk if result else 0 for result in results)
    print(
        f"posterior: minimum bulk ESS {min_ess:,.0f} in {seconds:.2f} s, "
        f"{min_ess / seconds:,.0f} per second"
    )


def time_experiment(templates: Path | None) -> None:
    with tempfile.TemporaryDirectory() as directory:
        command = [sys.executable, "-m", "posterm", "sfh", "simulate", "-o", directory]
        start = time.perf_counter()
        subprocess.run(
            [*command, *(["--templates", str(templates)] if templates else [])],
            check=True,
            capture_output=True,
        )
        seconds = time.perf_counter() - start
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(
        f"whole experiment: {seconds:.0f} s on {get_worker_count()} cores "
        f"({usage.ru_utime + usage.ru_stime:.0f} s of CPU), largest process {megabytes:.0f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--templates", type=Path)
    parser.add_argument("--whole", action="store_true")
    arguments = parser.parse_args()
    if arguments.whole:  # first, because a child's peak RSS includes inherited memory
        time_experiment(arguments.templates)
    library = (
        read_library([arguments.templates]) if arguments.templates else build_synthetic_library()
    )
    settings = SfhSpec()
    problem = simulate_problem(library, settings)
    time_nnls(problem, settings.nnls_runs)
    time_posterior(problem, settings.draws)


if __name__ == "__main__":
    main()
