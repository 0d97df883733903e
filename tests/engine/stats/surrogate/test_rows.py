import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import chi2 as chi2_distribution

from posterm.engine.stats.surrogate.rows import (
    FitInput,
    compute_delta_chi2_limit,
    mask_usable_rows,
    select_mode_rows,
    thin_rows,
)
from posterm.engine.stats.surrogate.scaling import Scaling, mask_log_candidates
from posterm.engine.stats.wilks import approximate_chi2_quantile

POINTS = np.random.default_rng(0).normal(size=(2000, 3))
CHI2 = np.square(POINTS).sum(axis=1)


def select_rows(values, chi2):
    return select_mode_rows(FitInput(values, chi2, np.full((2, 3), np.nan), np.empty((0, 3))))


@pytest.mark.parametrize("dof", [2, 4.5, 30, 60])
@pytest.mark.parametrize("probability", [0.02, 0.16, 0.5, 0.99])
def test_approximate_quantile_matches_scipy(probability, dof):
    expected = chi2_distribution.ppf(probability, dof)
    assert approximate_chi2_quantile(probability, dof) == pytest.approx(expected, abs=0.05)


def test_approximate_quantile_is_never_negative():
    assert approximate_chi2_quantile(1e-3, 1) == 0


def test_delta_chi2_limit_covers_three_sigma_contour_and_typical_rows():
    assert compute_delta_chi2_limit(1) > chi2_distribution.ppf(0.9973, 2)
    assert compute_delta_chi2_limit(30) == pytest.approx(chi2_distribution.ppf(0.99, 30), 0.01)


def test_thinning_keeps_order_and_best_rows():
    chi2 = CHI2 + np.square(POINTS[::-1]).sum(axis=1) * 4
    rows = thin_rows(np.arange(len(chi2)), chi2, 400)
    assert 300 <= len(rows) <= 400
    assert (np.diff(rows) > 0).all()
    assert set(np.argsort(chi2)[:100]) <= set(rows)


def test_thinning_limits_converged_rows_of_optimiser():
    chi2 = np.concatenate([1 + CHI2, np.geomspace(1e-2, 1e-12, 5000)])
    rows = thin_rows(np.arange(len(chi2)), chi2, 6000)
    assert np.count_nonzero(rows < len(CHI2)) == len(CHI2)
    assert np.mean(rows >= len(CHI2)) < 0.15
    assert chi2.argmin() in rows


def test_usable_rows_exclude_nan_and_repeats_but_no_grid_point():
    grid = np.indices((6, 6, 6, 1), float).reshape(4, -1).T
    values = np.vstack([grid, grid[::3], [[np.nan, 0, 0, 0]]])
    assert sorted(values[mask_usable_rows(values)].tolist()) == grid.tolist()
    assert not mask_usable_rows(np.full((3, 2), np.nan)).any()


def test_separated_modes_are_split():
    assert len(select_rows(POINTS, CHI2)) == 1
    labels = np.arange(len(POINTS)) % 4
    modes = select_rows(POINTS + 12 * np.column_stack([labels // 2, labels % 2, 0 * labels]), CHI2)
    assert sorted(np.unique(labels[rows]).tolist() for rows in modes) == [[0], [1], [2], [3]]


def test_small_mode_is_ignored_only_if_its_chi2_is_irrelevant():
    is_second = np.arange(len(POINTS)) < 120
    values = POINTS + 12 * is_second[:, None]
    assert select_rows(values, CHI2 + is_second) is None
    (rows,) = select_rows(values, np.where(is_second, 9.5 + CHI2 / 10, 4 * CHI2))
    assert not is_second[rows].any()


def test_scaling_round_trips_extreme_magnitudes_and_logarithms():
    values = np.column_stack([1e200 * POINTS[:, 0], 1e-200 * np.exp(POINTS[:, 1]), 1e3 + CHI2])
    is_log = mask_log_candidates(values)
    assert is_log.tolist() == [False, True, False]
    scaling = Scaling.from_values(values, is_log)
    points = scaling.standardise(values)
    assert_allclose([points.mean(axis=0), points.std(axis=0)], [[0] * 3, [1] * 3], atol=1e-9)
    assert_allclose(scaling.restore(points), values, rtol=1e-9)
