"""GAMBIT's HDF5 printer: a group of equally long datasets, each with its `_isvalid` flags."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from posterm.engine.errors import format_name_list
from posterm.engine.model.chain import Chain
from posterm.engine.readers.base import FileProbe, ReadRequest
from posterm.engine.readers.formats._gambit import build_gambit_chain, get_likelihood_name
from posterm.engine.readers.hdf5.column_cache import ColumnBlockCache, DatasetInfo
from posterm.engine.readers.hdf5.file import (
    InvalidStructureError,
    Node,
    ReadTransaction,
    find_node,
    get_member,
    is_group,
    is_numeric,
    iter_groups,
    iter_members,
    read_consistently,
    read_value,
    require_numeric_dataset,
)

_VALID_SUFFIX = "_isvalid"
_ANCHOR_ROWS = 1000


def recognises_file(probe: FileProbe) -> bool:
    return probe.is_hdf5 and read_consistently(
        probe.path, lambda transaction: bool(_find_scan_groups(transaction.root))
    )


def read_chain(request: ReadRequest) -> Chain:
    return read_consistently(request.path, lambda transaction: _read_chain(request, transaction))


def _find_scan_groups(root: Node) -> list[Node]:
    return [
        group
        for group in iter_groups(root)
        if any(str(name).endswith(_VALID_SUFFIX) for name in group)
    ]


def _read_chain(request: ReadRequest, transaction: ReadTransaction) -> Chain:
    if not (scans := _find_scan_groups(transaction.root)):
        raise InvalidStructureError(f"the file has no group with GAMBIT's {_VALID_SUFFIX} datasets")
    group, *other_groups = scans
    settings = _read_settings(get_member(transaction.root, "metadata"))
    loglike = require_numeric_dataset(group, get_likelihood_name(settings), 1)
    row_count = len(loglike)
    # The newest rows may be padding that a running scan has yet to fill.
    transaction.add_anchor(loglike, (slice(0, min(_ANCHOR_ROWS, (row_count + 1) // 2)),))

    datasets = {name: node for name, node in iter_members(group) if is_numeric(node)}
    infos, skipped_names = {}, []
    for name, dataset in datasets.items():
        if (flags := datasets.get(name + _VALID_SUFFIX)) is None:
            continue
        if all(node.ndim == 1 and len(node) >= row_count for node in (dataset, flags)):
            infos[name] = _describe_masked_dataset(dataset, flags.name, row_count)
        else:
            skipped_names.append(name)
    read_column = ColumnBlockCache(transaction, list(infos.values()))
    indices = {name: index for index, name in enumerate(infos)}

    notes = []
    if other_groups:
        other_names = format_name_list(other.name for other in other_groups)
        notes.append(f"Read the scan {group.name}, not {other_names}.")
    if skipped_names:
        notes.append(f"Left out {format_name_list(skipped_names)}: not stored for every point.")
    return build_gambit_chain(
        request,
        "gambit-hdf5",
        list(infos),
        lambda name: read_column(indices[name]),
        settings,
        notes,
    )


def _describe_masked_dataset(dataset: Node, flags_name: str, row_count: int) -> DatasetInfo:
    """Describe `dataset` with NaN where the dataset `flags_name` is false; GAMBIT stores 0."""

    def to_rows(transaction: ReadTransaction, read_column: NDArray[Any]) -> NDArray[Any]:
        if (flags := find_node(transaction.root, flags_name)) is None:
            raise InvalidStructureError(f"{flags_name} is missing")
        return np.where(transaction.read(flags, (slice(0, row_count),)), read_column, np.nan)

    return DatasetInfo.from_dataset(dataset, (row_count,), to_rows)


def _read_settings(metadata: Node | None) -> dict[str, str]:
    """Return the last non-empty entry of each setting; every resumption of a scan adds one."""
    settings = {}
    for name in metadata if metadata is not None and is_group(metadata) else ():
        if str(name).startswith(("Parameters::", "KeyValue::likelihood::", "Scanner::")):
            entries = read_value(get_member(metadata, name))
            if isinstance(entries, list) and (non_empty := [entry for entry in entries if entry]):
                settings[name] = str(non_empty[-1])
    return settings
