"""Predicates that recognise weights and row counters from a column's values."""

from dataclasses import dataclass

import numpy as np

from posterm.engine.readers.detection.conventions import LOG_ZERO
from posterm.engine.util.array_types import FloatArray

_MAX_TESTED_ROWS, _MIN_ROWS = 20_000, 8
_MAX_NOISE_RATIO = 0.1
_SUM_TOLERANCE = 0.01


@dataclass(frozen=True)
class WeightPattern:
    """An exact relation between ln(weight) and a score column."""

    convention: str  # "chi2", "nll" or "loglike": the factor that makes the relation exact
    is_nested: bool  # the relation has a constant drift per row


def find_weight_pattern(weights: FloatArray, score: FloatArray) -> WeightPattern | None:
    """Test whether ln(`weights`) is linear in `score`, apart from a constant drift.

    A nested weight is likelihood times prior mass, and the mass shrinks by a constant ratio from
    row to row. So ln(weight) − ln L has a constant step, but only if ln L is derived from `score`
    with the right factor. A cooled or importance-sampled chain has the same relation with no
    drift, and its factor depends on the temperature, so it need not give the convention.
    """
    usable_rows = np.flatnonzero((weights > 0) & (weights < np.inf) & (np.abs(score) < LOG_ZERO))
    if (
        len(usable_rows) < _MIN_ROWS
        or weights[usable_rows[0]] == weights[usable_rows].min() == weights.max()
    ):
        return None
    first_rows = usable_rows[:_MAX_TESTED_ROWS]
    pattern = _fit_convention(weights[first_rows], score[first_rows])
    if pattern and pattern.is_nested:
        return pattern
    # The rows may have been shuffled or sorted; dead points were written in order of likelihood.
    highest_score_rows = usable_rows[
        np.argpartition(score[usable_rows], -len(first_rows))[-len(first_rows) :]
    ]
    _, distinct_indices = np.unique(score[highest_score_rows], return_index=True)
    sorted_rows = highest_score_rows[distinct_indices]
    return _fit_convention(weights[sorted_rows], score[sorted_rows]) or pattern


def _fit_convention(weights: FloatArray, score: FloatArray) -> WeightPattern | None:
    if len(weights) < _MIN_ROWS:
        return None
    log_weights = np.log(weights)
    # With a factor of 0 the weights are independent of the score, as MCMC counts are.
    factors = {"chi2": 0.5, "nll": 1.0, "loglike": -1.0, "": 0.0}
    steps = {key: np.diff(log_weights + factor * score) for key, factor in factors.items()}
    # Medians, since live points and mode boundaries break the pattern.
    noise = {key: compute_median(np.abs(np.diff(values))) for key, values in steps.items()}
    convention, second_best = sorted(noise, key=noise.__getitem__)[:2]
    if not convention or noise[convention] >= _MAX_NOISE_RATIO * noise[second_best]:
        return None
    has_drift = abs(compute_median(steps[convention])) > max(noise[convention] / 2, 1e-9)
    return WeightPattern(convention, has_drift)


