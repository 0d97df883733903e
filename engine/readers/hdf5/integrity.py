"""Checks of an HDF5 file's raw bytes, for corruption that libhdf5 does not report by type."""

import re
import struct
from pathlib import Path

_MAX_SEARCHED_BYTES = 2**25  # heaps are not indexed, and most are near the file's start
_HEAP_HEADER = re.compile(rb"GCOL\x01\0\0\0(.{4})\0\0\0\0", re.DOTALL)
_OBJECT_HEADER = struct.Struct("<H6xQ")  # object index and size
_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_SUPERBLOCK_BYTES = 128  # enough to include the end-of-file address in every version
# By superblock version: the offsets of the address size and of the first address.
_SUPERBLOCK_OFFSETS = {0: (13, 24), 1: (13, 28), 2: (9, 12), 3: (9, 12)}


def read_superblock(path: Path) -> bytes | None:
    """Return the start of the superblock, or None if `path` has no HDF5 signature.

    The superblock is at offset 0, or after a user block at offset 512, 1024, 2048, ...
    """
    with path.open("rb") as file:
        offset = 0
        while data := file.read(_SUPERBLOCK_BYTES):
            if data.startswith(_SIGNATURE):
                return data
            offset = file.seek(max(2 * offset, 512))
    return None


def parse_file_size(superblock: bytes) -> int | None:
    """Return the file size that `superblock` declares, or None if it cannot be parsed."""
    if len(superblock) < _SUPERBLOCK_BYTES or superblock[8] not in _SUPERBLOCK_OFFSETS:
        return None
    size_offset, first_offset = _SUPERBLOCK_OFFSETS[superblock[8]]
    address_size = superblock[size_offset]
    start = first_offset + 2 * address_size  # the end-of-file address is the third
    return int.from_bytes(superblock[start : start + address_size], "little")


def has_zeroed_heap(path: Path) -> bool:
    """Return whether a global heap would put libhdf5 in an infinite loop that ignores Ctrl-C.

    Global heaps store strings and netCDF's dimension lists. libhdf5 advances through one by each
    object's size, so it never passes a range that a disk failure has zeroed.
    """
    with path.open("rb") as file:
        data = file.read(_MAX_SEARCHED_BYTES)
    for heap in _HEAP_HEADER.finditer(data):
        offset = heap.end()
        end = min(heap.start() + int.from_bytes(heap[1], "little"), len(data))
        while offset + _OBJECT_HEADER.size <= end:
            object_index, size = _OBJECT_HEADER.unpack_from(data, offset)
            # Object 0 is the free space, whose size includes its header. Others are padded to 8.
            step = (_OBJECT_HEADER.size + (size + 7) // 8 * 8) % 2**64 if object_index else size
            if not step:
                return True
            offset += step
    return False
