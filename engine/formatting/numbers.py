"""Number formatting: precision set by the uncertainty, with a common power of ten."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Context, Decimal

_UNCERTAINTY_DIGITS = 2  # significant digits of an uncertainty
_DEFAULT_DIGITS = 6  # significant digits of a value that has no uncertainty
_FIXED_POINT_EXPONENTS = range(-3, 5)  # 0.001 to 99999 are written without a power of ten
_EXACT_CONTEXT = Context(prec=1000)
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class NumberFormat:
    """The precision and the power of ten shared by a group of numbers."""

    last_digit_exponent: int  # the last digit has the unit 10**last_digit_exponent
    common_exponent: int = 0  # the power of ten that is factored out

    @classmethod
    def from_values(cls, values: Sequence[float], uncertainty: float | None) -> NumberFormat:
        """Return the format that ends at the second significant digit of `uncertainty`."""
        magnitude = max(abs(value) for value in values)
        if uncertainty and math.isfinite(uncertainty):
            leading_exponent = _compute_rounded_exponent(uncertainty, _UNCERTAINTY_DIGITS)
            last_exponent = leading_exponent - _UNCERTAINTY_DIGITS + 1
            magnitude = max(magnitude, uncertainty)
        else:
            shortest = Decimal(f"{magnitude:.14e}").normalize(_EXACT_CONTEXT)
            # A short decimal is probably a literal from an input file, so it is not rounded.
            is_literal = len(shortest.as_tuple().digits) <= 2 * _DEFAULT_DIGITS
            rounded = shortest if is_literal else Decimal(f"{magnitude:.{_DEFAULT_DIGITS - 1}e}")
            last_exponent = int(rounded.normalize(_EXACT_CONTEXT).as_tuple().exponent)
        exponent = _round_decimal(magnitude, last_exponent).adjusted()
        # A Julian date such as 2459000.50 is no shorter with a power of ten.
        is_fixed_point = (
            magnitude == 0
            or exponent in _FIXED_POINT_EXPONENTS
            or (exponent > 0 and last_exponent <= 0)
        )
        return cls(last_exponent, 0 if is_fixed_point else exponent)

    @classmethod
    def from_estimate(cls, value: float, uncertainty: float | None) -> NumberFormat:
        """Return the format of a point estimate: 3 digits, or more for a small `uncertainty`."""
        if value and uncertainty:
            uncertainty = min(uncertainty, abs(value) / 10)
        return cls.from_values([value], uncertainty)

    def with_min_precision(self, reference: NumberFormat | None) -> NumberFormat:
        """Return this format with at least as many decimals as `reference`."""
        if reference is None:
            return self
        return NumberFormat(
            min(self.last_digit_exponent, reference.last_digit_exponent), self.common_exponent
        )

    def cap_precision(self, error: float | None) -> NumberFormat:
        """Return this format without digits beyond the leading digit of the Monte Carlo `error`."""
        if not error or not math.isfinite(error):
            return self
        return NumberFormat(
            max(self.last_digit_exponent, math.floor(math.log10(error) + 1e-12)),
            self.common_exponent,
        )

    def format_mantissa(self, value: float) -> str:
        """Return `value` rounded and divided by the power of ten, with an ASCII minus."""
        rounded = _round_decimal(value, self.last_digit_exponent)
        return f"{rounded.scaleb(-self.common_exponent, _EXACT_CONTEXT):zf}"

    def format_unicode(self, value: float) -> str:
        return self.append_unicode_power(self.format_mantissa(value))

    def format_tex(self, value: float) -> str:
        return self.append_tex_power(self.format_mantissa(value))

    def append_unicode_power(self, expression: str, *, parenthesise: bool = False) -> str:
        """Return `expression`, which is built from mantissas, in Unicode with the power of ten."""
        expression = expression.replace("-", "−")
        if not self.common_exponent:
            return expression
        factor = f"({expression})" if parenthesise else expression
        return f"{factor}×10{str(self.common_exponent).translate(_SUPERSCRIPTS)}"

    def append_tex_power(self, expression: str, *, parenthesise: bool = False) -> str:
        """Return `expression`, which is built from mantissas, in TeX with the power of ten."""
        if not self.common_exponent:
            return expression
        factor = rf"\left({expression}\right)" if parenthesise else expression
        return rf"{factor}\times 10^{{{self.common_exponent}}}"


def _round_decimal(value: float, last_digit_exponent: int) -> Decimal:
    return _EXACT_CONTEXT.quantize(Decimal(value), Decimal(1).scaleb(last_digit_exponent))


def _compute_rounded_exponent(value: float, digit_count: int) -> int:
    """Return the decimal exponent of `value` after rounding, so that 0.0996 counts as 0.10."""
    return Decimal(f"{value:.{digit_count - 1}e}").adjusted()


def format_value(value: float) -> str:
    """Return `value`, which has no uncertainty and may be infinite or NaN, in Unicode."""
    if not math.isfinite(value):
        return str(value).replace("-", "−").replace("inf", "∞")
    return NumberFormat.from_values([value], None).format_unicode(value)


def format_level(level: float) -> str:
    """Return the probability `level` as a percentage: 68.3%, 95%, 99.73%, 99.9937%."""
    decimals = max(1, 1 - math.floor(math.log10(100 * min(level, 1 - level)) + 1e-9))
    return f"{100 * level:.{decimals}f}".rstrip("0").rstrip(".") + "%"


def format_probability(probability: float, sample_size: float) -> str:
    """Return `probability`, estimated from `sample_size` independent draws, as a percentage.

    The binomial error √(p (1 − p) / n) caps the digits. A value that would round to 0% or 100%
    is written as a bound, such as "> 99.9%".
    """
    tail = min(probability, 1 - probability)
    error = 100 * math.sqrt(max(tail * (1 - tail), 1 / sample_size) / sample_size)
    last_exponent = (
        min(-1, NumberFormat.from_values([tail], 100 * tail).last_digit_exponent)
        if tail > 0
        else -1
    )
    number_format = NumberFormat(last_exponent).cap_precision(error)
    unit = 10.0**number_format.last_digit_exponent
    if 100 * tail >= unit / 2:
        return f"{number_format.format_mantissa(100 * probability)}%"
    # The rule of three: an event absent from n draws has p < 3 / n, with 95% confidence.
    bound = unit * math.ceil(100 * min(max(tail, 0) + 3 / sample_size, 1) / unit - 1e-9)
    if probability < 0.5:
        return f"< {number_format.format_mantissa(bound)}%"
    return f"> {number_format.format_mantissa(100 - bound)}%"


def format_fraction(fraction: float) -> str:
    """Return `fraction` as a percentage that is never 0%, and is 100% only within 1e-9 of 1."""
    if fraction < 1e-6:
        return "under 0.0001%"
    return "100%" if fraction > 1 - 1e-9 else format_level(fraction)
