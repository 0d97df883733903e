"""The surrogate of a chain's χ²: its modes, its optimum and the checks on both."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from posterm.engine.stats.surrogate.failure import Failure, Rejection
from posterm.engine.stats.surrogate.minimiser import minimise
from posterm.engine.stats.surrogate.mode import Mode, fit_mode
from posterm.engine.stats.surrogate.residuals import (
    SIGNIFICANCE,
    ResidualTrend,
    fit_residual_line,
    fits_lower_cone,
)
from posterm.engine.stats.surrogate.rows import RELEVANT_DELTA_CHI2, FitInput
from posterm.engine.util.array_types import FloatArray, IntArray

_START_COUNT = 8
_MAX_MINIMUM_DIFFERENCE = 0.3  # between the two fits
_CHECKED_ROW_COUNT, _NEIGHBOUR_COUNT = 200, 20
_REFUTATION_MARGIN = 1.5  # of Δχ²: the true profile is lower than the row that refutes the fit
# Of χ², beyond the fit's noise: a row below the fit, below a profile, and below the minimum.
_MAX_ROW_DEFICIT, _MAX_PROFILE_DEFICIT, _MAX_MINIMUM_EXCESS = 1.0, 0.25, 0.1
_TREND_ROW_COUNTS = 30, 150
_MAX_TREND = (0.2, 0.15)  # the residual at the minimum, and its slope against χ²
_MIN_MINIMUM_ERROR, _HIDDEN_MINIMUM_ERROR = 0.02, 0.4
_MAX_EXCLUDED_FRACTION, _MAX_EXCLUDED_BEST_ROWS = 0.01, 2


@dataclass(frozen=True, eq=False)
class Surrogate:
    modes: tuple[Mode, ...]
    best_mode_index: int
    optima: FloatArray  # (mode, parameter), standardised by each mode's scaling
    half_minima: FloatArray  # the minimum χ² of each of the two fits
    failure: Failure | None  # of the optimum

    @property
    def rms(self) -> float:
        return max(mode.rms for mode in self.modes)

    @property
    def min_chi2(self) -> float:
        """The fitted minimum of `FitInput.chi2`. It exceeds the best row's only by noise."""
        best_row_chi2 = min(float(mode.chi2.min()) for mode in self.modes)
        return min(float(self.half_minima.mean()), best_row_chi2 + 3 * self.rms)

    @property
    def min_chi2_error(self) -> float:
        """A bound on the statistical error of `min_chi2`."""
        has_hidden = any(mode.hidden_count for mode in self.modes)
        return _HIDDEN_MINIMUM_ERROR if has_hidden else _MIN_MINIMUM_ERROR + self.rms

    def measure_trend(
        self, values: Sequence[FloatArray], row_deltas: Sequence[FloatArray]
    ) -> ResidualTrend:
        """Return the trend along a variable, from its `values` and profile at each mode's rows."""
        residuals = np.concatenate([mode.residuals for mode in self.modes])
        predictions = np.concatenate([mode.chi2 for mode in self.modes]) - residuals
        excesses = predictions - self.half_minima.mean() - np.concatenate(row_deltas)
        # A row at an unknown part of the profile, or at a spurious minimum, says nothing about it.
        rows = excesses > -1
        return ResidualTrend.from_rows(
            np.concatenate(values)[rows], residuals[rows], excesses[rows], self.rms
        )

    def find_refuted_threshold(
        self, row_deltas: Sequence[FloatArray], half_deltas: FloatArray
    ) -> float:
        """Return the lowest Δχ² threshold whose region a row below the profile puts in doubt.

        `row_deltas` is the profile's Δχ² at each mode's rows, and `half_deltas` at its nodes.
        """
        tolerance, minimum = _MAX_PROFILE_DEFICIT + 4 * self.rms, self.half_minima.mean()
        if half_deltas.max(axis=0).min() < -tolerance:  # the optimum is not the lowest point
            return 0.0
        excesses = np.concatenate([mode.chi2 for mode in self.modes]) - minimum
        is_below = np.concatenate(row_deltas) > excesses + tolerance
        return float(excesses.min(where=is_below, initial=np.inf)) - _REFUTATION_MARGIN

    def without_term(self, values: FloatArray) -> Surrogate:
        """Return the surrogate less a constraint term, which has `values` in the input's rows."""
        return find_optimum([mode.without_term(values[mode.rows]) for mode in self.modes])


