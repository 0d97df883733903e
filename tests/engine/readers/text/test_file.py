import bz2
import gzip
import lzma
import os
import threading
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from posterm.engine.errors import PostermError
from posterm.engine.readers import input_limits
from posterm.engine.readers.text import column_store, scan
from posterm.engine.readers.text.file import TextFile
from posterm.engine.readers.text.table import ParsedTable

ROWS = [[0.5, -12.25, 3.0], [1.5, 2e-7, -4.5], [2.5, 1234.5, 6.0], [3.5, 0.125, 7.75]]
CSV_TEXT = "a,b,c\n" + "".join(",".join(map(repr, row)) + "\n" for row in ROWS)


def stack_columns(table: ParsedTable):
    return np.column_stack([table.get_column(i) for i in range(table.column_count)])


def parse_table(directory: Path, content: str | bytes) -> ParsedTable:
    path = directory / "table.txt"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return TextFile(path).read()


VARIANTS = {
    "crlf": CSV_TEXT.replace("\n", "\r\n"),
    "bom": "\ufeff" + CSV_TEXT,
    "tabs": CSV_TEXT.replace(",", "\t"),
    "blanks": CSV_TEXT.replace(",", "   "),
    "commented header": "# a remark\n#" + CSV_TEXT.replace(",", " "),
    "padded": CSV_TEXT.replace(",", " , "),
    "semicolons": CSV_TEXT.replace(",", ";"),
    "decimal commas": CSV_TEXT.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CSV_TEXT.replace(",", "\t").replace(".", ","),
    "blank lines": "\n" + CSV_TEXT.replace("\n", "\n\n"),
    "empty rows": CSV_TEXT.replace("\n", "\n,,\n"),
    "title": "Run 3 of 2024\n\n" + CSV_TEXT,
    "padded title": "My run,,\n" + CSV_TEXT,
    "title of three words": "my best run\n" + CSV_TEXT.replace(",", " "),
    "units": CSV_TEXT.replace("c\n", "c\nkg,m,s\n"),
    "trailing commas": CSV_TEXT.replace("\n", ",\n"),
    "quoted": '"' + CSV_TEXT.replace(",", '","').replace("\n", '"\n"')[:-1],
    "cr": CSV_TEXT.replace("\n", "\r"),
    "rule": CSV_TEXT.replace("c\n", "c\n--- --- ---\n").replace(",", " "),
    "units between blanks": CSV_TEXT.replace("c\n", "c\nkm/s/Mpc,mag,Gyr\n").replace(",", " "),
    "commented units": "#" + CSV_TEXT.replace("c\n", "c\n# km/s,none,none\n").replace(",", " "),
    "commented commas": "# a, b, c\n" + CSV_TEXT.partition("\n")[2].replace(",", " "),
    "title of three fields": "Run 5, LCDM, final\n" + CSV_TEXT,
    "xz": lzma.compress(CSV_TEXT.encode()),
    "bzip2": bz2.compress(CSV_TEXT.encode()),
    "gzip": gzip.compress(CSV_TEXT.encode()),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_read_gives_same_table_for_all_variants(tmp_path, variant):
    table = parse_table(tmp_path, VARIANTS[variant])
    assert (table.names, stack_columns(table).tolist(), table.notes) == (("a", "b", "c"), ROWS, ())


def test_read_records_comment_and_blank_line_indices(tmp_path):
    table = parse_table(tmp_path, "# top\n1 2\n3 4 # aside\n## middle\n\n\n5 6\n#end=1")
    assert table.comments == ((0, "top"), (2, "middle"), (3, "end=1"))
    assert (table.break_rows, table.row_count, table.notes) == ((2,), 3, ())


def test_read_converts_missing_values_to_nan_and_text_to_codes(tmp_path):
    table = parse_table(tmp_path, 'a,b,who\n1,NA,"x, y"\n#DIV/0!,4,z\n5,none,z\n')
    np.testing.assert_array_equal(
        stack_columns(table)[:, :2], [[1, np.nan], [np.nan, 4], [5, np.nan]]
    )
    first, second, third = table.get_column(2)
    assert first != second == third
    assert table.text_columns == {2}


def test_read_skips_and_reports_malformed_lines(tmp_path):
    table = parse_table(
        tmp_path, "1 2\n" * 5 + "\0\0\0\0\n3 ****\n7\n1 2 3\n1.2.3 4\n" + "1 2\n" * 5
    )
    np.testing.assert_array_equal(table.get_column(1), [2] * 5 + [np.nan] + [2] * 5)
    assert table.notes == (
        "Skipped 4 damaged lines of table.txt (lines 6, 8, 9, ...).",
        "Skipped fields of asterisks in 1 row of table.txt (line 7).",
    )


@pytest.mark.parametrize("first", ["\0\0\0\0", "x y 0.1234567E+01"])
def test_corrupt_first_line_is_not_header(tmp_path, first):
    table = parse_table(tmp_path, f"{first}\n" + "1 2 3\n" * 9)
    assert (table.names, table.notes) == (None, ("Skipped 1 damaged line of table.txt (line 1).",))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1 2\n" * 3 + "what a mess\n" * 9, "the first malformed line is line 4"),
        ("a;b\n" + "1.5;2.5\n" * 9 + "1,234.5;2\n", "line 11: '1,234.5' is ambiguous"),
        ("a,b\n" + '1.5,"2,500.25"\n' * 9, "line 2: '2,500.25' is ambiguous"),
        ("µ,b\n1,2\n".encode("latin-1"), "not UTF-8"),
        (lzma.compress(CSV_TEXT.encode())[:-30], "damaged or unfinished xz"),
        (gzip.compress(CSV_TEXT.encode())[:-12], "damaged or unfinished gzip"),
        ("1 " * (input_limits.MAX_COLUMNS + 1) + "\n", "the limit is 200,000"),
        ("1 2\n" * 300 + "1" * (input_limits.MAX_LINE_BYTES + 2**21), "longer than the limit"),
    ],
    ids=range(8),
)
def test_read_error_names_cause(tmp_path, content, message):
    with pytest.raises(PostermError, match=message):
        parse_table(tmp_path, content)


