"""The bounds and periodicity of a variable."""

from dataclasses import dataclass

import numpy as np

from posterm.engine.util.array_types import FloatArray, Range


@dataclass(frozen=True)
class Support:
    """The bounds of a variable. If `periodic`, the period is [`lower`, `upper`)."""

    lower: float | None = None
    upper: float | None = None
    periodic: bool = False

    @property
    def period(self) -> Range | None:
        if self.periodic and self.lower is not None and self.upper is not None:
            return self.lower, self.upper
        return None

    def wrap_values(self, values: FloatArray) -> FloatArray:
        """Return `values` wrapped into the period, or unchanged if there is no period."""
        return wrap_periodic_values(values, self.period)

    def clip_range(self, span: Range) -> Range:
        """Return the intersection of `span` with the bounds, or `span` if they are disjoint."""
        lower = span[0] if self.lower is None else max(span[0], self.lower)
        upper = span[1] if self.upper is None else min(span[1], self.upper)
        return (lower, upper) if lower < upper else span


UNBOUNDED = Support()


def wrap_periodic_values(values: FloatArray, period: Range | None) -> FloatArray:
    """Return `values` modulo `period`; the same array if no value changes."""
    if period is None:
        return values
    lower, upper = period
    if lower <= values.min() and values.max() < upper:
        return values
    return lower + np.mod(values - lower, upper - lower)
