"""Sparse multivariate polynomials, evaluated and differentiated at many points at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from posterm.engine.util.array_types import FloatArray, IntArray

type Term = tuple[int, ...]  # the ascending indices of a monomial's factors; () is the constant


def list_terms(input_count: int, max_degree: int) -> list[Term]:
    """Return every monomial up to `max_degree`, in order of degree."""
    return [
        term
        for degree in range(max_degree + 1)
        for term in combinations_with_replacement(range(input_count), degree)
    ]


def pack_terms(terms: Sequence[Term]) -> IntArray:
    """Return `terms` as the rows of a matrix, padded with −1."""
    degree = max(1, *map(len, terms))
    return np.array([term + (-1,) * (degree - len(term)) for term in terms], dtype=np.intp)


def evaluate_terms(factors: IntArray, inputs: FloatArray) -> FloatArray:
    """Return the (term, point) values of the packed `factors` at the (input, point) `inputs`."""
    padded = np.concatenate([inputs, np.ones((1, inputs.shape[1]))])  # index −1 selects the ones
    values: FloatArray = padded[factors[:, 0]]
    for column in factors.T[1:]:
        # Terms are roughly in order of degree, so the leading ones need no further factor.
        start = int((column >= 0).argmax())
        values[start:] *= padded[column[start:]]
    return values


@dataclass(frozen=True, eq=False)
class Polynomial:
    """Several polynomials of `points @ axes` that share their terms."""

    axes: FloatArray  # (dimension, input)
    factors: IntArray  # packed terms
    coefficients: FloatArray  # (output, term)

    def evaluate(self, points: FloatArray) -> FloatArray:
        """Return the (point, output) values at the (point, dimension) `points`."""
        values: FloatArray = self.coefficients @ evaluate_terms(
            self.factors, self.axes.T @ points.T
        )
        return values.T

    def compute_gradients(self, points: FloatArray) -> FloatArray:
        """Return the (point, output, dimension) first derivatives."""
        shape = len(points), len(self.coefficients), len(self.axes)
        return self._derivative.evaluate(points).reshape(shape)

    def sum_hessians(self, points: FloatArray, weights: FloatArray) -> FloatArray:
        """Return the outputs' Hessians at each point, summed with (point, output) `weights`."""
        second, size = self._derivative._derivative, len(self.axes)
        terms = evaluate_terms(second.factors, self.axes.T @ points.T).T
        weighted_terms = (weights[:, :, None] * terms[:, None]).reshape(len(points), -1)
        hessians: FloatArray = weighted_terms @ self._hessian_coefficients
        return hessians.reshape(-1, size, size)

    @cached_property
    def _hessian_coefficients(self) -> FloatArray:
        """The (output × term, dimension × dimension) coefficients of the second derivatives."""
        area = len(self.axes) ** 2
        coefficients = self._derivative._derivative.coefficients
        return coefficients.reshape(len(self.coefficients), area, -1).mT.reshape(-1, area)

    @cached_property
    def _derivative(self) -> Polynomial:
        """The derivative of each output along each dimension, grouped by output."""
        degree = self.factors.shape[1]
        terms, positions = np.nonzero(self.factors >= 0)
        # Each occurrence of a factor contributes the term without it.
        lowered = np.full((len(terms) + 1, max(degree - 1, 1)), -1)
        others = self.factors[terms][np.arange(degree) != positions[:, None]]
        lowered[:-1, : degree - 1] = others.reshape(len(terms), degree - 1)
        order = np.lexsort(lowered.T)
        is_new = np.append(True, np.diff(lowered[order], axis=0).any(axis=1))
        indices = (is_new.cumsum() - 1)[order.argsort()[:-1]]
        partials = np.zeros((is_new.sum(), self.axes.shape[1], len(self.coefficients)))
        np.add.at(partials, (indices, self.factors[terms, positions]), self.coefficients.T[terms])
        coefficients = (self.axes @ partials).T.reshape(-1, len(partials))
        return Polynomial(self.axes, lowered[order[is_new]], coefficients)


@dataclass(frozen=True, eq=False)
class NestedPolynomial:
    """A polynomial of a point's coordinates, followed by the `features` of that point.

    Derivatives are those of the first output.
    """

    outer: Polynomial
    features: Polynomial | None = None

    @property
    def degree(self) -> int:
        """An upper bound on the degree in the coordinates."""
        feature_degree = 1 if self.features is None else self.features.factors.shape[1]
        return int(self.outer.factors.shape[1] * feature_degree)

    def evaluate(self, points: FloatArray) -> FloatArray:
        return self.outer.evaluate(append_features(points, self.features))

    def compute_gradients(self, points: FloatArray) -> FloatArray:
        gradients = self._first.compute_gradients(append_features(points, self.features))[:, 0]
        if self.features is None:
            return gradients
        direct, indirect = np.split(gradients, [points.shape[1]], axis=1)
        total: FloatArray = direct + np.vecmat(indirect, self.features.compute_gradients(points))
        return total

    def compute_hessians(self, points: FloatArray) -> FloatArray:
        extended, size = append_features(points, self.features), points.shape[1]
        hessians = self._first.sum_hessians(extended, np.ones((len(points), 1)))
        if self.features is None:
            return hessians
        jacobians = self.features.compute_gradients(points)
        mixed = hessians[:, :, :size] + hessians[:, :, size:] @ jacobians
        indirect = self._first.compute_gradients(extended)[:, 0, size:]
        total = self.features.sum_hessians(points, indirect)
        total += mixed[:, :size]
        total += jacobians.mT @ mixed[:, size:]
        return total

    def rescale(self, factor: float, offset: float) -> NestedPolynomial:
        """Return a copy with a linear map of the first output. The first term must be constant."""
        coefficients = self.outer.coefficients.copy()
        coefficients[0] *= factor
        coefficients[0, 0] += offset
        return replace(self, outer=replace(self.outer, coefficients=coefficients))

    @cached_property
    def _first(self) -> Polynomial:
        return replace(self.outer, coefficients=self.outer.coefficients[:1])


def append_features(points: FloatArray, features: Polynomial | None) -> FloatArray:
    return points if features is None else np.hstack([points, features.evaluate(points)])
