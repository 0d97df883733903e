"""Convergence diagnostics of one variable of a Markov chain or an ensemble."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from posterm.engine.analysis.cache import get_or_compute
from posterm.engine.analysis.convergence.thresholds import (
    MAX_R_HAT,
    MAX_WALKER_R_HAT,
    MIN_AUTOCORRELATION_TIMES,
    MIN_ESS,
    ConvergenceThresholds,
)
from posterm.engine.model.chain import Chain, SamplingMethod, Variable, VariableRole
from posterm.engine.stats.mcmc.autocorrelation import estimate_integrated_time
from posterm.engine.stats.mcmc.diagnostics import RankDiagnostics, StepIndex
from posterm.engine.util.array_types import FloatArray

_MAX_MAGNITUDE = 1e300  # samplers write larger values for "undefined"
_SINGLE_CHAIN_FRACTION = 0.95  # of all steps; the other chains are then too short to compare


@dataclass(frozen=True)
class VariableConvergence:
    """The convergence diagnostics of one variable, after Vehtari et al. (2021).

    Attributes
    ----------
    r_hat : float or None
        The rank-normalised split R̂. None for an ensemble, whose walkers are not independent.
    ess_bulk, ess_tail : float
        The effective sample sizes for the centre and for the tails of the posterior.
    mcse_mean : float
        The Monte Carlo standard error of the mean.
    chains_agree : bool
        False if R̂ is significantly above its threshold.
    autocorrelation_time : float or None
        An ensemble's integrated autocorrelation time τ, in stored steps.
    length_in_tau : float or None
        An ensemble's length divided by τ.
    min_ess : float
        The ESS threshold for the run's number of variables.
    domains_agree : bool
        False if the chains differ in how often the variable is undefined.
    ess : float
        The smaller of `ess_bulk` and `ess_tail`.
    converged : bool
        Whether every check passes.
    """

    r_hat: float | None
    ess_bulk: float
    ess_tail: float
    mcse_mean: float
    chains_agree: bool
    autocorrelation_time: float | None = None
    length_in_tau: float | None = None
    min_ess: float = MIN_ESS
    domains_agree: bool = True

    @property
    def ess(self) -> float:
        return min(self.ess_bulk, self.ess_tail)

    @property
    def is_long_enough(self) -> bool:
        return self.length_in_tau is None or self.length_in_tau >= MIN_AUTOCORRELATION_TIMES

    @property
    def converged(self) -> bool:
        is_consistent = self.chains_agree and self.domains_agree
        return is_consistent and self.is_long_enough and self.ess >= self.min_ess


@dataclass(frozen=True)
class _WeightedSteps:
    """The Markov steps of a run with their weights, shared by all of its variables."""

    steps: StepIndex
    thresholds: ConvergenceThresholds
    importance_weights: FloatArray | None = None  # from cuts and reweighting; None if uniform
    efficiency: float = 1.0  # the fraction of the ESS that remains with those weights
    domains_agree: bool = True  # for one variable's defined steps; see VariableConvergence


def has_markov_posterior(chain: Chain) -> bool:
    """Return whether `chain` is an MCMC or ensemble run that has a posterior."""
    return (
        chain.sampling in (SamplingMethod.MCMC, SamplingMethod.ENSEMBLE)
        and chain.weights is not None
    )


def is_single_chain(chain: Chain) -> bool:
    steps = _get_weighted_steps(chain).steps
    return max(steps.lengths, default=0) >= _SINGLE_CHAIN_FRACTION * steps.size


def diagnose_variable(chain: Chain, variable: Variable) -> VariableConvergence | None:
    """Return the diagnostics of the steps at which `variable` is defined.

    The result is None unless `chain` is a Markov chain and `variable` moves.
    """
    return _measure_variable(chain, variable, _diagnose_series)


def estimate_density_ess(chain: Chain, variable: Variable) -> float | None:
    """Return the effective sample size for a density estimate; None if rows are independent."""
    ess = _measure_variable(chain, variable, _compute_shape_ess)
    return None if ess is None else min(max(ess, 1), chain.effective_samples or 1)


def list_retained_slices(chain: Chain) -> list[slice]:
    """Return the rows of each sub-chain that remain after burn-in and exclusion."""
    row_count = chain.row_count - chain.minimiser_row_count
    return [subchain.retained_rows for subchain in chain.subchains] or [slice(0, row_count)]


def _measure_variable[T](
    chain: Chain, variable: Variable, measure: Callable[[_WeightedSteps, FloatArray], T]
) -> T | None:
    if not has_markov_posterior(chain):
        return None
    # One cache entry for all variables: with thousands of variables, separate entries would be
    # evicted before the verdict reads them.
    results: dict[int, T | None] = get_or_compute(chain, measure, dict)
    if variable.index not in results:
        extracted = _extract_series(chain, variable)
        results[variable.index] = None if extracted is None else measure(*extracted)
    return results[variable.index]


def _get_weighted_steps(chain: Chain) -> _WeightedSteps:
    return get_or_compute(chain, "Markov steps", lambda: _build_weighted_steps(chain))


def _build_weighted_steps(chain: Chain) -> _WeightedSteps:
    assert chain.weights is not None
    variable_count = sum(v.role is not VariableRole.BOOKKEEPING for v in chain.variables)
    thresholds = ConvergenceThresholds(variable_count)
    steps = StepIndex(
        list_retained_slices(chain),
        chain.repeats,
        ensemble=chain.sampling is SamplingMethod.ENSEMBLE,
        dependence_margin=thresholds.dependence_margin,
    )
    weights = steps.take_values(chain.weights)
    if chain.repeats is not None:
        weights = weights / steps.take_values(chain.repeats)
    return _apply_weights(_WeightedSteps(steps, thresholds), weights)


def _apply_weights(run: _WeightedSteps, weights: FloatArray) -> _WeightedSteps:
    if not run.steps.size or np.ptp(weights) <= 1e-9 * weights.max():
        return run
    weights = weights / weights.mean()
    return replace(run, importance_weights=weights, efficiency=1 / float(np.square(weights).mean()))


def _extract_series(chain: Chain, variable: Variable) -> tuple[_WeightedSteps, FloatArray] | None:
    """Return the steps at which `variable` is defined and its values; None if it is constant."""
    run = _get_weighted_steps(chain)
    if not run.steps.size:
        return None
    series = run.steps.take_values(chain.column(variable))
    low, high = float(series.min()), float(series.max())
    if not -_MAX_MAGNITUDE < low <= high < _MAX_MAGNITUDE:
        run, series = _drop_undefined_steps(run, series)
        low, high = float(series.min(initial=math.inf)), float(series.max(initial=-math.inf))
    if low >= high:
        return None
    # A sampler's setting, such as an adapted step size, may differ between chains.
    if variable.role is VariableRole.BOOKKEEPING and _is_constant_per_chain(run.steps, series):
        return None
    if variable.periodic and variable.lower is not None and variable.upper is not None:
        # Put the branch cut opposite the circular mean, where the chain crosses it least often.
        period = variable.upper - variable.lower
        phasors = np.exp(2j * np.pi / period * series[:: len(series) // 5000 + 1])
        series = (series - np.angle(phasors.sum()) * period / (2 * np.pi) + period / 2) % period
    return run, series


def _drop_undefined_steps(
    run: _WeightedSteps, series: FloatArray
) -> tuple[_WeightedSteps, FloatArray]:
    is_defined = np.abs(series) < _MAX_MAGNITUDE
    steps, indices = run.steps.select_steps(is_defined)
    all_weights = run.importance_weights
    weights = np.ones(len(indices)) if all_weights is None else all_weights[indices]
    if not weights.any():
        return run, series[:0]
    domains_agree = _check_agreement(run, RankDiagnostics(run.steps, is_defined.astype(np.float64)))
    defined_steps = _WeightedSteps(steps, run.thresholds, domains_agree=domains_agree)
    return _apply_weights(defined_steps, weights), series[indices]


def _is_constant_per_chain(steps: StepIndex, series: FloatArray) -> bool:
    chain_starts = np.cumsum(steps.lengths[:-1], dtype=int)
    return not any(np.ptp(values) for values in np.split(series, chain_starts))


def _check_agreement(run: _WeightedSteps, ranks: RankDiagnostics) -> bool:
    max_r_hat = MAX_WALKER_R_HAT if run.steps.ensemble else MAX_R_HAT
    return ranks.compute_p_value(max_r_hat, MIN_ESS) >= run.thresholds.significance_level


def _compute_shape_ess(run: _WeightedSteps, series: FloatArray) -> float:
    return RankDiagnostics(run.steps, series).compute_shape_ess() * run.efficiency


def _diagnose_series(run: _WeightedSteps, series: FloatArray) -> VariableConvergence:
    steps, weights = run.steps, run.importance_weights
    ranks = RankDiagnostics(steps, series)

    # Rescale to order one, so that float32 suffices for any offset and units.
    offsets = series - series[0]
    scale = max(float(offsets.max()), -float(offsets.min()))
    offsets /= scale
    mean = np.average(offsets, weights=weights)
    deviations = np.subtract(offsets, mean, out=np.empty(len(series), np.float32))
    terms = deviations if weights is None else deviations * weights.astype(np.float32)
    variance = float(np.square(terms).sum()) / (len(terms) - 1)
    result = VariableConvergence(
        r_hat=None if steps.ensemble else ranks.compute_r_hat(),
        ess_bulk=ranks.compute_bulk_ess() * run.efficiency,
        ess_tail=ranks.compute_tail_ess() * run.efficiency,
        mcse_mean=scale * math.sqrt(variance / steps.compute_ess(terms)),
        chains_agree=_check_agreement(run, ranks),
        min_ess=run.thresholds.min_ess,
        domains_agree=run.domains_agree,
    )
    if not steps.ensemble:
        return result
    step_count = steps.lengths[0]
    tau = estimate_integrated_time(deviations.reshape(-1, step_count)) or step_count
    return replace(result, autocorrelation_time=tau * steps.stride, length_in_tau=step_count / tau)
