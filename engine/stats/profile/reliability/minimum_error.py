"""An estimate of the best row's χ² above the true minimum."""

import math

import numpy as np

from posterm.engine.stats.profile.reliability.envelope_samples import EnvelopeSamples
from posterm.engine.stats.profile.reliability.raster import estimate_grid_excess, find_grid_steps
from posterm.engine.util.array_types import FloatArray

_MAX_ROWS, _MAX_MARKOV_ROWS = 1024, 256
_RANK, _MIN_RANK = 24, 8  # of the row whose Δχ² sets the scale
_MAX_GROWTH_RANK = 400
_MIN_TIE_FRACTION = 0.04
_EXPONENTS = np.linspace(0.08, 1, 47)  # 2 / dimension
_DEFAULT_EXPONENT = 0.2
_DEFAULT_WEIGHT = 0.3  # of `_DEFAULT_EXPONENT` against the fitted exponent, which is noisy
# An optimiser that stalls looks like one that converges, unless it has also mapped the region.
_MIN_MAPPING_ROWS = 1000  # with Δχ² > 1
_MAX_UNIFORM_RATIO = 0.7  # rows with Δχ² ≤ 1 over those beyond; at most 0.5 in a uniform scan
_MIN_FINE_GRID_ROWS, _FINE_GRID_FACTOR = 300, 4
_MAX_AXIS_SIZE, _MIN_NEAR_FRACTION = 120, 0.1  # of a grid's outermost loop
# The error on a grid is nearly deterministic, so its limit is closer to the tolerance.
_MAX_SCATTER_MINIMUM_ERROR, _MAX_RASTER_MINIMUM_ERROR = 0.15, 0.27


def is_minimum_reliable(samples: EnvelopeSamples) -> bool:
    """Return whether the best row's χ² is within 0.5 of the true minimum."""
    limit = _MAX_RASTER_MINIMUM_ERROR if samples.is_raster else _MAX_SCATTER_MINIMUM_ERROR
    return estimate_minimum_error(samples) <= limit


def estimate_minimum_error(samples: EnvelopeSamples) -> float:
    """Return the expected χ² of the best row above the minimum; infinite if it is unknown."""
    if samples.is_raster:
        error = _estimate_raster_error(samples)
        # Long steps along a curved valley overstate the error of a fine grid.
        if error < math.inf and len(samples.rows) >= _MIN_FINE_GRID_ROWS:
            return min(error, _FINE_GRID_FACTOR * _estimate_scatter_error(samples))
        return error
    if not len(samples.rows) or _is_unmapped_optimum(samples):
        return math.inf
    return 0 if _has_exact_minimum(samples) else _estimate_scatter_error(samples)


def _estimate_scatter_error(samples: EnvelopeSamples) -> float:
    delta_chi2, rows = samples.delta_chi2[:_MAX_ROWS], samples.rows[:_MAX_ROWS]
    is_distinct = np.diff(delta_chi2, prepend=-1) > 0  # ensembles and resampling repeat rows
    delta_chi2, rows = delta_chi2[is_distinct], rows[is_distinct]
    independent = delta_chi2[:_MAX_MARKOV_ROWS]
    if samples.is_markov:
        independent = independent[samples.mask_independent_rows(rows[:_MAX_MARKOV_ROWS])]
    rank = min(_RANK, len(independent) // 4)
    if rank < _MIN_RANK:
        return math.inf
    fitted, default = (
        extrapolate_excess(float(independent[rank]), rank, exponent)
        for exponent in (_fit_growth_exponent(delta_chi2), _DEFAULT_EXPONENT)
    )
    return float(fitted ** (1 - _DEFAULT_WEIGHT) * default**_DEFAULT_WEIGHT)


def extrapolate_excess(spacing: float, rank: int, exponent: float) -> float:
    """Return the best row's excess, if the row of `rank` is `spacing` above it.

    In d dimensions, the excess of the n-th best row is proportional to n^`exponent`, with
    `exponent` = 2 / d.
    """
    return float(spacing / ((rank + 1) ** exponent - 1))


def _fit_growth_exponent(delta_chi2: FloatArray) -> float:
    high = min(len(delta_chi2) // 2, _MAX_GROWTH_RANK)
    low = min(_RANK, high // 4)
    ratios = ((high + 1) ** _EXPONENTS - 1) / ((low + 1) ** _EXPONENTS - 1)
    return float(np.interp(delta_chi2[high] / delta_chi2[low], ratios, _EXPONENTS))


def _has_exact_minimum(samples: EnvelopeSamples) -> bool:
    """Return whether too many rows tie for best to be repeats, as if χ² is flat or discrete."""
    tie_count = samples.count_rows_within(0)
    if tie_count < _MIN_TIE_FRACTION * len(samples.rows):
        return False
    is_independent = samples.mask_independent_rows(samples.rows[: min(tie_count, _MAX_MARKOV_ROWS)])
    return bool(is_independent.sum() >= 2 * _RANK)


def _is_unmapped_optimum(samples: EnvelopeSamples) -> bool:
    inner_count = samples.count_rows_within(1)
    outer_count = len(samples.rows) - inner_count
    if outer_count >= _MIN_MAPPING_ROWS:
        return False
    if samples.is_scan and inner_count > _MAX_UNIFORM_RATIO * outer_count:
        return True
    return not samples.is_sorted and bool(samples.rows[:_RANK].min() > samples.row_count / 2)


def _estimate_raster_error(samples: EnvelopeSamples) -> float:
    lookup, best = samples.best_row_lookup, samples.rows[:1]
    excesses = {
        abs(step): float(estimate_grid_excess(best, step, lookup)[0])
        for step in find_grid_steps(samples.rows, lookup)
    }
    # An unresolved step leads to another mode, or along an axis that is too coarse.
    resolved = {step: excess for step, excess in excesses.items() if not math.isnan(excess)}
    if not resolved or np.isnan(estimate_grid_excess(best, 1, lookup)[0]):
        return math.inf
    # If the longest step leaves too many rows unexplained, an outer loop is unresolved.
    if (
        samples.row_count > _MAX_AXIS_SIZE * max(resolved)
        and np.ptp(samples.rows) < _MIN_NEAR_FRACTION * samples.row_count
    ):
        return math.inf
    return sum(resolved.values())
