import json
from dataclasses import replace

import numpy as np
import pytest
from arviz_stats.base import array_stats as arviz
from scipy.signal import lfilter

from posterm.engine import summarise, table
from posterm.engine.analysis.convergence import run
from posterm.engine.analysis.convergence.run import (
    compute_effective_samples,
    diagnose_run,
    diagnose_run_with_derived,
)
from posterm.engine.analysis.convergence.variable import diagnose_variable
from posterm.engine.model.chain import SamplingMethod, VariableRole, tile_subchains
from posterm.tui.state.run_diagnostics import compute_diagnostics, format_sample_count

CHAIN_OFFSETS = np.array([[0], [0], [0], [5]])


def draw_normal(seed, shape=(4, 500), rho=0.0):
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], np.random.default_rng(seed).normal(size=shape))


@pytest.fixture
def make_run(make_chain):
    def build_run(columns, origins=None, sampling=SamplingMethod.MCMC, **fields):
        chain_count, step_count = next(iter(columns.values())).shape
        subchains = tile_subchains(list(map(str, range(chain_count))), [step_count] * chain_count)
        flat_columns = {name: draws.ravel() for name, draws in columns.items()}
        chain = make_chain(flat_columns, sampling=sampling, subchains=subchains, **fields)
        variables = (replace(v, role=(origins or {}).get(v.name, v.role)) for v in chain.variables)
        return replace(chain, variables=tuple(variables))

    return build_run


def test_effective_samples_account_for_autocorrelation(make_run):
    chain = make_run({"a": draw_normal(0, (4, 5000), rho=0.9), "b": draw_normal(1, (4, 5000))})
    assert compute_effective_samples(chain) == pytest.approx(20_000 / 19, rel=0.2)
    reported_ess = json.loads(table(chain, "json"))["chain"]["effective_samples"]
    assert reported_ess == compute_effective_samples(chain)


def test_low_ess_note_names_variable(make_run):
    ramp = np.linspace(0, 1, 2000).reshape(1, -1)
    summary = summarise(make_run({"a": draw_normal(0, (1, 2000)), "b": ramp}))
    (note,) = summary.notes
    assert note.startswith("b: too few effective samples")
    assert (bool(summary["a"].credible), bool(summary["b"].credible)) == (True, False)


def test_effective_samples_equal_kish_ess_for_independent_rows(make_chain):
    chain = make_chain({"a": [1, 2, 3]}, raw_weights=np.array([1.0, 1, 2]))
    assert compute_effective_samples(chain) == pytest.approx(16 / 6)
    assert compute_effective_samples(replace(chain, raw_weights=None)) is None


def test_size_label_omits_kish_ess_for_markov_chain(make_chain):
    weights = np.tile([1.0, 3.0], 50)
    chain = make_chain({"a": np.arange(100)}, raw_weights=weights)
    assert format_sample_count(chain) == "100 samples (80 effective)"
    assert (
        format_sample_count(replace(chain, sampling=SamplingMethod.MCMC, repeats=weights))
        == "100 samples"
    )


def test_verdict_includes_derived_variable_if_listed(make_run):
    chain = make_run(
        {"a": draw_normal(0), "d": draw_normal(1) + CHAIN_OFFSETS}, {"d": VariableRole.DERIVED}
    )
    assert summarise(chain, vars="a").convergence.converged is True
    for result in (summarise(chain).convergence, compute_diagnostics([chain]).runs["test"]):
        assert result.converged is False
        assert "for d" in result.verdict


@pytest.mark.parametrize("undefined_value", [np.nan, -np.inf, 1.7e308])
def test_diagnostics_exclude_undefined_steps(make_run, undefined_value):
    draws = draw_normal(0) + CHAIN_OFFSETS
    expected = arviz.rhat(np.delete(draws, 7, axis=1))
    draws[:, 7] = undefined_value
    chain = make_run({"a": draw_normal(1), "b": draws})
    assert diagnose_variable(chain, chain.get_variable("b")).r_hat == pytest.approx(expected, 2e-4)
    assert diagnose_run(chain).verdict.startswith("Not converged: R̂ = 1.")
    assert diagnose_run(chain).gelman_rubin is None


