import numpy as np
import pytest

from posterm.engine.stats.profile.profile_1d import compute_profile_1d, compute_theory_band


def build_profile(values, chi2, span, bins=None):
    delta_chi2 = chi2 - chi2.min()
    near_optimum_rows = np.argsort(delta_chi2)[: np.count_nonzero(delta_chi2 <= 9)]
    return compute_profile_1d(
        values, delta_chi2, (values[near_optimum_rows], delta_chi2[near_optimum_rows]), span, bins
    )


@pytest.mark.parametrize("bins", [None, 5, 70, 2000])
def test_profile_1d_gaussian_intervals_are_independent_of_bins(bins):
    z = np.random.default_rng(0).normal(size=(2, 100_000))
    profile = build_profile(z[0], (z**2).sum(axis=0), (-4, 4), bins)
    for sigmas in (1, 2):
        np.testing.assert_allclose(
            profile.find_intervals(sigmas**2), [(-sigmas, sigmas)], atol=0.01
        )


@pytest.mark.parametrize("seed", range(8))
def test_profile_1d_gives_one_interval_with_sparse_samples(seed):
    z = np.random.default_rng(seed).normal(size=(6, 3000))
    chi2 = (z**2).sum(axis=0)
    profile = build_profile(z[0], chi2, (-4, 4))
    for threshold in (1, 4):
        ((low, high),) = profile.find_intervals(threshold)
        inside = z[0][chi2 - chi2.min() <= threshold]
        assert low <= inside.min() <= inside.max() <= high
        assert (high - low) / 2 == pytest.approx(threshold**0.5, rel=0.25)


def test_profile_1d_splits_interval_at_well_sampled_barrier():
    x, y = np.random.default_rng(1).uniform(-3, 3, (2, 20_000))
    profile = build_profile(x, 2 * (x**2 - 1) ** 2 + y**2, (-3, 3))
    inner, outer = (1 - 0.5**0.5) ** 0.5, (1 + 0.5**0.5) ** 0.5
    np.testing.assert_allclose(
        profile.find_intervals(1), [(-outer, -inner), (inner, outer)], atol=0.02
    )
    assert len(profile.find_intervals(4)) == 1


def test_profile_1d_distinguishes_unsampled_from_excluded():
    x = np.concatenate([np.linspace(0, 1, 500), np.linspace(2, 4, 1000)])
    profile = build_profile(x, np.where(x > 3, 50.0, 0), (0, 4))
    np.testing.assert_allclose(profile.unsampled, [(1, 2)], atol=0.011)
    assert np.isnan(np.interp(1.5, profile.x, profile.delta_chi2))
    assert np.interp(3.5, profile.x, profile.delta_chi2) == pytest.approx(50)
    np.testing.assert_allclose(profile.find_intervals(1), [(0, 1), (2, 3)], atol=0.011)


def test_profile_1d_merges_isolated_sample_into_interval():
    x = np.append(np.linspace(0, 1, 500), [1.5, 2])
    assert build_profile(x, np.where(x == 1.5, 80, x), (0, 2)).find_intervals(4) == ((0, 2),)


def test_profile_1d_interpolates_coarse_grid_scan():
    x = np.repeat(np.arange(-4.0, 5), 300) * 0.8
    profile = build_profile(x, x**2 + np.tile(np.linspace(0, 5, 300), 9), (-3.2, 3.2))
    assert not profile.unsampled
    np.testing.assert_allclose(profile.find_intervals(1), [(-1, 1)])


def test_theory_band_matches_shifted_parabola():
    x = np.linspace(-2, 8, 101)
    grid, lower, upper = compute_theory_band(x, ((x - 3) / 0.7) ** 2, 0.45)
    assert (grid[0], grid[-1]) == pytest.approx((-2.45, 8.45))
    distance = np.abs(grid - 3)
    np.testing.assert_allclose(lower, (np.maximum(distance - 0.45, 0) / 0.7) ** 2, atol=1e-9)
    is_interior = distance < 4.5
    np.testing.assert_allclose(upper[is_interior], ((distance[is_interior] + 0.45) / 0.7) ** 2)


def test_theory_band_is_nan_in_wide_gap():
    x, curve = np.array([0.0, 1, 3, 5, 6]), np.array([1, 0, np.nan, 2, 3])
    grid, lower, upper = compute_theory_band(x, curve, 0.5)
    assert grid[np.isnan(lower)].tolist() == grid[np.isnan(upper)].tolist() == [3]
