import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from posterm.engine.errors import PostermError
from posterm.engine.readers.formats import npy


class FailOnUnpickle:
    def __reduce__(self):
        return pytest.fail, ("a pickle was loaded",)


def test_npy_matrix_columns_are_all_parameters(runs):
    chain = runs.read_chain(runs.write_npy())
    assert (chain.chi2, len(chain.variables)) == (None, 2)
    assert_array_equal(chain.column("x[1]"), runs.b)
    assert_allclose(chain.weights, 1 / 24)


def test_npy_options_assign_column_roles(runs):
    np.save(
        path := runs.directory / "m.npy", np.stack([runs.counts, -runs.loglike, runs.a], axis=1)
    )
    chain = runs.read_chain(path, weights="x[0]", likelihood_column="x[1]", likelihood="nll")
    assert_allclose(chain.weights, runs.counts / runs.counts.sum())
    assert_allclose(chain.chi2, -2 * runs.loglike)


def test_record_fields_and_archive_keys_name_columns(runs):
    np.save(records := runs.directory / "r.npy", np.rec.fromarrays([runs.a, runs.b], names="a,b"))
    assert_array_equal(runs.read_chain(records).column("b"), runs.b)
    assert_allclose(runs.read_chain(runs.write_npz()).weights, runs.counts / runs.counts.sum())


def test_npz_applies_name_list_and_skips_other_arrays(runs):
    matrix = np.stack([runs.a, runs.b], axis=1)
    other_arrays = {"covariance": np.eye(2), "seed": 1, "model": np.array([FailOnUnpickle()])}
    np.savez(path := runs.directory / "m.npz", samples=matrix, names=["a", "b"], **other_arrays)
    chain = runs.read_chain(path)
    assert [variable.name for variable in chain.variables] == ["a", "b"]
    assert [note.split(":")[0] for note in chain.notes] == ["Left out model", "Left out covariance"]


@pytest.mark.parametrize("max_loaded_bytes", [0, npy.MAX_LOADED_BYTES])
def test_npy_rejects_pickles(runs, monkeypatch, max_loaded_bytes):
    monkeypatch.setattr(npy, "MAX_LOADED_BYTES", max_loaded_bytes)
    np.save(path := runs.directory / "p.npy", np.array([FailOnUnpickle()]))
    with pytest.raises(PostermError, match="pickled"):
        runs.read_chain(path)


def test_npy_rejects_huge_declared_shape(runs):
    with (path := runs.directory / "huge.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**13, 3)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(PostermError, match=r"huge\.npy"):
        runs.read_chain(path)


def test_memory_mapped_npy_detects_rewrite(runs, monkeypatch):
    monkeypatch.setattr(npy, "MAX_LOADED_BYTES", 0)
    chain = runs.read_chain(path := runs.write_npy())
    assert_array_equal(chain.column("x[1]"), runs.b)
    np.save(path, np.zeros((24, 2)))
    with pytest.raises(PostermError, match="rewritten"):
        chain.column("x[0]")


def test_npz_reads_emcee_arrays(runs):
    walkers = np.stack([runs.a, runs.b], axis=1).reshape(6, 4, 2)
    np.savez(path := runs.directory / "e.npz", chain=walkers, log_prob=runs.loglike.reshape(6, 4))
    chain = runs.read_chain(path)
    assert (chain.chi2, len(chain.subchains)) == (None, 4)
    assert_array_equal(chain.column("chain[1]"), walkers[..., 1].T.ravel())
