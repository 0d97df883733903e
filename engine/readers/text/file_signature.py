"""Detection of changes to a file since it was read."""

import zlib
from pathlib import Path
from typing import NamedTuple

_INTERVAL_COUNT, _BLOCK_BYTES = 16, 4096


class FileSignature(NamedTuple):
    inode: int
    size: int
    mtime_ns: int
    ctime_ns: int  # unlike mtime, it cannot be set back by a program


def get_file_signature(path: Path) -> FileSignature | None:
    try:
        file_stat = path.stat()
    except OSError:
        return None
    return FileSignature(
        file_stat.st_ino, file_stat.st_size, file_stat.st_mtime_ns, file_stat.st_ctime_ns
    )


def compute_fingerprint(path: Path, length: int) -> int:
    """Return the CRC-32 of evenly spaced blocks from start to end of the first `length` bytes."""
    last_offset, checksum = max(length - _BLOCK_BYTES, 0), 0
    with path.open("rb", buffering=0) as file:
        for offset in sorted(
            {last_offset * i // _INTERVAL_COUNT for i in range(_INTERVAL_COUNT + 1)}
        ):
            file.seek(offset)
            checksum = zlib.crc32(file.read(min(_BLOCK_BYTES, length)), checksum)
    return checksum
