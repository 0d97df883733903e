"""Limits of a variable whose single values have non-zero probability, so that < and ≤ differ."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posterm.engine.analysis.estimates import MarginalEstimates
from posterm.engine.analysis.posterior_estimates import MAX_POINT_MASS
from posterm.engine.analysis.quantile_errors import QuantileEstimate, count_bulk_samples
from posterm.engine.formatting.limits import MEMBERSHIP_TEX, FormattedLimit, LimitParts
from posterm.engine.formatting.numbers import NumberFormat, format_probability
from posterm.engine.stats.limit_kind import LimitKind
from posterm.engine.util.array_types import Range


class _MathText(NamedTuple):
    unicode: str
    tex: str
    has_relation: bool = False  # begins with =, ≤ or ≥


_EQUAL = _MathText("=", "=")
_LESS_EQUAL = _MathText("≤", r"\leq")
_GREATER_EQUAL = _MathText("≥", r"\geq")


def format_discrete_limit(marginal: MarginalEstimates, level_index: int) -> FormattedLimit:
    """Return the probability of the larger of two values; with more, the credible interval."""
    masses = marginal.samples.mass_function
    assert masses is not None
    if len(masses.values) > 2:
        segments = marginal.credible[level_index].pieces
        return format_discrete_segments(marginal, segments, is_credible=True)
    value, probability = masses.pairs[-1]
    number = _format_number(value)
    percentage = format_probability(probability, count_bulk_samples(marginal.samples))
    relation = percentage if percentage.startswith(("<", ">")) else f"= {percentage}"
    text, tex = f"P({number.unicode}) {relation}", f"P({number.tex}) {_escape_percent(relation)}"
    parts = LimitParts(number.tex, probability_tex=_escape_percent(relation))
    return FormattedLimit(
        LimitKind.PROBABILITY, text, tex, probability, None, value, value, parts=parts
    )


def format_discrete_segments(
    marginal: MarginalEstimates, segments: tuple[Range, ...], *, is_credible: bool
) -> FormattedLimit:
    """Return closed intervals of a discrete variable, with their probability if `is_credible`."""
    masses = marginal.samples.mass_function
    assert masses is not None
    lower, upper = segments[0][0], segments[-1][1]
    text = _format_union(segments)
    if not is_credible:
        parts = LimitParts(text.tex, MEMBERSHIP_TEX)
        return FormattedLimit(
            LimitKind.PIECES, text.unicode, text.tex, None, None, lower, upper, parts=parts
        )
    includes_min, includes_max = lower == masses.values[0], upper == masses.values[-1]
    if lower == upper:
        text = _format_relation(_EQUAL, _format_number(lower))
    elif len(segments) == 1 and marginal.settings.one_sided and includes_min != includes_max:
        relation, endpoint = (_LESS_EQUAL, upper) if includes_min else (_GREATER_EQUAL, lower)
        text = _format_relation(relation, _format_number(endpoint))
    return _append_probability(marginal, text, masses.sum_probabilities(segments), lower, upper)


def format_point_mass_limit(
    marginal: MarginalEstimates, lower: QuantileEstimate | None, upper: QuantileEstimate | None
) -> FormattedLimit | None:
    """Return the closed interval if an endpoint is a point mass of a continuous variable.

    None for `lower` or `upper` is an open end.
    """
    values, weights = marginal.samples.unwrapped_samples
    endpoints = [endpoint for endpoint in (lower, upper) if endpoint]
    if max(weights.sum(where=values == endpoint.value) for endpoint in endpoints) <= MAX_POINT_MASS:
        return None
    low, high = lower.value if lower else -np.inf, upper.value if upper else np.inf
    width = high - low if lower and upper else None
    numbers = [_format_endpoint(endpoint, width) for endpoint in endpoints]
    if low == high:
        text = _format_relation(_EQUAL, numbers[0])
    elif lower and upper:
        text = _format_interval(*numbers)
    else:
        text = _format_relation(_LESS_EQUAL if upper else _GREATER_EQUAL, numbers[0])
    probability = float(weights.sum(where=(values >= low) & (values <= high)))
    return _append_probability(
        marginal, text, probability, low if lower else None, high if upper else None
    )


def _append_probability(
    marginal: MarginalEstimates,
    interval: _MathText,
    probability: float,
    lower: float | None,
    upper: float | None,
) -> FormattedLimit:
    probability = min(probability, 1.0)
    percentage = format_probability(probability, count_bulk_samples(marginal.samples))
    text = f"{interval.unicode} ({percentage})"
    tex = rf"{interval.tex}\ ({_escape_percent(percentage)})"
    parts = LimitParts(interval.tex, "" if interval.has_relation else MEMBERSHIP_TEX, percentage)
    return FormattedLimit(
        LimitKind.DISCRETE, text, tex, probability, None, lower, upper, parts=parts
    )


def _format_endpoint(endpoint: QuantileEstimate, interval_width: float | None) -> _MathText:
    if endpoint.is_tied:
        return _format_number(endpoint.value)
    number_format = NumberFormat.from_values([endpoint.value], interval_width)
    return _format_number(endpoint.value, number_format.cap_precision(endpoint.error))


def _format_number(value: float, number_format: NumberFormat | None = None) -> _MathText:
    number_format = number_format or NumberFormat.from_values([value], None)
    return _MathText(number_format.format_unicode(value), number_format.format_tex(value))


def _format_relation(relation: _MathText, number: _MathText) -> _MathText:
    return _MathText(
        f"{relation.unicode} {number.unicode}", f"{relation.tex} {number.tex}", has_relation=True
    )


def _format_interval(lower: _MathText, upper: _MathText) -> _MathText:
    if lower == upper:
        return _MathText(f"{{{lower.unicode}}}", rf"\{{{lower.tex}\}}")
    # matplotlib would space a minus after a comma as a subtraction.
    tex = f"[{lower.tex}, {upper.tex}]".replace(", -", ", {-}")
    return _MathText(f"[{lower.unicode}, {upper.unicode}]", tex)


def _format_union(segments: Sequence[Range]) -> _MathText:
    intervals = [_format_interval(*map(_format_number, segment)) for segment in segments]
    return _MathText(
        " ∪ ".join(interval.unicode for interval in intervals),
        r" \cup ".join(interval.tex for interval in intervals),
    )


def _escape_percent(text: str) -> str:
    return text.replace("%", r"\%")
