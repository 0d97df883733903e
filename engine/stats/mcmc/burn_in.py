"""Estimation of the length of a Markov chain's initial transient.

A series has a transient if its first value lies well outside the range of its later values. The
transient ends where the series first crosses its later median, and a margin is discarded with it.
The radius is the distance from that median beyond which a value is an outlier.
"""

from collections.abc import Sequence

import numpy as np

from posterm.engine.util.array_types import FloatArray

_MIN_SERIES_LENGTH = 20
# The radius on each side of the median is the larger of these two distances.
_EXTREME_FACTOR = 1.25  # times the distance to the furthest later value, for heavy tails
_SIGMA_FACTOR = 4.0  # times the distance to the 16% or 84% quantile, for short chains
# Each pass is (trailing fraction of the series that is the reference, factor on the radius). The
# second detects transients longer than half of the chain. The third runs only if another chain has
# a transient: the run then had overdispersed starts, so a moderately unlikely first value is
# significant.
_PASSES = ((0.5, 1.0), (0.25, 2.5), (0.5, 0.6))
_EXCURSION_FACTOR = 1.25  # times the radius; a later row needs a larger deviation to be significant
# In radii times rows. Among thousands of series, a single first row can be an outlier by chance.
_MIN_AREA = 3
# A mean over walkers resolves much smaller deviations than one chain, so it needs a smaller margin.
_ENSEMBLE_MARGIN = 0.2
_QUANTILE_SAMPLE_SIZE = 2000
_MIN_PLATEAU_FRACTION = 0.05


def estimate_transients(chains: Sequence[FloatArray], margin: float = 1.0) -> list[int]:
    """Return the number of rows to discard from each of several independent `chains`.

    Each transient is extended by `margin` times its length, up to a quarter of the remaining rows.
    """
    cuts = [0] * len(chains)
    for reference_fraction, radius_factor in _PASSES:
        if radius_factor < 1 and not any(cuts):
            break
        references = {
            index: reference
            for index, series in enumerate(chains)
            if len(series) >= _MIN_SERIES_LENGTH
            and (reference := _measure_reference(series[-int(reference_fraction * len(series)) :]))
        }
        if not references:
            continue
        # A chain with a small range by chance uses the median radii of all chains.
        sorted_radii = np.sort([radii for _, radii in references.values()], axis=0)
        median_radii = sorted_radii[len(references) // 2]
        for index, (median, radii) in references.items():
            cuts[index] = cuts[index] or _find_transient_end(
                chains[index], median, radius_factor * np.maximum(radii, median_radii)
            )
    return [
        cut + min(int(margin * cut), (len(series) - cut) // 4)
        for cut, series in zip(cuts, chains, strict=True)
    ]


def is_plateau(series: FloatArray, cut: int) -> bool:
    """Return whether `series` is level and then jumps within its first `cut` rows.

    A transient decays, so a plateau is a second mode unless the posterior density shows otherwise.
    """
    if cut < max(2 * _MIN_SERIES_LENGTH, _MIN_PLATEAU_FRACTION * len(series)):
        return False
    median = np.sort(series[cut:])[(len(series) - cut) // 2]
    # The cut is at most twice the transient's length, so both windows lie inside the transient.
    early, late = (
        np.sort(series[start * cut // 20 : stop * cut // 20]) for start, stop in ((0, 2), (8, 10))
    )
    return bool(abs(late[len(late) // 2] - median) > 0.8 * abs(early[len(early) // 2] - median))


def estimate_ensemble_transient(walkers: Sequence[FloatArray]) -> int:
    """Return the steps to discard until the mean and spread of `walkers` are both stationary."""
    step_count = min(map(len, walkers))
    positions = np.stack([walker[:step_count] for walker in walkers])
    with np.errstate(all="ignore"):
        summaries = positions.mean(axis=0), np.log(positions.std(axis=0))
    return max(estimate_transients([summary], _ENSEMBLE_MARGIN)[0] for summary in summaries)


def _measure_reference(values: FloatArray) -> tuple[float, FloatArray] | None:
    """Return the median of `values` and the radii below and above it, or None if too few."""
    values = values[np.isfinite(values)]
    if len(values) < _MIN_SERIES_LENGTH // 2:
        return None
    sample = np.sort(values[:: len(values) // _QUANTILE_SAMPLE_SIZE + 1])
    low, median, high = (sample[int(p * len(sample))] for p in (0.16, 0.5, 0.84))
    with np.errstate(over="ignore"):
        lower_radius = max(
            _EXTREME_FACTOR * (median - values.min()), _SIGMA_FACTOR * (median - low)
        )
        upper_radius = max(
            _EXTREME_FACTOR * (values.max() - median), _SIGMA_FACTOR * (high - median)
        )
    return float(median), np.array([lower_radius or upper_radius, upper_radius or lower_radius])


def _find_transient_end(series: FloatArray, median: float, radii: FloatArray) -> int:
    low, high = median - radii[0], median + radii[1]
    if low == high or not (series[0] < low or series[0] > high):
        return 0
    # A chain can overshoot through its stationary range. Start from the last outlier up to which a
    # third of all rows are outliers.
    margins = _EXCURSION_FACTOR * radii
    is_outlier = (series < median - margins[0]) | (series > median + margins[1])
    is_outlier[0] = True
    outlier_rows = np.flatnonzero(is_outlier)
    is_frequent = outlier_rows <= 3 * np.arange(len(outlier_rows)) + _MIN_SERIES_LENGTH
    last_outlier = int(outlier_rows[is_frequent][-1])
    remainder = series[last_outlier:]
    has_crossed = remainder <= median if series[last_outlier] > median else remainder >= median
    crossing = last_outlier + int(np.argmax(has_crossed))
    with np.errstate(over="ignore"):
        area = np.abs(series[:crossing] - median).sum() / radii[int(series[0] > high)]
    return 0 if area < _MIN_AREA else crossing
