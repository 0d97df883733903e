import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from posterm.engine.model.chain import SamplingMethod, VariableRole


def test_montepython_removes_scale_factors(runs):
    chain = runs.read_chain(runs.write_montepython(), temperature=1)
    omega, h = chain.variables
    assert (chain.format, chain.notes, len(chain.subchains)) == ("montepython", (), 2)
    assert (omega.name, omega.label) == ("omega_b", r"$\omega_{b}$")
    assert (omega.lower, omega.upper, h.role) == (-0.01, None, VariableRole.DERIVED)
    assert_allclose(chain.column(omega), runs.a / 100)
    assert_allclose(chain.column(h), runs.b)
    assert_allclose(chain.chi2, -2 * runs.loglike)
    assert_array_equal(chain.repeats, runs.counts)


@pytest.mark.parametrize("name", ["", "log.param", "2020-01-01_9_.paramnames"])
def test_montepython_opens_from_directory_or_sidecar(runs, name):
    runs.write_montepython()
    assert runs.read_chain(runs.directory / name).row_count == runs.row_count


@pytest.mark.parametrize(
    ("name", "label", "scale"),
    [("w", "10^{-2}w", 0.01), ("w", "50~w", 50), ("w", "w", 1), ("10^{-2}w", "10^{-2}w", 1)],
)
def test_montepython_takes_scale_from_label_without_log_param(runs, name, label, scale):
    root = runs.write_montepython()
    (runs.directory / "log.param").unlink()
    runs.write_text("2020-01-01_9_.paramnames", f"{name} \t {label} \nh \t h \n")
    chain = runs.read_chain(root)
    assert_allclose(chain.column(name), runs.a * scale)
    assert_allclose(chain.chi2, -2 * runs.loglike)
    assert chain.get_variable(name).label == f"${name}$"
    assert "log.param is missing" in chain.notes[0]


def test_montepython_does_not_scale_derived_lkl(runs):
    root = runs.write_montepython()
    log_param = runs.directory / "log.param"
    log_param.write_text(log_param.read_text().replace("1, 'derived'", "0.01, 'derived_lkl'"))
    runs.write_text("2020-01-01_9_.paramnames", "omega_b \t w \nh \t 10^{-2}h \n")
    chain = runs.read_chain(root)
    assert_allclose(chain.column("h"), runs.b)
    assert chain.get_variable("h").label == "$h$"


def test_montepython_temperature_option_cools_weights_and_restores_chi2(runs):
    root = runs.write_montepython()
    assert any("--temperature" in note for note in runs.read_chain(root).notes)
    chain = runs.read_chain(root, temperature=4)
    expected = runs.counts * np.exp(3 * runs.loglike)
    assert_allclose(chain.weights, expected / expected.sum())
    assert_allclose(chain.chi2, -8 * runs.loglike)
    assert_array_equal(chain.repeats, runs.counts)


@pytest.mark.parametrize("name", ["", "log.param", "2020-01-01_9_", "2020-01-02_5__1.txt"])
def test_montepython_groups_all_batches_in_directory(runs, name):
    runs.write_montepython()
    runs.write_text("2020-01-02_5__1.txt", runs.format_rows(1, 3, runs.b[:6], runs.a[:6]))
    chain = runs.read_chain(runs.directory / name)
    assert (chain.name, len(chain.subchains)) == (runs.directory.name, 3)
    assert_allclose(chain.column("omega_b"), np.r_[runs.a, runs.b[:6]] / 100)


def test_montepython_restart_replaces_copied_file(runs):
    runs.write_montepython()
    original = runs.directory / "2020-01-01_9__2.txt"
    runs.write_text("2020-01-01_15__1.txt", original.read_text() + runs.format_rows(1, 3, [7], 8))
    chain = runs.read_chain(runs.directory)
    assert_allclose(chain.column("omega_b"), np.r_[runs.a, 7] / 100)
    assert runs.read_chain(original, single_file=True).row_count == 12


def test_montepython_burn_in_covers_last_proposal_update(runs):
    root = runs.write_montepython()
    lines = runs.format_rows(runs.counts, -runs.loglike, runs.a, runs.b).splitlines(keepends=True)
    for index in (8, 3):
        lines.insert(index, "# After 1 accepted steps: update proposal with max(R-1) = 0.5\n")
    runs.write_text("2020-01-01_9__1.txt", "".join(lines))
    chain = runs.read_chain(root)
    assert [subchain.burn_in for subchain in chain.subchains] == [8, 0]
    assert_array_equal(chain.weights == 0, np.arange(36) < 8)
    assert_allclose(chain.chi2[:24], -2 * runs.loglike)


def test_montepython_converted_samples_are_nested(runs):
    runs.write_montepython()
    body = runs.format_rows(runs.counts / 48, -runs.loglike, runs.a, runs.b)
    chain = runs.read_chain(runs.write_text("chain_NS__accepted.txt", body))
    assert (chain.sampling, chain.subchains) == (SamplingMethod.NESTED, ())
    assert_allclose(chain.column("omega_b"), runs.a / 100)