@pytest.mark.parametrize(
    ("full_line", "last_line", "row_count", "note"),
    [
        ("1.50e+00 2.50e+00\n", "1.50e+00 2.50e+00", 3, None),
        ("1.50e+00 2.50e+00\n", "1.50e+00 2.50e+0", 2, "cut short"),
        ("1.50e+00 2.50e+00\n", "1.50e+00", 2, "cut short"),
        ("1.500 2.500\n", "1.500 2.5", 2, "cut short"),
        ("1.5 2.5\n", "1.5 3", 3, "no newline"),
    ],
)
def test_read_classifies_last_line_without_newline(tmp_path, full_line, last_line, row_count, note):
    table = parse_table(tmp_path, 2 * full_line + last_line)
    assert table.row_count == row_count
    assert [note in text for text in table.notes] == ([True] if note else [])


@pytest.mark.parametrize(("digits", "last_field"), [(17, "23"), (17, "2300.1"), (6, "230")])
def test_truncated_free_format_row_is_dropped(tmp_path, digits, last_field):
    chi2 = 2300 + np.random.default_rng(0).chisquare(2, 100)
    table = parse_table(
        tmp_path, "".join(f"0.5,{value:.{digits}g}\n" for value in chi2) + f"2.5,{last_field}"
    )
    assert table.row_count == 100
    assert "cut short" in table.notes[0]


def test_hash_in_text_field_is_not_a_comment(tmp_path):
    table = parse_table(tmp_path, "a,note,b\n" + "1.5,run #1,2.5\n" * 5)
    assert (table.names, table.get_column(2).tolist()) == (("a", "note", "b"), [2.5] * 5)


def test_truncated_fixed_format_file_gives_row_prefix(tmp_path, format_fortran_rows):
    text = format_fortran_rows([[1.5, -2e-120], [3, 4e150], [5e-3, -6], [7, 8e-101]], 14, 6)
    expected = stack_columns(parse_table(tmp_path, text))
    for size in range(len(text)):
        table = parse_table(tmp_path, text[:size])
        assert table.row_count >= text[:size].count("\n")
        assert not table.row_count or (stack_columns(table) == expected[: table.row_count]).all()


@settings(max_examples=150)
@given(
    offset=st.integers(0, 40 * 49 - 1),
    garbage=st.sampled_from([b"\0", b"*", b"\xff", b"x", b"\x01"]),
    length=st.integers(1, 120),
    removed_count=st.integers(0, 40 * 49),
)
def test_corruption_never_changes_values(
    tmp_path_factory, format_fortran_rows, offset, garbage, length, removed_count
):
    rows = np.arange(1, 121).reshape(40, 3) / 8
    data = format_fortran_rows(rows, 16, 7).encode()
    path = tmp_path_factory.getbasetemp() / "corrupt.txt"
    path.write_bytes(
        (data[:offset] + garbage * length + data[offset + length :])[: len(data) - removed_count]
    )
    try:
        table = TextFile(path).read()
    except PostermError as error:
        assert "corrupt.txt" in str(error)  # noqa: PT017
        return
    if table.row_count > 2:
        for row in stack_columns(table):
            assert (np.isnan(row) | (row == rows)).all(axis=1).any()


@pytest.mark.parametrize("mapped_bytes", [0, 2**30])
@pytest.mark.parametrize("field_format", ["%20.12E", " %.17g"])
def test_threaded_parse_preserves_order_and_line_numbers(
    tmp_path, monkeypatch, field_format, mapped_bytes
):
    for name in ("CHUNK_BYTES", "MIN_PARALLEL_BYTES", "MIN_ARROW_BYTES"):
        monkeypatch.setattr(scan, name, 2000)
    monkeypatch.setattr(scan, "get_worker_count", lambda: 3)
    monkeypatch.setattr(column_store, "MIN_MAPPED_BYTES", mapped_bytes)
    rows = np.arange(18_000.0).reshape(-1, 3)
    rows[:300] += 1e9  # longer lines at the top, so that the store has to grow
    lines = [(field_format * 3) % tuple(row) for row in rows]
    lines[4000:4000] = ["# remark", "junk"]
    table = parse_table(tmp_path, "\n".join(lines) + "\n")
    np.testing.assert_array_equal(stack_columns(table), rows)
    assert table.comments == ((4000, "remark"),)
    assert "(line 4002)" in table.notes[0]
    assert not table.get_column(0).flags.writeable


def test_cancellation_stops_parser_threads(tmp_path, monkeypatch):
    monkeypatch.setattr(scan, "CHUNK_BYTES", 100)
    monkeypatch.setattr(scan, "MIN_PARALLEL_BYTES", 100)
    (tmp_path / "a.txt").write_text("1 2\n" * 5000)

    def cancel(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as raised:
        TextFile(tmp_path / "a.txt").read(cancel)
    assert raised.traceback
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("parse")]


def test_read_rejects_pipe_without_blocking(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(PostermError, match="not a regular file"):
        TextFile(tmp_path / "pipe").read()
