"""Lock-free, consistent reads of an HDF5 file that a sampler may still be writing.

A file lock would make the writer's next step fail, so none is taken, and a read may see a partial
write. The file is therefore open only briefly, and data read while it could have been changing is
read again and compared by checksum.
"""

import math
import os
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from posterm.engine.errors import PostermError
from posterm.engine.readers.hdf5.integrity import has_zeroed_heap, parse_file_size, read_superblock

Node = Any  # an h5py group or dataset; h5py has no annotations and is imported only when needed
type Selection = tuple[slice | int, ...]

_RETRY_DELAYS = (0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.05, 0.1, 0.1, 0.2, 0.2, 0.5)  # seconds
_TIMESTAMP_RESOLUTION = 2.0  # seconds; the mtime resolution of cluster file systems
_MAX_COMPRESSION_RATIO = 1100  # deflate's maximum is 1032:1
_MAX_GROUP_DEPTH = 3

# h5py raises any of these for a corrupt file.
_CORRUPTION_ERRORS = (
    OSError,
    KeyError,
    ValueError,
    TypeError,
    RuntimeError,
    IndexError,
    OverflowError,
)
# libhdf5 shares one cache among all handles on a file, so overlapping reads would be stale.
_FILE_ACCESS_LOCK = threading.RLock()


class InvalidStructureError(Exception):
    """The file's structure does not match its format: it is corrupt or partly written."""


@dataclass(frozen=True)
class _ReadRecord:
    name: str
    selection: Selection
    checksum: int


class ReadTransaction:
    """One short-lived opening of a file, with the checksum of each selection that was read."""

    def __init__(self, path: Path, root: Node, signature: tuple[int, ...]) -> None:
        self.path, self.root, self.signature = path, root, signature
        self.records: list[_ReadRecord] = []
        self.anchors: list[_ReadRecord] = []

    def read(self, dataset: Node, selection: Selection = ()) -> NDArray[Any]:
        values = _read_selection(dataset, selection)
        self.records.append(_ReadRecord(dataset.name, selection, _compute_checksum(values)))
        return values

    def add_anchor(self, dataset: Node, selection: Selection) -> None:
        """Record `selection` as the run's identity, for a writer that only appends.

        `resume` accepts a modified file as long as these values are unchanged.
        """
        self.read(dataset, selection)
        self.anchors.append(self.records[-1])

    def resume[T](self, read: Callable[[ReadTransaction], T]) -> T:
        """Call `read` on the same run, reopening the file if this transaction has ended."""
        if self.root:  # still open
            return read(self)

        def verify_and_read(transaction: ReadTransaction) -> T:
            if self.anchors:
                is_same_run = _matches_records(transaction.root, self.anchors)
            else:
                is_same_run = transaction.signature == self.signature
            if not is_same_run:
                raise InvalidStructureError(
                    "the file has been rewritten since it was opened; reopen it"
                )
            return read(transaction)

        return read_consistently(self.path, verify_and_read, reads_numbers_only=True)


def read_consistently[T](
    path: Path, read: Callable[[ReadTransaction], T], reads_numbers_only: bool = False
) -> T:
    """Return the result of `read` on a consistent state of `path`, retrying during writes.

    `reads_numbers_only` skips the check of the global heaps, which numeric reads do not use.
    """
    for delay in (*_RETRY_DELAYS, None):
        signature = _get_signature(path)
        try:
            if not reads_numbers_only and _has_zeroed_heap_cached(path, signature):
                raise InvalidStructureError("the HDF5 file is corrupt: a global heap is zeroed")
            with _open_file(path) as root:
                transaction = ReadTransaction(path, root, signature)
                result = read(transaction)
            if _get_signature(path) != signature or _is_recently_modified(path):
                with _open_file(path) as root:
                    if not _matches_records(root, transaction.records):
                        raise InvalidStructureError("the data changed during every read attempt")
            return result
        except (InvalidStructureError, *_CORRUPTION_ERRORS) as error:
            if delay is None or (
                _get_signature(path) == signature and not _is_recently_modified(path)
            ):
                raise PostermError(f"{path}: {_describe_error(error, path)}") from error
            time.sleep(delay)
    raise AssertionError("the last attempt returns or raises")


def iter_members(group: Node) -> Iterator[tuple[str, Node]]:
    for name in group:
        if isinstance(name, str) and (node := get_member(group, name)) is not None:
            yield name, node


def get_member(group: Node, name: str) -> Node | None:
    """Return the hard-linked member `name`, or None. Other links can point into other files."""
    import h5py

    if not is_group(group) or not isinstance(group.get(name, getlink=True), h5py.HardLink):
        return None
    return group[name]


def iter_groups(group: Node, depth: int = _MAX_GROUP_DEPTH) -> Iterator[Node]:
    """Yield `group` and its descendant groups, down to `depth` levels."""
    yield group
    if depth:
        for _, node in iter_members(group):
            if is_group(node):
                yield from iter_groups(node, depth - 1)


def is_group(node: Node) -> bool:
    return hasattr(node, "create_group")


def is_numeric(node: Node) -> bool:
    return hasattr(node, "shape") and node.shape is not None and node.dtype.base.kind in "fiub"


def require_numeric_dataset(group: Node, name: str, ndim: int) -> Node:
    """Return the numeric dataset `name` with `ndim` dimensions, or raise if there is none."""
    node = get_member(group, name)
    full_name = f"{group.name.rstrip('/')}/{name}"
    if node is None:
        raise InvalidStructureError(f"{full_name} is missing")
    if not is_numeric(node) or node.ndim != ndim or node.dtype.shape:
        raise InvalidStructureError(
            f"{full_name}: expected a {ndim}-dimensional numeric array, got {_describe_node(node)}"
        )
    return node


