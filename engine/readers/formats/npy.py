"""numpy's `.npy` and `.npz`. Arrays of Python objects are pickles, and are never loaded."""

import zlib
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from posterm.engine.errors import PostermError, format_name_list
from posterm.engine.model.chain import Chain
from posterm.engine.readers.base import FileProbe, ReadRequest
from posterm.engine.readers.formats.in_memory import (
    build_array_chain,
    rename_columns,
    split_array,
    split_named_arrays,
)
from posterm.engine.readers.text.file_signature import get_file_signature
from posterm.engine.util.array_types import FloatArray

_NPY_MAGIC, _ZIP_MAGIC = b"\x93NUMPY", b"PK\x03\x04"
MAX_LOADED_BYTES = 2**28  # a larger .npy is memory-mapped
_NAME_LIST_KEYS = ("names", "param_names", "parameter_names", "paramnames", "columns")


def recognises_file(probe: FileProbe) -> bool:
    return probe.head.startswith(_NPY_MAGIC) or (
        probe.head.startswith(_ZIP_MAGIC) and probe.name[-4:] == ".npz"
    )


def read_chain(request: ReadRequest) -> Chain:
    signature = get_file_signature(request.path)
    arrays, pickled_names = _load_arrays(request.path)
    notes = (
        [f"Left out {format_name_list(pickled_names)}: pickles are never loaded."]
        if pickled_names
        else []
    )
    samples = {name: array for name, array in arrays.items() if array.dtype.kind in "fiubV"}
    if pickled_names and not samples:
        raise PostermError(
            f"{request.path} contains only pickled Python objects, which are never loaded"
        )
    if "" in samples or [array.ndim > 1 for array in samples.values()] == [True]:
        axes, columns = split_array(next(iter(samples.values())))
    else:
        axes, columns, mismatched_names = split_named_arrays(samples)
        if mismatched_names:
            notes.append(f"Left out {format_name_list(mismatched_names)}: not one value a sample.")
    chain = build_array_chain(
        request, axes, _apply_name_list(columns, arrays), "table", request.spec, notes
    )
    if not isinstance(arrays.get(""), np.memmap):
        return chain

    def read_unchanged(index: int) -> FloatArray:
        if get_file_signature(request.path) == signature:
            values = chain.read_column(index)
            if get_file_signature(request.path) == signature:
                return values
        raise PostermError(f"{request.path} has been rewritten since it was opened; reopen it")

    return replace(chain, read_column=read_unchanged)


def _load_arrays(path: Path) -> tuple[dict[str, NDArray[Any]], list[str]]:
    """Return the arrays by name, and the names of the pickled arrays, which are skipped."""
    from tokenize import TokenError
    from zipfile import BadZipFile

    arrays, pickled_names = {}, []
    try:
        with path.open("rb") as file:
            if not (head := file.read(len(_NPY_MAGIC))).startswith((_NPY_MAGIC, _ZIP_MAGIC)):
                raise PostermError(f"{path} is neither a .npy nor a .npz file")
            is_archive = head.startswith(_ZIP_MAGIC)
            file.seek(0)
            archive = np.lib.npyio.NpzFile(file, allow_pickle=False) if is_archive else None
            for name in archive.files if archive is not None else [""]:
                try:
                    loaded = _load_npy(path) if archive is None else archive[name]
                except ValueError:
                    if not _is_pickled(path, name if is_archive else None):
                        raise
                    pickled_names.append(name)
                else:
                    if isinstance(loaded, np.ndarray):
                        arrays[name] = loaded
    except MemoryError as error:
        raise PostermError(f"{path} declares an array too large for memory") from error
    except (
        *(ValueError, EOFError, OverflowError, TypeError, RuntimeError, SyntaxError, TokenError),
        *(BadZipFile, zlib.error),
    ) as error:
        detail = " ".join(str(error).split())[:160]
        raise PostermError(f"{path} is corrupt or truncated: {detail}") from error
    return arrays, pickled_names


def _is_pickled(path: Path, member_name: str | None) -> bool:
    """Return whether the header of `path`, or of its member `member_name`, has an object dtype."""
    from zipfile import ZipFile

    with ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(path.open("rb"))
        if member_name is not None:
            archive = stack.enter_context(ZipFile(file))
            suffix = "" if member_name in archive.namelist() else ".npy"
            file = stack.enter_context(archive.open(member_name + suffix))
        if np.lib.format.read_magic(file) == (1, 0):
            _, _, dtype = np.lib.format.read_array_header_1_0(file)
        else:  # version 3.0 differs from 2.0 only in the encoding of field names
            _, _, dtype = np.lib.format.read_array_header_2_0(file)
    return dtype.hasobject


def _load_npy(path: Path) -> NDArray[Any]:
    is_large = path.stat().st_size > MAX_LOADED_BYTES
    array: NDArray[Any] = np.load(path, "r" if is_large else None, allow_pickle=False)
    return array


def _apply_name_list(
    columns: dict[str, NDArray[Any]], arrays: Mapping[str, NDArray[Any]]
) -> dict[str, NDArray[Any]]:
    """Rename the matrix columns in `columns` from a list of names in `arrays`, if there is one."""
    name_lists = [
        arrays[key] for key in _NAME_LIST_KEYS if key in arrays and arrays[key].dtype.kind == "U"
    ]
    elements = [name for name in columns if name.endswith("]")]
    if not name_lists or name_lists[0].shape != (len(elements),):
        return columns
    new_names = dict(zip(elements, name_lists[0].tolist(), strict=True))
    names = [new_names.get(name, name) for name in columns]
    return rename_columns(columns, names) if len(set(names)) == len(names) else columns
