"""On-disk cache of the parsed columns of large text files. A cache failure only costs time.

An entry holds the columns in `ColumnStore` layout, a JSON record, and that record's length and
CRC-32. It is renamed into position once complete, and is immutable afterwards.
"""

import json
import os
import struct
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from posterm.engine.readers.text.column_store import ColumnStore, map_columns
from posterm.engine.readers.text.file_signature import (
    FileSignature,
    compute_fingerprint,
    get_file_signature,
)
from posterm.engine.util.array_types import FloatArray
from posterm.engine.util.cache_directory import (
    create_part_file,
    evict_entries,
    get_cache_directory,
    get_size_limit,
    remove_file,
)

MIN_CACHED_BYTES = 4 * 2**20  # parsing a smaller file takes about as long as a cache lookup
_FORMAT_VERSION = 3  # increment when the parser's output or the JSON record changes
_FOOTER = struct.Struct("<QI")
# Timestamp resolutions in seconds. Two writes within one interval can have the same signature.
_FINE_RESOLUTION, _COARSE_RESOLUTION = 0.03, 2.5


class CacheEntry:
    """The cache entry of `source` in the state that `signature` identifies."""

    def __init__(self, source: Path, signature: FileSignature) -> None:
        self._source, self._signature = source, signature
        source_name = os.fsencode(source.resolve())
        self._path = (
            get_cache_directory()
            / f"{zlib.crc32(source_name):08x}{zlib.adler32(source_name):08x}.columns"
        )
        self._key = [
            _FORMAT_VERSION,
            os.fsdecode(source_name),
            *signature,
            compute_fingerprint(source, signature.size),
        ]
        self._part_path: Path | None = None

    def load(self) -> tuple[FloatArray, dict[str, Any]] | None:
        """Return the columns and the record, or None on a miss.

        The caller must verify the columns against `record["checksums"]`.
        """
        with suppress(OSError, ValueError, struct.error), self._path.open("rb") as file:
            file_stat = os.fstat(file.fileno())
            file.seek(-_FOOTER.size, os.SEEK_END)
            length, checksum = _FOOTER.unpack(file.read())
            record_offset = file_stat.st_size - _FOOTER.size - length
            if file_stat.st_uid != os.getuid() or record_offset < 0:
                return None
            file.seek(record_offset)
            record_bytes = file.read(length)
            if zlib.crc32(record_bytes) != checksum:
                return None
            record = json.loads(record_bytes)
            if (
                record["key"] == self._key
                and record_offset == 8 * len(record["checksums"]) * record["capacity"]
            ):
                with suppress(OSError):
                    os.utime(self._path)  # eviction is least recently used first, by mtime
                return map_columns(file, len(record["checksums"]), record["capacity"]), record
        return None

    def wait_until_stable(self) -> bool:
        """Return whether any later write will change the signature; may sleep up to 30 ms."""
        ctime_ns = self._signature.ctime_ns
        resolution = _FINE_RESOLUTION if ctime_ns % 10**7 else _COARSE_RESOLUTION
        remaining_seconds = ctime_ns / 1e9 + resolution - time.time()
        if 0 < remaining_seconds <= _FINE_RESOLUTION:
            time.sleep(remaining_seconds)
        return remaining_seconds <= _FINE_RESOLUTION

    def create_file(self, size: int) -> IO[bytes] | None:
        """Create the entry's temporary file, or return None if `size` bytes exceed the limit."""
        self.remove_part_file()
        if size > get_size_limit():
            return None
        self.discard()
        self._part_path, file = create_part_file(self._path, size)
        return file

    def save(self, store: ColumnStore, record: dict[str, Any]) -> None:
        """Append `record` and publish the entry, unless the source changed during parsing."""
        if not (self._part_path and store.is_in_cache and store.file):
            return
        record = record | {"key": self._key, "checksums": store.checksums.tolist()}
        record_bytes = json.dumps(record | {"capacity": store.capacity}).encode()
        if get_file_signature(self._source) == self._signature:
            with suppress(OSError):
                store.file.seek(0, os.SEEK_END)
                store.file.write(
                    record_bytes + _FOOTER.pack(len(record_bytes), zlib.crc32(record_bytes))
                )
                self._part_path.replace(self._path)
            evict_entries(0)

    def remove_part_file(self) -> None:
        if self._part_path:
            remove_file(self._part_path)

    def discard(self) -> None:
        remove_file(self._path)
