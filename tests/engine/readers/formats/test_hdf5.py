import time
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from posterm.engine.errors import PostermError
from posterm.engine.readers.hdf5 import column_cache
from posterm.engine.readers.hdf5.file import read_consistently

WALKER_ORDER = np.arange(24).reshape(6, 4).T.ravel()


@pytest.fixture
def lazy_reads(monkeypatch):
    """Lower the limits so that small runs are read lazily, block by block."""
    monkeypatch.setattr(column_cache, "MAX_EAGER_VALUES", 0)
    monkeypatch.setattr(column_cache, "TARGET_BLOCK_VALUES", 1)
    monkeypatch.setattr(column_cache, "MAX_BLOCK_VALUES", 24)
    monkeypatch.setattr(column_cache, "MAX_CACHED_VALUES", 48)


@pytest.mark.parametrize(
    ("target_size", "max_size"), [(1, 24), (100, 100), (1, 200), (10_000, 10_000)]
)
def test_columns_are_correct_for_any_block_size(
    runs, lazy_reads, monkeypatch, target_size, max_size
):
    monkeypatch.setattr(column_cache, "TARGET_BLOCK_VALUES", target_size)
    monkeypatch.setattr(column_cache, "MAX_BLOCK_VALUES", max_size)
    values = np.arange(24 * 15.0).reshape(24, 3, 5)
    chain = runs.read_chain(runs.write_arviz({"m": values}))
    for i, j in np.ndindex(3, 5):
        assert_array_equal(chain.column(f"m[{i},{j}]"), values[:, i, j])


def test_block_cache_reads_once_and_evicts_least_recently_used(runs, lazy_reads, monkeypatch):
    path = runs.write_arviz({"m": np.ones((24, 3))})
    block_starts, read_block = [], column_cache.DatasetInfo.read_block

    def record_read(info, transaction, block_start):
        block_starts.append(block_start)
        time.sleep(0.02)  # lets the other threads request the same block
        return read_block(info, transaction, block_start)

    def open_columns(transaction):
        dataset = transaction.root["posterior/m"]
        info = column_cache.DatasetInfo.from_dataset(
            dataset, (2, 12), lambda _, values: values.reshape(24, -1)
        )
        return column_cache.ColumnBlockCache(transaction, [info])

    monkeypatch.setattr(column_cache.DatasetInfo, "read_block", record_read)
    read_column = read_consistently(path, open_columns)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(read_column, [0] * 4))
    for index in (1, 0, 2, 0, 1):  # the cache fits two columns
        read_column(index)
    assert block_starts == [(0,), (1,), (2,), (1,)]


def test_lazy_read_of_grown_run_gives_original_rows(runs, lazy_reads):
    chain = runs.read_chain(path := runs.write_emcee())
    with h5py.File(path, "a") as file:
        file["mcmc/chain"][6], file["mcmc/log_prob"][6] = 1, 1
        file["mcmc"].attrs["iteration"] = 7
    assert_array_equal(chain.column("theta[0]"), runs.a[WALKER_ORDER])


@pytest.mark.parametrize("format_name", ["emcee", "arviz", "gambit_hdf5"])
def test_lazy_read_rejects_replaced_run(runs, lazy_reads, format_name):
    chain = runs.read_chain(path := runs.writers[format_name]())
    path.unlink()
    runs.a, runs.loglike = runs.a + 1, runs.loglike + 1
    runs.writers[format_name]()
    runs.backdate_files()
    with pytest.raises(PostermError, match="rewritten since it was opened"):
        chain.column(2)


def test_small_run_is_readable_after_file_deletion(runs):
    chain = runs.read_chain(path := runs.write_arviz())
    path.unlink()
    assert_array_equal(chain.column("a"), runs.a)


