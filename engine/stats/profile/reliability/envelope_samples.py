"""The rows near the best fit, and what their order shows about the sampler."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from posterm.engine.stats.profile.reliability.raster import RowLookup, is_raster_order
from posterm.engine.util.array_types import BoolArray, FloatArray, IntArray

_MAX_ORDER_ROWS = 4096  # best rows from which the order is classified
_SORTED_FRACTION = 0.9
_FLAT_DELTA_CHI2, _MIN_FLAT_ROWS = 0.1, 3
_MAX_PAIRS = 2000
_COLLAPSED_DELTA_CHI2 = 0.25


@dataclass(frozen=True, eq=False)
class EnvelopeSamples:
    delta_chi2: FloatArray  # of the distinct rows near the best fit, ascending
    rows: IntArray  # their indices in the chain, which give their order of generation
    row_count: int  # of the chain
    max_delta_chi2: float  # the largest finite Δχ² of any row of the chain
    is_scan: bool  # no posterior weights: a grid, a random scan or an optimiser
    is_markov: bool

    def count_rows_within(self, delta_chi2: float) -> int:
        return int(self.delta_chi2.searchsorted(delta_chi2, "right"))

    @cached_property
    def is_sorted(self) -> bool:
        """Whether the chain is sorted by χ², as in nested sampling, which hides correlation."""
        steps = np.diff(self.rows[:: max(len(self.rows) // 64, 1)])
        return bool(max((steps < 0).sum(), (steps > 0).sum()) > _SORTED_FRACTION * len(steps))

    @property
    def is_descent(self) -> bool:
        """Whether χ² decreases from row to row."""
        return self.is_sorted and bool(self.rows[0] > self.rows[-1])

    @cached_property
    def is_raster(self) -> bool:
        """Whether the chain is a grid scan in raster order, or a table along one variable."""
        if self.is_markov or (self.is_sorted and not self.is_scan):
            return False
        # Gradient descent is as smooth as a table, and may stop short of the minimum.
        if self.is_descent and self.count_rows_within(_FLAT_DELTA_CHI2) < _MIN_FLAT_ROWS:
            return False
        return is_raster_order(self.best_row_lookup)

    @cached_property
    def best_row_lookup(self) -> RowLookup:
        return RowLookup(self.rows[:_MAX_ORDER_ROWS], self.delta_chi2[:_MAX_ORDER_ROWS])

    @property
    def collapsed_row_count(self) -> int:
        """The number of best rows that may be an optimiser's convergence, which maps nothing."""
        return self.count_rows_within(_COLLAPSED_DELTA_CHI2) if self.is_scan else 0

    @cached_property
    def consecutive_pairs(self) -> tuple[IntArray, IntArray]:
        """Indices into `rows` of some uncollapsed rows, and of the next ones generated."""
        start = self.collapsed_row_count
        order = start + np.argsort(self.rows[start:])
        stride = len(order) // _MAX_PAIRS + 1
        return order[:-1:stride], order[1::stride]

    def mask_independent_rows(self, rows: IntArray) -> BoolArray:
        """Return False for each of `rows` that was generated next to an earlier entry of `rows`."""
        if self.is_sorted or self.is_raster or not len(rows):
            return np.ones(len(rows), bool)
        max_lag = max(4, self.row_count // 5000) if self.is_markov else 2
        is_close = np.abs(rows[:, None] - rows) <= max_lag
        is_first: BoolArray = is_close.argmax(axis=1) == np.arange(len(rows))
        return is_first
