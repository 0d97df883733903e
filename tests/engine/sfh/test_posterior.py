import json
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from arviz_stats.base import array_stats as arviz
from scipy.stats import truncnorm

from posterm.engine.sfh.experiment import run_experiment
from posterm.engine.sfh.posterior import CHAIN_COUNT
from posterm.engine.sfh.problem import simulate_problem
from posterm.engine.sfh.sampler import iterate_gibbs_sweeps
from posterm.engine.sfh.spec import SfhSpec
from posterm.engine.sfh.summary import summarise_experiment


def draw_samples(matrix, vector):
    states = islice(iterate_gibbs_sweeps(matrix, vector, 200, np.random.default_rng(0)), 20, 220)
    return np.hstack([state.copy() for state in states])


def test_sampler_matches_truncated_normal_for_independent_elements():
    means, sigmas = np.array([3, 0, -2, -1e4]), np.array([1, 1e-6, 1, 1])
    samples = draw_samples(np.diag(1 / sigmas), means / sigmas)
    expected = truncnorm(-means[:3] / sigmas[:3], np.inf, means[:3], sigmas[:3])
    np.testing.assert_allclose(samples.mean(axis=1), [*expected.mean(), 1e-4], rtol=0.015)
    np.testing.assert_allclose(samples.std(axis=1), [*expected.std(), 1e-4], rtol=0.02)


def test_sampler_matches_rejection_sampling_for_correlated_elements():
    matrix, mean = np.array([[10, 9, 9.5], [0, 1, 0.3], [0, 0, 0.8]]), np.array([0.5, -0.2, 0.3])
    untruncated = mean[:, None] + np.linalg.solve(
        matrix, np.random.default_rng(1).normal(size=(3, 2_000_000))
    )
    expected, samples = (
        untruncated[:, (untruncated > 0).all(axis=0)],
        draw_samples(matrix, matrix @ mean),
    )
    np.testing.assert_allclose(samples.mean(axis=1), expected.mean(axis=1), atol=0.005)
    np.testing.assert_allclose(np.cov(samples), np.cov(expected), atol=0.001)


def test_posterior_matches_stan(shared, emiles_library):
    stan = json.loads((shared / "ssp/reference_posterior.json").read_text())
    spec = SfhSpec(methods="posterior")
    problem = replace(simulate_problem(emiles_library, spec), flux=np.array(stan["y"]))
    np.testing.assert_allclose(problem.column_scale, stan["column_scale"], rtol=1e-6)
    np.testing.assert_allclose(problem.prior_scale, stan["prior_scale"], rtol=1e-5)
    experiment = run_experiment(problem, spec)
    summary, reference = (
        summarise_experiment(experiment)["methods"]["posterior"],
        stan["coefficients"],
    )

    samples_by_chain = experiment.coefficients["posterior"].T.reshape(54, CHAIN_COUNT, -1)
    errors = {"mean": summary["convergence"]["mcse_mean"]}
    for key, probability in (("q05", 0.05), ("q50", 0.5), ("q95", 0.95)):
        errors[key] = arviz.mcse(samples_by_chain, method="quantile", prob=probability)
    for key, error in errors.items():
        z_scores = np.subtract(summary["beta"][key], reference[key]) / np.hypot(
            error, reference[f"mcse_{key}"]
        )
        assert np.abs(z_scores).max() < 4, key
    assert summary["max_r_hat"] < 1.01
    assert summary["min_ess_bulk"] > 4000
    assert 0.001 < summary["fractional_shortfall"] < 0.002
    assert summary["predictive_coverage"] == {"true": 1, "observed": pytest.approx(0.95, abs=0.01)}
    assert summary["beta"]["q95"][21] < 0.3
    assert summary["beta"]["q95"][49] < 0.7


@pytest.mark.parametrize("noise", [0.2, 2e-5])
def test_posterior_converges_at_extreme_noise(emiles_library, noise):
    spec = SfhSpec(methods="posterior", noise=noise, draws=300)
    summary = summarise_experiment(run_experiment(simulate_problem(emiles_library, spec), spec))
    assert summary["methods"]["posterior"]["max_r_hat"] < 1.01
