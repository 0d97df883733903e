"""Size limits on input files. Each is far above the size of real sampler output."""

from posterm.engine.errors import PostermError

MAX_COLUMNS = 200_000
MAX_LINE_BYTES = 16 * 2**20
MAX_PREAMBLE_BYTES = 32 * 2**20  # comment and title lines before a table's first row
MAX_SIDECAR_BYTES = 16 * 2**20  # files of parameter names, ranges and settings
MAX_DIRECTORY_FILES = 20_000  # files probed when a directory or a root is opened


def check_column_count(column_count: int, source_name: object) -> None:
    if column_count > MAX_COLUMNS:
        raise PostermError(
            f"{source_name} has {column_count:,} columns; the limit is {MAX_COLUMNS:,}"
        )


def make_line_length_error(source_name: object) -> PostermError:
    return PostermError(
        f"{source_name} has a line longer than the limit of {MAX_LINE_BYTES >> 20} MB"
    )
