"""The reader protocol, and the types that its functions take and return."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol

from posterm.engine.model.chain import Chain
from posterm.engine.options.load_spec import LoadSpec
from posterm.engine.readers.directory_index import DirectoryIndex
from posterm.engine.readers.sidecars.files import find_existing_file
from posterm.engine.readers.text.file import TextFile
from posterm.engine.readers.text.sniffer import TableFormat, detect_table_format
from posterm.engine.readers.text.stream import decode_text, get_uncompressed_name, open_bytes
from posterm.engine.readers.text.table import ConcatenatedTable, ParsedTable
from posterm.engine.util.progress import ProgressCallback

HEAD_BYTES = 2**16
_MAX_MISSING_CHAINS = 4
_CONTROL_BYTES = bytes([*range(1, 9), *range(14, 32)])
_MAX_CONTROL_FRACTION = 0.02
# PDF, HDF5 or PNG, npy, zip, pickle, UTF-16 in both byte orders, and netCDF 3.
_BINARY_SIGNATURES = (
    b"%PDF",
    b"\x89",
    b"\x93NUMPY",
    b"PK\x03",
    b"\x80",
    b"\xff\xfe",
    b"\xfe\xff",
    b"CDF",
)


class FileProbe:
    """A file's path and first `HEAD_BYTES` bytes, from which its format is detected."""

    def __init__(self, path: Path, directory_index: DirectoryIndex | None = None) -> None:
        self.path = path
        self.directory_index = directory_index or DirectoryIndex()
        self.name = get_uncompressed_name(path)

    @cached_property
    def head(self) -> bytes:
        with open_bytes(self.path) as stream:
            return stream.read(HEAD_BYTES).removeprefix(b"\xef\xbb\xbf")

    @cached_property
    def lines(self) -> list[str]:
        return decode_text(self.head).splitlines() if self.is_text else []

    @property
    def is_hdf5(self) -> bool:
        return self.head.startswith(b"\x89HDF\r\n\x1a\n")

    @cached_property
    def is_text(self) -> bool:
        # NUL bytes are ignored, because a disk crash leaves runs of them in text files.
        head = self.head[:4096].replace(b"\0", b"")
        if head.startswith(_BINARY_SIGNATURES):
            return False
        control_count = len(head) - len(head.translate(None, _CONTROL_BYTES))
        return control_count < _MAX_CONTROL_FRACTION * len(head)

    @cached_property
    def table_format(self) -> TableFormat | None:
        """The table format, or None unless the file is a text table with at least one row."""
        if not self.is_text or self.head.lstrip()[:1] in (b"{", b"<"):
            return None
        table_format = detect_table_format(self.path)
        return table_format if table_format.column_count else None

    def find_sibling(self, name: str) -> Path | None:
        """Return the file `name` in the same directory, or its compressed copy, if one exists."""
        return find_existing_file(self.path.parent / name)


@dataclass(frozen=True)
class RunFiles:
    """The sample files of one run."""

    root: Path  # the path prefix that identifies the run
    files: tuple[Path, ...]
    rank: int = 0  # of several file sets with one root, a root or directory opens the lowest rank


def make_single_file_run(probe: FileProbe) -> RunFiles:
    """Return a run that consists of `probe.path` only."""
    return RunFiles(probe.path.parent / Path(probe.name).stem, (probe.path,))


def find_numbered_run(probe: FileProbe, pattern: str) -> RunFiles:
    """Return the run of `probe.path` and its numbered siblings.

    In `pattern`, group 1 is the root and group 2 is the file number.
    """
    if (match := re.fullmatch(pattern, probe.name)) is None:
        return make_single_file_run(probe)
    files = probe.directory_index.list_numbered_set(probe.path, pattern)
    return RunFiles(probe.path.parent / match[1], files)


def find_consecutive_run(probe: FileProbe, pattern: str) -> RunFiles:
    """Return `find_numbered_run`, unless the numbers are too large for chains (mass_100.txt)."""
    run = find_numbered_run(probe, pattern)
    match = re.fullmatch(pattern, get_uncompressed_name(run.files[0]))
    is_chain_number = match is not None and int(match[2]) <= len(run.files) + _MAX_MISSING_CHAINS
    return run if is_chain_number else make_single_file_run(probe)


@dataclass(frozen=True)
class ReadRequest:
    """A run to read, with its options and its parser state."""

    run: RunFiles
    spec: LoadSpec
    progress: ProgressCallback = lambda _: None
    is_watching: bool = False  # a RunWatcher will read the files again
    text_files: dict[Path, TextFile] = field(default_factory=dict)  # reused between polls

    @property
    def files(self) -> tuple[Path, ...]:
        return self.run.files

    @property
    def path(self) -> Path:
        return self.files[0]

    @cached_property
    def _file_indices(self) -> dict[Path, int]:
        return {path: index for index, path in enumerate(self.files)}

    def read_table(self, path: Path | None = None) -> ParsedTable:
        """Parse the text table in `path`, by default the run's first file."""
        path = path or self.path
        if path not in self.text_files:
            self.text_files[path] = TextFile(path, self.spec.cache, len(self.files))

        def report_progress(fraction: float) -> None:
            index = self._file_indices.get(path)
            self.progress(1 if index is None else (index + fraction) / len(self.files))

        return self.text_files[path].read(report_progress, "hold" if self.is_watching else "note")

    def read_tables(
        self, select_rows: Callable[[ParsedTable], slice] | None = None
    ) -> ConcatenatedTable:
        """Parse and concatenate all files, one sub-chain each; `select_rows` slices each table."""
        return ConcatenatedTable([self.read_table(path) for path in self.files], select_rows)


class Reader(Protocol):
    """A module in `formats`.

    It may also define `find_run_files(probe)`, which defaults to `make_single_file_run`.
    """

    def recognises_file(self, probe: FileProbe) -> bool: ...

    def read_chain(self, request: ReadRequest) -> Chain: ...
