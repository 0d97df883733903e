"""Detection of the hard bounds of a posterior, from declared bounds and from the samples."""

import math

from posterm.engine.stats.bounds import Support
from posterm.engine.stats.quantile_histogram import SampleHistogram

_MIN_EFFECTIVE_SIZE = 40  # fewer samples cannot distinguish a bound from a tail
_TAIL_SAMPLE_COUNT = 25  # in a second, narrower test, which detects a truncated thin tail
_TAIL_RATIO = 0.36
_PILE_UP_RATIO = 0.1  # 0.094 for an exponential density, 0.135 for a unit log-normal


def compute_boundary_threshold(sample_size: float) -> float:
    """Return the ratio d(p) / d(4p) below which an end of the samples is a hard bound.

    d(p) is the distance covered by the outermost fraction p of the weight. The ratio is 1/4 where
    the density ends in a step, up to 1/2 where it decreases linearly to zero, and 2/3 in a normal
    tail. It is noisy at a small `sample_size`, which therefore gets a lower threshold.
    """
    return max(0.42 - 2.2 / math.sqrt(sample_size), 0.33)


def find_support(
    histogram: SampleHistogram, declared: Support, effective_size: float | None = None
) -> Support:
    """Return the `declared` bounds that the samples satisfy, and any bounds detected in them."""
    if declared.period is not None:
        return declared
    min_value, max_value = histogram.extent
    lower = _validate_bound(declared.lower, min_value, +1, histogram)
    upper = _validate_bound(declared.upper, max_value, -1, histogram)
    independent_size = min(effective_size or math.inf, histogram.kish_size)
    if independent_size < _MIN_EFFECTIVE_SIZE:
        return Support(lower, upper)
    sample_size = math.sqrt(histogram.kish_size / histogram.duplication_factor * independent_size)
    tests = [(min(1.5 / math.sqrt(sample_size), 0.1), compute_boundary_threshold(sample_size))]
    if sample_size > 100 * _TAIL_SAMPLE_COUNT:
        tests.append((_TAIL_SAMPLE_COUNT / sample_size, _TAIL_RATIO))
    for tail_fraction, ratio in tests:
        quantiles = histogram.compute_quantiles(
            [tail_fraction, 4 * tail_fraction, 1 - 4 * tail_fraction, 1 - tail_fraction]
        )
        lower = _detect_bound(min_value, quantiles[0], quantiles[1], ratio, lower)
        upper = _detect_bound(max_value, quantiles[3], quantiles[2], ratio, upper)
    return Support(lower, upper)


def find_pile_up(histogram: SampleHistogram) -> Support:
    """Return as a bound each end of the samples that the central 68% interval nearly reaches.

    A density that spans decades decreases to zero so close to that end that only a long run
    resolves the decrease, and `find_support` then detects no bound. This test does not depend on
    the length of the run.
    """
    (min_value, max_value), (low, high) = (
        histogram.extent,
        histogram.compute_quantiles([0.16, 0.84]),
    )
    return Support(
        min_value if low - min_value < _PILE_UP_RATIO * (high - min_value) else None,
        max_value if max_value - high < _PILE_UP_RATIO * (max_value - low) else None,
    )


def find_reweighted_support(
    histogram: SampleHistogram,
    original: SampleHistogram,
    declared: Support,
    effective_size: float | None = None,
) -> Support:
    """Return the bounds of a reweighted posterior, given the `original` histogram of its samples.

    Reweighting can raise the density where the samples merely end. A bound is accepted only if the
    original run has it too, or has samples beyond it, as it does beyond a new cut.
    """
    if declared.period is not None:
        return declared
    new_support = find_support(histogram, declared, effective_size)
    original_size = effective_size and effective_size * original.kish_size / histogram.kish_size
    original_support = find_support(original, declared, original_size)
    tail_fraction = min(_TAIL_SAMPLE_COUNT / original.kish_size, 0.1)
    low, high = original.compute_quantiles([tail_fraction, 1 - tail_fraction])
    lower, upper = new_support.lower, new_support.upper
    return Support(
        lower if lower is not None and lower > low else original_support.lower,
        upper if upper is not None and upper < high else original_support.upper,
    )


def _validate_bound(
    bound: float | None, extreme: float, inward_sign: int, histogram: SampleHistogram
) -> float | None:
    """Return `bound`, or None if the `extreme` sample violates it by more than rounding error."""
    if bound is None or not math.isfinite(bound):
        return None
    violation = inward_sign * (bound - extreme)
    if violation > histogram.cell_width:
        return None
    return extreme if violation > 0 else bound


def _detect_bound(
    extreme: float,
    outer_quantile: float,
    inner_quantile: float,
    max_ratio: float,
    declared: float | None,
) -> float | None:
    """Return the bound at the `extreme` sample if the density ends abruptly, else `declared`."""
    if abs(outer_quantile - extreme) > max_ratio * abs(inner_quantile - extreme):
        return declared
    # A cut can end the samples well inside the declared range.
    if declared is not None and abs(declared - extreme) <= abs(outer_quantile - extreme) / 2:
        return declared
    return extreme
