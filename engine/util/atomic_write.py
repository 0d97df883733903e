"""Atomic file writes, and checks that a path is writable."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path

from posterm.engine.errors import OptionError, PostermError


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path in the directory of `path`, and rename it on success."""
    target = resolve_destination(path)
    temporary_path = get_temporary_path(target, os.getpid())
    try:
        yield temporary_path
        with suppress(OSError):  # `target` is new, or the file system has no permission bits
            temporary_path.chmod(target.stat().st_mode)
        temporary_path.replace(target)
    except OSError as error:
        raise PostermError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        if os.path.lexists(temporary_path):
            temporary_path.unlink()


def resolve_destination(path: Path) -> Path:
    """Return the real path of `path`; raise PostermError unless it can be written."""
    target = Path(os.path.realpath(path))
    if os.path.lexists(target) and not target.is_file():
        raise PostermError(f"cannot write {path}: it is not a regular file")
    if not target.parent.is_dir():
        raise PostermError(f"cannot write {path}: directory {path.parent} does not exist")
    if not os.access(target.parent, os.W_OK):
        raise PostermError(f"cannot write {path}: its directory is read-only")
    if target.exists() and not os.access(target, os.W_OK):  # a rename would ignore the mode
        raise PostermError(f"cannot write {path}: it is read-only")
    return target


def get_temporary_path(path: Path, pid: int) -> Path:
    """Return the file to which process `pid` writes before it renames it to `path`."""
    return path.with_name(f".{path.name[:100]}.{pid}.part")


def write_text(path: Path, text: str) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8")


@contextmanager
def claim_path(path: Path) -> Iterator[Path]:
    """Create the first unused of name, name-2, name-3, ..., and remove it if the block fails.

    O_EXCL is atomic between processes and, unlike a hard link, works on every file system.
    """
    numbered_paths = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    for claimed_path in chain([path], numbered_paths):
        try:
            claimed_path.touch(exist_ok=False)
            break
        except FileExistsError:
            continue
        except OSError as error:
            raise PostermError(f"cannot write {claimed_path}: {error.strerror}") from error
    try:
        yield claimed_path
    except BaseException:
        claimed_path.unlink(missing_ok=True)
        raise


def check_destinations(paths: Sequence[Path]) -> None:
    """Raise PostermError unless all `paths` are distinct and writable."""
    for target, use_count in Counter(map(resolve_destination, paths)).items():
        if use_count > 1:
            reason = f"expected distinct output files, got {use_count} with the same name {target}"
            raise OptionError("output", reason)
