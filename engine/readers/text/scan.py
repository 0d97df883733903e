"""Resumable parsing of a table's bytes, in chunks on several threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from io import BufferedIOBase
from pathlib import Path

from posterm.engine.errors import PostermError
from posterm.engine.readers import input_limits
from posterm.engine.readers.text.column_store import ColumnStore
from posterm.engine.readers.text.parsers.block import AmbiguousNumberError, ParsedBlock, parse_block
from posterm.engine.readers.text.sniffer import TableFormat
from posterm.engine.util.cpu_count import get_worker_count

CHUNK_BYTES = 2**20
MIN_PARALLEL_BYTES = 4 * 2**20
MIN_ARROW_BYTES = 8 * 2**20
_MAX_REPORTED_LINES = 3
_MIN_MALFORMED_TO_ABORT = 5000


@dataclass
class LineErrors:
    """The count and first line numbers of one kind of error."""

    count: int = 0
    line_numbers: list[int] = field(default_factory=list)  # the first few line numbers, 1-based

    def add(self, line_indices: list[int], line_offset: int) -> None:
        self.count += len(line_indices)
        reported = line_indices[: _MAX_REPORTED_LINES - len(self.line_numbers)]
        self.line_numbers += [line_offset + index + 1 for index in reported]

    def __str__(self) -> str:
        ellipsis = ", ..." if self.count > len(self.line_numbers) else ""
        return f"line{'s' * (self.count > 1)} {', '.join(map(str, self.line_numbers))}{ellipsis}"


@dataclass
class ParseState:
    """Counts, comments and errors of the complete lines before byte `offset`."""

    offset: int
    line_count: int
    row_count: int = 0
    comments: list[tuple[int, str]] = field(default_factory=list)
    break_rows: list[int] = field(default_factory=list)
    malformed: LineErrors = field(default_factory=LineErrors)
    overflowed: LineErrors = field(default_factory=LineErrors)

    def add(self, block: ParsedBlock, byte_count: int) -> None:
        self.comments += [(self.row_count + row, text) for row, text in block.comments]
        last_break = self.break_rows[-1:]
        self.break_rows += [
            self.row_count + row for row in block.break_rows if [self.row_count + row] != last_break
        ]
        self.malformed.add(block.malformed, self.line_count)
        self.overflowed.add(block.overflowed, self.line_count)
        self.offset += byte_count
        self.line_count += block.line_count
        self.row_count += block.columns.shape[1]

    def check_malformed_count(self, path: Path, min_count: int = 1) -> None:
        """Raise if there are at least `min_count` malformed lines and they outnumber the rows."""
        if self.malformed.count >= min_count and self.malformed.count > self.row_count:
            raise PostermError(
                f"{path}: expected a table of numbers, got {self.malformed.count:,} malformed "
                f"lines and {self.row_count:,} valid rows; the first malformed line is line "
                f"{self.malformed.line_numbers[0]}"
            )


class ChunkReader:
    """Iterates over about `CHUNK_BYTES` of complete lines; an unterminated one is `remainder`."""

    def __init__(self, stream: BufferedIOBase, path: Path) -> None:
        self._stream, self._path = stream, path
        self.remainder = b""

    def __iter__(self) -> Iterator[bytes]:
        while data := self._stream.read(CHUNK_BYTES):
            if not data.endswith(b"\n"):
                line_tail = self._stream.readline(input_limits.MAX_LINE_BYTES + 1)
                if len(line_tail) > input_limits.MAX_LINE_BYTES:
                    raise input_limits.make_line_length_error(self._path)
                data += line_tail
            if not data.endswith(b"\n"):
                split_index = data.rfind(b"\n") + 1
                self.remainder = data[split_index:]
                yield from [data[:split_index]] if split_index else []
                return
            yield data


def parse_chunks(
    chunks: Iterable[bytes],
    path: Path,
    table_format: TableFormat,
    job_bytes: int,
    state: ParseState,
    store: ColumnStore,
    on_chunk: Callable[[], None],
) -> None:
    """Parse `chunks` into `state` and `store`, calling `on_chunk` after each.

    `job_bytes`, the size of the entire input, selects the thread count and the parser.
    """

    def parse_chunk(data: bytes) -> tuple[ParsedBlock, int]:
        return parse_block(data, table_format, job_bytes >= MIN_ARROW_BYTES), len(data)

    thread_count = get_worker_count() if job_bytes >= MIN_PARALLEL_BYTES else 1
    try:
        for block, byte_count in _map_in_order(parse_chunk, chunks, thread_count):
            store.append(block.columns)
            state.add(block, byte_count)
            state.check_malformed_count(path, _MIN_MALFORMED_TO_ABORT)
            on_chunk()
    except AmbiguousNumberError as error:
        raise PostermError(
            f"{path}, line {state.line_count + error.line_index + 1}: {error.field!r} is "
            "ambiguous; expected one decimal mark throughout the file and no thousands separators"
        ) from None


def _map_in_order(
    parse: Callable[[bytes], tuple[ParsedBlock, int]], chunks: Iterable[bytes], thread_count: int
) -> Iterator[tuple[ParsedBlock, int]]:
    """Map `parse` over `chunks` in order. Threads suffice: the bulk parsers release the GIL."""
    if thread_count == 1:
        yield from map(parse, chunks)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    futures: deque[Future[tuple[ParsedBlock, int]]] = deque()
    with ThreadPoolExecutor(thread_count, "parse") as pool:
        for chunk in chunks:
            futures.append(pool.submit(parse, chunk))
            if len(futures) > 2 * thread_count:
                yield futures.popleft().result()
        while futures:
            yield futures.popleft().result()
