"""Resolving user paths (sample files, roots, sidecar files and directories) to runs."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from posterm.engine.errors import PostermError, format_name_list, format_suggestions
from posterm.engine.options.load_spec import LoadSpec
from posterm.engine.readers import registry
from posterm.engine.readers.base import FileProbe, RunFiles
from posterm.engine.readers.directory_index import DirectoryIndex
from posterm.engine.readers.input_limits import MAX_DIRECTORY_FILES
from posterm.engine.readers.text.stream import get_uncompressed_name

_ROOT_SEPARATORS = "._-"
_MAX_SUGGESTION_CANDIDATES = 500
# Text files in a run's directory that contain numbers but no samples.
_RESULT_FILE_PATTERN = re.compile(r"\.(covmat|corr|bestfit|minimum|maxlike)$")
_NON_CHAIN_PATTERN = re.compile(
    rf"{_RESULT_FILE_PATTERN.pattern}|\.(log|progress|converge_stat|margestats|likestats|chk"
    r"|ini|ya?ml|toml|py|ipynb|sh|md|tex|stan|R)$"
)


@dataclass(frozen=True)
class DiscoveredRun:
    reader_name: str
    run: RunFiles
    user_paths: tuple[Path, ...]  # the paths that resolved to this run


def find_runs(paths: Sequence[Path], spec: LoadSpec) -> list[DiscoveredRun]:
    """Resolve `paths` to runs. Several files of one run resolve to a run of only those files."""
    finder = _RunFinder(spec)
    groups: dict[tuple[str, Path, frozenset[Path]], list[DiscoveredRun]] = {}
    groups_by_file: dict[Path, list[DiscoveredRun]] = {}
    for path in dict.fromkeys(paths):
        if group := groups_by_file.get(path.absolute()):
            group.append(replace(group[0], user_paths=(path,)))
            continue
        discovered = finder.resolve_path(path)
        files = frozenset(file.absolute() for file in discovered.run.files)
        key = discovered.reader_name, discovered.run.root.absolute(), files
        group = groups.setdefault(key, [])
        group.append(discovered)
        groups_by_file |= dict.fromkeys(files, group)
    if spec.single_file:
        return [_merge_runs([member], spec) for group in groups.values() for member in group]
    return [_merge_runs(group, spec) for group in groups.values()]


def _merge_runs(group: Sequence[DiscoveredRun], spec: LoadSpec) -> DiscoveredRun:
    run, user_paths = group[0].run, tuple(member.user_paths[0] for member in group)
    absolute_paths = {path.absolute() for path in user_paths}
    selected_files = tuple(file for file in run.files if file.absolute() in absolute_paths)
    if len(selected_files) > 1 or (selected_files and spec.single_file):
        run = replace(run, files=selected_files)
    return DiscoveredRun(group[0].reader_name, run, user_paths)


class _RunFinder:
    """Resolves paths under one LoadSpec, and lists each directory once."""

    def __init__(self, spec: LoadSpec) -> None:
        self._requested_reader = spec.reader
        self._directory_index = DirectoryIndex()

    def resolve_path(self, path: Path) -> DiscoveredRun:
        if self._requested_reader:
            registry.load_reader(self._requested_reader)  # reports an unknown name first
        if path.is_dir():
            return self._resolve_directory(path)
        return self._resolve_file(path) if path.exists() else self._resolve_root(path)

    def _resolve_file(self, path: Path) -> DiscoveredRun:
        probe, requested_reader = FileProbe(path, self._directory_index), self._requested_reader
        if _RESULT_FILE_PATTERN.search(probe.name) and not requested_reader:
            raise PostermError(f"{path} contains a covariance matrix or a best fit, not samples")
        sidecar_root = registry.strip_sidecar_suffix(probe.name)
        is_sidecar = sidecar_root is not None
        reader_name = (
            requested_reader
            if requested_reader and not is_sidecar
            else registry.detect_format(probe)
        )
        if reader_name and not (is_sidecar and reader_name == "table"):
            return _make_run(requested_reader or reader_name, probe)
        if sidecar_root is not None:
            if runs := self._find_runs_by_prefix(path.parent, sidecar_root):
                return _select_only_run(runs, path, "")
            if reader_name := requested_reader or reader_name:
                return _make_run(reader_name, probe)
            raise PostermError(f"{path} is a sidecar file, and its chain is not in that directory")
        # One file of a numbered set may still be empty.
        runs = self._find_runs_by_prefix(path.parent, re.sub(r"\d+\.\w+$", "", probe.name))
        runs = [discovered for discovered in runs if path in discovered.run.files]
        return _select_only_run(runs, path, f"{path} {_describe_unrecognised_file(probe)}")

    def _resolve_directory(self, directory: Path) -> DiscoveredRun:
        files = self._list_visible_entries(directory)
        runs = (
            self._detect_runs(files)
            or self._detect_runs(self._list_chain_subdirectory_entries(directory))
            or self._find_runs_by_prefix(directory.parent, directory.name)
        )
        if not runs:
            _raise_read_error(files)
        message = f"{directory} contains no chain in a supported format"
        return _select_only_run(runs, directory, message)

    def _resolve_root(self, root: Path) -> DiscoveredRun:
        files = self._list_visible_entries(root.parent)
        if not (runs := self._find_runs_by_prefix(root.parent, root.name)):
            _raise_read_error([file for file in files if file.name.startswith(root.name)])
        hint = format_suggestions(
            root.name, [file.name for file in files[:_MAX_SUGGESTION_CANDIDATES]]
        )
        return _select_only_run(runs, root, f"{root}: no such file, directory or root{hint}")

    def _list_visible_entries(self, directory: Path) -> list[Path]:
        paths = self._directory_index.list_entries(directory)
        return [path for path in paths if not path.name.startswith(".") or path.name == ".txt"]

    def _list_chain_subdirectory_entries(self, directory: Path) -> list[Path]:
        subdirectories = [directory / "chains", *sorted(directory.glob("run*/chains"))]
        return [path for child in subdirectories for path in self._list_visible_entries(child)]

    def _find_runs_by_prefix(self, directory: Path, prefix: str) -> list[DiscoveredRun]:
        """Return the run whose root is `prefix`, or else the runs whose files start with it."""
        stem = prefix.rstrip(_ROOT_SEPARATORS)
        paths = self._list_visible_entries(directory)
        runs = self._detect_runs([path for path in paths if path.name.startswith(stem)])
        # The prefix run1 must not match run10.
        match_prefix = re.compile(re.escape(prefix) + r"(?!(?<=\d)\d)").match
        return (
            [item for item in runs if item.run.root.name == prefix]
            or [item for item in runs if item.run.root.name.rstrip(_ROOT_SEPARATORS) == stem]
            or [item for item in runs if any(match_prefix(file.name) for file in item.run.files)]
        )

    def _detect_runs(self, paths: Sequence[Path]) -> list[DiscoveredRun]:
        """Return the lowest-ranked run for each root among `paths`."""
        if len(paths) > MAX_DIRECTORY_FILES:
            raise PostermError(
                f"{paths[0].parent} has {len(paths):,} files to search; the limit is "
                f"{MAX_DIRECTORY_FILES:,}, so specify one file"
            )
        runs_by_root: dict[Path, DiscoveredRun] = {}
        assigned_files: set[Path] = set()
        for path in paths:
            if path in assigned_files or not _is_chain_candidate(path):
                continue
            with suppress(PostermError):  # an unreadable file must not hide the other runs
                probe = FileProbe(path, self._directory_index)
                reader_name = registry.detect_format(probe)
                is_sidecar = registry.strip_sidecar_suffix(probe.name) is not None
                if reader_name is None or (is_sidecar and reader_name == "table"):
                    continue
                discovered = _make_run(self._requested_reader or reader_name, probe)
                run = discovered.run
                assigned_files.update(run.files)
                if run.root not in runs_by_root or run.rank < runs_by_root[run.root].run.rank:
                    runs_by_root[run.root] = discovered
        runs = list(runs_by_root.values())
        # A generic table in a sampler's output directory is probably derived from that output.
        return [discovered for discovered in runs if discovered.reader_name != "table"] or runs


def _make_run(reader_name: str, probe: FileProbe) -> DiscoveredRun:
    return DiscoveredRun(reader_name, registry.find_run_files(reader_name, probe), (probe.path,))


def _raise_read_error(paths: Sequence[Path]) -> None:
    """Raise the error of the first unreadable file, the likely reason that no run was found."""
    for path in filter(_is_chain_candidate, paths):
        registry.detect_format(FileProbe(path))


def _is_chain_candidate(path: Path) -> bool:
    return not _NON_CHAIN_PATTERN.search(get_uncompressed_name(path)) and path.is_file()


def _describe_unrecognised_file(probe: FileProbe) -> str:
    if not probe.head.strip():
        return "is empty"
    if probe.head.startswith(b"%PDF"):
        return "is a PDF, not a chain"
    if probe.head.startswith((b"\xff\xfe", b"\xfe\xff")):
        return "is UTF-16 text; save it as UTF-8"
    if probe.is_hdf5:
        return "is an HDF5 file, but not from a supported sampler"
    if not probe.is_text:
        return "is a binary file in an unsupported format"
    return "has no rows of numbers" if probe.table_format is None else "contains no samples"


def _select_only_run(
    runs: Sequence[DiscoveredRun], path: Path, not_found_message: str
) -> DiscoveredRun:
    if not runs:
        raise PostermError(not_found_message)
    if len(runs) > 1:
        directory = path if path.is_dir() else path.parent
        names = format_name_list(
            str(discovered.run.files[0].relative_to(directory)) for discovered in runs
        )
        raise PostermError(f"{path} matches {len(runs)} runs; open one of them: {names}")
    return replace(runs[0], user_paths=(path,))
