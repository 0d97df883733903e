import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from posterm.engine.stats.regression.polynomial import (
    NestedPolynomial,
    Polynomial,
    evaluate_terms,
    list_terms,
    pack_terms,
)

SEEDS, SIZES, DEGREES = st.integers(0, 2**32), st.integers(1, 4), st.integers(0, 5)


def draw_polynomial(rng, dimension_count, max_degree, output_count):
    """Return a polynomial on oblique axes, with a constant and then terms in random order."""
    input_count = rng.integers(1, 5)
    terms = [()] + [
        tuple(sorted(rng.integers(input_count, size=rng.integers(max_degree + 1)).tolist()))
        for _ in range(8)
    ]
    axes = rng.uniform(-0.5, 0.5, (dimension_count, input_count))
    return Polynomial(axes, pack_terms(terms), rng.uniform(-1, 1, (output_count, len(terms))))


def differentiate_numerically(function, points, step=1e-5):
    """Return central differences of `function`, with the dimension as a new last axis."""
    offsets = step * np.eye(points.shape[1])
    differences = [function(points + offset) - function(points - offset) for offset in offsets]
    return np.stack(differences, axis=-1) / (2 * step)


@pytest.mark.parametrize(("input_count", "max_degree"), [(1, 0), (1, 4), (3, 2), (5, 3)])
def test_list_terms_gives_each_monomial_once_in_order_of_degree(input_count, max_degree):
    terms = list_terms(input_count, max_degree)
    assert len(terms) == len(set(terms)) == math.comb(input_count + max_degree, max_degree)
    assert terms == sorted(terms, key=len)


def test_evaluate_terms_accepts_any_order_and_preserves_inputs():
    inputs = np.array([[2.0, -1.0], [3.0, 5.0]])
    values = evaluate_terms(pack_terms([(0, 0, 1), (), (1,), (0, 1)]), inputs)
    assert values.tolist() == [[12, 5], [1, 1], [3, 5], [6, -5]]
    assert inputs.tolist() == [[2, -1], [3, 5]]


def test_polynomial_matches_closed_form():
    # 1 + 2x²y and −y, at (x, y) = (2, 3)
    factors = pack_terms([(), (1,), (0, 0, 1)])
    polynomial = Polynomial(np.eye(2), factors, np.array([[1.0, 0, 2], [0, -1, 0]]))
    point = np.array([[2.0, 3.0]])
    assert_allclose(polynomial.evaluate(point), [[25, -3]])
    assert_allclose(polynomial.compute_gradients(point), [[[24, 8], [0, -1]]])
    assert_allclose(polynomial.sum_hessians(point, np.array([[0.5, 7]])), [[[6, 4], [4, 0]]])


@given(SEEDS, SIZES, DEGREES, SIZES)
def test_polynomial_matches_products_and_finite_differences(seed, size, degree, output_count):
    rng = np.random.default_rng(seed)
    polynomial = draw_polynomial(rng, size, degree, output_count)
    points, weights = rng.uniform(-1, 1, (6, size)), rng.normal(size=(6, output_count))
    inputs = points @ polynomial.axes
    terms = [inputs[:, factors[factors >= 0]].prod(axis=1) for factors in polynomial.factors]
    assert_allclose(polynomial.evaluate(points), (polynomial.coefficients @ terms).T, atol=1e-12)
    gradients = differentiate_numerically(polynomial.evaluate, points)
    assert_allclose(polynomial.compute_gradients(points), gradients, atol=1e-7)
    hessians = differentiate_numerically(polynomial.compute_gradients, points)
    expected = np.einsum("po,poij->pij", weights, hessians)
    assert_allclose(polynomial.sum_hessians(points, weights), expected, atol=1e-7)


@given(SEEDS, SIZES, st.integers(1, 4), st.integers(0, 3))
def test_nested_derivatives_match_finite_differences(seed, size, degree, feature_count):
    rng = np.random.default_rng(seed)
    features = draw_polynomial(rng, size, 3, feature_count) if feature_count else None
    nested = NestedPolynomial(draw_polynomial(rng, size + feature_count, degree, 2), features)
    points = rng.uniform(-1, 1, (6, size))
    gradients = differentiate_numerically(nested.evaluate, points)[:, 0]
    assert_allclose(nested.compute_gradients(points), gradients, rtol=1e-6, atol=1e-6)
    hessians = differentiate_numerically(nested.compute_gradients, points)
    assert_allclose(nested.compute_hessians(points), hessians, rtol=1e-6, atol=1e-6)


def test_nested_polynomial_composes_features_and_rescales_only_first_output():
    # With f = x², the outputs are 1 + x f and f².
    features = Polynomial(np.eye(1), pack_terms([(0, 0)]), np.ones((1, 1)))
    factors = pack_terms([(), (0, 1), (1, 1)])
    outer = Polynomial(np.eye(2), factors, np.array([[1.0, 1, 0], [0, 0, 1]]))
    nested, point = NestedPolynomial(outer, features), np.array([[2.0]])
    assert_allclose(nested.compute_gradients(point), [[12]])
    rescaled = nested.rescale(3, -5)
    assert nested.degree == 4
    assert_allclose(nested.evaluate(point), [[9, 16]])
    assert_allclose(rescaled.evaluate(point), [[22, 16]])
    assert_allclose(rescaled.compute_gradients(point), [[36]])
