import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest
from arviz_stats.base import array_stats as arviz
from scipy.signal import lfilter

from posterm.engine.analysis.convergence.run import diagnose_run
from posterm.engine.analysis.convergence.variable import diagnose_variable, estimate_density_ess
from posterm.engine.analysis.evidence import compute_bayes_factors
from posterm.engine.model.chain import Evidence, SamplingMethod, VariableRole, tile_subchains
from posterm.engine.options.load_spec import LoadSpec
from posterm.engine.transforms import apply_transforms


def simulate_ar1(rho, shape, seed=0):
    """Return unit-variance AR(1) chains whose autocorrelation time is (1 + rho) / (1 − rho)."""
    noise = np.random.default_rng(seed).normal(size=(shape[0], shape[1] + 500))
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], noise)[:, 500:]


@pytest.fixture(scope="module")
def make_markov_chain(make_chain):
    def build_chain(chains, sampling=SamplingMethod.MCMC, extra_columns=(), **fields):
        subchains = tile_subchains([str(i) for i in range(len(chains))], list(map(len, chains)))
        columns = {"x": np.concatenate(chains), **dict(extra_columns)}
        return make_chain(columns, sampling=sampling, subchains=subchains, **fields)

    return build_chain


def diagnose_x(chain):
    return diagnose_variable(chain, chain.get_variable("x"))


DRAW_FACTORIES = {
    "independent": lambda: simulate_ar1(0, (4, 1000)),
    "slowly mixing": lambda: simulate_ar1(0.97, (4, 1001)),
    "antithetic": lambda: simulate_ar1(-0.6, (2, 501)),
    "offset chain": lambda: simulate_ar1(0.5, (3, 400)) + np.array([[0], [0], [2]]),
    "unequal widths": lambda: simulate_ar1(0.5, (2, 400)) * np.array([[1], [3]]),
    "heavy tails": lambda: simulate_ar1(0.8, (4, 800)) / simulate_ar1(0.8, (4, 800), 1),
    "discrete": lambda: np.rint(simulate_ar1(0.7, (4, 500))),
    "very short": lambda: simulate_ar1(0.3, (2, 9)),
    "large offset": lambda: 2459000.5 + 1e-5 * simulate_ar1(0.5, (4, 500)),
    "long": lambda: np.exp(2 * simulate_ar1(0.9, (4, 80_001))),
    "long and well mixed": lambda: simulate_ar1(0.2, (4, 30_000)),
    "long with unequal widths": lambda: simulate_ar1(0.99, (2, 60_000)) * np.array([[1], [1.6]]),
    "long with narrow modes": lambda: (
        1e-5 * simulate_ar1(0.5, (2, 60_000)) + (simulate_ar1(0.9, (2, 60_000), 1) > 0)
    ),
}


@pytest.mark.parametrize("name", DRAW_FACTORIES)
def test_diagnostics_match_arviz(make_markov_chain, name):
    draws = DRAW_FACTORIES[name]()
    result = diagnose_x(make_markov_chain(draws))
    assert result.r_hat == pytest.approx(arviz.rhat(draws), abs=2e-4)
    assert result.ess_bulk == pytest.approx(arviz.ess(draws), rel=0.005)
    expected_tail_ess = arviz.ess(draws, method="tail", prob=(0.05, 0.95))
    assert result.ess_tail == pytest.approx(expected_tail_ess, rel=0.005)
    assert result.mcse_mean == pytest.approx(arviz.mcse(draws), rel=0.005)


def test_diagnostics_scale_with_variable(make_markov_chain):
    draws = simulate_ar1(0.5, (4, 500))
    unscaled, scaled = (
        diagnose_x(make_markov_chain(draws)),
        diagnose_x(make_markov_chain(5e-45 + 1e-45 * draws)),
    )
    assert scaled.mcse_mean / 1e-45 == pytest.approx(unscaled.mcse_mean, rel=1e-4)
    assert scaled.ess_bulk == pytest.approx(unscaled.ess_bulk)


