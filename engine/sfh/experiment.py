"""Running the requested fitting methods on one FitProblem."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import NormalDist

import numpy as np

from posterm.engine.model.chain import Chain
from posterm.engine.sfh.bootstrap import BootstrapFits, bootstrap_de, bootstrap_nnls, solve_nnls
from posterm.engine.sfh.posterior import build_coefficient_chain, sample_posterior
from posterm.engine.sfh.problem import FitProblem
from posterm.engine.sfh.spec import SfhSpec
from posterm.engine.util.array_types import FloatArray

# Receives the name of a stage and its completed fraction.
type StageProgressCallback = Callable[[str, float], None]
# A fit is reported as poor if χ² per pixel exceeds this, and also exceeds 1 by 5σ.
_MAX_CHI2_PER_PIXEL = 1.5


@dataclass(frozen=True, eq=False)
class Experiment:
    """The results of all methods. Each dict is keyed by method name."""

    problem: FitProblem
    spec: SfhSpec
    coefficients: dict[str, FloatArray]  # [row][age]
    chains: dict[str, Chain]
    bootstrap_fits: dict[str, BootstrapFits]

    @cached_property
    def best_fit(self) -> tuple[FloatArray, float]:
        """The NNLS coefficients for the data, with no added noise, and their ln L."""
        projections, offsets = self.problem.project_spectra(self.problem.flux[None])
        beta = solve_nnls(self.problem, projections)
        return beta[0], float(self.problem.compute_log_likelihood(beta, projections, offsets)[0])

    @cached_property
    def best_residuals(self) -> FloatArray:
        model: FloatArray = self.problem.design @ self.best_fit[0]
        return (self.problem.flux - model) / self.problem.error

    @cached_property
    def posterior_log_likelihood(self) -> FloatArray:
        chi2 = self.chains["posterior"].chi2
        assert chi2 is not None
        return -chi2 / 2

    @cached_property
    def predictive_quantiles(self) -> FloatArray:
        """The 2.5%, 50% and 97.5% quantiles of the posterior predictive flux in each pixel.

        The noise variance dominates the model variance, so their sum is approximated as normal.
        """
        beta, design = self.coefficients["posterior"], self.problem.design
        variance = np.einsum("ij,ij->i", design @ np.cov(beta.T), design) + self.problem.error**2
        half_width = NormalDist().inv_cdf(0.975) * np.sqrt(variance)
        return np.asarray(design @ beta.mean(axis=0) + np.outer([-1, 0, 1], half_width))

    @property
    def notes(self) -> list[str]:
        notes = [*self.problem.library.notes, *self.problem.notes]
        pixel_count = len(self.best_residuals)
        chi2_per_pixel = np.square(self.best_residuals).mean()
        if chi2_per_pixel > max(_MAX_CHI2_PER_PIXEL, 1 + 5 * np.sqrt(2 / pixel_count)):
            notes.append(
                f"The best fit is poor (χ² = {chi2_per_pixel:.3g} a pixel), so the intervals are "
                "too narrow. Redshift, dust and line broadening are not modelled."
            )
        return notes


def run_experiment(
    problem: FitProblem,
    spec: SfhSpec,
    worker_count: int = 1,
    progress: StageProgressCallback = lambda *_: None,
) -> Experiment:
    """Run each of `spec.methods`. Differential evolution uses `worker_count` processes."""
    coefficients, chains, bootstrap_fits = {}, {}, {}
    seed = spec.seed
    for method in spec.methods:
        report_progress = partial(progress, method)
        report_progress(0)
        if method == "posterior":
            coefficients[method], chains[method] = sample_posterior(
                problem, spec.draws, seed, report_progress
            )
            continue
        if method == "nnls":
            fits = bootstrap_nnls(problem, spec.nnls_runs, seed)
            extra_columns = {"components": fits.component_counts}
        else:
            fits = bootstrap_de(
                problem, spec.de_runs, seed, spec.de_generations, worker_count, report_progress
            )
            extra_columns = {"shortfall": fits.shortfalls}
        bootstrap_fits[method], coefficients[method] = fits, fits.beta
        chains[method] = build_coefficient_chain(method, problem, fits.beta, extra_columns)
    return Experiment(problem, spec, coefficients, chains, bootstrap_fits)
