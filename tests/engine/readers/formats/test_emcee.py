import subprocess
import sys

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from posterm.engine.model.chain import SamplingMethod, VariableRole
from posterm.engine.options.load_spec import LoadSpec
from posterm.engine.readers import read_runs
from posterm.engine.readers.hdf5 import column_cache

WALKER_ORDER = np.arange(24).reshape(6, 4).T.ravel()

WRITER_SCRIPT = """
import os, sys, emcee, numpy as np
def log_prob(x):
    return -0.5 * (x**2).sum(axis=1) - 1
np.random.seed(1)
sampler = emcee.EnsembleSampler(
    8, 2, log_prob, vectorize=True, backend=emcee.backends.HDFBackend(sys.argv[1])
)
for step, _ in enumerate(sampler.sample(np.random.normal(size=(8, 2)), iterations=100_000)):
    if step == 2:
        print("running", flush=True)
    if os.path.exists(sys.argv[2]):
        break
"""


def test_emcee_reads_stored_steps_by_walker(runs):
    chain = runs.read_chain(runs.write_emcee(group="any/name"))
    assert (chain.format, chain.sampling, chain.notes) == ("emcee", SamplingMethod.ENSEMBLE, ())
    assert (chain.chi2, chain.warmup_removed, len(chain.subchains)) == (None, False, 4)
    assert_array_equal(chain.column("theta[1]"), runs.b[WALKER_ORDER])
    assert_allclose(chain.minus2_log_posterior, -2 * runs.log_posterior[WALKER_ORDER])


@pytest.mark.parametrize("name", ["log_likelihood", "lnprior"])
def test_emcee_named_blob_gives_likelihood(runs, name):
    blobs = np.zeros(24, [(name, float), ("text", "S3"), ("pair", float, 2)])
    blobs[name] = runs.log_prior if "prior" in name else runs.loglike
    blobs["pair"][:, 1] = runs.b
    chain = runs.read_chain(runs.write_emcee(blobs))
    assert_allclose(chain.chi2, -2 * runs.loglike[WALKER_ORDER])
    assert_array_equal(chain.column("pair[1]"), runs.b[WALKER_ORDER])
    assert chain.get_variable("pair[1]").role is VariableRole.DERIVED


def test_emcee_prior_blob_gives_gaussian_prior(runs):
    blobs = np.zeros(24, [("log_likelihood", float), ("log_prior", float)])
    blobs["log_likelihood"], blobs["log_prior"] = runs.loglike, -(((runs.a - 1) / 2) ** 2) / 2
    first, second = runs.read_chain(runs.write_emcee(blobs)).variables[:2]
    assert first.gaussian_prior == pytest.approx((1, 2))
    assert second.gaussian_prior is None


def test_emcee_unnamed_blob_needs_likelihood_option(runs):
    path = runs.write_emcee(np.stack([runs.a, runs.loglike], axis=1))
    assert runs.read_chain(path).chi2 is None
    chain = runs.read_chain(path, likelihood_column="blob[1]", likelihood="loglike")
    assert_allclose(chain.chi2, -2 * runs.loglike[WALKER_ORDER])


def test_emcee_rows_outside_prior_have_zero_weight(runs):
    chain = runs.read_chain(
        runs.write_emcee(log_prob=np.where(np.arange(24) == 0, -np.inf, runs.a))
    )
    assert_allclose(chain.weights, [0] + [1 / 23] * 23)


def test_emcee_drops_counted_but_unstored_step(runs):
    with h5py.File(path := runs.write_emcee(), "a") as file:
        file["mcmc"].attrs["iteration"] = 7
    assert runs.read_chain(path).row_count == 24


def test_emcee_prefers_default_group_and_notes_others(runs):
    runs.write_emcee(group="burn")
    assert runs.read_chain(runs.write_emcee()).notes == ("Read the run /mcmc, not /burn.",)


def test_emcee_reads_consistently_without_blocking_writer(tmp_path, monkeypatch):
    emcee = pytest.importorskip("emcee")
    path, stop_file = tmp_path / "live.h5", tmp_path / "stop"
    command = [sys.executable, "-c", WRITER_SCRIPT, path, stop_file]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as writer:
        try:
            assert writer.stdout.readline() == "running\n"
            snapshots = []
            while writer.poll() is None and (
                len(snapshots) < 40 or snapshots[-1].row_count < 8 * 100
            ):
                # Alternate between eager reads and the lazy column reads of a large run.
                monkeypatch.setattr(column_cache, "MAX_EAGER_VALUES", 10**6 * (len(snapshots) % 2))
                snapshots += read_runs([path], LoadSpec())
                snapshots[-1].column("theta[1]")
        finally:
            stop_file.touch()
    assert writer.returncode == 0
    assert snapshots[-1].row_count > snapshots[0].row_count
    backend = emcee.backends.HDFBackend(path, read_only=True)
    samples, log_prob = backend.get_chain(), backend.get_log_prob()
    for chain in snapshots:
        step_count = chain.row_count // 8
        assert_array_equal(chain.column("theta[1]"), samples[:step_count, :, 1].T.ravel())
        assert_array_equal(chain.minus2_log_posterior, -2 * log_prob[:step_count].T.ravel())
