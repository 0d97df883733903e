"""Parser for large free-width text: NumPy locates the fields, and Arrow converts them.

It is much faster than `np.loadtxt`, but on fixed-width text it is slower than the `fixed_width`
module, which also avoids importing pyarrow.
"""

import numpy as np
import pyarrow as pa

from posterm.engine.util.array_types import FloatArray

_SPACE, _NEWLINE = b" \n"


def parse_free_width(data: bytes, column_count: int, delimiter: str | None) -> FloatArray | None:
    """Return values[column, row], or None unless every line has `column_count` numbers."""
    text = np.frombuffer(data, dtype=np.uint8)
    is_in_field = np.zeros(len(text) + 1, dtype=bool)
    np.greater(text, _SPACE, out=is_in_field[1:])
    if delimiter:
        is_delimiter = text == ord(delimiter)
        is_in_field[1:] &= ~is_delimiter
    offsets = np.flatnonzero(is_in_field[1:] != is_in_field[:-1]).astype(np.int64, copy=False)
    newlines = np.flatnonzero(text == _NEWLINE)
    row_count = len(newlines)
    if len(offsets) != 2 * row_count * column_count:
        return None
    starts, stops = (
        offsets[::2].reshape(row_count, column_count),
        offsets[1::2].reshape(row_count, column_count),
    )
    if (stops[:, -1] > newlines).any() or (starts[1:, 0] < newlines[:-1]).any():
        return None
    if control_count := np.count_nonzero(text < _SPACE) - row_count:
        carriage_return_count = np.count_nonzero(text[newlines - 1] == ord("\r"))
        if control_count != carriage_return_count + np.count_nonzero(text == ord("\t")):
            return None
    if delimiter and not (
        np.count_nonzero(is_delimiter) == row_count * (column_count - 1)
        and is_delimiter[stops[:, :-1]].all()
    ):
        return None
    # A zero-copy string array of alternating fields and gaps; the bitmap 0x55 nulls the gaps.
    string_count = len(offsets) - 1
    buffers = [pa.py_buffer(part) for part in (b"\x55" * (string_count // 8 + 1), offsets, data)]
    try:
        numbers = pa.Array.from_buffers(pa.large_string(), string_count, buffers).cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    values = np.frombuffer(numbers.buffers()[1], dtype=np.float64, count=string_count)[::2]
    return values.reshape(row_count, column_count).T.copy()
