"""Reloading a run while its sampler is still writing it."""

from dataclasses import replace
from pathlib import Path

from posterm.engine.errors import PostermError
from posterm.engine.model.chain import Chain
from posterm.engine.readers.base import ReadRequest
from posterm.engine.readers.discovery import find_runs
from posterm.engine.readers.text.file import TextFile
from posterm.engine.readers.text.file_signature import FileSignature, get_file_signature
from posterm.engine.readers.tracked_read import TrackedColumnReader, read_tracked_run

_MAX_MISSING_POLLS = 5  # a file that is missing for longer is dropped from the run


class RunWatcher:
    """Detects changes by polling, because network file systems send no events. Not thread-safe."""

    def __init__(self, chain: Chain) -> None:
        self._chain = chain
        self._signatures: dict[Path, FileSignature | None] = {}
        self._text_files: dict[Path, TextFile] = {}
        self._missing_poll_count = 0
        self._is_stale = False
        self.error_message: str | None = None  # the error of the last read, if it failed
        if isinstance(reader := chain.read_column, TrackedColumnReader):
            self._signatures, self._text_files = dict(reader.signatures), reader.text_files
            self._is_stale = any(file.has_partial_line for file in self._text_files.values())

    def poll(self) -> Chain | None:
        """Return the updated chain, or None if its files are unchanged or currently unreadable."""
        signatures = {path: get_file_signature(path) for path in self._signatures}
        if signatures == self._signatures and not self._is_stale:
            return None
        files = self._chain.files
        has_missing_file = any(path in signatures and signatures[path] is None for path in files)
        self._missing_poll_count = self._missing_poll_count + 1 if has_missing_file else 0
        if 0 < self._missing_poll_count <= _MAX_MISSING_POLLS:
            return None
        previous_signatures, self._signatures = self._signatures, signatures
        has_changed = any(signatures.get(path) != previous_signatures.get(path) for path in files)
        must_read = has_changed or self._is_stale or self.error_message is not None
        self._is_stale = False
        try:
            chain = self._reload_chain(must_read)
        except (PostermError, OSError) as error:
            self.error_message = str(error)  # a partly rewritten file, which will change again
            return None
        self.error_message = None
        if chain is not None:
            self._chain = chain
        return chain

    def _reload_chain(self, must_read: bool) -> Chain | None:
        """Read the run again if `must_read` is true or the run has gained a file."""
        source = self._chain.source
        discovered = find_runs(source.paths, source.spec)[0]
        if not must_read and set(discovered.run.files) <= set(self._chain.files):
            return None  # an unrelated file in the directory was created or deleted
        for path in [path for path in self._text_files if not path.exists()]:
            del self._text_files[path]
        request = ReadRequest(
            discovered.run, source.spec, is_watching=True, text_files=self._text_files
        )
        chain = read_tracked_run(discovered, request)
        assert isinstance(chain.read_column, TrackedColumnReader)
        # Keep the earlier signatures, or a file created after the directory listing is missed.
        self._signatures = {
            path: self._signatures.get(path, signature)
            for path, signature in chain.read_column.signatures.items()
        }
        return replace(chain, name=self._chain.name, source=source)
