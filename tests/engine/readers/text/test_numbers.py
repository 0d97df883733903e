"""Each bulk parser returns exactly the values that `float()` gives, or None."""

import numpy as np
import pytest

from posterm.engine.readers.text.fields import Dialect, to_number
from posterm.engine.readers.text.parsers.arrow import parse_free_width
from posterm.engine.readers.text.parsers.bulk import parse_bulk
from posterm.engine.readers.text.parsers.decimal_to_float import convert_decimals
from posterm.engine.readers.text.parsers.fixed_width import parse_fixed_width
from posterm.engine.readers.text.sniffer import TableFormat


def parse_field_by_field(text, delimiter=None):
    rows = [
        [to_number(field) for field in Dialect(delimiter).split_line(line)]
        for line in text.splitlines()
    ]
    return np.array(rows, dtype=float).T


def make_wide_range_values(row_count, max_exponent=320):
    rng = np.random.default_rng(0)
    return rng.normal(size=(row_count, 4)) * 10.0 ** rng.integers(
        -max_exponent, max_exponent - 15, (row_count, 4)
    )


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("0.1234-100", 0.1234e-100),
        ("0.2+101", 0.2e101),
        ("1.0D+03", 1000),
        ("-0.1797693134862316+309", -np.inf),
        ("−1.5", -1.5),
        ("+inf", np.inf),
        *[(text, None) for text in ("******", "1_0", "2024-01", "1.5e", "0.5-0.3", "", "١")],
    ],
)
def test_to_number_parses_field(text, value):
    assert to_number(text) == value


@pytest.mark.parametrize("field_format", [(28, 18, 2), (24, 15, 3), (16, 7, 2), (20, 12, 2)])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_fixed_width_is_correctly_rounded(format_fortran_rows, field_format, newline):
    text = format_fortran_rows(
        [*make_wide_range_values(500), *make_wide_range_values(500, 25), [0, 1, -1, 0.1]],
        *field_format,
    )
    columns = parse_fixed_width(text.replace("\n", newline).encode(), 4)
    np.testing.assert_array_equal(columns, parse_field_by_field(text))


def test_convert_decimals_rounds_ties_and_extremes_like_float():
    cases = [(2**53 + 1, 0), (2**53 + 3, 0), (45035996273704965, -1), (1, 23), (10**19 - 1, -342)]
    cases += [(179769313486231571, 291), (1797693134862316, 293), (0, 500)]
    mantissas, exponents = zip(*cases, strict=True)
    values = convert_decimals(np.array(mantissas, np.uint64), np.array(exponents, np.int16))
    assert values.tolist() == [float(f"{m}e{p}") for m, p in cases]


@pytest.mark.parametrize("delimiter", [None, ",", "\t"])
def test_free_width_is_correctly_rounded(delimiter):
    rows = [*make_wide_range_values(300).tolist(), [1, np.nan, np.inf, -np.inf]]
    text = "".join((delimiter or "  ").join(map(repr, row)) + "\r\n" for row in rows)
    np.testing.assert_array_equal(parse_free_width(text.encode(), 4, delimiter).T, rows)


@pytest.mark.parametrize("text", ["1 2 3\n4\n", "1\n2 3 4\n", "1 2\n\n3 4\n", "1 2\n\x003 4\n"])
def test_free_width_rejects_ragged_lines(text):
    assert parse_free_width(text.encode(), 2, None) is None


@pytest.mark.parametrize("use_arrow", [False, True])
def test_parse_bulk_handles_fortran_exponents_and_missing_values(use_arrow):
    text = b"0.25-101,1.5D+02,NA\n1,,none\n"
    columns = parse_bulk(text, TableFormat((), 0, Dialect(","), 3), use_arrow)
    np.testing.assert_array_equal(columns.T, [[0.25e-101, 150, np.nan], [1, np.nan, np.nan]])


@pytest.mark.parametrize("delimiter", [None, ","])
def test_bulk_parsers_match_field_parser_after_any_byte_change(format_fortran_rows, delimiter):
    text = format_fortran_rows([[1.5, -2e-120], [-3e20, 4e150]], 12, 3)
    text = text if delimiter is None else "1.5,-2e-12\n-3,4.25\n"
    accepted_count = 0
    for offset in range(len(text) - 1):
        for character in " -+.E7*,\0\n":
            mutated = text[:offset] + character + text[offset + 1 :]
            data = mutated.encode()
            for columns in (parse_fixed_width(data, 2), parse_free_width(data, 2, delimiter)):
                if columns is not None:
                    accepted_count += 1
                    np.testing.assert_array_equal(columns, parse_field_by_field(mutated, delimiter))
    assert accepted_count > 20