@pytest.mark.parametrize("sampling", [SamplingMethod.MCMC, SamplingMethod.ENSEMBLE])
def test_ess_counts_only_defined_steps(make_run, sampling):
    draws = np.where(draw_normal(0, (8, 1000)) > 0, draw_normal(1, (8, 1000)), np.nan)
    chain = make_run({"a": draws}, sampling=sampling)
    assert compute_effective_samples(chain) == pytest.approx(4000, rel=0.15)
    assert diagnose_run(chain).converged is True


def test_verdict_fails_if_variable_is_undefined_in_one_chain(make_run):
    draws = draw_normal(0)
    draws[2] = np.nan
    verdict = diagnose_run(make_run({"a": draws})).verdict
    assert verdict.startswith("Not converged: a is undefined more often in one part of the run")


def test_verdict_reports_unchecked_variables(make_run, monkeypatch):
    monkeypatch.setattr(run, "MAX_VARIABLES", 2)
    columns = {name: draw_normal(seed) for seed, name in enumerate("abcd")}
    columns["d"] += CHAIN_OFFSETS
    chain = make_run(columns)
    for result in (diagnose_run(chain), diagnose_run_with_derived(chain)):
        assert result.verdict.startswith("Partly checked: 2 of 4 variables")
        assert result.converged is None
    assert "for d" in summarise(chain, vars="d").convergence.verdict
    assert summarise(chain).convergence.converged is False


def test_diagnose_run_with_derived_reads_bounded_column_count(make_run, monkeypatch):
    monkeypatch.setattr(run, "MAX_VARIABLES", 10)
    columns = {f"x{i}": draw_normal(i) for i in range(50)}
    chain = make_run(columns, dict.fromkeys(list(columns)[2:], VariableRole.DERIVED))
    indices = set()

    def read_column(index):
        indices.add(index)
        return chain.read_column(index)

    result = diagnose_run_with_derived(replace(chain, read_column=read_column))
    assert result.verdict.startswith("Partly checked: 10 of 50 variables")
    assert len(indices) == 10


def test_verdict_ignores_adapted_step_size(make_run):
    columns = {"a": draw_normal(0), "stepsize__": np.ones((4, 500)) + CHAIN_OFFSETS}
    chain = make_run(columns, {"stepsize__": VariableRole.BOOKKEEPING})
    assert diagnose_run(chain, chain.variables).converged is True


def test_verdict_fails_on_disagreeing_linear_combination(make_run):
    a = draw_normal(0)
    result = diagnose_run(make_run({"a": a, "b": a + 0.01 * (draw_normal(1) + CHAIN_OFFSETS)}))
    assert result.gelman_rubin == pytest.approx(6.25, rel=0.15)
    assert result.verdict.startswith("Not converged: R−1 = 6.")


def test_verdict_fails_on_low_median_ess_with_many_variables(make_run):
    draws = draw_normal(0, (4, 90))
    chain = make_run({f"x{i}": draws for i in range(500)})
    result = diagnose_variable(chain, chain.variables[0])
    assert result.min_ess < result.ess < 400
    assert diagnose_run(chain).verdict.startswith("Too short")


def test_verdict_is_stationary_for_single_chain(make_run):
    draws = draw_normal(0)
    assert diagnose_run(make_run({"a": draws})).verdict.startswith("Converged")
    result = diagnose_run(make_run({"a": draws.reshape(1, -1)}))
    assert result.verdict.startswith("Stationary: no second chain to compare")
    assert result.converged is None
    assert diagnose_run(make_run({"a": (draws + CHAIN_OFFSETS).reshape(1, -1)})).converged is False


def test_verdict_fails_for_withheld_posterior(make_chain):
    chain = make_chain(
        {"a": [1, 2]}, raw_weights=None, withheld_reason="the weights are unreliable"
    )
    assert diagnose_run(chain).verdict == "No posterior: the weights are unreliable"
    assert diagnose_run(chain).converged is False
