"""Cached directory listings, which keep the time of one search linear in the file count."""

import re
from collections import defaultdict
from pathlib import Path

from posterm.engine.readers.text.stream import get_uncompressed_name

# Keyed by the name's root and the suffix after its number.
type NumberedSets = dict[tuple[str, str], tuple[Path, ...]]


class DirectoryIndex:
    def __init__(self) -> None:
        self._entries: dict[Path, list[Path]] = {}
        self._files_by_suffix: dict[tuple[Path, str], list[Path]] = {}
        self._numbered_sets: dict[tuple[Path, str], NumberedSets] = {}

    def list_entries(self, directory: Path) -> list[Path]:
        """Return the entries of `directory` sorted by name, or [] if it does not exist."""
        if directory not in self._entries:
            try:
                self._entries[directory] = sorted(directory.iterdir(), key=lambda path: path.name)
            except FileNotFoundError, NotADirectoryError:
                self._entries[directory] = []
        return self._entries[directory]

    def list_files_with_suffix(self, directory: Path, suffix: str) -> list[Path]:
        if (directory, suffix) not in self._files_by_suffix:
            paths = (path for path in self.list_entries(directory) if path.suffix == suffix)
            self._files_by_suffix[directory, suffix] = [path for path in paths if path.is_file()]
        return self._files_by_suffix[directory, suffix]

    def list_numbered_set(self, path: Path, pattern: str) -> tuple[Path, ...]:
        """Return the files that differ from `path` at most in group 2 of `pattern`, by number."""
        key = path.parent, pattern
        if key not in self._numbered_sets:
            self._numbered_sets[key] = self._group_numbered_files(path.parent, pattern)
        name = get_uncompressed_name(path)
        match = re.fullmatch(pattern, name)
        files = match and self._numbered_sets[key].get((match[1], name[match.end(2) :]))
        if files and name != path.name:  # a compressed `path` replaces its uncompressed copy
            return tuple(path if get_uncompressed_name(file) == name else file for file in files)
        return files or (path,)

    def _group_numbered_files(self, directory: Path, pattern: str) -> NumberedSets:
        groups: dict[tuple[str, str], dict[tuple[int, str], Path]] = defaultdict(dict)
        # In name order, an uncompressed file precedes its compressed copy.
        for path in self.list_entries(directory):
            if (
                match := re.fullmatch(pattern, name := get_uncompressed_name(path))
            ) and path.is_file():
                groups[match[1], name[match.end(2) :]].setdefault((int(match[2]), name), path)
        return {key: tuple(files[i] for i in sorted(files)) for key, files in groups.items()}
