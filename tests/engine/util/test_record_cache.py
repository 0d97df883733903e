import errno
import os
from dataclasses import dataclass
from enum import StrEnum, auto
from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from posterm.engine.util.cache_directory import clear_cache, get_cache_directory, list_cache_files
from posterm.engine.util.record_cache import compute_key, load_or_compute


class Colour(StrEnum):
    RED = auto()


@dataclass(frozen=True, eq=False)
class Node:
    values: np.ndarray
    children: tuple = ()


CLASSES = Node, Colour
KEY, OTHER_KEY, THIRD_KEY = (compute_key(prefix, ()) for prefix in "abc")
VALUES = np.array([[1.5, np.nan], [-np.inf, 1e-300]])


def count_computations(key=KEY, values=VALUES, classes=CLASSES):
    """Request a record, check its contents, and return 0 for a cache hit or 1 for a miss."""
    compute = Mock(return_value=Node(values))
    assert_array_equal(load_or_compute(key, compute, classes).values, values, strict=True)
    return compute.call_count


def get_entry_path(key=KEY):
    return get_cache_directory() / f"{key}.record"


def test_key_depends_on_prefix_contents_shapes_and_order():
    a, b = np.arange(4.0), np.ones(4)
    inputs = [[], [a], [b], [a.reshape(2, 2)], [a[:1], a[1:]], [a, b], [b, a], [np.nextafter(a, 9)]]
    assert len({compute_key(prefix, arrays) for prefix in "pq" for arrays in inputs}) == 16
    assert compute_key("p", [VALUES.T]) == compute_key("p", [VALUES.T.copy()])


def test_nested_record_round_trips():
    scalars = None, True, 3, 0.1 + 0.2, -np.inf, np.float64(2.5), "text", ()
    children = Node(np.array([True, False]), scalars), Node(np.empty((0, 3), np.intp)), Colour.RED
    load_or_compute(KEY, lambda: Node(VALUES.T, children), CLASSES)
    record = load_or_compute(KEY, Mock(side_effect=AssertionError), CLASSES)
    assert_array_equal(record.values, VALUES.T, strict=True)
    for child, expected in zip(record.children[:2], children[:2], strict=True):
        assert_array_equal(child.values, expected.values, strict=True)
        assert child.children == expected.children
    assert record.children[2] is Colour.RED


def test_entries_are_separate_private_and_leave_no_temporary_file():
    assert [count_computations(key) for key in (KEY, OTHER_KEY, KEY, OTHER_KEY)] == [1, 1, 0, 0]
    assert set(get_cache_directory().iterdir()) == {get_entry_path(), get_entry_path(OTHER_KEY)}
    assert get_entry_path().stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-1],
        lambda data: bytes(len(data)),
        lambda data: data.replace(np.float64(1.5).tobytes(), np.float64(2.5).tobytes()),
    ],
    ids=["empty", "half", "last byte missing", "zeros", "changed value"],
)
def test_corrupt_entry_is_recomputed_and_replaced(corrupt):
    count_computations()
    get_entry_path().write_bytes(corrupt(get_entry_path().read_bytes()))
    assert [count_computations(), count_computations()] == [1, 0]


def test_entry_with_unlisted_class_is_recomputed():
    assert [count_computations(), count_computations(classes=[Colour])] == [1, 1]


def test_entry_of_another_user_is_not_read(monkeypatch):
    count_computations()
    monkeypatch.setattr(os, "getuid", Mock(return_value=os.getuid() + 1))
    assert count_computations() == 1


def test_exception_in_computation_propagates_and_stores_nothing():
    with pytest.raises(ValueError, match="invalid rows"):
        load_or_compute(KEY, Mock(side_effect=ValueError("invalid rows")), CLASSES)
    assert not list_cache_files()


def test_read_only_directory_serves_entries_and_stores_none(monkeypatch):
    count_computations()
    # Permission bits do not restrict root, so the system calls fail instead.
    with monkeypatch.context() as patch:
        for name in "open", "utime":
            patch.setattr(os, name, Mock(side_effect=OSError(errno.EROFS, "read-only")))
        assert [count_computations(key) for key in (KEY, OTHER_KEY, OTHER_KEY)] == [0, 1, 1]
    assert list(get_cache_directory().iterdir()) == [get_entry_path()]


def test_failed_rename_leaves_no_temporary_file():
    get_entry_path().mkdir()
    assert count_computations() == 1
    assert list(get_cache_directory().iterdir()) == [get_entry_path()]


def test_least_recently_read_entry_is_evicted(monkeypatch):
    monkeypatch.setenv("POSTERM_CACHE_MB", "1")
    values = np.zeros(50_000)  # two such entries fit
    for mtime, key in enumerate([KEY, OTHER_KEY]):
        count_computations(key, values)
        os.utime(get_entry_path(key), (mtime, mtime))
    assert [count_computations(key, values) for key in (KEY, THIRD_KEY)] == [0, 1]
    assert set(list_cache_files()) == {get_entry_path(), get_entry_path(THIRD_KEY)}


def test_oversized_record_is_not_stored_and_evicts_nothing(monkeypatch):
    monkeypatch.setenv("POSTERM_CACHE_MB", "1")
    count_computations()
    count_computations(OTHER_KEY, np.zeros(200_000))
    assert list(list_cache_files()) == [get_entry_path()]


def test_clear_removes_entries_and_no_other_file():
    count_computations()
    size = get_entry_path().stat().st_size
    (other_path := get_cache_directory() / "notes.record").write_text("unrelated")
    assert clear_cache() == (1, size)
    assert list(get_cache_directory().iterdir()) == [other_path]


def test_no_flipped_bit_gives_a_wrong_record():
    count_computations()
    content = get_entry_path().read_bytes()
    for index in range(0, len(content), 3):
        damaged = bytearray(content)
        damaged[index] ^= 1 << index % 8
        get_entry_path().write_bytes(damaged)
        assert count_computations() in (0, 1)  # which also compares the array
