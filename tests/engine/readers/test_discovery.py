import gzip
from pathlib import Path

import numpy as np
import pytest

from posterm.engine.errors import OptionError, PostermError
from posterm.engine.options.load_spec import LoadSpec
from posterm.engine.readers import is_chain_file, read_runs
from posterm.engine.readers.discovery import find_runs


@pytest.fixture
def run_directory(tmp_path, make_markov_rows):
    for number, row_count in ((1, 20), (3, 1), (10, 30)):
        np.savetxt(tmp_path / f"run_{number}.txt", make_markov_rows(row_count))
    (tmp_path / "run_4.txt").touch()
    (tmp_path / "run.paramnames").write_text("x\ny\n")
    (tmp_path / "run.covmat").write_text("# x y\n1 0\n0 1\n")
    return tmp_path


@pytest.mark.parametrize(
    "name", ["", "run", "run.", "run_", "ru", "run_1.txt", "run_4.txt", "run.paramnames"]
)
def test_read_runs_resolves_any_path_of_run(run_directory, read_single_run, name):
    chain = read_single_run(run_directory / name)
    assert (chain.name, chain.row_count, chain.source.paths) == ("run", 51, (run_directory / name,))
    assert [subchain.name for subchain in chain.subchains] == ["1", "3", "10"]
    assert chain.notes == (
        "Read run_1.txt, run_3.txt, run_4.txt, run_10.txt.",
        "No rows yet in run_4.txt.",
    )
    assert run_directory / "run.paramnames" in chain.files


def test_read_runs_restricts_run_to_selected_files(run_directory, read_single_run):
    assert (
        read_single_run(run_directory / "run_1.txt", run_directory / "run_10.txt").row_count == 50
    )
    single_file_chain = read_single_run(run_directory / "run_10.txt", single_file=True)
    assert (single_file_chain.row_count, single_file_chain.notes) == (30, ())


def test_read_runs_lists_runs_of_ambiguous_directory(run_directory, make_markov_rows):
    np.savetxt(run_directory / "run2_1.txt", make_markov_rows())
    with pytest.raises(PostermError, match=r"matches 2 runs.*run2_1\.txt, run_1\.txt"):
        read_runs([run_directory], LoadSpec())


def test_read_runs_reports_monotonic_progress_over_runs(run_directory, make_markov_rows):
    np.savetxt(run_directory / "run2_1.txt", make_markov_rows())
    fractions = []
    chains = read_runs(
        [run_directory / "run", run_directory / "run2"], LoadSpec(), fractions.append
    )
    assert [chain.row_count for chain in chains] == [51, 200]
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


def test_read_runs_includes_gzipped_file(run_directory, read_single_run):
    (run_directory / "run_5.txt.gz").write_bytes(gzip.compress(b"1 2 3 4\n"))
    assert read_single_run(run_directory / "run").row_count == 52


def test_read_runs_rejects_file_with_different_columns(run_directory, read_single_run):
    (run_directory / "run_6.txt").write_text("1 2 3\n")
    with pytest.raises(PostermError, match="different columns"):
        read_single_run(run_directory / "run")


def test_reader_option_overrides_detection(run_directory, read_single_run):
    assert read_single_run(run_directory / "run_1.txt", reader="multinest").chi2 is not None
    assert len(read_single_run(run_directory / "run_1.txt", reader="table").variables) == 4
    with pytest.raises(OptionError, match="cosmomc"):
        read_single_run(run_directory / "run_1.txt", reader="cosmo")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"%PDF-1.4\n1 0 obj\n", "is a PDF"),
        (np.random.default_rng(0).bytes(5000), "binary"),
        ("1 2 3\n".encode("utf-16"), "UTF-16"),
        (b"Dear reader,\nhello.\n", "no rows of numbers"),
        (None, "no such file"),
    ],
    ids=range(6),
)
def test_read_runs_reports_file_and_cause_for_non_chain(tmp_path, read_single_run, content, cause):
    path = tmp_path / "thing.txt"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(PostermError, match=rf"^[^\n]*thing\.txt[^\n]*{cause}[^\n]*$"):
        read_single_run(path)
    assert not is_chain_file(path)


def test_is_chain_file_rejects_sidecar(run_directory):
    assert is_chain_file(run_directory / "run_1.txt")
    assert not is_chain_file(run_directory / "run.paramnames")


@pytest.mark.parametrize("name", ["", "run", "run.paramnames"])
def test_read_runs_adds_no_note_for_one_file(run_directory, read_single_run, name):
    for number in (3, 4, 10):
        (run_directory / f"run_{number}.txt").unlink()
    assert read_single_run(run_directory / name).notes == ()


@pytest.mark.parametrize("name", ["", "run"])
def test_read_runs_reports_unreadable_file_of_directory_or_root(tmp_path, name):
    (tmp_path / "run.txt.gz").write_bytes(b"\x1f\x8b\x08")
    with pytest.raises(PostermError, match=r"run\.txt\.gz .*gzip"):
        read_runs([tmp_path / name], LoadSpec())


@pytest.mark.parametrize("suffix", ["covmat", "maxlike"])
def test_read_runs_rejects_result_file(run_directory, read_single_run, suffix):
    (path := run_directory / f"run_1.{suffix}").write_text("1 0.5 3 4\n")
    with pytest.raises(PostermError, match="not samples"):
        read_single_run(path)
    assert read_single_run(run_directory).row_count == 51


def test_single_file_option_gives_one_run_per_path(run_directory):
    chains = read_runs(
        [run_directory / "run_1.txt", run_directory / "run_10.txt"], LoadSpec(single_file=True)
    )
    assert [chain.row_count for chain in chains] == [20, 30]


def test_read_runs_does_not_group_files_by_large_numbers(tmp_path, make_markov_rows):
    paths = [tmp_path / f"mass_{mass}.txt" for mass in (100, 200)]
    for path in paths:
        np.savetxt(path, make_markov_rows(1000))
    assert [chain.row_count for chain in read_runs(paths, LoadSpec())] == [1000, 1000]


def test_find_runs_lists_directory_once(tmp_path, monkeypatch):
    paths = [tmp_path / f"model{number}_1.txt" for number in range(20)]
    for path in paths:
        path.write_text("1 2.5 3\n2 1.5 4\n")
    listed_directories, list_directory = [], Path.iterdir
    monkeypatch.setattr(
        Path, "iterdir", lambda path: listed_directories.append(path) or list_directory(path)
    )
    assert len(find_runs(paths, LoadSpec())) == 20
    assert listed_directories == [tmp_path]
