"""Convergence diagnostics of an entire run, combined from those of its variables."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from posterm.engine.analysis.cache import get_or_compute
from posterm.engine.analysis.convergence.thresholds import compute_max_gelman_rubin
from posterm.engine.analysis.convergence.variable import (
    VariableConvergence,
    diagnose_variable,
    has_markov_posterior,
    is_single_chain,
    list_retained_slices,
)
from posterm.engine.analysis.convergence.verdict import VerdictInputs, build_verdict
from posterm.engine.analysis.evidence import format_log_evidence
from posterm.engine.analysis.parallel import map_variables
from posterm.engine.model.chain import Chain, SamplingMethod, Variable, VariableRole
from posterm.engine.stats.mcmc.diagnostics import compute_gelman_rubin, select_weighted_chains
from posterm.engine.util.array_types import BoolArray

# Limits on the variables that the caller does not name, so that a verdict takes only seconds.
MAX_VARIABLES = 500
MAX_VALUES = 100_000_000  # variables times rows
_MIN_DERIVED_FRACTION = 0.1  # of those limits, regardless of the number of sampled variables


@dataclass(frozen=True)
class RunConvergence:
    """The convergence verdict on a run. The attribute names are also JSON keys.

    Attributes
    ----------
    verdict : str
        A one-line description of the result.
    converged : bool or None
        None if no check applies, or if none fails but the checks are incomplete.
    gelman_rubin : float or None
        The multivariate Gelman-Rubin statistic, R − 1.
    divergences, max_depth_hits : int or None
        The counts of divergent transitions and tree-depth hits, if the sampler records them.
    autocorrelation_time : float or None
        The autocorrelation time of an ensemble's slowest variable, in steps.
    """

    verdict: str
    converged: bool | None = None
    gelman_rubin: float | None = None
    divergences: int | None = None
    max_depth_hits: int | None = None
    autocorrelation_time: float | None = None


def diagnose_run(chain: Chain, variables: Sequence[Variable] = ()) -> RunConvergence:
    """Return the verdict on the sampled variables and on `variables`."""
    if not has_markov_posterior(chain):
        return _describe_non_markov_run(chain)
    key = "run convergence", tuple(variable.index for variable in variables)
    return get_or_compute(chain, key, lambda: _diagnose_markov_run(chain, variables, variables))


def diagnose_run_with_derived(chain: Chain) -> RunConvergence:
    """Return the verdict on the sampled and the derived variables, in bounded time."""
    if not has_markov_posterior(chain):
        return _describe_non_markov_run(chain)

    def compute_verdict() -> RunConvergence:
        sampled, max_count = set(_list_sampled_variables(chain)), _get_max_variable_count(chain)
        derived = [
            v for v in chain.variables if v.role is VariableRole.DERIVED and v not in sampled
        ]
        derived_count = max(max_count - len(sampled), math.ceil(_MIN_DERIVED_FRACTION * max_count))
        return _diagnose_markov_run(chain, _select_evenly_spaced(derived, derived_count), derived)

    return get_or_compute(chain, "run convergence with derived", compute_verdict)


def compute_effective_samples(chain: Chain) -> float | None:
    """Return the run's effective sample size, allowing for autocorrelation and weights.

    For a Markov chain it is the minimum bulk or tail ESS of the sampled variables, at most
    Kish's ESS, and 1 if no variable moves. It is None if there is no posterior.
    """
    kish_ess = chain.effective_samples
    if kish_ess is None or not has_markov_posterior(chain):
        return kish_ess

    def compute_min_ess() -> float:
        results = _diagnose_variables(chain, _select_sampled_variables(chain))
        return min(kish_ess, min((result.ess for result in results.values()), default=1.0))

    return get_or_compute(chain, "effective samples", compute_min_ess)


def _describe_non_markov_run(chain: Chain) -> RunConvergence:
    if chain.withheld_reason:
        return RunConvergence(f"No posterior: {chain.withheld_reason}", False)
    if chain.effective_samples is None:
        return RunConvergence("No posterior: profile likelihoods only")
    verdict = f"{chain.effective_samples:,.0f} effective samples"
    if evidence := chain.evidence:
        verdict = f"ln Z = {format_log_evidence(evidence.log_z, evidence.error)}, {verdict}"
    elif chain.sampling is SamplingMethod.DRAWS:
        verdict += ", taken as independent"
    return RunConvergence(verdict, None, None, *_count_sampler_warnings(chain))


def _list_sampled_variables(chain: Chain) -> list[Variable]:
    """Return the sampled variables or, if there are none, the derived ones."""
    sampled = [v for v in chain.variables if v.role is VariableRole.SAMPLED]
    return sampled or [v for v in chain.variables if v.role is VariableRole.DERIVED]


def _get_max_variable_count(chain: Chain) -> int:
    return min(MAX_VARIABLES, max(MAX_VALUES // chain.row_count, 1))


def _select_evenly_spaced(variables: Sequence[Variable], max_count: int) -> list[Variable]:
    count = min(len(variables), max_count)
    return [variables[i * len(variables) // count] for i in range(count)]


def _select_sampled_variables(chain: Chain) -> list[Variable]:
    return _select_evenly_spaced(_list_sampled_variables(chain), _get_max_variable_count(chain))


def _diagnose_variables(
    chain: Chain, variables: Collection[Variable]
) -> dict[Variable, VariableConvergence]:
    results = map_variables(chain, partial(diagnose_variable, chain), variables)
    return {v: result for v, result in zip(variables, results, strict=True) if result}


def _diagnose_markov_run(
    chain: Chain, extra_checked: Sequence[Variable], extra_in_scope: Sequence[Variable]
) -> RunConvergence:
    """Check the sampled variables and `extra_checked`, which is a subset of `extra_in_scope`.

    The verdict states its coverage if a sampled variable or one of `extra_in_scope` is unchecked.
    """
    sampled, selected = _list_sampled_variables(chain), _select_sampled_variables(chain)
    checked = dict.fromkeys([*selected, *extra_checked])
    results = _diagnose_variables(chain, checked)
    divergences, max_depth_hits = _count_sampler_warnings(chain)
    if not results:
        verdict = "Too short: no variable has moved over enough steps"
        return RunConvergence(verdict, False, None, divergences, max_depth_hits)

    moving = [variable for variable in selected if variable in results]
    r_minus_1, exceeds_threshold = None, False
    if chain.sampling is SamplingMethod.MCMC and len(selected) == len(sampled):
        r_minus_1, exceeds_threshold = get_or_compute(
            chain, "R−1", lambda: _check_gelman_rubin(chain, moving)
        )
    # The threshold assumes a sufficient ESS, and a failing variable is more informative.
    gelman_rubin_fails = exceeds_threshold and all(result.converged for result in results.values())
    verdict, converged = build_verdict(
        VerdictInputs(
            results=results,
            median_ess=float(np.median([results[variable].ess for variable in moving or results])),
            gelman_rubin=r_minus_1 if gelman_rubin_fails or not chain.warmup_removed else None,
            gelman_rubin_fails=gelman_rubin_fails,
            divergences=divergences,
            max_depth_hits=max_depth_hits,
            checked_count=len(checked),
            variable_count=len({*sampled, *extra_in_scope}),
            is_single_chain=is_single_chain(chain),
        )
    )
    taus = filter(None, (result.autocorrelation_time for result in results.values()))
    return RunConvergence(
        verdict, converged, r_minus_1, divergences, max_depth_hits, max(taus, default=None)
    )


def _check_gelman_rubin(chain: Chain, variables: Sequence[Variable]) -> tuple[float | None, bool]:
    """Return R − 1, and whether it exceeds its threshold."""
    assert chain.weights is not None
    columns = [chain.column(variable) for variable in variables]
    subchains = select_weighted_chains(chain.weights, list_retained_slices(chain))
    if (r_minus_1 := compute_gelman_rubin(columns, chain.weights, subchains)) is None:
        return None, False
    chain_weights = [float(chain.weights[rows].sum()) for rows in subchains]
    return r_minus_1, r_minus_1 > compute_max_gelman_rubin(len(variables), chain_weights)


def _count_sampler_warnings(chain: Chain) -> tuple[int | None, int | None]:
    """Return the counts of divergences and tree-depth hits; None for one that is not recorded."""

    def count_flags(flags: BoolArray | None) -> int | None:
        if flags is None:
            return None
        return sum(int(flags[rows].sum()) for rows in list_retained_slices(chain))

    return count_flags(chain.divergent), count_flags(chain.max_depth_hit)
