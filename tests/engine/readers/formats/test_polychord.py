import numpy as np
import pytest

from posterm.engine.errors import PostermError
from posterm.engine.model.chain import Evidence, SamplingMethod


def test_polychord_is_detected_despite_paramnames(tmp_path, read_single_run, nested_rows):
    np.savetxt(tmp_path / "g.txt", nested_rows)
    np.savetxt(tmp_path / "g_prior.txt", nested_rows[:9])
    np.savetxt(tmp_path / "g_equal_weights.txt", np.c_[np.ones(600), nested_rows[:, 1:]])
    (tmp_path / "g.paramnames").write_text("x\ny* y_2\n")
    (tmp_path / "g.stats").write_text("  - as log(Z) = mu +/- sigma.\nlog(Z) = -0.3E+001 +/- 0.2\n")
    for name, sampling in (
        ("", SamplingMethod.NESTED),
        ("g_equal_weights.txt", SamplingMethod.DRAWS),
    ):
        chain = read_single_run(tmp_path / name)
        assert (chain.format, chain.sampling) == ("polychord", sampling)
        assert (chain.min_chi2, chain.evidence) == (nested_rows[:, 1].min(), Evidence(-3, 0.2))
        assert chain.get_variable("y").role == "derived"


@pytest.mark.parametrize("is_finished", [True, False])
def test_polychord_birth_weights_recover_posterior(tmp_path, read_single_run, is_finished):
    # ln L = −x on a flat prior from 0 to 20, so x is exponential with a mean of 1.
    rng = np.random.default_rng(0)
    live, dead = [(x, -x, -1e30) for x in rng.uniform(0, 20, 200)], []
    for _ in range(700):
        live.sort()
        dead.append(worst := live.pop())
        live.append((x := rng.uniform(0, worst[0]), -x, worst[1]))
    np.savetxt(tmp_path / "g_dead-birth.txt", dead + live * is_finished)
    np.savetxt(tmp_path / "g_phys_live-birth.txt", live)
    chain = read_single_run(tmp_path / "g_dead-birth.txt")
    assert (chain.format, chain.row_count, chain.notes) == ("polychord", 900, ())
    assert chain.weights @ chain.column("p2") == pytest.approx(1, abs=0.15)


def test_polychord_dead_file_has_loglike_first_and_no_weights(tmp_path, read_single_run):
    np.savetxt(tmp_path / "g_dead.txt", [[-3, 10, 20], [-1, 11, 21]])
    chain = read_single_run(tmp_path / "g_dead.txt")
    assert (chain.weights, chain.min_chi2, chain.column("p2").tolist()) == (None, 2, [10, 11])


@pytest.mark.parametrize("uninitialised_row", [[1, -0.0, 0, 2e-317], [1, -0.0, 0, 0]])
def test_polychord_drops_uninitialised_first_row(
    tmp_path, read_single_run, nested_rows, uninitialised_row
):
    np.savetxt(tmp_path / "g.txt", np.vstack([uninitialised_row, nested_rows]))
    (tmp_path / "g.stats").write_text("log(Z) = -0.3E+001 +/- 0.2\n")
    chain = read_single_run(tmp_path / "g.txt")
    assert (chain.row_count, chain.min_chi2, chain.evidence) == (600, nested_rows[:, 1].min(), None)
    np.testing.assert_allclose(chain.weights, nested_rows[:, 0])


def test_polychord_retains_valid_row_with_zero_chi2(tmp_path, read_single_run, nested_rows):
    np.savetxt(tmp_path / "g.txt", np.vstack([nested_rows, [1e-4, 0, 0, 0]]))
    (tmp_path / "g.stats").write_text("log(Z) = -0.3E+001 +/- 0.2\n")
    assert read_single_run(tmp_path / "g.txt").row_count == 601


@pytest.mark.parametrize("name", ["g.txt", "g_dead.txt"])
def test_polychord_cobaya_terms_give_chi2(tmp_path, read_single_run, nested_rows, name):
    weights, minus2_log_posterior, x, y = nested_rows.T
    log_prior = -(x**2) / 4
    loglike = -minus2_log_posterior / 2 - log_prior
    parameters = np.c_[x, y, log_prior, loglike - 1, np.ones(600)]
    np.savetxt(tmp_path / "g.txt", np.c_[weights, minus2_log_posterior, parameters])
    np.savetxt(tmp_path / "g_dead.txt", np.c_[-minus2_log_posterior / 2, parameters])
    (tmp_path / "g.paramnames").write_text("x\ny\nlogprior__0*\nloglike__a*\nloglike__b*\n")
    (tmp_path / "g.stats").write_text("log(Z) = -0.3E+001 +/- 0.2\n")
    chain = read_single_run(tmp_path / name)
    np.testing.assert_allclose(chain.chi2, -2 * loglike)
    np.testing.assert_allclose(chain.minus2_log_posterior, minus2_log_posterior)
    assert chain.get_variable("loglike__a").role == "bookkeeping"


def test_polychord_unfinished_run_requires_live_points(tmp_path, read_single_run, nested_rows):
    points = np.c_[nested_rows[:, 2:], -nested_rows[:, 1] / 2]
    points = np.c_[points, np.r_[np.full(50, -1e30), points[:-50, 2]]]
    np.savetxt(tmp_path / "g.txt", nested_rows[:200])
    np.savetxt(tmp_path / "g_dead-birth.txt", points[:200])
    (tmp_path / "g.stats").write_text("log(Z) = -0.3E+001 +/- 0.2\n nlive:   50\n")
    with pytest.raises(PostermError, match="lacks the likelihood's maximum"):
        read_single_run(tmp_path / "g.txt")
    np.savetxt(tmp_path / "g_phys_live-birth.txt", points[200:250])
    chain = read_single_run(tmp_path / "g.txt")
    assert (chain.row_count, chain.min_chi2, chain.evidence) == (250, nested_rows[249, 1], None)
