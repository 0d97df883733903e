import builtins
import io

import numpy as np
import pytest

from posterm.engine.readers.text import cache, scan
from posterm.engine.readers.watcher import RunWatcher


def format_rows(start, stop):
    return "".join(f"1 {i % 7}.5 {i}.25\n" for i in range(start, stop))


def append_text(path, text):
    with path.open("a") as file:
        file.write(text)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "run.paramnames").write_text("x\n")
    (tmp_path / "run_1.txt").write_text(format_rows(0, 30))
    return tmp_path / "run_1.txt"


def test_poll_opens_no_file_if_unchanged(path, read_single_run, monkeypatch):
    watcher = RunWatcher(read_single_run(path))
    with monkeypatch.context() as patch:
        for target in (builtins, io):
            patch.delattr(target, "open")
        patch.delattr("os.listdir")
        assert watcher.poll() is None


@pytest.mark.parametrize("cached", [False, True])
def test_poll_parses_only_appended_bytes(path, read_single_run, monkeypatch, cached):
    if cached:
        monkeypatch.setattr(cache, "MIN_CACHED_BYTES", 0)
        read_single_run(path)
    initial_chain = read_single_run(path)
    parsed_blocks, original_parse_block = [], scan.parse_block
    monkeypatch.setattr(
        scan,
        "parse_block",
        lambda block, *arguments: (
            parsed_blocks.append(block) or original_parse_block(block, *arguments)
        ),
    )
    append_text(path, format_rows(30, 35))  # before the watcher exists
    watcher = RunWatcher(initial_chain)
    assert watcher.poll().row_count == 35
    append_text(path, format_rows(35, 200))
    np.testing.assert_array_equal(watcher.poll().column("x"), np.arange(200) + 0.25)
    assert b"".join(parsed_blocks).decode() == format_rows(30, 200)
    assert watcher.poll() is None
    assert len(initial_chain.column("x")) == 30


def test_poll_defers_partial_line(path, read_single_run):
    append_text(path, "1 2.5 30.2")
    watcher = RunWatcher(read_single_run(path))
    assert watcher.poll().row_count == 30
    append_text(path, "5\n1 2.5 3")
    chain = watcher.poll()
    assert (chain.row_count, chain.column("x")[-1], chain.notes) == (31, 30.25, ())


@pytest.mark.parametrize("row_count", [10, 30, 60])
def test_poll_recovers_after_in_place_rewrite(path, read_single_run, row_count):
    watcher = RunWatcher(read_single_run(path))
    path.write_text("")
    assert watcher.poll() is None
    assert watcher.error_message
    path.write_text(format_rows(0, row_count).replace(".25", ".75"))
    np.testing.assert_array_equal(watcher.poll().column("x"), np.arange(row_count) + 0.75)
    assert watcher.error_message is None


def test_poll_distinguishes_longer_rewrite_from_append(path, read_single_run):
    watcher = RunWatcher(read_single_run(path))
    path.write_text(format_rows(0, 60).replace(".25", ".75"))
    assert watcher.poll().column("x")[0] == 0.75


def test_poll_tracks_created_and_deleted_subchain_files(path, read_single_run):
    watcher = RunWatcher(read_single_run(path))
    path.with_name("figure.pdf").touch()
    assert watcher.poll() is None
    second_path = path.with_name("run_2.txt")
    second_path.write_text(format_rows(0, 5))
    assert [subchain.stop for subchain in watcher.poll().subchains] == [30, 35]
    second_path.unlink()
    assert watcher.poll() is None
    second_path.write_text(format_rows(0, 8))
    assert watcher.poll().row_count == 38
    second_path.unlink()
    assert [chain.row_count for _ in range(10) if (chain := watcher.poll())] == [30]


def test_poll_detects_new_emcee_steps(tmp_path, read_single_run):
    emcee = pytest.importorskip("emcee")
    backend = emcee.backends.HDFBackend(tmp_path / "run.h5")
    sampler = emcee.EnsembleSampler(4, 1, lambda x: -(x[0] ** 2), backend=backend)
    sampler.run_mcmc(np.arange(4.0)[:, np.newaxis], 5)
    watcher = RunWatcher(read_single_run(tmp_path / "run.h5"))
    assert watcher.poll() is None
    sampler.run_mcmc(None, 3)
    assert watcher.poll().row_count == 32
