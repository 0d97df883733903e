"""The one-line verdict on a Markov run, built from the diagnostics of its variables."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from posterm.engine.analysis.convergence.thresholds import (
    MAX_R_HAT,
    MIN_AUTOCORRELATION_TIMES,
    MIN_ESS,
)
from posterm.engine.analysis.convergence.variable import VariableConvergence
from posterm.engine.model.chain import Variable


@dataclass(frozen=True, kw_only=True)
class VerdictInputs:
    results: Mapping[Variable, VariableConvergence]  # not empty
    median_ess: float  # over the sampled variables
    gelman_rubin: float | None  # R − 1; None omits it from the verdict
    gelman_rubin_fails: bool  # R − 1 is above its threshold
    divergences: int | None
    max_depth_hits: int | None
    checked_count: int
    variable_count: int
    is_single_chain: bool


@dataclass(frozen=True)
class _CheckResult:
    text: str
    passed: bool


def build_verdict(run: VerdictInputs) -> tuple[str, bool | None]:
    """Return the verdict, and whether it passes: None if no check fails but some are missing."""
    status, converged = _classify_run(run)
    checks = [*_describe_agreement(run, converged), *_describe_length(run), _describe_ess(run)]
    if run.gelman_rubin is not None:
        checks.append(_describe_gelman_rubin(run))
    checks.sort(key=lambda check: check.passed)
    clauses = [check.text for check in checks]
    for count, noun in ((run.divergences, "divergence"), (run.max_depth_hits, "tree-depth hit")):
        if count:
            clauses.append(f"{count:,} {noun}{'s' * (count > 1)}")
    caveats = []
    if run.checked_count < run.variable_count:
        coverage = f"{run.checked_count:,} of {run.variable_count:,} variables"
        caveats.append(f"{coverage} checked" if converged is False else coverage)
    if run.is_single_chain and converged is None:
        caveats.append("no second chain to compare")
    clauses = [*clauses, *caveats] if converged is False else [*caveats, *clauses]
    return f"{status}: {', '.join(clauses)}", converged


def _classify_run(run: VerdictInputs) -> tuple[str, bool | None]:
    results = run.results.values()
    has_disagreement = any(
        result.is_long_enough and not (result.chains_agree and result.domains_agree)
        for result in results
    )
    if has_disagreement or run.gelman_rubin_fails:
        return "Not converged", False
    if run.median_ess < MIN_ESS or not all(result.converged for result in results):
        return "Too short", False
    if run.divergences:
        return "Doubtful", False
    if run.checked_count < run.variable_count:
        return "Partly checked", None
    return ("Stationary", None) if run.is_single_chain else ("Converged", True)


def _describe_agreement(run: VerdictInputs, converged: bool | None) -> list[_CheckResult]:
    results = {v: result for v, result in run.results.items() if result.is_long_enough}
    checks = []
    r_hats = {v: result.r_hat for v, result in results.items() if result.r_hat is not None}
    if failures := [v for v, result in results.items() if not result.chains_agree]:
        worst = max(failures, key=lambda variable: r_hats.get(variable, 0))
        prefix = f"R̂ = {r_hats[worst]:#.4g} for" if worst in r_hats else "walkers disagree on"
        checks.append(_CheckResult(f"{prefix} {worst.name}", False))
    elif r_hats:
        max_r_hat = max(r_hats.values())
        suffix = " (not significant)" if max_r_hat >= MAX_R_HAT and converged is not False else ""
        checks.append(_CheckResult(f"R̂ ≤ {math.ceil(1000 * max_r_hat) / 1000:.3f}{suffix}", True))
    if failures := [v for v, result in results.items() if not result.domains_agree]:
        text = f"{failures[0].name} is undefined more often in one part of the run"
        checks.append(_CheckResult(text, False))
    return checks


def _describe_length(run: VerdictInputs) -> list[_CheckResult]:
    lengths = {
        result: result.length_in_tau
        for result in run.results.values()
        if result.length_in_tau is not None
    }
    if not lengths:
        return []
    worst = min(lengths, key=lengths.__getitem__)
    length, tau_text = math.floor(lengths[worst]), f"(τ = {worst.autocorrelation_time:.0f})"
    if worst.is_long_enough:
        return [_CheckResult(f"{length:,} autocorrelation times {tau_text}", True)]
    text = f"{length} of the {MIN_AUTOCORRELATION_TIMES} autocorrelation times needed {tau_text}"
    return [_CheckResult(text, False)]


def _describe_ess(run: VerdictInputs) -> _CheckResult:
    variable, worst = min(run.results.items(), key=lambda item: item[1].ess)
    ess = math.floor(worst.ess)
    if worst.ess < worst.min_ess or run.median_ess < MIN_ESS:
        return _CheckResult(f"ESS = {ess} for {variable.name} (under {MIN_ESS})", False)
    suffix = f" (median {math.floor(run.median_ess):,})" if ess < MIN_ESS else ""
    return _CheckResult(f"ESS ≥ {ess:,}{suffix}", True)


def _describe_gelman_rubin(run: VerdictInputs) -> _CheckResult:
    text = f"R−1 = {run.gelman_rubin:.2g}"
    if run.gelman_rubin_fails:
        return _CheckResult(f"{text} for a linear combination of variables", False)
    return _CheckResult(text, True)