def compute_median(values: FloatArray) -> float:
    """Return the upper median. np.median would import numpy.ma, which slows start-up."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def count_distinct(values: FloatArray) -> int:
    return int(np.count_nonzero(np.diff(np.sort(values)))) + 1


def are_counts(weights: FloatArray) -> bool:
    finite = weights[np.isfinite(weights)]
    return bool(finite.any() and (finite == np.rint(finite)).all())


def are_multiplicities(values: FloatArray) -> bool:
    """Return whether `values` are repeat counts: integers from about 1 that are not a counter."""
    values = values[:_MAX_TESTED_ROWS]
    values = values[np.isfinite(values)]
    if not are_counts(values) or not 0 <= values.min() <= max(2, values.max() / 5):
        return False
    steps = np.diff(values)
    is_ordered = len(values) >= _MIN_ROWS and steps.any() and bool((steps >= 0).mean() > 0.95)
    return not (is_ordered and is_counter(values)) and bool((values == 0).mean() < 0.1)


def has_unit_sum(values: FloatArray, tolerance: float = _SUM_TOLERANCE) -> bool:
    if (values[:100] < 0).any() or (values[:100] > 1).any():
        return False
    values = values[np.isfinite(values)]
    is_fraction = len(values) > 0 and values.min() >= 0 and values.max() <= 1
    return bool(is_fraction and abs(values.sum() - 1) < tolerance)


def are_evident_weights(values: FloatArray) -> bool:
    """Return whether `values` are constant, repeat counts, or have a sum or maximum of 1."""
    values = values[np.isfinite(values)]
    if not len(values) or values.min() == values.max():
        return True
    is_scaled = values.min() >= 0 and values.max() == 1 and not are_counts(values)
    return bool(is_scaled or has_unit_sum(values) or are_multiplicities(values))


def could_be_weights(values: FloatArray) -> bool:
    """Return False for negative values, counts that include 0, and a quantity such as 70 ± 5."""
    if are_evident_weights(values):
        return True
    sorted_values = np.sort(values[np.isfinite(values)][:: len(values) // _MAX_TESTED_ROWS + 1])
    if sorted_values[0] < 0 or (
        are_counts(sorted_values) and sorted_values[len(sorted_values) // 10] == 0
    ):
        return False
    q01, q16, median, q84, q99 = sorted_values[
        len(sorted_values) * np.array([1, 16, 50, 84, 99]) // 100
    ]
    # A Gaussian's 1% and 99% quantiles are 2.3 times as far from the median as its 16% and 84%.
    sigma = (q84 - q16) / 2
    is_gaussian = all(1.8 * sigma < tail < 2.9 * sigma for tail in (median - q01, q99 - median))
    if is_gaussian:
        return bool(abs(median - 1) < 0.05)
    return bool(q01 <= 0.3 * median or 0.5 <= median <= 2)


def could_be_log_weights(values: FloatArray) -> bool:
    """Return whether `values` are normalised logarithms, or have a nested run's lower tail."""
    finite = values[np.abs(values) < LOG_ZERO]
    if not len(finite) or finite.min() == finite.max() or finite.max() == 0:
        return True
    return has_long_lower_tail(finite) or bool(finite.max() < 0 and has_unit_sum(np.exp(finite)))


def has_long_lower_tail(values: FloatArray) -> bool:
    if not len(sorted_values := np.sort(values[np.abs(values) < LOG_ZERO])):
        return False
    q01, median, maximum = sorted_values[[len(sorted_values) // 100, len(sorted_values) // 2, -1]]
    return bool(median - q01 > 2 * (maximum - median) and maximum - q01 > 5)


def is_counter(values: FloatArray) -> bool:
    """Return whether `values` are integers that increase from row to row, apart from restarts."""
    values = values[:_MAX_TESTED_ROWS]
    if not np.isfinite(values).all() or (values != np.rint(values)).any() or values.min() < 0:
        return False
    steps = np.diff(values)
    increase_count, decreases = np.count_nonzero(steps > 0), steps[steps < 0]
    if not len(decreases):
        return bool(increase_count or len(values) == 1)
    restart_values = values[1:][steps < 0]
    return bool(
        increase_count >= 3 * len(decreases)
        and np.ptp(restart_values) == 0
        and restart_values[0] <= values[0]
    )


def is_row_index(values: FloatArray) -> bool:
    """Return whether `values` are a counter, or a permutation of one."""
    values = values[:_MAX_TESTED_ROWS]
    if is_counter(values):
        return True
    is_distinct = len(set(values.tolist())) == len(values)
    return bool(is_distinct and are_counts(values) and values.min() >= 0)


def is_mostly_decreasing(score: FloatArray) -> bool:
    return len(score) >= _MIN_ROWS and bool((score[1:] <= score[:-1]).mean() > 0.95)
