"""A fit of χ² as a quadratic plus the squares of a few sparse polynomials.

A χ² is a sum of squared residuals, of which the few best-measured ones cause most of its departure
from a quadratic. A curved residual with n terms adds n²/2 terms to χ², too many to select singly.
It needs double precision: in single precision, the terms that it selects depend on the BLAS.
"""

from collections.abc import Sequence

import numpy as np

from posterm.engine.stats.regression.greedy import (
    GreedyFit,
    RegressionProblem,
    invert_cholesky_factor,
)
from posterm.engine.stats.regression.polynomial import (
    Polynomial,
    Term,
    evaluate_terms,
    list_terms,
    pack_terms,
)
from posterm.engine.stats.regression.term_selection import (
    list_best_products,
    score_products,
    select_terms,
)
from posterm.engine.util.array_types import FloatArray, IntArray

_MAX_DEGREE = 4
_POOL_SIZE = 80  # candidates per round and square
_ITERATIONS_PER_ROUND = 8
_INITIAL_DAMPING, _MIN_DAMPING, _MAX_DAMPING = 1e-2, 1e-4, 1e4
_SELECTION_RIDGE = 1e-7  # the squares can be rotated into each other, so the Jacobian is singular


class SquaresFit(GreedyFit):
    """The roots are fitted by Levenberg–Marquardt, with the quadratic projected out.

    Each root starts as a row of `initial_roots`: the coefficients of the first terms of
    `list_terms`, so that its length makes it linear or quadratic.
    """

    def __init__(self, problem: RegressionProblem, initial_roots: Sequence[FloatArray]) -> None:
        super().__init__(problem)
        size, self._root_count = problem.training.points.shape[1], len(initial_roots)
        self._inputs = np.ascontiguousarray(problem.training.points.T)
        self._weights = problem.training.weights
        quadratic_terms = list_terms(size, 2)
        self._quadratic_factors = pack_terms(quadratic_terms)
        design = evaluate_terms(self._quadratic_factors, self._inputs) * self._weights
        self._whitener = invert_cholesky_factor(design @ design.T)
        self._basis = self._whitener @ design
        term_counts = [len(root) for root in initial_roots]
        self._terms = [term for count in term_counts for term in quadratic_terms[:count]]
        self._owners = np.repeat(np.arange(self._root_count), term_counts)  # each term's root
        self._design = evaluate_terms(pack_terms(self._terms), self._inputs)
        self._coefficients = np.concatenate(initial_roots)
        self._roots, self._residuals = self._evaluate(self._coefficients)
        self._damping = _INITIAL_DAMPING
        self.roots = self._build_roots()  # those of the best round

    def _arrange_by_root(self, coefficients: FloatArray) -> FloatArray:
        return np.where(self._owners == np.arange(self._root_count)[:, None], coefficients, 0)

    def _build_roots(self) -> Polynomial:
        coefficients = self._arrange_by_root(self._coefficients)
        return Polynomial(np.eye(len(self._inputs)), pack_terms(self._terms), coefficients)

    def _subtract_squares(self, roots: FloatArray) -> FloatArray:
        remainder: FloatArray = self.problem.training.targets - np.square(roots).sum(axis=0)
        return remainder * self._weights

    def _evaluate(self, coefficients: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the (root, row) values, and the residuals of the best quadratic beside them."""
        roots = self._arrange_by_root(coefficients) @ self._design
        remainder = self._subtract_squares(roots)
        return roots, remainder - self._basis @ remainder @ self._basis

    def _compute_jacobian(self, design: FloatArray, owners: IntArray) -> FloatArray:
        """Return the derivative of the fit by the coefficient of each row of `design`."""
        jacobian: FloatArray = (2 * self._roots * self._weights)[owners]
        jacobian *= design
        return jacobian

    def _add_terms(self) -> bool:
        has_new_terms = self._select_new_terms()
        previous_sum = self._residuals @ self._residuals
        for _ in range(_ITERATIONS_PER_ROUND):
            self._take_step()
        roots, points = self._build_roots(), self.problem.held_out.points
        quadratic = self._basis @ self._subtract_squares(self._roots) @ self._whitener
        predictions = quadratic @ evaluate_terms(self._quadratic_factors, points.T)
        predictions += np.square(roots.evaluate(points)).sum(axis=1)
        if self._record_error(self.problem.measure_error(predictions, self._residuals)):
            self.roots = roots
        return has_new_terms or bool(self._residuals @ self._residuals < previous_sum / 2)

    def _select_new_terms(self) -> bool:
        jacobian = self._compute_jacobian(self._design, self._owners)
        gains = score_products(jacobian, self._inputs, self._residuals)
        candidates: list[Term] = []
        owners: list[int] = []
        for root in range(self._root_count):
            indices = np.flatnonzero(self._owners == root)
            terms = [self._terms[index] for index in indices]
            products = list_best_products(
                terms, gains[indices], 1, set(terms), _MAX_DEGREE, _POOL_SIZE
            )
            candidates += products
            owners += [root] * len(products)
        max_count = self.problem.max_term_count - len(self._terms)
        if max_count <= 0 or not candidates:
            return False
        design = evaluate_terms(pack_terms(candidates), self._inputs)
        columns = self._compute_jacobian(design, np.array(owners))
        # Scaled before the projection, which leaves only rounding error of a linear root.
        ridge = _SELECTION_RIDGE * float(np.vecdot(jacobian, jacobian).mean())
        jacobian -= jacobian @ self._basis.T @ self._basis
        gram = jacobian @ jacobian.T
        gram += ridge * np.eye(len(gram))
        whitener = invert_cholesky_factor(gram)
        basis = np.concatenate([self._basis, whitener @ jacobian])
        residuals = self._residuals - basis @ self._residuals @ basis
        selected, _ = select_terms(
            columns, basis @ columns.T, residuals, self.problem.min_term_gain, max_count
        )
        self._terms += [candidates[index] for index in selected]
        self._owners = np.append(self._owners, np.array(owners)[selected])
        self._design = np.concatenate([self._design, design[selected]])
        self._coefficients = np.pad(self._coefficients, (0, len(selected)))
        return bool(selected)

    def _take_step(self) -> None:
        jacobian = self._compute_jacobian(self._design, self._owners)
        projections = jacobian @ self._basis.T
        gram = jacobian @ jacobian.T - projections @ projections.T
        gradient = jacobian @ self._residuals
        metric = (self._weights @ self._weights) * np.eye(len(gram))
        while self._damping < _MAX_DAMPING:
            step = np.linalg.solve(gram + self._damping * metric, gradient)
            roots, residuals = self._evaluate(self._coefficients + step)
            if residuals @ residuals < self._residuals @ self._residuals:
                self._coefficients = self._coefficients + step
                self._roots, self._residuals = roots, residuals
                self._damping = max(0.3 * self._damping, _MIN_DAMPING)
                return
            self._damping *= 5


def find_thinnest_quadric(points: FloatArray, whitener: FloatArray) -> tuple[float, FloatArray]:
    """Return the thickness of `points` about the quadric that they follow best, and that quadric.

    The thickness is Taubin's variance ÷ mean squared gradient, in whitened coordinates. It is 0.5
    for a Gaussian. The quadric has zero mean and unit variance, with coefficients for `list_terms`.
    """
    size = points.shape[1]
    factors = pack_terms(list_terms(size, 2)[1:])
    design = evaluate_terms(factors, points.T)
    means = design.mean(axis=1)
    design -= means[:, None]
    # Gradients are linear, so 2 × size points with the same mean and covariance give their average.
    offsets = np.sqrt(size) * np.linalg.inv(whitener)
    sigma_points = points.mean(axis=0) + np.concatenate([offsets, -offsets])
    monomials = Polynomial(np.eye(size), factors, np.eye(len(factors)))
    gradients = monomials.compute_gradients(sigma_points) @ offsets.T / np.sqrt(size)
    gradients = gradients.swapaxes(0, 1).reshape(len(factors), -1)
    normaliser = invert_cholesky_factor(gradients @ gradients.T / len(sigma_points))
    covariance = normaliser @ (design @ design.T / len(points)) @ normaliser.T
    thicknesses, vectors = np.linalg.eigh(covariance)
    thickness = max(float(thicknesses[0]), np.finfo(float).eps)
    coefficients = vectors[:, 0] @ normaliser / np.sqrt(thickness)
    return thickness, np.append(-means @ coefficients, coefficients)
