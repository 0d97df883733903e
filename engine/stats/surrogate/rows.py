"""Selection of the rows to which χ² is fitted, and their division into modes."""

import math
from dataclasses import dataclass

import numpy as np

from posterm.engine.stats.wilks import approximate_chi2_quantile
from posterm.engine.util.array_types import BoolArray, FloatArray, IntArray

RELEVANT_DELTA_CHI2 = 9.0  # a mode whose best row is worse affects no interval up to 2σ
_NEAR_DELTA_CHI2, _MIN_DELTA_CHI2_LIMIT = 6.0, 14.0
_MIN_ROWS_PER_DIMENSION, _MIN_ROWS, _ROWS_PER_QUADRATIC_TERM = 50, 200, 5
_DEFAULT_ROW_BUDGET = 6000
_BEST_ROW_FRACTION = 0.25
# An optimiser repeats its optimum almost exactly, and those rows must not dominate the checks.
_CONVERGED_DELTA_CHI2, _MAX_CONVERGED_FRACTION = 0.25, 0.15

_MAX_SPLIT_DEPTH = 2
_SPLIT_BIN_COUNT, _MIN_SPLIT_VALUES = 24, 100  # a grid has fewer distinct values, and empty bins
_SPLIT_ROW_FRACTION = 0.8
_MIN_PEAK_RATIO = 20


@dataclass(frozen=True, eq=False)
class FitInput:
    """Distinct rows near the best fit, in the order in which they were sampled."""

    values: FloatArray  # (row, parameter)
    chi2: FloatArray  # above the best row's
    bounds: FloatArray  # (lower or upper, parameter); NaN where none is declared
    excluded_values: FloatArray  # rows with zero likelihood, thinned in the same proportion

    def select_columns(self, mask: BoolArray) -> FitInput:
        return FitInput(
            self.values[:, mask], self.chi2, self.bounds[:, mask], self.excluded_values[:, mask]
        )


def compute_delta_chi2_limit(dimension_count: int) -> float:
    """Return the largest Δχ² of a fitted row."""
    return max(approximate_chi2_quantile(0.99, dimension_count), _MIN_DELTA_CHI2_LIMIT)


def count_required_rows(dimension_count: int) -> int:
    min_count = min(_MIN_ROWS_PER_DIMENSION * dimension_count, _MIN_ROWS)
    return max(min_count, _ROWS_PER_QUADRATIC_TERM * math.comb(dimension_count + 2, 2))


def count_row_budget(dimension_count: int) -> int:
    """Return the number of rows of one mode beyond which a fit gains little."""
    return max(_DEFAULT_ROW_BUDGET, 3 * count_required_rows(dimension_count) // 2)


def thin_rows(rows: IntArray, chi2: FloatArray, max_count: int) -> IntArray:
    """Return up to `max_count` of `rows`, in order: the best ones, and evenly spaced others."""
    is_converged = chi2[rows] < chi2[rows].min() + _CONVERGED_DELTA_CHI2
    best_row, others = rows[chi2[rows].argmin()], rows[~is_converged]
    max_converged = int(_MAX_CONVERGED_FRACTION * min(len(others), max_count))
    rows = _merge_rows(others, _space_evenly(rows[is_converged], max_converged), best_row[None])
    if len(rows) <= max_count:
        return rows
    best_count = int(_BEST_ROW_FRACTION * max_count)
    best_rows = rows[np.argpartition(chi2[rows], best_count)[:best_count]]
    return _merge_rows(best_rows, _space_evenly(rows, max_count - best_count))


def mask_near_rows(chi2: FloatArray) -> BoolArray:
    """Return the rows near the minimum, on which the errors of a fit are judged."""
    ascending = np.sort(chi2)
    mask: BoolArray = chi2 <= max(ascending[0] + _NEAR_DELTA_CHI2, ascending[:_MIN_ROWS][-1])
    return mask


def mask_usable_rows(values: FloatArray) -> BoolArray:
    """Return the rows with no NaN, less repeats, which would be in both halves of the rows."""
    mask = np.zeros(len(values), bool)
    if len(rows := np.flatnonzero(~np.isnan(values).any(axis=1))):
        ranges = np.ptp(values[rows], axis=0)
        scaled = (values[rows] - values[rows[0]]) / np.where(ranges > 0, ranges, 1)
        # Incommensurate weights give distinct points distinct keys, even on a grid.
        keys = (scaled * np.cos(np.arange(len(ranges)))).sum(axis=1)
        order = np.argsort(keys)
        mask[rows[order[np.diff(keys[order], prepend=-np.inf) > 0]]] = True
    return mask


def select_mode_rows(data: FitInput, groups: IntArray | None = None) -> list[IntArray] | None:
    """Return the rows to fit in each mode, or None if a mode that matters has too few.

    `groups` numbers each row's combination of discrete parameters, which no mode may mix.
    """
    values, chi2 = data.values, data.chi2
    dimension_count = values.shape[1]
    mode_rows = []
    groups = np.zeros(len(chi2), np.intp) if groups is None else groups
    parts = (np.flatnonzero(groups == group) for group in range(groups.max() + 1))
    for all_rows in (rows for part in parts for rows in _split_modes(values, chi2, part)):
        rows = thin_rows(all_rows, chi2, count_row_budget(dimension_count))
        if len(rows) >= count_required_rows(dimension_count) and np.ptp(values[rows], axis=0).all():
            mode_rows.append(rows)
        elif chi2[rows].min() < RELEVANT_DELTA_CHI2:
            return None
    return mode_rows


def _split_modes(
    values: FloatArray, chi2: FloatArray, rows: IntArray, depth: int = 0
) -> list[IntArray]:
    """Divide `rows` wherever the histogram of one column has an almost empty valley."""
    if depth == _MAX_SPLIT_DEPTH:
        return [rows]
    rank = int(_SPLIT_ROW_FRACTION * len(rows))
    good_rows = rows[np.argpartition(chi2[rows], rank)[: rank + 1]]
    for index, column in enumerate(np.ascontiguousarray(values[good_rows].T)):
        low, high = column.min(), column.max()
        if low == high:
            continue
        bin_edges = np.linspace(low, high, _SPLIT_BIN_COUNT + 1)
        bins = ((column - low) / (high - low) * _SPLIT_BIN_COUNT).astype(np.intp)
        counts = np.bincount(bins, minlength=_SPLIT_BIN_COUNT)[:_SPLIT_BIN_COUNT]
        peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
        valley = np.flatnonzero((counts + 1) * _MIN_PEAK_RATIO < peaks)
        if len(valley) and count_distinct(column) >= _MIN_SPLIT_VALUES:
            centre_bin = valley[len(valley) // 2]
            is_below = values[rows, index] < bin_edges[centre_bin : centre_bin + 2].mean()
            parts = rows[is_below], rows[~is_below]
            return [mode for part in parts for mode in _split_modes(values, chi2, part, depth + 1)]
    return [rows]


def count_distinct(values: FloatArray) -> int:
    return int(np.count_nonzero(np.diff(np.sort(values)))) + 1


def _space_evenly(rows: IntArray, max_count: int) -> IntArray:
    if len(rows) <= max_count:
        return rows
    return rows[np.linspace(0, len(rows) - 1, max_count).astype(np.intp)]


def _merge_rows(*parts: IntArray) -> IntArray:
    rows = np.sort(np.concatenate(parts))
    return rows[np.diff(rows, prepend=-1) > 0]
