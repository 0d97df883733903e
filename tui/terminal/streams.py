"""Output to streams whose encoding is not UTF-8, with no loss of signs or symbols."""

import io
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import TextIO

from posterm.tui.terminal.transliteration import transliterate

_COLUMN_GAP = 2  # spaces
_SCREEN_LINE_BREAK_PATTERN = re.compile(r"(\n|\x1b\[\d+;\d+H)")
_PADDING_PATTERN = re.compile(r"( {2,})")


class TransliteratingStream(io.TextIOWrapper):
    """Writes to the buffer of `stream`, transliterating characters that its encoding lacks."""

    def __init__(self, stream: TextIO) -> None:
        self._target_encoding = stream.encoding
        # click bypasses a stream that declares ASCII. UTF-8 gives the same bytes for ASCII text.
        encoding = "utf-8" if stream.encoding == "ascii" else stream.encoding
        super().__init__(stream.buffer, encoding, "surrogateescape", line_buffering=True)

    def write(self, text: str) -> int:
        blocks = (block.split("\n") for block in str.split(text, "\n\n"))
        super().write(
            "\n\n".join(
                "\n".join(_transliterate_table(block, self._target_encoding)) for block in blocks
            )
        )
        return len(text)


def transliterate_screen(text: str, encoding: str) -> str:
    """Transliterate a screen update, removing padding so that each line keeps its width."""
    segments = []
    for line in _SCREEN_LINE_BREAK_PATTERN.split(text):
        excess_width = 0
        for segment in _PADDING_PATTERN.split(line):
            if _PADDING_PATTERN.fullmatch(segment):
                transliterated = " " * max(len(segment) - excess_width, 1)
            else:
                transliterated = transliterate(segment, encoding)
            excess_width += len(transliterated) - _measure_width(segment)
            segments.append(transliterated)
    return "".join(segments)


def _transliterate_table(lines: Sequence[str], encoding: str) -> list[str]:
    """Transliterate `lines`. If they form columns, widen each column to fit its longest cell."""
    transliterated = [transliterate(line, encoding) for line in lines]
    rows = [_split_cells(line) for line in lines if line]
    if transliterated == lines or len(rows) < 2 or not (starts := _find_column_starts(rows)):
        return transliterated
    columns = [
        _transliterate_column(["".join(row[start:stop]) for row in rows], encoding)
        for start, stop in pairwise([0, *starts, None])
    ]
    aligned = ("".join(cells).rstrip() for cells in zip(*columns, strict=True))
    return [line and next(aligned) for line in lines]


def _split_cells(line: str) -> list[str]:
    """Split `line` into terminal cells. A combining accent stays with its base character."""
    return re.findall(r".[\u0300-\u036f]*", line)


def _measure_width(text: str) -> int:
    return len(_split_cells(text))


def _find_column_starts(rows: Sequence[Sequence[str]]) -> list[int]:
    """Return the index after each gap that is blank in all `rows`."""
    occupied = {index for row in rows for index, cell in enumerate(row) if cell != " "}
    return [right for left, right in pairwise(sorted(occupied)) if right - left > _COLUMN_GAP]


def _transliterate_column(cells: Sequence[str], encoding: str) -> list[str]:
    content_widths = {_measure_width(cell.rstrip()) for cell in cells if cell.strip()}
    is_right_aligned = len(content_widths) == 1 and any(
        cell.startswith(" ") for cell in cells if cell.strip()
    )
    texts = [transliterate(cell.rstrip(), encoding) for cell in cells]
    if is_right_aligned:
        texts = [text.lstrip() for text in texts]
    width = max(*content_widths, *map(len, texts))
    gap = " " * max(max(map(_measure_width, cells)) - max(content_widths), _COLUMN_GAP)
    pad = str.rjust if is_right_aligned else str.ljust
    return [
        pad(text, width, "-" if cell.startswith("─") else " ") + gap
        for cell, text in zip(cells, texts, strict=True)
    ]