def _describe_node(node: Node) -> str:
    return f"shape {node.shape} of {node.dtype}" if hasattr(node, "shape") else "no dataset"


def get_attribute(node: Node, name: str) -> Any:
    if name not in node.attrs or not _is_readable(node.attrs.get_id(name).dtype):
        return None
    return _to_builtin(node.attrs[name])


def _is_readable(dtype: np.dtype[Any]) -> bool:
    """Return False for a variable-length non-string type, which can crash libhdf5 if corrupt."""
    import h5py

    return dtype.base.kind != "O" or h5py.check_string_dtype(dtype.base) is not None


def _to_builtin(value: Any) -> Any:
    """Convert an attribute or a small dataset's value to Python numbers, strings and lists."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list):
        return [_to_builtin(item) for item in value]
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def read_value(node: Node | None) -> Any:
    """Return the value of a small dataset as built-in types, or None for any other `node`."""
    return None if getattr(node, "shape", None) is None else _to_builtin(_read_selection(node, ()))


def check_storage(dataset: Node, value_count: int) -> None:
    """Raise if `dataset` uses external storage, or has too little for `value_count` values."""
    if dataset.is_virtual or dataset.external:
        raise InvalidStructureError(
            f"{dataset.name} uses virtual or external storage, which is not supported"
        )
    required_bytes = value_count * dataset.dtype.itemsize
    ratio = _MAX_COMPRESSION_RATIO if dataset.id.get_create_plist().get_nfilters() else 1
    if required_bytes <= 2**20:
        return
    if required_bytes > ratio * (stored_bytes := dataset.id.get_storage_size()):
        raise InvalidStructureError(
            f"{dataset.name} declares {value_count:,} values but stores only {stored_bytes:,} bytes"
        )


def _read_selection(dataset: Node, selection: Selection) -> NDArray[Any]:
    lengths = list(dataset.shape)
    for axis, part in enumerate(selection):
        if isinstance(part, slice) and (part.stop or 0) > lengths[axis]:
            raise InvalidStructureError(
                f"{dataset.name}: expected a length of at least {part.stop:,} on axis {axis}, "
                f"got {lengths[axis]:,}"
            )
        lengths[axis] = len(range(lengths[axis])[part]) if isinstance(part, slice) else 1
    check_storage(dataset, math.prod(lengths))
    if not _is_readable(dataset.dtype):
        raise InvalidStructureError(
            f"{dataset.name}: expected numbers or text, got {dataset.dtype}"
        )
    return np.asarray(dataset[selection], order="C")


def _compute_checksum(values: NDArray[Any]) -> int:
    if values.dtype.names:  # field by field, since padding bytes are arbitrary
        return hash(tuple(_compute_checksum(values[name]) for name in values.dtype.names))
    return 0 if values.dtype.hasobject else zlib.crc32(np.ascontiguousarray(values).data)


def find_node(root: Node, name: str) -> Node | None:
    """Return the node at the absolute path `name`, or None."""
    for part in name.strip("/").split("/"):
        root = get_member(root, part)
    return root


def _matches_records(root: Node, records: list[_ReadRecord]) -> bool:
    """Return whether every selection in `records` still has its recorded checksum."""
    try:
        return all(
            (dataset := find_node(root, record.name)) is not None
            and _compute_checksum(_read_selection(dataset, record.selection)) == record.checksum
            for record in records
        )
    except InvalidStructureError:
        return False


@contextmanager
def _open_file(path: Path) -> Iterator[Node]:
    import h5py

    with _FILE_ACCESS_LOCK:
        try:
            file = h5py.File(path, "r", locking=False)
        except OSError:
            if not _is_open_in_process(path):
                raise
            # All handles in a process, such as a notebook, must use the same locking flag.
            file = h5py.File(path, "r")
        with file:
            yield file


def _is_open_in_process(path: Path) -> bool:
    """Return whether this process has an open h5py file, group or dataset in `path`."""
    from h5py import h5f, h5i

    for object_id in h5f.get_obj_ids(types=h5f.OBJ_FILE | h5f.OBJ_GROUP | h5f.OBJ_DATASET):
        with suppress(*_CORRUPTION_ERRORS):  # only the default driver has a file descriptor
            descriptor = h5i.get_file_id(object_id).get_vfd_handle()
            if os.path.samestat(os.fstat(descriptor), path.stat()):
                return True
    return False


def _get_signature(path: Path) -> tuple[int, ...]:
    try:
        file_stat = path.stat()
    except OSError as error:
        raise PostermError(f"cannot read {path}: {error.strerror}") from error
    return file_stat.st_mtime_ns, file_stat.st_ctime_ns, file_stat.st_size, file_stat.st_ino


@lru_cache(maxsize=1)  # every HDF5 reader probes the same file in turn
def _has_zeroed_heap_cached(path: Path, _signature: tuple[int, ...]) -> bool:
    return has_zeroed_heap(path)


def _is_recently_modified(path: Path) -> bool:
    return abs(time.time() - _get_signature(path)[0] / 1e9) < _TIMESTAMP_RESOLUTION


def _describe_error(error: Exception, path: Path) -> str:
    detail = " ".join(str(error.args[-1] if error.args else error).split())
    if isinstance(error, InvalidStructureError):
        return detail
    with suppress(OSError):
        if (superblock := read_superblock(path)) is None:
            return "no HDF5 signature found; a compressed file must be decompressed first"
        expected_size, size = parse_file_size(superblock), path.stat().st_size
        if expected_size and size < expected_size:
            return (
                f"the HDF5 file is truncated: expected {expected_size:,} bytes, got {size:,}; "
                "check that it was copied or written in full"
            )
    return f"the HDF5 file is corrupt: {detail[:160]}"
