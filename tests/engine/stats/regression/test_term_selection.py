import numpy as np
from numpy.testing import assert_allclose

from posterm.engine.stats.regression.term_selection import (
    list_best_products,
    score_products,
    select_terms,
)

CANDIDATES = np.random.default_rng(0).normal(size=(10, 500))
NO_PROJECTIONS = np.empty((0, 10))


def test_score_equals_decrease_in_sum_of_squares():
    design, multipliers, residuals = CANDIDATES[:2], CANDIDATES[2:5], CANDIDATES[5]
    expected = [
        [
            residuals @ residuals - np.linalg.lstsq((term * factor)[:, None], residuals)[1][0]
            for factor in multipliers
        ]
        for term in design
    ]
    assert_allclose(score_products(design, multipliers, residuals), expected, atol=1e-4)


def test_best_products_are_distinct_new_and_within_limits():
    terms, gains = [(0,), (1,), (0, 1)], np.array([[1.0, 5], [4, 2], [9, 8]])
    assert list_best_products(terms, gains, 1, {(1, 1)}, 2, 10) == [(0, 1), (0, 0)]
    assert list_best_products(terms, gains, 2, (), 4, 2) == [(0, 0, 0, 1), (0, 1, 1, 1)]


def test_terms_are_selected_by_gain_with_their_cholesky_factor():
    residuals = CANDIDATES[2] - 3 * CANDIDATES[7] + 0.3 * CANDIDATES[4]
    selected, factor = select_terms(CANDIDATES, NO_PROJECTIONS, residuals, 1e-6, 10)
    assert selected == [7, 2, 4]
    assert_allclose(factor, np.linalg.cholesky(CANDIDATES[selected] @ CANDIDATES[selected].T))
    assert select_terms(CANDIDATES, NO_PROJECTIONS, residuals, 1e-6, 1)[0] == [7]
    assert select_terms(CANDIDATES, NO_PROJECTIONS, residuals, 100, 10)[0] == [7, 2]


def test_dependent_candidates_are_not_selected():
    basis = CANDIDATES[:1] / np.linalg.norm(CANDIDATES[0])
    candidates = CANDIDATES[[0, 1, 1]]
    residuals = CANDIDATES[1] - basis @ CANDIDATES[1] @ basis
    assert select_terms(candidates, basis @ candidates.T, residuals, 1e-6, 3)[0] in ([1], [2])
