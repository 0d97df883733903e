"""GAMBIT's ASCII printer: a headerless table, with its columns listed in `<file>_info`.

Under MPI each process writes `<file>_<rank>` and `<file>_info_<rank>`, with its own column order.
The sampler writes its weights later, to an auxiliary table keyed by MPI rank and point ID.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from posterm.engine.errors import PostermError
from posterm.engine.model.chain import Chain
from posterm.engine.readers.base import FileProbe, ReadRequest, RunFiles, find_numbered_run
from posterm.engine.readers.formats._gambit import WEIGHT_OUTPUTS, build_gambit_chain
from posterm.engine.readers.sidecars.files import read_sidecar
from posterm.engine.readers.text.table import ParsedTable
from posterm.engine.util.array_types import FloatArray

_RANKED_FILE = r"(.+)_(\d+)"
_INFO_TAG = re.compile(r"_info(?=(_\d+)?$)")
_AUXILIARY_TAG = re.compile(r"_(txt|ind_samples|live|stats)(_\d+)?$")
_COLUMN_LINE = re.compile(r"^Column \d+: *(.*?)\s*$", re.MULTILINE)
_POINT_KEYS = ("MPIrank", "pointID")
_AUXILIARY_OUTPUTS = (*WEIGHT_OUTPUTS, "chain")


@dataclass(frozen=True)
class _OutputFile:
    table: ParsedTable
    info_path: Path
    indices: dict[str, int]

    def get_column(self, name: str) -> FloatArray:
        if name not in self.indices:
            return np.full(self.table.row_count, np.nan)
        return self.table.get_column(self.indices[name])


def recognises_file(probe: FileProbe) -> bool:
    info_path = _find_info_file(_find_main_table(probe))
    return info_path is not None and FileProbe(info_path).head.startswith(b"Column ")


def find_run_files(probe: FileProbe) -> RunFiles:
    probe = _find_main_table(probe)
    is_ranked = not probe.find_sibling(f"{probe.name}_info")
    return (
        find_numbered_run(probe, _RANKED_FILE) if is_ranked else RunFiles(probe.path, (probe.path,))
    )


def read_chain(request: ReadRequest) -> Chain:
    main = [_read_output_file(request, path) for path in request.files if path.stat().st_size]
    auxiliary = [
        _read_output_file(request, path)
        for path in _find_auxiliary_files(request.files)
        if path.stat().st_size
    ]
    names = list(dict.fromkeys(name for output in main for name in output.indices))
    notes = [note for output in (*main, *auxiliary) for note in output.table.notes]
    joined_outputs = {}
    for name in _AUXILIARY_OUTPUTS:
        if name not in names and any(name in output.indices for output in auxiliary):
            if all(key in output.indices for output in (*main, *auxiliary) for key in _POINT_KEYS):
                joined_outputs[name] = _join_by_point(name, auxiliary, main)
            else:
                notes.append(f"{name} is not used: its file does not say which points it is for.")

    def read_output(name: str) -> FloatArray:
        return joined_outputs[name] if name in joined_outputs else _concatenate_output(name, main)

    files = [
        *(output.info_path for output in (*main, *auxiliary)),
        *(output.table.path for output in auxiliary),
    ]
    return build_gambit_chain(
        request, "gambit-ascii", [*names, *joined_outputs], read_output, {}, notes, files
    )


def _find_main_table(probe: FileProbe) -> FileProbe:
    """Return the main table of an info file or auxiliary table; for other files, `probe`."""
    name = _AUXILIARY_TAG.sub("", _INFO_TAG.sub("", probe.name))
    return FileProbe(path) if name != probe.name and (path := probe.find_sibling(name)) else probe


def _find_info_file(probe: FileProbe) -> Path | None:
    rank_match = re.fullmatch(_RANKED_FILE, probe.name)
    info_path = probe.find_sibling(f"{probe.name}_info")
    return info_path or (
        probe.find_sibling(f"{rank_match[1]}_info_{rank_match[2]}") if rank_match else None
    )


def _find_auxiliary_files(files: tuple[Path, ...]) -> list[Path]:
    paths = []
    for probe in map(FileProbe, files):
        rank = probe.name.rpartition("_")[2]
        for stream in ("txt", "ind_samples"):  # GreAT writes to the second
            paths += [
                probe.find_sibling(f"{probe.name}_{stream}{suffix}") for suffix in ("", f"_{rank}")
            ]
    return [path for path in paths if path]


def _read_output_file(request: ReadRequest, path: Path) -> _OutputFile:
    if (info_path := _find_info_file(FileProbe(path))) is None:
        raise PostermError(f"{path} has no _info file with its column names in its directory")
    names, table = _COLUMN_LINE.findall(read_sidecar(info_path)), request.read_table(path)
    if len(names) != table.column_count:
        raise PostermError(
            f"{path} has {table.column_count} columns, but {info_path.name} lists {len(names)}"
        )
    return _OutputFile(table, info_path, {name: index for index, name in enumerate(names)})


def _concatenate_output(name: str, outputs: list[_OutputFile]) -> FloatArray:
    return np.concatenate([output.get_column(name) for output in outputs])


def _join_by_point(name: str, auxiliary: list[_OutputFile], main: list[_OutputFile]) -> FloatArray:
    """Return the output `name` of the `auxiliary` tables, aligned with the rows of `main`."""
    with np.errstate(all="ignore"):
        auxiliary_keys, main_keys = (
            _concatenate_output("pointID", outputs) * 2**20
            + _concatenate_output("MPIrank", outputs)
            for outputs in (auxiliary, main)
        )
    order = np.argsort(auxiliary_keys)
    rows = order[np.searchsorted(auxiliary_keys, main_keys, sorter=order).clip(max=len(order) - 1)]
    return np.where(
        auxiliary_keys[rows] == main_keys, _concatenate_output(name, auxiliary)[rows], np.nan
    )
