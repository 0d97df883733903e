"""On-disk cache of records: nested dataclasses of arrays. A cache failure only costs time.

An entry is an .npz archive of the arrays and of a JSON tree, so reading one executes no code.
"""

import hashlib
import io
import json
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from enum import Enum
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from posterm.engine.util.cache_directory import (
    create_part_file,
    get_cache_directory,
    get_size_limit,
    remove_file,
)


def compute_key(prefix: str, arrays: Iterable[NDArray[Any]]) -> str:
    """Return a digest of `prefix`, and of the shapes and contents of `arrays`."""
    digest = hashlib.sha256(prefix.encode())
    for array in arrays:
        digest.update(repr(array.shape).encode() + array.tobytes())
    return digest.hexdigest()[:16]


def load_or_compute[T](key: str, compute: Callable[[], T], classes: Iterable[type]) -> T:
    """Return the record stored under `key`, or compute and store it.

    `classes` lists the dataclasses and enums that the record may contain.
    """
    path = get_cache_directory() / f"{key}.record"
    with suppress(Exception):  # zipfile and numpy raise many types for a damaged entry
        return cast(T, _load_record(path, {cls.__name__: cls for cls in classes}))
    record = compute()
    with suppress(OSError):
        _save_record(path, record)
    return record


def _load_record(path: Path, classes: Mapping[str, type]) -> object:
    with path.open("rb") as file:
        if os.fstat(file.fileno()).st_uid != os.getuid():
            raise PermissionError(f"{path} belongs to another user")
        archive = np.lib.npyio.NpzFile(file)
        if archive.zip is None or archive.zip.testzip():  # numpy can stop short of a checksum
            raise ValueError(f"{path} has a wrong checksum")

        def decode_node(node: dict[str, Any]) -> object:
            if "array" in node:
                return archive[node["array"]]
            if "items" in node:
                return tuple(node["items"])
            return classes[node["class"]](*node["arguments"])

        record = json.loads(archive["tree"].tobytes(), object_hook=decode_node)
    with suppress(OSError):
        os.utime(path)  # eviction is least recently used first, by mtime
    return record


def _save_record(path: Path, record: object) -> None:
    arrays: dict[str, Any] = {}

    def encode_node(value: object) -> object:
        if isinstance(value, np.ndarray):
            arrays[name := str(len(arrays))] = value
            return {"array": name}
        if isinstance(value, tuple):
            return {"items": list(map(encode_node, value))}
        if isinstance(value, Enum):
            return {"class": type(value).__name__, "arguments": [value.value]}
        if is_dataclass(value):
            arguments = [encode_node(getattr(value, field.name)) for field in fields(value)]
            return {"class": type(value).__name__, "arguments": arguments}
        return value

    tree = json.dumps(encode_node(record)).encode()
    buffer = io.BytesIO()
    np.savez(buffer, tree=np.frombuffer(tree, np.uint8), **arrays)
    if (size := buffer.tell()) > get_size_limit():
        return
    part_path, file = create_part_file(path, size)
    try:
        with file:
            file.write(buffer.getbuffer())
        part_path.replace(path)
    finally:
        remove_file(part_path)