def fit_surrogate(data: FitInput, mode_rows: Sequence[IntArray]) -> Surrogate | Rejection:
    """Return the surrogate of `data`, unless it fails a check on held-out rows."""
    values, chi2 = data.values, data.chi2
    modes = []
    for rows in sorted(mode_rows, key=len):  # a small mode is the cheapest to reject
        mode = fit_mode(rows, values, chi2, data.bounds)
        if isinstance(mode, Rejection):
            return mode
        if _has_rows_below_fit(mode):
            return Rejection(Failure.ROWS_BELOW_FIT)
        modes.append(mode)
    if _has_unmodelled_cut(modes, data):
        return Rejection(Failure.UNMODELLED_CUT)
    surrogate = find_optimum(modes)
    if not surrogate.failure and any(
        map(_has_biased_minimum, modes, surrogate.optima, strict=True)
    ):
        return Rejection(Failure.BIASED_FIT)
    return surrogate


def _has_biased_minimum(mode: Mode, optimum: FloatArray) -> bool:
    """Return whether the residuals of the best rows, continued to `optimum`, are significant.

    In many dimensions no row is close to the minimum, and a sharp peak shows only in this trend.
    """
    minimum = mode.predict(optimum[None]).chi2.mean()
    offsets = mode.points - optimum
    squared_radii = np.vecdot(offsets @ mode.estimate_hessians(optimum[None])[0], offsets) / 2
    if fits_lower_cone(squared_radii, mode.chi2 - minimum) or _has_lower_well(mode, minimum):
        return True
    predictions = mode.chi2 - mode.residuals - minimum
    lines = (fit_residual_line(predictions, mode.residuals, mode.rms, n) for n in _TREND_ROW_COUNTS)
    return any(
        (np.abs(line.coefficients) - SIGNIFICANCE * line.errors > _MAX_TREND).any()
        for line in lines
    )


def _has_lower_well(mode: Mode, minimum: float) -> bool:
    """Return whether the best row beats `minimum` together with its neighbours, so not by noise."""
    best_row = mode.chi2.argmin()
    if mode.chi2[best_row] > minimum - _MAX_MINIMUM_EXCESS:
        return False
    distances = mode.region.measure_lengths(mode.points - mode.points[best_row])
    residuals = mode.residuals[np.argsort(distances)[1 : _NEIGHBOUR_COUNT + 1]]
    error = residuals.std() / np.sqrt(len(residuals))
    return bool(residuals.mean() + SIGNIFICANCE * error < -_MAX_MINIMUM_EXCESS)


def _has_rows_below_fit(mode: Mode) -> bool:
    """Return whether one of the best rows lies in a minimum that the fit does not have."""
    rows = np.argsort(mode.chi2)[:_CHECKED_ROW_COUNT]
    noise = mode.rms * np.maximum(mode.predict(mode.points[rows]).error_ratio, 1)
    return bool((-mode.residuals[rows] > _MAX_ROW_DEFICIT + 4 * noise).any())


def _has_unmodelled_cut(modes: Sequence[Mode], data: FitInput) -> bool:
    """Return whether rows with zero likelihood lie where the surrogate gives a good fit.

    A few scattered ones are failed evaluations, unless they would beat the best row.
    """
    predictions = []
    for mode in modes:
        points = mode.scaling.standardise(data.excluded_values)
        points = points[np.isfinite(points).all(axis=1)]
        predictions.append(
            mode.predict(points[~mode.region.mask_outside(points)]).chi2.mean(axis=0)
        )
    chi2 = np.concatenate(predictions)
    is_common = np.count_nonzero(chi2 < RELEVANT_DELTA_CHI2) > _MAX_EXCLUDED_FRACTION * len(
        data.chi2
    )
    return bool(is_common or np.count_nonzero(chi2 < 0) > _MAX_EXCLUDED_BEST_ROWS)


def find_optimum(modes: Sequence[Mode]) -> Surrogate:
    """Minimise each of `modes`, and check the lowest minimum."""
    results = []
    for mode in modes:
        starts = mode.points[np.argsort(mode.chi2)[:_START_COUNT]]
        minima = minimise(mode, starts, (), np.empty((len(starts), 0)))
        results.append(minima.select_points(minima.costs.argmin(keepdims=True)))
    best_index = int(np.argmin([result.costs[0] for result in results]))
    half_minima, is_outside = results[best_index].chi2[0], results[best_index].is_outside[0]
    max_minimum = min(mode.chi2.min() + _MAX_MINIMUM_EXCESS + 4 * mode.rms for mode in modes)
    failure = None
    if is_outside:
        failure = Failure.OPTIMUM_OUTSIDE_SAMPLES
    elif half_minima.mean() > max_minimum:
        failure = Failure.ROWS_BELOW_FIT
    elif np.ptp(half_minima) > _MAX_MINIMUM_DIFFERENCE:
        failure = Failure.HALVES_DISAGREE
    optima = np.vstack([result.points for result in results])
    return Surrogate(tuple(modes), best_index, optima, half_minima, failure)
