"""The rule on which existing files an output may replace."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from posterm.engine.errors import PostermError, format_name_list
from posterm.engine.util.atomic_write import check_destinations

_MAX_LISTED_PATHS = 4


class ForeignFileError(PostermError):
    """Outputs would replace `paths`, which posterm did not write."""

    def __init__(self, paths: Sequence[Path]) -> None:
        super().__init__(paths)
        self.paths = paths

    def __str__(self) -> str:
        names = format_name_list(map(str, self.paths), _MAX_LISTED_PATHS)
        return (
            f"will not replace {names}, which posterm did not write; "
            "--force replaces any file that is not one of the inputs"
        )


def check_outputs(
    paths: Sequence[Path],
    is_own_output: Callable[[Path], bool],
    *,
    inputs: Iterable[Path] = (),
    figure: Path | None = None,
    force: bool = False,
) -> None:
    """Raise PostermError unless every one of `paths` may be written.

    An existing file may be replaced if `is_own_output` accepts it, if it is the `figure` that the
    user named, or with `force`. A file in `inputs` may never be replaced.
    """
    existing_paths = [path for path in paths if path.exists()]
    input_ids = {_get_file_id(path) for path in inputs if existing_paths and path.exists()}
    for path in existing_paths:
        if _get_file_id(path) in input_ids:
            raise PostermError(f"{path} is one of the inputs; choose another name")
    check_destinations(paths)
    if force:
        return
    if foreign_paths := [p for p in existing_paths if p != figure and not is_own_output(p)]:
        raise ForeignFileError(foreign_paths)


def _get_file_id(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
