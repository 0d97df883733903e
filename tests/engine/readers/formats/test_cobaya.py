import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from posterm.engine.model.chain import Evidence, SamplingMethod, VariableRole


def test_cobaya_reads_run_with_yaml_metadata(runs):
    chain = runs.read_chain(runs.write_cobaya())
    a, b = chain.variables[:2]
    assert (chain.format, chain.sampling, chain.notes) == ("cobaya", SamplingMethod.MCMC, ())
    assert (a.label, a.lower, a.upper, a.periodic) == (r"$\alpha$", -4, 4, True)
    assert (b.role, b.lower, b.upper) == (VariableRole.DERIVED, 1e-5, None)
    assert {variable.role for variable in chain.variables[2:]} == {VariableRole.BOOKKEEPING}
    assert [(subchain.start, subchain.stop) for subchain in chain.subchains] == [(0, 10), (10, 24)]
    assert_array_equal(chain.repeats, runs.counts)
    assert_allclose(chain.chi2, -2 * runs.loglike)
    assert_allclose(chain.minus2_log_posterior, -2 * runs.log_posterior)


@pytest.mark.parametrize("has_yaml", [True, False])
def test_cobaya_cools_tempered_run(runs, has_yaml):
    root = runs.write_cobaya(temperature=4)
    if not has_yaml:
        root.with_name("run.updated.yaml").unlink()
    chain = runs.read_chain(root)
    expected = runs.counts * np.exp(0.75 * runs.log_posterior)
    assert_allclose(chain.weights, expected / expected.sum(), rtol=1e-6)
    assert_allclose(chain.minus2_log_posterior, -2 * runs.log_posterior, rtol=1e-6)
    assert_array_equal(chain.repeats, runs.counts)
    assert "temperature 4" in chain.notes[0]


def test_cobaya_post_run_is_separate_and_not_cooled_twice(runs):
    runs.write_cobaya(temperature=4)
    post_root = runs.write_cobaya("run.post.bao")
    runs.write_text("run.post.bao.updated.yaml", "sampler: {mcmc: {temperature: 4}}")
    assert runs.read_chain(runs.directory / "run").row_count == runs.row_count
    assert_allclose(runs.read_chain(post_root).weights, runs.counts / runs.counts.sum())


@pytest.mark.parametrize(
    ("prior", "bounds"),
    [
        ("[-4, 4]", (-4, 4)),
        ("{dist: uniform, loc: -4, scale: 8}", (-4, 4)),
        ("{dist: norm, min: 0, max: 1}", (None, None)),
        ("{dist: halfnorm, loc: -2, scale: 3}", (-2, None)),
        ("{dist: truncnorm, loc: 1, scale: 2, a: -2, b: .inf}", (-3, None)),
        ("{dist: truncnorm, loc: 1, scale: 2, min: -3, max: 4}", (-3, 4)),
        ("{dist: loguniform, a: 1e-3, b: 10}", (1e-3, 10)),
        ("{dist: [odd], min: {}}", (None, None)),
    ],
)
def test_cobaya_bounds_equal_prior_support(runs, prior, bounds):
    a = runs.read_chain(runs.write_cobaya(prior=prior)).get_variable("a")
    assert (a.lower, a.upper) == bounds


def test_cobaya_polychord_run_is_nested_with_evidence(runs):
    runs.write_text("run.logZ", "# log-evidence\nlogZ: -9.5\nlogZstd: 0.25\n")
    chain = runs.read_chain(runs.write_cobaya(sampler="polychord"))
    assert (chain.sampling, chain.subchains) == (SamplingMethod.NESTED, ())
    assert chain.evidence == Evidence(-9.5, 0.25)


def test_cobaya_evaluate_and_minimum_files_have_no_weights(runs):
    assert runs.read_chain(runs.write_cobaya(sampler="evaluate")).weights is None
    runs.write_cobaya()
    first_row = (runs.directory / "run.1.txt").read_text().splitlines(keepends=True)[:2]
    optimum = runs.read_chain(runs.write_text("run.minimum.txt", "".join(first_row)))
    assert (optimum.weights, optimum.get_variable("a").upper) == (None, 4)
    assert runs.read_chain(runs.directory).row_count == runs.row_count


def test_cobaya_reads_samples_despite_invalid_yaml(runs):
    root = runs.write_cobaya()
    runs.write_text("run.updated.yaml", "params: [")
    chain = runs.read_chain(root)
    assert_allclose(chain.column("a"), runs.a)
    assert "run.updated.yaml" in chain.notes[0]


@pytest.mark.parametrize("temperature", [1, 2])
def test_cobaya_temperature_option_overrides_files(runs, temperature):
    chain = runs.read_chain(runs.write_cobaya(temperature=4), temperature=temperature)
    expected = runs.counts * np.exp((1 - 1 / temperature) * runs.log_posterior)
    assert_allclose(chain.weights, expected / expected.sum(), rtol=1e-6)


@pytest.mark.parametrize("renames", ["omegabh2", "[omega_b, omegabh2]"])
def test_cobaya_renames_are_aliases(runs, renames):
    chain = runs.read_chain(runs.write_cobaya(prior=f"[-4, 4]\n    renames: {renames}"))
    assert chain.get_variable("omegabh2").name == "a"


@pytest.mark.parametrize("minimiser_target", ["minimum", "bestfit"])
def test_cobaya_minimiser_point_is_best_fit(runs, minimiser_target):
    root = runs.write_cobaya()
    header = (runs.directory / "run.1.txt").read_text().splitlines(keepends=True)[0]
    minus_log_posterior = -runs.log_posterior.max() - 0.01
    row = runs.format_rows([1], minus_log_posterior, 1, 5, 1.5, 1.5, 6, 6)
    runs.write_text(f"run.{minimiser_target}.txt", header + row)
    chain = runs.read_chain(root)
    assert (chain.sample_count, chain.best_row, chain.min_chi2) == (24, 24, 6)
    assert (chain.column("a")[24], chain.column("b")[24], chain.weights[24]) == (1, 5, 0)
