"""The cache directory: its location, its size limit, and the creation and eviction of entries."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

from posterm.engine.errors import PostermError

DEFAULT_LIMIT_MB = 1024
_ENTRY_NAME = re.compile(r"[0-9a-f]{16}\.(columns|record|\w+\.part)")
_STALE_PART_SECONDS = 600


def get_cache_directory() -> Path:
    if directory := os.environ.get("POSTERM_CACHE"):
        return Path(os.path.expanduser(directory))  # noqa: PTH111 (Path's raises for an unknown user)
    from platformdirs import user_cache_path

    return user_cache_path("posterm", appauthor=False)


def get_size_limit() -> int:
    megabytes = os.environ.get("POSTERM_CACHE_MB", "")
    return 2**20 * (int(megabytes) if megabytes.isdecimal() else DEFAULT_LIMIT_MB)


def list_cache_files() -> dict[Path, os.stat_result]:
    """Return the `lstat` of each cache file. Other files in the directory are ignored."""
    files = {}
    with suppress(OSError):
        for path in get_cache_directory().iterdir():
            with suppress(OSError):
                if _ENTRY_NAME.fullmatch(path.name):
                    files[path] = path.lstat()
    return files


def clear_cache() -> tuple[int, int]:
    """Remove all entries, and return their count and total size in bytes."""
    files = list_cache_files()
    for path in files:
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise PostermError(f"cannot remove {path}: {error.strerror}") from error
    return len(files), sum(file_stat.st_size for file_stat in files.values())


def create_part_file(entry_path: Path, size: int) -> tuple[Path, IO[bytes]]:
    """Free `size` bytes, and create a private temporary file to be renamed to `entry_path`."""
    entry_path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    evict_entries(size)
    part_path = entry_path.with_suffix(f".{os.urandom(6).hex()}.part")
    descriptor = os.open(part_path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
    return part_path, os.fdopen(descriptor, "r+b", buffering=0)


def evict_entries(required_bytes: int) -> None:
    """Remove stale temporary files, then the oldest entries until `required_bytes` fit."""
    available_bytes = get_size_limit() - required_bytes
    newest_first = sorted(list_cache_files().items(), key=lambda item: -item[1].st_mtime_ns)
    for path, file_stat in newest_first:
        is_stale = path.suffix == ".part" and time.time() - file_stat.st_mtime > _STALE_PART_SECONDS
        if is_stale or file_stat.st_size > available_bytes:
            remove_file(path)
        else:
            available_bytes -= file_stat.st_size


def remove_file(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
