import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from posterm.engine.errors import PostermError
from posterm.engine.model.chain import SamplingMethod


def test_arviz_reads_posterior_and_sample_stats(runs):
    chain = runs.read_chain(runs.write_arviz())
    assert (chain.format, chain.warmup_removed, chain.notes) == ("arviz", True, ())
    assert [
        (variable.name, variable.label, variable.vector) for variable in chain.variables[:3]
    ] == [
        ("a", "a", None),
        ("v[0]", "v[left]", "v"),
        ("v[1]", "v[right]", "v"),
    ]
    assert [(subchain.start, subchain.stop) for subchain in chain.subchains] == [(0, 12), (12, 24)]
    assert_array_equal(chain.column("a"), runs.a)
    assert_array_equal(chain.column("v[1]"), -runs.b)
    assert_array_equal(chain.divergent, runs.a > 1.5)
    assert_allclose(chain.chi2, -2 * runs.loglike)
    assert_allclose(chain.minus2_log_posterior, -2 * runs.log_posterior)


@pytest.mark.parametrize(
    ("version", "sign", "has_energy"),
    [("0.22.0", -1, False), ("0.23.4", 1, False), ("1.0.0", 1, False), ("0.23.4", -1, True)],
)
def test_arviz_corrects_sign_of_numpyro_lp(runs, version, sign, has_energy):
    statistics = {"lp": sign * runs.log_posterior}
    if has_energy:
        statistics["energy"] = runs.counts - runs.log_posterior
    path = runs.write_arviz(None, statistics, inference_library="numpyro", arviz_version=version)
    assert_allclose(runs.read_chain(path).minus2_log_posterior, -2 * runs.log_posterior)


def test_arviz_drops_nan_padding(runs):
    padding = np.where(np.arange(24) < 20, 0, np.nan)
    chain = runs.read_chain(
        runs.write_arviz({"a": runs.a + padding}, {"lp": runs.log_posterior + padding})
    )
    assert [(subchain.start, subchain.stop) for subchain in chain.subchains] == [(0, 12), (12, 20)]
    assert_array_equal(chain.column("a"), runs.a[:20])
    assert_allclose(chain.chi2, -2 * runs.loglike[:20])


def test_arviz_emcee_run_has_burn_in_and_no_likelihood(runs):
    chain = runs.read_chain(runs.write_arviz(inference_library="emcee"))
    assert (chain.sampling, chain.warmup_removed, chain.chi2) == (
        SamplingMethod.ENSEMBLE,
        False,
        None,
    )


def test_arviz_rejects_file_without_posterior(runs):
    with h5py.File(path := runs.write_arviz(), "a") as file:
        del file["posterior"]
    with pytest.raises(PostermError, match="no posterior group"):
        runs.read_chain(path)


@pytest.mark.parametrize(
    "name", ["reached_max_treedepth", "reached_max_tree_depth", "maxdepth_reached"]
)
def test_arviz_reads_max_tree_depth_flag_aliases(runs, name):
    chain = runs.read_chain(runs.write_arviz(statistics={name: np.arange(24) < 5}))
    assert chain.max_depth_hit.sum() == 5
