import pytest

from posterm.engine.formatting.numbers import (
    NumberFormat,
    format_fraction,
    format_level,
    format_value,
)


@pytest.mark.parametrize(
    ("value", "uncertainty", "text"),
    [
        (708.89, 95, "709"),
        (708.89, 958, "709"),
        (-0.00001, 0.03, "−1.00×10⁻⁵"),
        (0.0, 0.03, "0.000"),
        (-1.2345, 0.0996, "−1.23"),
        (2459000.5, 1e-5, "2459000.500000"),
        (5e-45, 1e-45, "5.00×10⁻⁴⁵"),
        (9.999e-5, 1e-5, "1.00×10⁻⁴"),
        (1.23456e12, 3e9, "1.2346×10¹²"),
        (1 / 3, 0, "0.333333"),
    ],
)
def test_estimate_digits_follow_uncertainty(value, uncertainty, text):
    assert NumberFormat.from_estimate(value, uncertainty).format_unicode(value) == text


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.1, "0.1"),
        (2459000.5, "2459000.5"),
        (1 / 3, "0.333333"),
        (100.0, "100"),
        (0.0, "0"),
        (-float("inf"), "−∞"),
    ],
)
def test_format_value_preserves_short_decimals(value, text):
    assert format_value(value) == text


def test_percentages_never_round_to_zero_or_hundred():
    levels = [0.6827, 0.95, 0.9545, 0.9973, 0.9999366, 0.5, 0.001]
    expected_texts = ["68.3%", "95%", "95.5%", "99.73%", "99.9937%", "50%", "0.1%"]
    assert list(map(format_level, levels)) == expected_texts
    assert list(map(format_fraction, [1e-12, 3.2e-5, 1])) == ["under 0.0001%", "0.0032%", "100%"]
