"""The surrogate, its curves and its planes, from arrays."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.stats import ortho_group

from posterm.engine.stats.profile.profile_1d import Profile1D
from posterm.engine.stats.surrogate.coordinate import fit_derived_variable, select_parameter
from posterm.engine.stats.surrogate.curve import compute_curve
from posterm.engine.stats.surrogate.failure import Failure, Rejection
from posterm.engine.stats.surrogate.model import find_optimum, fit_surrogate
from posterm.engine.stats.surrogate.plane import compute_plane
from posterm.engine.stats.surrogate.rows import FitInput, select_mode_rows

NORMALS = np.random.default_rng(0).normal(size=(3000, 6))
CHI2 = np.square(NORMALS).sum(axis=1)
MIXING = np.linalg.cholesky(0.6 + 0.4 * np.eye(6)) * np.arange(1, 7)[:, None]
COVARIANCE, MEAN = MIXING @ MIXING.T, np.arange(6) - 2.0
VALUES = MEAN + NORMALS @ MIXING.T
NO_BOUNDS = np.full((2, 6), np.nan)


def fit_rows(values=VALUES, chi2=CHI2, bounds=NO_BOUNDS, excluded_values=VALUES[:0]):
    data = FitInput(values, chi2 - chi2.min(), bounds, excluded_values)
    return fit_surrogate(data, select_mode_rows(data))


def select_coordinates(surrogate, index):
    return [select_parameter(mode, index) for mode in surrogate.modes]


def trace_curve(surrogate, index):
    return compute_curve(surrogate, select_coordinates(surrogate, index))


def get_optimum(surrogate):
    index = surrogate.best_mode_index
    return surrogate.modes[index].scaling.restore(surrogate.optima[index])


@pytest.fixture(scope="module")
def surrogate():
    return fit_rows()


@pytest.fixture(scope="module")
def curve(surrogate):
    return trace_curve(surrogate, 2)


@pytest.fixture(scope="module")
def plane(surrogate):
    return compute_plane(surrogate, *(select_coordinates(surrogate, index) for index in (2, 4)))


def test_gaussian_optimum_is_exact(surrogate):
    assert surrogate.failure is None
    assert surrogate.rms < 1e-5
    assert surrogate.min_chi2 == pytest.approx(-CHI2.min(), abs=1e-4)
    assert_allclose(get_optimum(surrogate), MEAN, atol=1e-3)


def test_gaussian_curve_is_parabola_within_samples_and_nan_beyond(curve):
    x = np.linspace(-9, 9, 37)
    assert_allclose(curve.interpolate(x), x**2 / COVARIANCE[2, 2], atol=2e-3)
    assert np.isnan(curve.interpolate(np.array([-30.0, 30.0]))).all()
    assert [curve.find_failure(t) for t in (1, 4, 9, 36)] == [None] * 3 + [Failure.OUTSIDE_SAMPLES]


def test_gaussian_plane_is_mahalanobis_distance(plane):
    offsets = (VALUES - MEAN)[:300, [2, 4]]
    precision = np.linalg.inv(COVARIANCE[np.ix_([2, 4], [2, 4])])
    expected = np.sqrt(np.vecdot(offsets @ precision, offsets))
    is_compared = (expected > 1) & (expected < 3)  # √Δχ² has a corner at the minimum
    heights = plane.interpolate(*VALUES[:300, [2, 4]].T)
    assert_allclose(heights[is_compared], expected[is_compared], atol=0.02)
    assert plane.interpolate(np.array([100.0]), np.array([0.0])) == np.inf
    assert [plane.find_failure(t) for t in (2.3, 6.2, 30)] == [None, None, Failure.OUTSIDE_SAMPLES]


def test_curve_of_rotated_banana_matches_scipy():
    rotation, latent = ortho_group.rvs(6, random_state=1), NORMALS.copy()
    latent[:, 1] += 0.4 * latent[:, 0] ** 2

    def compute_chi2(point):
        x, y, *others = point @ rotation.T
        return x**2 + (y - 0.4 * x**2) ** 2 + np.square(others).sum()

    def minimise_others(x):
        return minimize(lambda others: compute_chi2(np.append(x, others)), np.zeros(5)).fun

    curve, x = trace_curve(fit_rows(latent @ rotation), 0), np.array([-1.7, -0.9, 0.8, 1.6])
    assert curve.find_failure(4) is None
    assert_allclose(curve.interpolate(x), list(map(minimise_others, x)), rtol=0.02)


def test_curve_with_active_bounds_matches_scipy():
    bounds, precision = NO_BOUNDS.copy(), np.linalg.inv(COVARIANCE)
    bounds[0, :2] = MEAN[:2] + np.array([0.2, -0.3])
    rows = (VALUES[:, :2] > bounds[0, :2]).all(axis=1)

    def minimise_chi2(x_bounds):
        limits = [(bounds[0, 0], None), (bounds[0, 1], None), x_bounds] + [(None, None)] * 3
        return minimize(lambda p: (p - MEAN) @ precision @ (p - MEAN), MEAN, bounds=limits).fun

    curve, x = trace_curve(fit_rows(VALUES[rows], CHI2[rows], bounds), 2), np.array([-4.0, -2, 3])
    expected = [minimise_chi2((value, value)) - minimise_chi2((None, None)) for value in x]
    assert_allclose(curve.interpolate(x), expected, rtol=0.02)


def test_removing_term_gives_profile_of_remaining_chi2():
    # The term is x₀², and the remainder has (x₀ − 1)².
    values = NORMALS.copy()
    values[:, 0] = 0.5 + values[:, 0] / np.sqrt(2)
    reduced = fit_rows(values).without_term(values[:, 0] ** 2)
    assert_allclose(get_optimum(reduced), [1, 0, 0, 0, 0, 0], atol=1e-3)
    assert_allclose(trace_curve(reduced, 0).interpolate(np.array([-1.0, 2.0])), [4, 1], atol=0.01)


def test_fit_is_deterministic():
    chi2 = CHI2 + 0.2 * np.sin(NORMALS[:, 0] * NORMALS[:, 1] / 2)
    first, second = (trace_curve(fit_rows(chi2=chi2), 0) for _ in range(2))
    assert_array_equal(first.x, second.x)
    assert_array_equal(first.half_deltas, second.half_deltas)


def test_noise_is_averaged_below_rms_limit_and_rejected_above():
    noise = np.random.default_rng(1).normal(size=len(CHI2))
    surrogate = fit_rows(chi2=CHI2 + 0.15 * noise)
    assert surrogate.rms == pytest.approx(0.15, rel=0.1)
    assert abs(surrogate.min_chi2 + (CHI2 + 0.15 * noise).min()) < surrogate.min_chi2_error < 0.2
    rejection = fit_rows(chi2=CHI2 + 0.5 * noise)
    assert (rejection.failure, rejection.rms) == (Failure.POOR_FIT, pytest.approx(0.5, rel=0.1))


def test_excluded_rows_reject_fit_only_where_it_predicts_low_chi2():
    assert fit_rows(excluded_values=VALUES[:200]).failure is Failure.UNMODELLED_CUT
    excluded_values = np.vstack([VALUES[:200] + 100, np.full((200, 6), np.nan)])
    assert not isinstance(fit_rows(excluded_values=excluded_values), Rejection)


@pytest.mark.parametrize(
    ("offsets", "failure"),
    [
        ((-0.1, -0.1), None),
        ((-0.25, 0.25), Failure.HALVES_DISAGREE),
        ((1, 1), Failure.ROWS_BELOW_FIT),
    ],
)
def test_optimum_is_checked_against_halves_and_best_row(surrogate, offsets, failure):
    (mode,) = surrogate.modes
    fits = tuple(fit.rescale(1, offset) for fit, offset in zip(mode.fits, offsets, strict=True))
    assert find_optimum([replace(mode, fits=fits)]).failure is failure


@pytest.mark.parametrize(("ratio", "failure"), [(1.02, None), (1.4, Failure.HALVES_DISAGREE)])
def test_regions_are_withheld_if_halves_disagree(curve, plane, ratio, failure):
    factors, (mode_plane,) = np.array([[ratio], [1 / ratio]]), plane.mode_planes
    assert replace(curve, half_deltas=curve.half_deltas * factors).find_failure(1) is failure
    mode_plane = replace(mode_plane, half_deltas=mode_plane.half_deltas * factors[..., None])
    assert replace(plane, mode_planes=(mode_plane,)).find_failure(2.3) is failure


def test_row_below_profile_withholds_only_levels_that_it_affects(surrogate):
    (mode,) = surrogate.modes
    chi2, row = mode.chi2.copy(), np.abs(mode.points[:, 2] - 2.8).argmin()
    chi2[row] = surrogate.min_chi2 + 4.5
    refuted = replace(surrogate, modes=(replace(mode, chi2=chi2),))
    curve = trace_curve(refuted, 2)
    plane = compute_plane(refuted, *(select_coordinates(refuted, index) for index in (2, 4)))
    assert [curve.find_failure(t) for t in (1, 4)] == [None, Failure.ROWS_BELOW_FIT]
    assert [plane.find_failure(t) for t in (2.3, 6.2)] == [None, Failure.ROWS_BELOW_FIT]


@pytest.mark.parametrize(("missing_count", "is_fitted"), [(10, True), (200, False)])
def test_derived_variable_tolerates_only_few_missing_values(surrogate, missing_count, is_fitted):
    (mode,) = surrogate.modes
    expected = VALUES[mode.rows, 0] * VALUES[mode.rows, 3]
    values = np.where(np.arange(len(expected)) < missing_count, np.nan, expected)
    coordinate = fit_derived_variable(mode, values, NO_BOUNDS[:, 0])
    assert (coordinate is not None) is is_fitted
    if is_fitted:
        assert_allclose(coordinate.natural_row_values, expected, atol=1e-4)


def test_constant_and_random_columns_are_not_derived_variables(surrogate):
    (mode,) = surrogate.modes
    for values in np.ones(len(mode.rows)), np.random.default_rng(2).random(len(mode.rows)):
        assert fit_derived_variable(mode, values, NO_BOUNDS[:, 0]) is None


def test_profile_from_curve_trims_ends_and_never_bridges_gaps():
    delta_chi2 = np.array([np.nan, 4, 0, 0.25, np.nan, np.nan, 0.25, 4, np.nan])
    profile = Profile1D.from_curve(np.arange(9.0), delta_chi2)
    assert (profile.x[0], profile.x[-1], profile.unsampled) == (1, 7, ((3, 6),))
    assert_allclose(profile.find_intervals(1), [(1.5, 3), (6, 6 + 1 / 3)])
    assert Profile1D.from_curve(np.arange(3.0), np.full(3, np.nan)).find_intervals(1) == ()
