"""Parametric bootstrap: fitting noise realisations by NNLS and by differential evolution (DE)."""

from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import Bounds, differential_evolution, nnls

from posterm.engine.errors import PostermError
from posterm.engine.export.shutdown import exit_with_parent
from posterm.engine.sfh.problem import FitProblem
from posterm.engine.util.array_types import FloatArray
from posterm.engine.util.progress import ProgressCallback

_MAX_BLOCK_VALUES = 500_000


@dataclass(frozen=True, eq=False)
class BootstrapFits:
    """One row per noise realisation. All methods fit the same realisations."""

    beta: FloatArray
    log_likelihood: FloatArray
    max_log_likelihood: FloatArray  # the ln L of NNLS, an upper bound for every method
    history: FloatArray | None = None  # [realisation][generation]: the running maximum of ln L

    @property
    def component_counts(self) -> FloatArray:
        return np.asarray((self.beta > 0).sum(axis=1), dtype=np.float64)

    @property
    def shortfalls(self) -> FloatArray:
        return self.max_log_likelihood - self.log_likelihood


def generate_realisations(problem: FitProblem, count: int, seed: int) -> Iterator[FloatArray]:
    """Yield `count` noisy spectra in blocks of shape [realisation][pixel]."""
    rng, reference_flux = np.random.default_rng([seed, 2]), problem.reference_flux
    block_size = max(_MAX_BLOCK_VALUES // len(reference_flux), 1)
    for start in range(0, count, block_size):
        noise = rng.standard_normal((min(block_size, count - start), len(reference_flux)))
        yield reference_flux + noise * problem.error


def solve_nnls(problem: FitProblem, projections: FloatArray) -> FloatArray:
    """Return the maximum-likelihood coefficients for each row of `projections`."""
    r_factor = np.ascontiguousarray(problem.qr_factors[1])
    return np.array([nnls(r_factor, row, maxiter=100 * len(r_factor))[0] for row in projections])


def bootstrap_nnls(problem: FitProblem, count: int, seed: int) -> BootstrapFits:
    projections, offsets = _project_realisations(problem, count, seed)
    beta = solve_nnls(problem, projections)
    max_log_likelihood = problem.compute_log_likelihood(beta, projections, offsets)
    return BootstrapFits(beta, max_log_likelihood, max_log_likelihood)


def bootstrap_de(
    problem: FitProblem,
    count: int,
    seed: int,
    generation_count: int,
    worker_count: int = 1,
    progress: ProgressCallback = lambda _: None,
) -> BootstrapFits:
    """Fit `count` realisations by DE. The result does not depend on `worker_count`."""
    projections, offsets = _project_realisations(problem, count, seed)
    fit_projection = partial(_run_differential_evolution, problem.qr_factors[1], generation_count)
    seeds = [(seed, 3, i) for i in range(count)]
    fits = []
    with ExitStack() as stack:
        results: Iterator[tuple[FloatArray, FloatArray]] = map(
            fit_projection, projections, seeds, strict=False
        )
        if (worker_count := min(worker_count, count)) > 1:
            pool = ProcessPoolExecutor(worker_count, initializer=exit_with_parent)
            stack.callback(pool.shutdown, cancel_futures=True)
            results = pool.map(fit_projection, projections, seeds)
        try:
            for fit in results:
                fits.append(fit)
                progress(len(fits) / count)
        except BrokenProcessPool:
            raise PostermError(
                "a worker process was killed, possibly by the out-of-memory killer"
            ) from None
    beta, chi2_histories = (np.array(arrays) for arrays in zip(*fits, strict=True))
    return BootstrapFits(
        beta,
        problem.compute_log_likelihood(beta, projections, offsets),
        problem.compute_log_likelihood(solve_nnls(problem, projections), projections, offsets),
        offsets[:, None] - chi2_histories / 2,
    )


def _project_realisations(
    problem: FitProblem, count: int, seed: int
) -> tuple[FloatArray, FloatArray]:
    projections, offsets = zip(
        *map(problem.project_spectra, generate_realisations(problem, count, seed)), strict=True
    )
    return np.concatenate(projections), np.concatenate(offsets)


def _run_differential_evolution(
    r_factor: FloatArray, generation_count: int, projection: FloatArray, seed: tuple[int, ...]
) -> tuple[FloatArray, FloatArray]:
    """Return the best coefficients, and the running minimum of χ² from generation 0."""
    min_chi2_by_generation: list[float] = []

    def compute_chi2(population: FloatArray) -> FloatArray:
        chi2: FloatArray = np.square(r_factor @ population - projection[:, None]).sum(axis=0)
        min_chi2_by_generation.append(chi2.min())
        return chi2

    # All contributions are non-negative, so none can much exceed the norm of the spectrum.
    upper_bounds = 1.05 * np.linalg.norm(projection) / np.linalg.norm(r_factor, axis=0)
    # scipy-stubs has no type for a vectorised objective.
    objective: Callable[..., Any] = compute_chi2
    result = differential_evolution(
        objective,
        Bounds(np.zeros(len(r_factor)), upper_bounds),
        strategy="currenttobest1bin",
        popsize=max(2, 40 // len(r_factor)),
        recombination=0.9,
        mutation=(0.4, 0.9),
        maxiter=generation_count,
        tol=0,
        polish=False,
        vectorized=True,
        updating="deferred",
        rng=np.random.default_rng(seed),
    )
    history = np.minimum.accumulate(min_chi2_by_generation)
    return result.x, np.pad(history, (0, generation_count + 1 - len(history)), mode="edge")