def test_multiplicities_equal_repeated_rows(make_markov_chain):
    draws = simulate_ar1(0.6, (3, 2000))
    repeats = np.random.default_rng(1).geometric(0.3, draws.shape)
    weights = repeats.ravel().astype(float)
    compact = diagnose_x(make_markov_chain(draws, repeats=weights, raw_weights=weights))
    assert compact == diagnose_x(
        make_markov_chain(list(map(np.repeat, draws, repeats, strict=False)))
    )
    large_repeats = diagnose_x(make_markov_chain(draws, repeats=weights * 1e9, raw_weights=weights))
    assert large_repeats.ess_bulk == pytest.approx(compact.ess_bulk, rel=0.05)


def test_ess_includes_chains_of_unequal_length(make_markov_chain):
    draws = simulate_ar1(0.8, (3, 40_000))
    result = diagnose_x(make_markov_chain([draws[0], [], draws[1, :10_000], [0.3], draws[2, :60]]))
    assert result.ess_bulk == pytest.approx(50_060 / 9, rel=0.12)
    assert result.converged


@pytest.mark.parametrize("chains", [[[1.0], [2.0]], [[1.0] * 9] * 2, [[1, 2, np.nan, 3, np.inf]]])
def test_diagnose_variable_returns_none_for_degenerate_chains(make_markov_chain, chains):
    chain = make_markov_chain(chains)
    assert diagnose_x(chain) is None
    assert diagnose_run(chain).converged is False


def test_verdict_fails_for_chains_stuck_at_different_values(make_markov_chain):
    assert diagnose_run(make_markov_chain([[1.0] * 50, [2.0] * 50])).verdict.startswith(
        "Not converged"
    )


def test_periodic_variable_is_unwrapped_before_diagnosis(make_markov_chain):
    draws = 0.1 * simulate_ar1(0.5, (4, 1000))
    wrapped = apply_transforms(make_markov_chain(draws), LoadSpec(period="x=0,6", burn_in=0))
    assert diagnose_x(wrapped).mcse_mean == pytest.approx(
        diagnose_x(make_markov_chain(draws)).mcse_mean, rel=1e-3
    )


def test_mcse_matches_scatter_of_reweighted_mean(make_markov_chain):
    spec = LoadSpec(add_chi2="(x-1)^2", where="x>0", burn_in=0)
    chains = [
        apply_transforms(make_markov_chain(simulate_ar1(0.7, (2, 1000), seed)), spec)
        for seed in range(150)
    ]
    scatter = np.std([chain.weights @ chain.column("x") for chain in chains])
    assert np.mean([diagnose_x(c).mcse_mean for c in chains]) == pytest.approx(scatter, rel=0.15)
    assert (
        diagnose_x(chains[0]).ess_bulk
        < 0.6 * diagnose_x(make_markov_chain(simulate_ar1(0.7, (2, 1000)))).ess_bulk
    )


def test_gelman_rubin_matches_getdist(make_markov_chain):
    from getdist import MCSamples

    x, lengths = simulate_ar1(0.9, (3, 900)), [900, 500, 700]
    y = 1e3 * (x + 0.3 * simulate_ar1(0.95, (3, 900), 1))
    xs, ys = ([row[:n] for row, n in zip(v, lengths, strict=True)] for v in (x, y))
    counts = [np.random.default_rng(n).geometric(0.4, n).astype(float) for n in lengths]
    samples = [np.column_stack(pair) for pair in zip(xs, ys, strict=True)]
    expected = MCSamples(samples=samples, weights=counts, loglikes=counts).getGelmanRubin()
    weights = np.concatenate(counts)
    extra_columns = {"y": np.concatenate(ys), "fixed": np.full(2100, 0.1), "z": np.arange(2100)}
    chain = make_markov_chain(xs, extra_columns=extra_columns, repeats=weights, raw_weights=weights)
    *sampled, z = chain.variables
    chain = replace(chain, variables=(*sampled, replace(z, role=VariableRole.DERIVED)))
    assert diagnose_run(chain).gelman_rubin == pytest.approx(expected, rel=1e-9)


