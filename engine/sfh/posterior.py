"""Sampling the posterior of the template coefficients under half-normal priors."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

import numpy as np

from posterm.engine.analysis.convergence.run import diagnose_run
from posterm.engine.model.chain import (
    FIRST_VARIABLE_INDEX,
    Chain,
    SamplingMethod,
    Variable,
    VariableRole,
    tile_subchains,
)
from posterm.engine.sfh.problem import FitProblem
from posterm.engine.sfh.sampler import iterate_gibbs_sweeps
from posterm.engine.util.array_types import FloatArray
from posterm.engine.util.progress import ProgressCallback

CHAIN_COUNT = 64
_WARMUP_SWEEPS = 100
# Sweeps per draw. Each factor is tried only if the previous one did not converge.
_THINNING_FACTORS = (1, 3, 10)


def sample_posterior(
    problem: FitProblem, draw_count: int, seed: int, progress: ProgressCallback = lambda _: None
) -> tuple[FloatArray, Chain]:
    """Return the coefficients [row][age] and their Chain, with `draw_count` draws per chain."""
    projections, offsets = problem.project_spectra(problem.flux[None])
    template_count = len(problem.prior_scale)
    matrix = np.vstack([problem.qr_factors[1], np.diag(1 / problem.prior_scale)])
    vector = np.concatenate([projections[0], np.zeros(template_count)])
    states = islice(
        iterate_gibbs_sweeps(matrix, vector, CHAIN_COUNT, np.random.default_rng([seed, 1])),
        _WARMUP_SWEEPS,
        None,
    )
    for thinning in _THINNING_FACTORS:
        samples = np.empty((template_count, CHAIN_COUNT, draw_count))
        for draw_index, state in enumerate(islice(states, 0, draw_count * thinning, thinning)):
            samples[:, :, draw_index] = state
            progress((draw_index + 1) / draw_count)
        beta = samples.reshape(template_count, -1).T
        chain = build_coefficient_chain(
            "posterior",
            problem,
            beta,
            sampling=SamplingMethod.MCMC,
            subchains=tile_subchains(
                [str(i + 1) for i in range(CHAIN_COUNT)], [draw_count] * CHAIN_COUNT
            ),
            chi2=-2 * problem.compute_log_likelihood(beta, projections, offsets),
            warmup_removed=True,
        )
        if diagnose_run(chain).converged:
            break
    return beta, chain


def build_coefficient_chain(
    name: str,
    problem: FitProblem,
    beta: FloatArray,
    extra_columns: Mapping[str, FloatArray] = {},
    **fields: Any,
) -> Chain:
    """Return a Chain of the vector `beta`, youngest first, followed by `extra_columns`."""
    extra_columns = dict(extra_columns)
    if problem.library.synthetic:
        # A column, unlike a comment, is preserved by every program that reads the table.
        extra_columns["synthetic_templates"] = np.ones(len(beta))
    variables = [
        Variable(
            f"beta[{i}]",
            rf"$\beta$ ({age:.3g} Gyr)",
            FIRST_VARIABLE_INDEX + i,
            lower=0,
            vector="beta",
        )
        for i, age in enumerate(problem.library.ages)
    ]
    for index, key in enumerate(extra_columns, FIRST_VARIABLE_INDEX + len(variables)):
        variables.append(Variable(key, key, index, VariableRole.DERIVED))
    columns = [*np.ascontiguousarray(beta.T), *extra_columns.values()]
    return Chain(
        name=name,
        format="sfh",
        row_count=len(beta),
        variables=tuple(variables),
        read_column=columns.__getitem__,
        raw_weights=np.ones(len(beta)),
        **{"sampling": SamplingMethod.DRAWS, **fields},
    )
