import errno
import os
import stat
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from click.testing import CliRunner

from posterm.engine.readers.text import cache, column_store, file
from posterm.engine.readers.text.file import TextFile
from posterm.engine.util import cache_directory
from posterm.tui.cli.commands.cache import command

ROWS = np.arange(90_000.0).reshape(-1, 3)
TEXT = "# top\n" + "".join(f"{a:9.1f}{b:9.1f}{c:9.1f}\n" for a, b, c in ROWS) + "junk\n"


@pytest.fixture(autouse=True)
def parsed_names(monkeypatch):
    """The names of the files that were parsed, with caching enabled for any file size."""
    monkeypatch.setattr(cache, "MIN_CACHED_BYTES", 0)
    monkeypatch.setattr(cache, "_COARSE_RESOLUTION", cache._FINE_RESOLUTION)
    parsed, parse_chunks = [], file.parse_chunks

    def record_parse(chunks, path, *arguments):
        parsed.append(path.name)
        parse_chunks(chunks, path, *arguments)

    monkeypatch.setattr(file, "parse_chunks", record_parse)
    return parsed


@pytest.fixture
def path(tmp_path):
    (tmp_path / "a.txt").write_text(TEXT)
    return tmp_path / "a.txt"


def read_values(path):
    table = TextFile(path, use_cache=True).read()
    return np.column_stack([table.get_column(i) for i in range(3)])


def test_cache_hit_skips_parsing(path, parsed_names):
    first, second = (TextFile(path, use_cache=True).read() for _ in range(2))
    np.testing.assert_array_equal(second.get_column(2), ROWS[:, 2])
    assert (second.notes, second.comments) == (first.notes, ((0, "top"),))
    assert first.notes
    assert parsed_names == ["a.txt"]
    assert list(path.parent.iterdir()) == [path]


def test_cache_permissions_are_owner_only(path, monkeypatch, tmp_path):
    monkeypatch.setenv("POSTERM_CACHE", str(tmp_path / "new"))
    read_values(path)
    (entry,) = cache_directory.list_cache_files()
    assert [stat.S_IMODE(p.stat().st_mode) for p in (entry.parent, entry)] == [0o700, 0o600]


def test_cache_disabled_writes_nothing(path, read_single_run):
    read_single_run(path, cache=False, weights="none")
    assert not cache_directory.list_cache_files()
    read_single_run(path, weights="none")
    assert cache_directory.list_cache_files()


def test_cache_detects_rewrite_with_same_size_and_mtime(path):
    read_values(path)
    old_stat = path.stat()
    path.write_text(TEXT.replace("   3000.0", "   7777.0"))
    os.utime(path, ns=(old_stat.st_atime_ns, old_stat.st_mtime_ns))
    assert read_values(path)[1000, 0] == 7777
    assert len(cache_directory.list_cache_files()) == 1


def test_cache_skips_file_newer_than_timestamp_resolution(path, monkeypatch):
    monkeypatch.setattr(cache, "_COARSE_RESOLUTION", 3600)
    signature = file.get_file_signature(path)
    coarse_signature = signature._replace(ctime_ns=signature.ctime_ns // 10**9 * 10**9)
    monkeypatch.setattr(file, "get_file_signature", lambda _: coarse_signature)
    monkeypatch.setattr(cache, "get_file_signature", lambda _: coarse_signature)
    read_values(path)
    assert not cache_directory.list_cache_files()


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:4096] + bytes(4096) + data[8192:],
        lambda data: data[:-40] + b"x" + data[-39:],
        lambda data: data[:-12] + b"\xff" * 12,
        lambda data: data[8:],
    ],
)
def test_cache_replaces_corrupt_entry(path, parsed_names, corrupt):
    read_values(path)
    (entry,) = cache_directory.list_cache_files()
    entry.write_bytes(corrupt(entry.read_bytes()))
    for _ in range(2):
        np.testing.assert_array_equal(read_values(path), ROWS)
    assert len(parsed_names) == 2


def test_read_succeeds_without_cache_directory(path, monkeypatch):
    monkeypatch.setenv("POSTERM_CACHE", str(path / "below-a-file"))
    np.testing.assert_array_equal(read_values(path), ROWS)


@pytest.mark.parametrize("successful_write_count", [0, 4])
def test_read_succeeds_on_full_disk(path, monkeypatch, successful_write_count):
    monkeypatch.setattr("posterm.engine.readers.text.scan.CHUNK_BYTES", 2**17)
    monkeypatch.setattr(column_store, "MIN_MAPPED_BYTES", 0)
    allowed, pwrite = iter(range(successful_write_count)), os.pwrite

    def fail_when_full(*arguments):
        if next(allowed, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        return pwrite(*arguments)

    monkeypatch.setattr(os, "pwrite", fail_when_full)
    np.testing.assert_array_equal(read_values(path), ROWS)
    assert not cache_directory.list_cache_files()


def test_cache_removes_interrupted_and_stale_part_files(path):
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        TextFile(path, use_cache=True).read(interrupt)
    assert not cache_directory.list_cache_files()
    stale_part = cache_directory.get_cache_directory() / "0123456789abcdef.12ab.part"
    stale_part.write_bytes(b"half")
    os.utime(stale_part, (0, 0))
    read_values(path)
    assert [entry.suffix for entry in cache_directory.list_cache_files()] == [".columns"]


def test_cache_replaces_entry_of_other_format_version(path, parsed_names, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(cache, "_FORMAT_VERSION", cache._FORMAT_VERSION - 1)
        read_values(path)
    np.testing.assert_array_equal(read_values(path), ROWS)
    assert (len(parsed_names), len(cache_directory.list_cache_files())) == (2, 1)


def test_cache_supports_concurrent_readers(path):
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(read_values, [path] * 8):
            np.testing.assert_array_equal(result, ROWS)
    assert len(cache_directory.list_cache_files()) == 1


def test_cache_evicts_least_recently_used_entry(tmp_path, monkeypatch, parsed_names):
    monkeypatch.setenv("POSTERM_CACHE_MB", "2")  # fits two entries
    for name in "abc":
        (tmp_path / name).write_text(TEXT)
    for name in "abacab":
        read_values(tmp_path / name)
        assert (
            sum(file_stat.st_size for file_stat in cache_directory.list_cache_files().values())
            <= 2 * 2**20
        )
        for entry, file_stat in cache_directory.list_cache_files().items():
            os.utime(entry, (0, file_stat.st_mtime - 1))
    assert parsed_names == list("abcb")


def test_clear_command_removes_only_cache_files(path):
    read_values(path)
    unrelated_file = cache_directory.get_cache_directory() / "thesis.columns"
    unrelated_file.write_text("keep")
    assert CliRunner().invoke(command, ["path"]).output.strip() == os.environ["POSTERM_CACHE"]
    assert "Removed 1 cached file" in CliRunner().invoke(command, ["clear"]).output
    assert list(cache_directory.get_cache_directory().iterdir()) == [unrelated_file]
