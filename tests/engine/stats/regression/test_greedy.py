import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import ortho_group

from posterm.engine.stats.regression.greedy import (
    PolynomialFit,
    RegressionProblem,
    RegressionRows,
    invert_cholesky_factor,
    mask_first_half,
    start_sparse_fit,
)
from posterm.engine.stats.regression.polynomial import evaluate_terms, list_terms, pack_terms
from posterm.engine.stats.regression.squares import SquaresFit, find_thinnest_quadric

POINTS, NEW_POINTS = np.split(np.random.default_rng(0).normal(size=(2200, 6)), [2000])
NOISE = np.random.default_rng(1).normal(size=len(POINTS))


def create_problem(targets, points=POINTS, weights=None, tolerance=1e-4):
    rows = RegressionRows(points, targets, np.ones(len(points)) if weights is None else weights)
    return RegressionProblem.from_mask(rows, mask_first_half(len(points)), tolerance)


def get_coefficients(fit):
    outer = fit.to_function().outer
    terms = (tuple(factors[factors >= 0].tolist()) for factors in outer.factors)
    return dict(zip(terms, outer.coefficients[0], strict=True))


def test_halves_are_alternate_blocks_of_consecutive_rows():
    assert mask_first_half(160).tolist() == ([True] * 10 + [False] * 10) * 8


@pytest.mark.parametrize("size", [1, 20, 131])
def test_inverse_cholesky_factor_matches_numpy(size):
    design = np.random.default_rng(size).normal(size=(size, 3 * size))
    gram = design @ design.T
    expected = np.linalg.inv(np.linalg.cholesky(gram))
    assert_allclose(invert_cholesky_factor(gram), expected, atol=1e-8)


def test_base_fit_matches_weighted_least_squares():
    weights = np.random.default_rng(2).uniform(0.1, 1, len(POINTS))
    problem = create_problem(np.sin(POINTS[:, 0]) + NOISE, weights=weights)
    rows = problem.training
    design = evaluate_terms(pack_terms(list_terms(6, 2)), rows.points.T) * rows.weights
    expected = np.linalg.lstsq(design.T, rows.targets * rows.weights)[0]
    coefficients = get_coefficients(PolynomialFit(problem, np.eye(6)))
    assert_allclose(list(coefficients.values()), expected, atol=1e-8)


def test_selection_recovers_sparse_polynomial():
    expected = {(): 2, (1, 1): 1, (0, 2, 5): -0.7, (3, 3, 3, 3): 0.2, (0, 0, 1, 4, 4): 0.1}
    targets = list(expected.values()) @ evaluate_terms(pack_terms(list(expected)), POINTS.T)
    fit = PolynomialFit(create_problem(targets), np.eye(6)).run_rounds()
    assert fit.is_exact
    coefficients = {term: c for term, c in get_coefficients(fit).items() if abs(c) > 1e-5}
    assert coefficients == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_selection_adds_no_terms_to_noise(seed):
    noise = np.random.default_rng([3, seed]).normal(scale=0.2, size=len(POINTS))
    fit = PolynomialFit(create_problem(POINTS[:, 0] ** 2 + noise), np.eye(6)).run_rounds()
    assert list(get_coefficients(fit)) == list_terms(6, 2)
    assert fit.error == pytest.approx(0.2, rel=0.08)


def test_term_count_is_limited_by_training_rows():
    points = POINTS[:96, :2]
    problem = create_problem(np.exp(points[:, 0] * points[:, 1] / 3), points, tolerance=1e-12)
    assert 6 < len(get_coefficients(PolynomialFit(problem, np.eye(2)).run_rounds())) <= 48 // 3


def test_held_out_outlier_has_bounded_effect_on_error():
    targets = 0.1 * NOISE
    targets[-1] = 1e6
    assert PolynomialFit(create_problem(targets), np.eye(6)).error == pytest.approx(0.1, rel=0.1)


def test_duplicate_inputs_do_not_make_fit_singular():
    points = POINTS[:, [0, 1, 1]]
    fit = PolynomialFit(create_problem(points.prod(axis=1), points), np.eye(3)).run_rounds()
    new_points = NEW_POINTS[:, [0, 1, 1]]
    assert_allclose(
        fit.to_function().evaluate(new_points)[:, 0], new_points.prod(axis=1), atol=1e-5
    )


def test_sketch_estimates_leverage():
    problem = create_problem(NOISE)
    function = PolynomialFit(problem, np.eye(6)).to_function(sketch_size=2000)
    points, factors = np.vstack([NEW_POINTS, 3 * NEW_POINTS]), pack_terms(list_terms(6, 2))
    design, terms = (evaluate_terms(factors, p.T) for p in (problem.training.points, points))
    expected = (terms * np.linalg.solve(design @ design.T, terms)).sum(axis=0) * 1000 / 28
    assert_allclose(np.square(function.evaluate(points)[:, 1:]).mean(axis=1), expected, rtol=0.15)


def test_sparse_fit_grows_from_linear_terms():
    def compute_targets(points):
        return points[:, 0] * points[:, 3] ** 2 - points[:, 1]

    fit = start_sparse_fit(RegressionRows(POINTS, compute_targets(POINTS), np.ones(2000)), 1e-4)
    assert list(get_coefficients(fit)) == list_terms(6, 1)
    predictions = fit.run_rounds().to_function().evaluate(NEW_POINTS)[:, 0]
    assert_allclose(predictions, compute_targets(NEW_POINTS), atol=1e-5)


def test_squares_fit_recovers_root_of_rotated_banana():
    rotation = ortho_group.rvs(6, random_state=4)

    def compute_root(points):
        return points @ rotation[:, 1] - 0.4 * (points @ rotation[:, 0]) ** 2

    targets = compute_root(POINTS) ** 2 + np.square(POINTS @ np.delete(rotation, 1, 1)).sum(axis=1)
    problem = create_problem(targets, tolerance=0.01)
    fit = SquaresFit(problem, [np.append(0, rotation[:, 1] + 0.1)]).run_rounds()
    assert PolynomialFit(problem, np.eye(6)).error > 1
    assert fit.is_exact
    roots = fit.roots.evaluate(NEW_POINTS)[:, 0]
    assert abs(np.corrcoef(roots, compute_root(NEW_POINTS))[0, 1]) > 0.999


def test_thinnest_quadric_of_ring_is_its_circle():
    x, y = POINTS[:, :2].T * (1 + 0.01 * NOISE) / np.hypot(*POINTS[:, :2].T)
    points = np.column_stack([x, y, POINTS[:, 2]])
    thickness, coefficients = find_thinnest_quadric(points, np.diag(1 / points.std(axis=0)))
    values = coefficients @ evaluate_terms(pack_terms(list_terms(3, 2)), points.T)
    assert thickness == pytest.approx(0.01**2 / 0.5, rel=0.1)
    assert (values.mean(), values.std()) == pytest.approx((0, 1), abs=1e-6)
    assert abs(np.corrcoef(values, x**2 + y**2)[0, 1]) > 0.99


def test_gaussian_sample_follows_no_thin_quadric():
    points = np.random.default_rng(5).normal(size=(50_000, 3))
    assert find_thinnest_quadric(points, np.eye(3))[0] == pytest.approx(0.5, abs=0.03)
