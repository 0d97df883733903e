"""A profiled variable as a function of a mode's parameters."""

import math
from dataclasses import dataclass

import numpy as np

from posterm.engine.stats.regression.greedy import RegressionRows, start_sparse_fit
from posterm.engine.stats.regression.polynomial import NestedPolynomial, Polynomial, pack_terms
from posterm.engine.stats.surrogate.mode import Mode
from posterm.engine.stats.surrogate.region import Edges, find_edges
from posterm.engine.stats.surrogate.residuals import compute_weights
from posterm.engine.stats.surrogate.rows import mask_near_rows
from posterm.engine.stats.surrogate.scaling import Scaling, mask_log_candidates
from posterm.engine.util.array_types import BoolArray, FloatArray

_TOLERANCE, _MAX_ERROR = 0.004, 0.04  # as fractions of half the central 68% range
_TRIAL_ROUNDS, _HOPELESS_ERROR = 2, 0.5  # likewise
_MAX_INVALID_FRACTION = 0.01
_MIN_SPREAD = 1e-9


@dataclass(frozen=True, eq=False)
class Coordinate:
    function: NestedPolynomial  # of the standardised parameters, giving the standardised variable
    scaling: Scaling
    edges: Edges
    row_values: FloatArray  # of `function`, at the mode's rows

    @property
    def natural_row_values(self) -> FloatArray:
        return self.restore(self.row_values)

    def standardise(self, values: FloatArray) -> FloatArray:
        return self.scaling.standardise(values[..., None])[..., 0]

    def restore(self, positions: FloatArray) -> FloatArray:
        return self.scaling.restore(positions[..., None])[..., 0]

    def evaluate(self, point: FloatArray) -> float:
        """Return the variable, in its own units, at the standardised `point`."""
        return float(self.restore(self.function.evaluate(point[None])[:, 0])[0])

    def mask_soft_edges(self, positions: FloatArray) -> BoolArray:
        """Return which standardised `positions` are where the samples end without a bound."""
        return self.edges.mask_outside(positions[..., None].clip(*self.edges.limits))


def select_parameter(mode: Mode, index: int) -> Coordinate:
    axes = np.eye(mode.points.shape[1])[:, [index]]
    return Coordinate(
        NestedPolynomial(Polynomial(axes, pack_terms([(0,)]), np.ones((1, 1)))),
        mode.scaling.select_column(index),
        mode.region.edges.select_column(index),
        mode.points[:, index],
    )


def fit_derived_variable(mode: Mode, values: FloatArray, bounds: FloatArray) -> Coordinate | None:
    """Return a polynomial for `values` at the mode's rows, or None if it does not match them.

    `values` may hold NaN. `bounds` is (lower, upper), with NaN where none is declared.
    """
    is_valid = ~np.isnan(values)
    if is_valid.mean() < 1 - _MAX_INVALID_FRACTION or np.ptp(values[is_valid]) == 0:
        return None
    points, column, chi2 = mode.points[is_valid], values[is_valid, None], mode.chi2[is_valid]
    trials = []
    for is_log in (False, True) if mask_log_candidates(column)[0] else (False,):
        scaling = Scaling.from_values(column, np.array([is_log]))
        trial = _DerivedFit(scaling, points, scaling.standardise(column)[:, 0], chi2)
        if trial.relative_error < _HOPELESS_ERROR:
            trials.append(trial)
    for trial in sorted(trials, key=lambda trial: trial.relative_error):
        if function := trial.complete():
            row_values = function.evaluate(mode.points)[:, 0]
            edges = _find_derived_edges(mode, trial.scaling, row_values, column, bounds)
            return Coordinate(function, trial.scaling, edges, row_values)
    return None


def _find_derived_edges(
    mode: Mode, scaling: Scaling, row_values: FloatArray, column: FloatArray, bounds: FloatArray
) -> Edges:
    """Return edges that both the function, which gives `row_values`, and the variable can reach."""
    edges = find_edges(row_values[:, None], mode.chi2, scaling.standardise(bounds[:, None]))
    extremes = np.array([column.min(axis=0), column.max(axis=0)])
    reached = np.clip([[row_values.min()], [row_values.max()]], *scaling.standardise(extremes))
    # The polynomial may cross zero where the variable itself never does.
    sign_limits = np.where(extremes * [[1], [-1]] >= 0, 0, [[-np.inf], [np.inf]])
    soft_limits = edges.limits.clip(*scaling.standardise(sign_limits))
    return Edges(np.where(edges.is_hard, reached, soft_limits), edges.is_hard)


class _DerivedFit:
    """The fit of a variable on one scale. It matters most near the minimum, where the ridge is."""

    def __init__(
        self, scaling: Scaling, points: FloatArray, targets: FloatArray, chi2: FloatArray
    ) -> None:
        self.scaling, is_near = scaling, mask_near_rows(chi2)
        self._near_points, self._near_targets = points[is_near], targets[is_near]
        ranks = (np.array([0.16, 0.5, 0.84]) * len(self._near_targets)).astype(np.intp)
        low, self._median, high = np.sort(self._near_targets)[ranks]
        self._spread = max(float(high - low) / 2, _MIN_SPREAD)
        rows = RegressionRows(points, targets, compute_weights(chi2))
        self.fit = start_sparse_fit(rows, _TOLERANCE * self._spread).run_rounds(_TRIAL_ROUNDS)

    @property
    def relative_error(self) -> float:
        return self.fit.error / self._spread

    def complete(self) -> NestedPolynomial | None:
        """Return the function, unless its errors are large beside the distance to the median."""
        function = self.fit.run_rounds().to_function()
        errors = function.evaluate(self._near_points)[:, 0] - self._near_targets
        scales = np.maximum(np.abs(self._near_targets - self._median), self._spread)
        return function if math.sqrt(np.mean((errors / scales) ** 2)) <= _MAX_ERROR else None
