"""Weighted least squares on polynomial terms, which are added in rounds while they help."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np

from posterm.engine.stats.regression.polynomial import (
    NestedPolynomial,
    Polynomial,
    Term,
    append_features,
    evaluate_terms,
    list_terms,
    pack_terms,
)
from posterm.engine.stats.regression.term_selection import (
    list_best_products,
    score_products,
    select_terms,
)
from posterm.engine.util.array_types import BoolArray, FloatArray

_BLOCK_COUNT = 16
_MAX_ROUNDS = 10
_MIN_ROUND_GAIN, _MAX_STALLED_ROUNDS = 0.05, 2
_MIN_ROWS_PER_TERM = 3
_OUTLIER_SIGMAS = 5  # a held-out residual counts up to this many training residuals

_MAX_DEGREE = 7
_POOL_SIZE = 120  # candidates per round, for each of the two powers of a new factor
_MAX_ADDED_TERMS = 300
_MAX_SPARSE_FIT_ROWS = 3000
_RIDGE = 1e-10  # relative to each term's squared norm; features can duplicate terms


@dataclass(frozen=True, eq=False)
class RegressionRows:
    points: FloatArray  # (row, dimension)
    targets: FloatArray
    weights: FloatArray  # multiply the residuals

    def select_rows(self, mask: BoolArray) -> RegressionRows:
        return RegressionRows(self.points[mask], self.targets[mask], self.weights[mask])


@dataclass(frozen=True, eq=False)
class RegressionProblem:
    training: RegressionRows
    held_out: RegressionRows
    tolerance: float  # the held-out rms at which a fit is complete

    @classmethod
    def from_mask(cls, rows: RegressionRows, is_training: BoolArray, tolerance: float) -> Self:
        return cls(rows.select_rows(is_training), rows.select_rows(~is_training), tolerance)

    def swap_halves(self) -> RegressionProblem:
        return RegressionProblem(self.held_out, self.training, self.tolerance)

    @property
    def max_term_count(self) -> int:
        return len(self.training.targets) // _MIN_ROWS_PER_TERM

    @property
    def min_term_gain(self) -> float:
        """The decrease in the sum of squares below which a term is negligible."""
        return (self.tolerance / 10) ** 2 * float(self.training.weights @ self.training.weights)

    def measure_error(self, predictions: FloatArray, training_residuals: FloatArray) -> float:
        """Return the weighted rms error of the held-out `predictions`, with outliers clipped."""
        weights, training_weights = self.held_out.weights, self.training.weights
        variance = training_residuals @ training_residuals / (training_weights @ training_weights)
        squares = np.square((self.held_out.targets - predictions) * weights)
        max_square = _OUTLIER_SIGMAS**2 * (variance + self.tolerance**2)
        return math.sqrt(np.fmin(squares, max_square).sum() / (weights @ weights))


class GreedyFit(ABC):
    """A fit that grows in rounds. `error` is the lowest held-out error of any round."""

    def __init__(self, problem: RegressionProblem) -> None:
        self.problem, self.error = problem, math.inf
        self._round_count = self._stalled_count = 0

    @property
    def is_exact(self) -> bool:
        return self.error < self.problem.tolerance

    def run_rounds(self, total_count: int = _MAX_ROUNDS) -> Self:
        """Continue until `total_count` rounds have run, unless the fit is exact or has stalled."""
        while self._round_count < total_count and not self.is_exact:
            if self._stalled_count >= _MAX_STALLED_ROUNDS:
                break
            self._round_count += 1
            if not self._add_terms():
                self._stalled_count = _MAX_STALLED_ROUNDS
        return self

    def _record_error(self, error: float) -> bool:
        """Return whether `error` is the lowest so far."""
        is_stalled = error > (1 - _MIN_ROUND_GAIN) * self.error
        self._stalled_count = self._stalled_count + 1 if is_stalled else 0
        is_lowest, self.error = error < self.error, min(error, self.error)
        return is_lowest

    @abstractmethod
    def _add_terms(self) -> bool:
        """Add terms and fit again, or return False if no term helps."""


class PolynomialFit(GreedyFit):
    """A polynomial of `points @ axes` and `features`, with every term up to `base_degree`."""

    def __init__(
        self,
        problem: RegressionProblem,
        axes: FloatArray,
        features: Polynomial | None = None,
        base_degree: int = 2,
    ) -> None:
        super().__init__(problem)
        self._features, self._weights = features, problem.training.weights
        self._targets = problem.training.targets * self._weights
        self._axes = np.eye(len(axes) + (0 if features is None else len(features.coefficients)))
        self._axes[: len(axes), : len(axes)] = axes
        self._inputs, self._held_out_inputs = (
            self._axes.T @ append_features(rows.points, features).T
            for rows in (problem.training, problem.held_out)
        )
        self._terms = list_terms(len(self._axes), base_degree)
        self._max_term_count = min(len(self._terms) + _MAX_ADDED_TERMS, problem.max_term_count)
        self._design = self._evaluate_weighted(self._terms)
        self._held_out_design = evaluate_terms(pack_terms(self._terms), self._held_out_inputs)
        # Its product with the design matrix has orthonormal rows.
        self._whitener = invert_cholesky_factor(self._design @ self._design.T)
        self._coefficients = self._residuals = np.zeros(len(self._terms))
        self._solve()

    def to_function(self, sketch_size: int = 0) -> NestedPolynomial:
        """Return the best fit, then `sketch_size` outputs whose mean square is its leverage.

        The leverage is φᵀ(ΦᵀWΦ)⁻¹φ, scaled to 1 at a typical row. A random projection estimates
        it to a relative √(2 / `sketch_size`), at a fraction of the cost.
        """
        count = len(self._coefficients)
        coefficients = self._coefficients[None]
        if sketch_size:  # numpy.random is slow to load
            signs = np.random.default_rng(count).choice([-1.0, 1.0], (sketch_size, count))
            sketch = signs @ self._whitener[:count, :count]
            sketch *= math.sqrt(self._weights @ self._weights / count)
            coefficients = np.vstack([coefficients, sketch])
        outer = Polynomial(self._axes, pack_terms(self._terms[:count]), coefficients)
        return NestedPolynomial(outer, self._features)

    def _evaluate_weighted(self, terms: list[Term]) -> FloatArray:
        design = evaluate_terms(pack_terms(terms), self._inputs)
        design *= self._weights
        return design

    def _solve(self) -> None:
        coefficients = self._whitener @ (self._design @ self._targets) @ self._whitener
        self._residuals = self._targets - coefficients @ self._design
        predictions = coefficients @ self._held_out_design
        if self._record_error(self.problem.measure_error(predictions, self._residuals)):
            self._coefficients = coefficients

    def _list_candidates(self) -> list[Term]:
        """Return each input's cube and fourth power, and the products most like the residuals."""
        known = set(self._terms)
        powers = ((index,) * degree for degree in (3, 4) for index in range(len(self._inputs)))
        candidates = [term for term in powers if term not in known]
        multipliers = np.concatenate([self._inputs, self._inputs**2])
        all_gains = score_products(self._design, multipliers, self._residuals)
        for power, gains in enumerate(np.split(all_gains, 2, axis=1), start=1):
            known.update(candidates)
            candidates += list_best_products(
                self._terms, gains, power, known, _MAX_DEGREE, _POOL_SIZE
            )
        return sorted(candidates, key=len)

    def _add_terms(self) -> bool:
        max_count = self._max_term_count - len(self._terms)
        if max_count <= 0 or not (candidates := self._list_candidates()):
            return False
        design = self._evaluate_weighted(candidates)
        projections = self._whitener @ (self._design @ design.T)
        selected, factor = select_terms(
            design, projections, self._residuals, self.problem.min_term_gain, max_count
        )
        if not selected:
            return False
        inverse = _invert_lower_triangular(factor)
        self._whitener = _join_inverses(self._whitener, projections[:, selected].T, inverse)
        terms = [candidates[index] for index in selected]
        self._terms += terms
        self._design = np.concatenate([self._design, design[selected]])
        held_out_design = evaluate_terms(pack_terms(terms), self._held_out_inputs)
        self._held_out_design = np.concatenate([self._held_out_design, held_out_design])
        self._solve()
        return True


