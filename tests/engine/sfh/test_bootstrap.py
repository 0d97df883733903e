import multiprocessing

import numpy as np
import pytest
from scipy.optimize import nnls
from scipy.stats import norm

from posterm.engine.errors import OptionError, PostermError
from posterm.engine.sfh.bootstrap import bootstrap_de, bootstrap_nnls, generate_realisations
from posterm.engine.sfh.problem import simulate_problem
from posterm.engine.sfh.spec import SfhSpec
from posterm.engine.sfh.synthetic import build_synthetic_library


@pytest.fixture(scope="module")
def problem():
    return simulate_problem(build_synthetic_library(), SfhSpec())


def test_synthetic_library_has_realistic_condition_number(problem):
    assert problem.design.shape == (6000, 54)
    assert problem.design.min() > 0
    assert 5e4 < np.linalg.cond(problem.design) < 5e5
    assert np.flatnonzero(problem.truth).tolist() == [21, 49]


def test_bootstrap_nnls_matches_full_matrix_nnls(problem):
    fits = bootstrap_nnls(problem, 3, seed=1)
    (spectra,) = generate_realisations(problem, 3, seed=1)
    for beta, log_likelihood, flux in zip(fits.beta, fits.log_likelihood, spectra, strict=True):
        np.testing.assert_allclose(beta, nnls(problem.design, flux)[0], atol=1e-8)
        assert log_likelihood == pytest.approx(norm.logpdf(flux, problem.design @ beta, 0.02).sum())


def test_bootstrap_nnls_component_count_matches_published_value(emiles_library):
    counts = bootstrap_nnls(
        simulate_problem(emiles_library, SfhSpec()), 2000, seed=0
    ).component_counts
    assert np.median(counts) == 7
    assert 7.0 < counts.mean() < 7.35


def test_bootstrap_de_converges_to_nnls(small_library):
    problem = simulate_problem(small_library, SfhSpec())
    fits, nnls_fits = bootstrap_de(problem, 3, 0, 120), bootstrap_nnls(problem, 3, 0)
    np.testing.assert_allclose(fits.max_log_likelihood, nnls_fits.max_log_likelihood)
    np.testing.assert_allclose(fits.log_likelihood, nnls_fits.max_log_likelihood, atol=0.05)
    np.testing.assert_allclose(fits.history[:, -1], fits.log_likelihood)
    np.testing.assert_array_equal(bootstrap_de(problem, 3, 0, 120, worker_count=2).beta, fits.beta)


def test_mass_growth_inverts_column_scale(small_library):
    problem = simulate_problem(small_library, SfhSpec())
    growth = problem.compute_mass_growth(problem.column_scale * [0, 1, 0, 3])
    np.testing.assert_allclose(growth, [1, 1, 0.75, 0.75])


def test_simulation_assigns_burst_to_nearest_template(small_library):
    problem = simulate_problem(small_library, SfhSpec(burst=["4.5=2"]))
    assert problem.truth.tolist() == [0, 0, 2, 0]
    assert "template of 5 Gyr" in problem.notes[0]


@pytest.mark.parametrize(
    ("burst", "message"),
    [("1000=1", "got 1000 Gyr"), ("young=1", "got 'young'"), ("1=-1", "got '-1'")],
)
def test_simulation_rejects_invalid_burst(small_library, burst, message):
    with pytest.raises(OptionError, match=f"^burst: .*{message}"):
        simulate_problem(small_library, SfhSpec(burst=[burst]))


def test_bootstrap_de_reports_killed_worker(small_library):
    def kill_workers(_):
        for worker in multiprocessing.active_children():
            worker.kill()

    with pytest.raises(PostermError, match="process was killed"):
        bootstrap_de(
            simulate_problem(small_library, SfhSpec()),
            200,
            0,
            120,
            worker_count=2,
            progress=kill_workers,
        )
