"""Opening of optionally compressed files, and decoding of their text."""

import stat
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from io import BufferedIOBase, BytesIO
from pathlib import Path

from posterm.engine.errors import PostermError

COMPRESSED_SUFFIXES = (".gz", ".xz", ".bz2")
# Magic bytes, the module that opens the format, and the format's name.
_COMPRESSIONS = (
    (b"\x1f\x8b", "gzip", "gzip"),
    (b"\xfd7zXZ", "lzma", "xz"),
    (b"BZh", "bz2", "bzip2"),
)


def get_uncompressed_name(path: Path) -> str:
    """Return the file name of `path` without a compression suffix."""
    return path.stem if path.suffix in COMPRESSED_SUFFIXES else path.name


@contextmanager
def open_bytes(path: Path) -> Iterator[BufferedIOBase]:
    """Open `path` for binary reading, decompressing it if its magic bytes require that."""
    try:
        # Opening a pipe could block indefinitely, and it can be read only once.
        if not stat.S_ISREG(path.stat().st_mode):
            raise PostermError(f"{path} is not a regular file")
        with path.open("rb") as file:
            head = file.peek()
            for magic, module_name, format_name in _COMPRESSIONS:
                if head.startswith(magic):
                    module = import_module(module_name)
                    try:
                        yield module.open(file)
                    except (EOFError, OSError, getattr(module, "LZMAError", zlib.error)) as error:
                        message = f"{path} is a damaged or unfinished {format_name} file"
                        raise PostermError(message) from error
                    return
            yield file
    except OSError as error:
        raise PostermError(f"cannot read {path}: {error.strerror or error}") from error


@contextmanager
def open_lines(path: Path) -> Iterator[BufferedIOBase]:
    """Like `open_bytes`, but convert CR to LF if CR is the file's only line ending."""
    with open_bytes(path) as stream:
        head = stream.read(2**16).rstrip()
        stream.seek(0)
        has_cr_endings = b"\r" in head and b"\n" not in head
        yield BytesIO(stream.read().replace(b"\r", b"\n")) if has_cr_endings else stream


def decode_text(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace")


def check_encoding(names: Iterable[str], path: Path) -> None:
    """Raise if any of `names` contains the replacement character from `decode_text`."""
    if any("\ufffd" in name for name in names):
        raise PostermError(
            f"{path} has a name that is not UTF-8 (it may be Latin-1 or Windows-1252); "
            "save it as UTF-8"
        )