def mask_first_half(row_count: int) -> BoolArray:
    """Return alternate blocks of rows, so that the halves of a Markov chain are independent."""
    return np.arange(row_count) * _BLOCK_COUNT // row_count % 2 == 0


def start_sparse_fit(rows: RegressionRows, tolerance: float) -> PolynomialFit:
    """Return a linear fit, to grow into a noiseless function of few of the parameters."""
    row_count, size = rows.points.shape
    rows = rows.select_rows(np.arange(row_count) % (row_count // _MAX_SPARSE_FIT_ROWS + 1) == 0)
    problem = RegressionProblem.from_mask(rows, mask_first_half(len(rows.targets)), tolerance)
    return PolynomialFit(problem, np.eye(size), base_degree=1)


def invert_cholesky_factor(gram: FloatArray) -> FloatArray:
    """Return L⁻¹, where L Lᵀ is `gram` with its diagonal raised slightly."""
    raised = gram + np.diag(_RIDGE * gram.diagonal() + np.finfo(float).tiny)
    return _invert_lower_triangular(np.linalg.cholesky(raised))


def _invert_lower_triangular(matrix: FloatArray) -> FloatArray:
    """Invert `matrix` by blocks, since numpy has no triangular solver and scipy loads slowly."""
    if (half := len(matrix) // 2) < 32:
        return np.linalg.inv(matrix)
    return _join_inverses(
        _invert_lower_triangular(matrix[:half, :half]),
        matrix[half:, :half],
        _invert_lower_triangular(matrix[half:, half:]),
    )


def _join_inverses(upper: FloatArray, coupling: FloatArray, lower: FloatArray) -> FloatArray:
    """Return the inverse of [[A, 0], [`coupling`, B]], given `upper` = A⁻¹ and `lower` = B⁻¹."""
    return np.block([[upper, np.zeros(coupling.T.shape)], [-lower @ coupling @ upper, lower]])