def test_ensemble_autocorrelation_time_matches_emcee(make_markov_chain):
    import emcee

    sampler = emcee.EnsembleSampler(16, 2, lambda p: -0.5 * (p**2).sum(axis=1), vectorize=True)
    state = emcee.State(simulate_ar1(0, (16, 2)), random_state=np.random.RandomState(0).get_state())
    sampler.run_mcmc(state, 2500)
    walkers = sampler.get_chain()[:, :, 0].T
    chain = make_markov_chain(walkers, SamplingMethod.ENSEMBLE)
    result, expected_tau = diagnose_x(chain), sampler.get_autocorr_time()[0]
    assert result.autocorrelation_time == pytest.approx(expected_tau, rel=1e-4)
    assert result.ess_bulk == pytest.approx(walkers.size / expected_tau, rel=0.25)
    assert (result.r_hat, result.converged) == (None, True)
    assert (
        "of the 50"
        in diagnose_run(make_markov_chain(walkers[:, :300], SamplingMethod.ENSEMBLE)).verdict
    )
    walkers[3] += 10
    assert (
        "walkers disagree on x"
        in diagnose_run(make_markov_chain(walkers, SamplingMethod.ENSEMBLE)).verdict
    )


def test_ensemble_ess_counts_correlated_walkers_once(make_markov_chain):
    walkers = simulate_ar1(0.8, (1, 9000)) + 0.01 * simulate_ar1(0.8, (20, 9000), 1)
    assert diagnose_x(
        make_markov_chain(walkers, SamplingMethod.ENSEMBLE)
    ).ess_bulk == pytest.approx(1000, rel=0.25)


def test_density_ess_decreases_with_autocorrelation(make_markov_chain, make_chain):
    def estimate_x_ess(chain):
        return estimate_density_ess(chain, chain.get_variable("x"))

    draws = simulate_ar1(0, (2, 5000))
    assert estimate_x_ess(make_markov_chain(draws)) == pytest.approx(10_000, rel=0.1)
    assert estimate_x_ess(make_markov_chain(np.repeat(draws, 5, axis=1))) == pytest.approx(
        10_000, rel=0.1
    )
    assert estimate_x_ess(make_markov_chain(simulate_ar1(0.98, (2, 5000)))) < 2000
    assert estimate_x_ess(make_chain({"x": draws[0]})) is None


def test_verdict_status_matches_diagnostics(make_markov_chain):
    draws = simulate_ar1(0.2, (4, 1000))
    assert diagnose_run(make_markov_chain(draws)).verdict.startswith("Converged: R̂ ≤ 1.00")
    assert diagnose_run(make_markov_chain(simulate_ar1(-0.2, (2, 100)))).verdict.startswith(
        "Too short: ESS = "
    )
    flags = np.arange(4000) % 1000 < 2
    run = diagnose_run(make_markov_chain(draws, divergent=flags, max_depth_hit=flags & False))
    assert (run.converged, run.divergences, run.max_depth_hits) == (False, 8, 0)
    assert run.verdict.startswith("Doubtful")
    draws[0] += 1
    offset_chain = make_markov_chain(draws)
    assert diagnose_run(offset_chain).verdict.startswith("Not converged: R̂ = 1.")
    assert diagnose_run(apply_transforms(offset_chain, LoadSpec(exclude="0"))).converged


def test_nested_runs_report_evidence_and_bayes_factor(make_chain):
    def build_nested_run(name, *evidence):
        fields = {"name": name, "sampling": SamplingMethod.NESTED, "evidence": Evidence(*evidence)}
        return make_chain({"x": np.arange(50)}, **fields)

    a, b = build_nested_run("a", -13.456, 0.3), build_nested_run("b", -10.0, 0.4)
    assert diagnose_x(a) is None
    assert diagnose_run(a).verdict == "ln Z = −13.46 ± 0.30, 50 effective samples"
    (factor,) = compute_bayes_factors([a, make_chain({"x": [1]}), b])
    assert factor.text == "ln B = 3.46 ± 0.50 for b over a (moderate)"


def test_cached_results_do_not_retain_chain(make_markov_chain):
    chain = make_markov_chain(simulate_ar1(0, (2, 50)))
    diagnose_run(chain)
    chain_ref = weakref.ref(chain)
    del chain
    gc.collect()
    assert chain_ref() is None
