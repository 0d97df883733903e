import numpy as np
import pytest

from posterm.engine.errors import OptionError
from posterm.engine.model.chain import SamplingMethod


@pytest.fixture
def two_chain_run(tmp_path, make_markov_rows):
    parts = [make_markov_rows(50, seed) for seed in range(2)]
    for number, rows in enumerate(parts, 1):
        np.savetxt(tmp_path / f"run_{number}.txt", rows)
    (tmp_path / "run.paramnames").write_text("phi\t!phi # an angle\ny*\ty_{\\rm a\\!b}\n")
    return tmp_path / "run", np.vstack(parts)


def test_cosmomc_reads_names_bounds_and_subchains(two_chain_run, read_single_run):
    root, rows = two_chain_run
    root.with_suffix(".ranges").write_text("phi -4 4 T\ny N 0.1E+02\nfixed 1 1\n")
    chain = read_single_run(root)
    phi, y = chain.variables
    assert (phi.label, phi.lower, phi.upper, phi.periodic) == (r"$\phi$", -4, 4, True)
    assert (y.role, y.lower, y.upper, y.periodic) == ("derived", None, 10, False)
    assert (chain.format, chain.sampling) == ("cosmomc", SamplingMethod.MCMC)
    assert [(subchain.name, subchain.stop) for subchain in chain.subchains] == [
        ("1", 50),
        ("2", 100),
    ]
    np.testing.assert_array_equal(chain.repeats, rows[:, 0])


def test_cosmomc_has_chi2_only_with_known_prior(two_chain_run, read_single_run):
    root, rows = two_chain_run
    chain = read_single_run(root)
    assert chain.chi2 is None
    np.testing.assert_array_equal(chain.minus2_log_posterior, 2 * rows[:, 1])
    np.testing.assert_array_equal(read_single_run(root, likelihood="nll").chi2, 2 * rows[:, 1])
    root.with_suffix(".paramnames").write_text("x\nchi2_prior*\n")
    np.testing.assert_array_equal(read_single_run(root).chi2, 2 * rows[:, 1] - rows[:, 3])


def test_cosmomc_cools_tempered_chain(tmp_path, read_single_run):
    x = np.random.default_rng(0).normal(scale=2, size=5000)  # a unit Gaussian at T = 4
    np.savetxt(tmp_path / "hot_1.txt", np.c_[np.ones_like(x), x**2 / 8, x])
    (tmp_path / "hot.inputparams").write_text("temperature = 4\n")
    (tmp_path / "hot.properties.ini").write_text("burn_removed=T\n")
    chain = read_single_run(tmp_path / "hot_1.txt")
    assert chain.weights @ x**2 == pytest.approx(1, abs=0.06)
    assert chain.warmup_removed


def test_cosmomc_likelihood_column_option_selects_parameter(two_chain_run, read_single_run):
    root, rows = two_chain_run
    chain = read_single_run(root, likelihood_column="y", likelihood="loglike", weights="none")
    np.testing.assert_array_equal(chain.chi2, -2 * rows[:, 3])
    np.testing.assert_allclose(chain.weights, 0.01)
    with pytest.raises(OptionError, match="say what y holds"):
        read_single_run(root, likelihood_column="y")


@pytest.fixture
def tempered_run(tmp_path):
    """A unit Gaussian likelihood under a flat prior, sampled at T = 4."""
    x = np.random.default_rng(0).normal(scale=2, size=5000)
    np.savetxt(tmp_path / "hot_1.txt", np.c_[np.ones_like(x), x**2 / 8, x, x**2])
    (tmp_path / "hot.paramnames").write_text("x\nchi2_data*\n")
    return tmp_path / "hot_1.txt", x


@pytest.mark.parametrize(
    ("inputs", "properties", "option"),
    [
        ("", "temperature=4", None),
        ("temperature = 8", "cooled=2", None),
        ("temperature = 8", "cooled=2\ntemperature=4", None),
        ("action = 1\ntemperature = 9\nredo_temp = 4", "", None),
        ("action = 1\ntemperature = 4\nredo_temp = 1\nredo_likelihoods = F", "", None),
        ("action = 1\ntemperature = 4\nredo_temp = 1\nredo_nochange = T", "", None),
        ("action = 0\ntemperature = 4\nredo_temp = 1", "", None),
        ("temperature = 9", "", 4),
    ],
)
def test_cosmomc_temperature_setting_precedence(
    tempered_run, read_single_run, inputs, properties, option
):
    path, x = tempered_run
    path.with_name("hot.inputparams").write_text(inputs)
    path.with_name("hot.properties.ini").write_text(properties)
    chain = read_single_run(path, temperature=option)
    assert chain.weights @ x**2 == pytest.approx(1, abs=0.06)
    np.testing.assert_allclose(chain.chi2, x**2)
    np.testing.assert_allclose(
        read_single_run(path, temperature=option, likelihood="nll").chi2, x**2
    )


@pytest.mark.parametrize("temperature", [1, 3])
def test_cosmomc_getdist_export_of_cobaya_has_chi2_and_temperature(
    tmp_path, read_single_run, temperature
):
    x = np.random.default_rng(0).normal(scale=temperature**0.5, size=5000)
    chi2, minus_log_prior = (x - 1) ** 2 / 2, (x + 1) ** 2 / 4
    tempered = (chi2 / 2 + minus_log_prior) / temperature
    np.savetxt(tmp_path / "c.txt", np.c_[np.ones_like(x), tempered, x, minus_log_prior, chi2])
    (tmp_path / "c.paramnames").write_text("x\nminuslogprior*\nchi2*\n")
    chain = read_single_run(tmp_path / "c.txt", reader="cosmomc")
    assert chain.weights @ x**2 == pytest.approx(1, abs=0.06)
    np.testing.assert_allclose(chain.chi2, chi2)
    assert [variable.role for variable in chain.variables[1:]] == ["bookkeeping"] * 2


def test_cosmomc_cooled_chain_is_mcmc_with_fractional_weights(
    tmp_path, read_single_run, make_markov_rows
):
    rows = make_markov_rows()
    rows[:, 0] *= np.exp(-rows[:, 1])
    rows[:, 1] *= 2
    np.savetxt(tmp_path / "run.txt", rows)
    (tmp_path / "run.properties.ini").write_text("cooled=2")
    chain = read_single_run(tmp_path / "run.txt", reader="cosmomc")
    assert (chain.sampling, len(chain.subchains), chain.repeats) == (SamplingMethod.MCMC, 1, None)
    np.testing.assert_allclose(chain.weights, rows[:, 0] / rows[:, 0].sum())
    np.testing.assert_allclose(chain.minus2_log_posterior, 2 * rows[:, 1])
