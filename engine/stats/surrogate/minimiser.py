"""Minimisation of a mode's surrogate under equality constraints, for many targets at once.

It is sequential quadratic programming with Levenberg–Marquardt damping, in the samples' box. Every
iterate is projected onto the constraints, so that costs can be compared directly.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posterm.engine.stats.regression.polynomial import NestedPolynomial
from posterm.engine.stats.surrogate.mode import Mode
from posterm.engine.util.array_types import BoolArray, FloatArray, IntArray

_MAX_ITERATIONS, _MAX_PROJECTIONS, _MAX_ACTIVE_SET_UPDATES = 40, 8, 3
_MAX_STEP = 2.0  # in σ
_CHI2_TOLERANCE, _CONSTRAINT_TOLERANCE = 1e-3, 1e-4
_RMS_TOLERANCE, _RELATIVE_TOLERANCE = 0.05, 5e-4  # as fractions of the rms error and of the cost
_INITIAL_DAMPING, _MIN_REJECTED_DAMPING, _MAX_DAMPING = 1e-4, 0.1, 300.0
_REGULARISATION = 1e-10  # keeps a system solvable where a bound duplicates a constraint
_MIN_RELATIVE_SLOPE = 0.02
_LEVERAGE_PENALTY = 2.0  # in units of the error that is expected at the point
# Even an exact fit is unknown off the surface that the rows lie on, if a column is redundant.
_MIN_RMS = 0.005
_MAX_EXPECTED_ERROR = 0.5  # of χ²


class Minima(NamedTuple):
    points: FloatArray
    chi2: FloatArray  # (point, half); infinite where the constraints cannot be satisfied
    costs: FloatArray  # pessimistic estimates of χ², by which minima are compared
    is_outside: BoolArray  # the samples do not support the value

    def select_points(self, indices: IntArray) -> Minima:
        return Minima._make(values[indices] for values in self)

    def extend(self, other: Minima) -> Minima:
        return Minima._make(map(np.concatenate, zip(self, other, strict=True)))


def minimise(
    mode: Mode, starts: FloatArray, constraints: Sequence[NestedPolynomial], targets: FloatArray
) -> Minima:
    """Return the minimum from each of `starts` at which `constraints` equal its row of `targets`.

    Steps follow the mean of the two fits, but are accepted only if they lower the cost, which is
    the higher fit plus a penalty on leverage. Otherwise they would descend into spurious minima.
    """
    region, problem = mode.region, _Problem(mode, constraints)
    points, is_feasible = problem.project(starts, targets)
    costs = np.where(is_feasible, _compute_costs(mode, points), np.inf)
    damping = np.full(len(points), _INITIAL_DAMPING)
    active, tolerance = np.flatnonzero(is_feasible), max(_CHI2_TOLERANCE, _RMS_TOLERANCE * mode.rms)
    for _ in range(_MAX_ITERATIONS):
        if not len(active):
            break
        current = points[active]
        steps, gains = problem.compute_steps(current, damping[active])
        trials, is_feasible = problem.project(current + problem.limit_steps(steps), targets[active])
        max_lengths = np.maximum(region.measure_lengths(current), 1.02 * region.radius)
        is_feasible &= region.measure_lengths(trials) <= max_lengths
        changes = np.where(is_feasible, _compute_costs(mode, trials) - costs[active], np.inf)
        is_better = changes < 0
        points[active[is_better]] = trials[is_better]
        costs[active[is_better]] += changes[is_better]
        is_converged = gains < tolerance + _RELATIVE_TOLERANCE * np.abs(costs[active])
        damping[active] = np.where(
            is_better,
            0.3 * damping[active],
            np.maximum(10 * damping[active], _MIN_REJECTED_DAMPING),
        )
        active = active[~is_converged & (damping[active] <= _MAX_DAMPING)]
    chi2, error_ratio = mode.predict(points)
    is_outside = region.mask_outside(points) | (
        max(mode.rms, _MIN_RMS) * error_ratio > _MAX_EXPECTED_ERROR
    )
    # A target that only hard bounds prevent is outside the model, which needs no samples there.
    is_infeasible = np.isinf(costs)
    is_outside[is_infeasible] = problem.mask_soft_obstructions(points[is_infeasible])
    return Minima(points, np.where(is_infeasible, np.inf, chi2).T, costs, is_outside)


def estimate_extrapolation_errors(mode: Mode, error_ratio: FloatArray) -> FloatArray:
    """Return a pessimistic error of χ² beyond that at a typical row, from its `error_ratio`."""
    return _LEVERAGE_PENALTY * max(mode.overall_rms, _MIN_RMS) * np.maximum(error_ratio - 1, 0)


def _compute_costs(mode: Mode, points: FloatArray) -> FloatArray:
    chi2, error_ratio = mode.predict(points)
    costs: FloatArray = chi2.max(axis=0)
    return costs + estimate_extrapolation_errors(mode, error_ratio)


def _solve_systems(systems: FloatArray, right_sides: FloatArray) -> FloatArray:
    try:
        return np.linalg.solve(systems, right_sides)
    except np.linalg.LinAlgError:  # two constraints, or a constraint and a bound, coincide
        solutions: FloatArray = np.linalg.pinv(systems) @ right_sides
        return solutions


class _Problem:
    def __init__(self, mode: Mode, constraints: Sequence[NestedPolynomial]) -> None:
        self._mode, self._constraints = mode, constraints
        self._region = mode.region
        self._lower, self._upper = mode.region.edges.limits
        self._metric = mode.region.whitener @ mode.region.whitener.T

    def limit_steps(self, steps: FloatArray, max_length: float = _MAX_STEP) -> FloatArray:
        return steps / np.maximum(self._region.measure_lengths(steps) / max_length, 1)[:, None]

    def project(self, points: FloatArray, targets: FloatArray) -> tuple[FloatArray, BoolArray]:
        """Move `points` along regression lines to `targets`, and return which ones arrive."""
        points = np.clip(points, self._lower, self._upper)
        pending = np.arange(len(points))
        for iteration in range(_MAX_PROJECTIONS + 1):
            shortfalls = targets[pending]
            for index, constraint in enumerate(self._constraints):
                shortfalls[:, index] -= constraint.evaluate(points[pending])[:, 0]
            is_short = (np.abs(shortfalls) > _CONSTRAINT_TOLERANCE).any(axis=1)
            pending, shortfalls = pending[is_short], shortfalls[is_short]
            if not len(pending) or iteration == _MAX_PROJECTIONS:
                break
            current = points[pending]
            jacobians = self._compute_jacobians(current)
            is_held = np.zeros(current.shape, bool)
            for _ in range(_MAX_ACTIVE_SET_UPDATES):
                inverses = self._compute_pseudoinverses(jacobians, is_held)
                steps = np.vecmat(shortfalls, inverses)
                if not (is_blocked := self._mask_blocked(current, steps)).any():
                    break
                is_held |= is_blocked
            steps = self.limit_steps(steps, 2 * _MAX_STEP)
            points[pending] = np.clip(current + steps, self._lower, self._upper)
        is_feasible = np.ones(len(points), bool)
        is_feasible[pending] = False
        return points, is_feasible

    def compute_steps(
        self, points: FloatArray, damping: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return damped Newton steps along the constraints, in the box, and the gains expected."""
        count, size = points.shape
        gradients = self._mode.compute_gradients(points)
        jacobians = self._compute_jacobians(points)
        at_bound = (points <= self._lower) | (points >= self._upper)
        multipliers = -np.matvec(self._compute_pseudoinverses(jacobians, at_bound), gradients)
        is_held = self._mask_blocked(points, -gradients - np.vecmat(multipliers, jacobians))

        total_size = size + len(self._constraints)
        identity = np.eye(total_size)
        systems = np.empty((count, total_size, total_size))
        hessians = systems[:, :size, :size]
        np.multiply(damping[:, None, None], self._metric, out=hessians)
        hessians += self._mode.estimate_hessians(points)
        for constraint, multiplier in zip(self._constraints, multipliers.T, strict=True):
            if constraint.degree > 1:
                hessians += multiplier[:, None, None] * constraint.compute_hessians(points)
        systems[:, size:, :size], systems[:, :size, size:] = jacobians, jacobians.mT
        systems[:, size:, size:] = -_REGULARISATION * identity[size:, size:]
        right_sides = np.zeros((count, total_size))
        right_sides[:, :size] = -gradients

        steps, pending = np.zeros(points.shape), np.arange(count)
        for _ in range(_MAX_ACTIVE_SET_UPDATES):
            # The equation of a held coordinate fixes its step at the distance to its bound.
            rows, columns = np.nonzero(is_held)
            systems[pending[rows], columns] = identity[columns]
            right_sides[pending[rows], columns] = steps[pending[rows], columns]
            solutions = _solve_systems(systems[pending], right_sides[pending, :, None])
            unclipped = self.limit_steps(solutions[:, :size, 0])
            steps[pending] = np.clip(
                unclipped, self._lower - points[pending], self._upper - points[pending]
            )
            is_held = np.abs(steps[pending] - unclipped) > _CONSTRAINT_TOLERANCE
            is_clipped = is_held.any(axis=1)
            pending, is_held = pending[is_clipped], is_held[is_clipped]
            if not len(pending):
                break
        return steps, np.abs(np.vecdot(gradients, steps)) / 2

    def mask_soft_obstructions(self, points: FloatArray) -> BoolArray:
        """Return which `points` are on a soft edge of a parameter that affects a constraint."""
        slopes = np.abs(self._compute_jacobians(points))
        is_used = slopes > _MIN_RELATIVE_SLOPE * slopes.max(axis=2, keepdims=True)
        return self._region.edges.mask_outside(np.where(is_used.any(axis=1), points, 0))

    def _mask_blocked(self, points: FloatArray, directions: FloatArray) -> BoolArray:
        """Return the coordinates of `points` that are on an edge which `directions` would cross."""
        is_low, is_high = points <= self._lower + 1e-9, points >= self._upper - 1e-9
        mask: BoolArray = (is_low & (directions < 0)) | (is_high & (directions > 0))
        return mask

    def _compute_jacobians(self, points: FloatArray) -> FloatArray:
        jacobians = np.empty((len(points), len(self._constraints), points.shape[1]))
        for index, constraint in enumerate(self._constraints):
            jacobians[:, index] = constraint.compute_gradients(points)
        return jacobians

    def _compute_pseudoinverses(self, jacobians: FloatArray, is_held: BoolArray) -> FloatArray:
        """Return (JΣJᵀ)⁻¹JΣ for the covariance Σ, without the `is_held` coordinates."""
        is_free = ~is_held[:, None, :]
        directions = (jacobians * is_free) @ self._region.covariance * is_free
        grams = directions @ jacobians.mT + _REGULARISATION * np.eye(len(self._constraints))
        inverses: FloatArray = np.linalg.inv(grams) @ directions
        return inverses