def test_read_consistently_retries_when_values_change(runs):
    with h5py.File(path := runs.directory / "plain.h5", "w") as file:
        offset = file.create_dataset("x", data=np.zeros(2)).id.get_offset()

    def read_while_written(transaction):
        values = transaction.read(transaction.root["x"])
        with path.open("r+b") as file:
            file.seek(offset)
            file.write(np.ones(2).tobytes())
        return values

    assert read_consistently(path, read_while_written).tolist() == [1, 1]


def test_read_succeeds_when_process_has_file_open(runs):
    with h5py.File(path := runs.write_arviz()):
        assert runs.read_chain(path).row_count == 24
    dataset = h5py.File(path)["posterior/a"]  # holds the file open without a File object
    assert runs.read_chain(path).row_count == dataset.size


@pytest.mark.parametrize("kind", ["external link", "soft link", "virtual", "external storage"])
def test_read_rejects_links_and_external_storage(runs, kind):
    other_path, raw_path = runs.directory / "other.h5", runs.directory / "other.raw"
    with h5py.File(other_path, "w") as file:
        file["x"] = np.ones((10, 4, 2))
    np.ones((10, 4, 2)).tofile(raw_path)
    with h5py.File(path := runs.write_emcee(), "a") as file:
        del file["mcmc/chain"]
        if kind == "external link":
            file["mcmc/chain"] = h5py.ExternalLink(other_path, "x")
        elif kind == "soft link":
            file["link"] = h5py.ExternalLink(other_path, "/")
            file["mcmc/chain"] = h5py.SoftLink("/link/x")
        elif kind == "virtual":
            layout = h5py.VirtualLayout((10, 4, 2), float)
            layout[:] = h5py.VirtualSource(other_path, "x", (10, 4, 2))
            file.create_virtual_dataset("mcmc/chain", layout)
        else:
            file.create_dataset("mcmc/chain", (10, 4, 2), float, external=[(raw_path, 0, 640)])
    with pytest.raises(PostermError, match=r"/mcmc/chain (is missing|uses virtual or external)"):
        runs.read_chain(path)


@pytest.mark.parametrize(
    ("shape", "step_count", "message"),
    [
        ((10, 4), 6, r"expected a 3-dimensional numeric array, got shape \(10, 4\)"),
        ((10, 5, 2), 6, "chain has 5 walkers, but log_prob has 4"),
        ((10, 4, 2), 11, "expected iteration from 0 to 10, got 11"),
        ((10, 4, 2), 0, "no steps yet"),
        ((10, 4, 10**12), 6, "stores only 0 bytes"),
    ],
)
def test_read_rejects_invalid_shapes(runs, shape, step_count, message):
    with h5py.File(path := runs.write_emcee(), "a") as file:
        del file["mcmc/chain"]
        file.create_dataset("mcmc/chain", shape, float, chunks=True)
        file["mcmc"].attrs["iteration"] = step_count
    with pytest.raises(PostermError, match=message):
        runs.read_chain(path)


@pytest.mark.parametrize("libver", ["earliest", "latest"])
def test_truncated_file_error_gives_sizes(runs, libver):
    with h5py.File(path := runs.directory / "run.h5", "w", libver=libver) as file:
        file["x"] = np.ones(100)
    size = path.stat().st_size
    path.write_bytes(path.read_bytes()[:-100])
    message = f"run.h5: the HDF5 file is truncated: expected {size:,} bytes, got {size - 100:,}"
    with pytest.raises(PostermError, match=message):
        runs.read_chain(path)


def test_non_hdf5_file_error_names_signature(runs):
    with pytest.raises(PostermError, match="no HDF5 signature"):
        runs.read_chain(runs.write_text("run.h5", "1 2\n" * 500), reader="emcee")


def test_zeroed_global_heap_is_rejected_without_hanging(runs):
    path = runs.write_arviz()
    data = path.read_bytes()
    first_object = data.index(b"GCOL") + 16
    path.write_bytes(data[:first_object] + bytes(16) + data[first_object + 16 :])
    with pytest.raises(PostermError, match="global heap is zeroed"):
        runs.read_chain(path)
