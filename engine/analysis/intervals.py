"""Credible and confidence regions at one level, in one and in two dimensions."""

from dataclasses import dataclass

from posterm.engine.util.array_types import FloatArray, Range


@dataclass(frozen=True)
class Intervals:
    """A one-dimensional credible or confidence region: a union of disjoint segments.

    Attributes
    ----------
    level : float
        The credible or confidence level, between 0 and 1.
    pieces : tuple of (float, float)
        The (lower, upper) segments in ascending order. Those of a periodic variable lie within
        its period.
    """

    level: float
    pieces: tuple[Range, ...]

    @classmethod
    def from_endpoints(cls, level: float, endpoints: Range, period: Range | None) -> Intervals:
        """Return the interval between `endpoints`, split in two if it wraps around `period`."""
        (low, high), (start, stop) = endpoints, period or endpoints
        if low < start:
            return cls(level, ((start, high), (low + (stop - start), stop)))
        if high > stop:
            return cls(level, ((start, high - (stop - start)), (low, stop)))
        return cls(level, (endpoints,))


@dataclass(frozen=True, eq=False)
class Contour:
    level: float
    paths: tuple[FloatArray, ...]  # closed (n, 2) paths, filled by the even-odd rule


def merge_periodic_segments(
    segments: tuple[Range, ...], period: Range | None, centre: float | None
) -> tuple[Range, ...]:
    """Merge the two segments that meet at the boundary of `period`, on the side of `centre`."""
    if period is None or len(segments) < 2:
        return segments
    first, *middle, last = segments
    period_length = period[1] - period[0]
    if (first[0] - period[0]) + (period[1] - last[1]) > 1e-9 * period_length:
        return segments
    if centre is not None and centre >= last[0]:
        return (*middle, (last[0], first[1] + period_length))
    return ((last[0] - period_length, first[1]), *middle)
