import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.path import Path
from scipy import stats

from posterm.engine.stats.bounds import Support
from posterm.engine.stats.credible import compute_hdi, trace_credible_regions
from posterm.engine.stats.density.histogram import compute_histogram_1d, compute_histogram_2d
from posterm.engine.stats.density.kde import estimate_density_1d, estimate_density_2d

ROW_COUNT = 10_000
UNIFORM_WEIGHTS = np.full(ROW_COUNT, 1 / ROW_COUNT)
LEVELS = (0.6827, 0.9545)
A, B = np.random.default_rng(0).normal(size=(2, ROW_COUNT))
ANGLE_SUPPORT = Support(0, 2 * np.pi, periodic=True)


def compute_intervals(values, weights=UNIFORM_WEIGHTS, levels=LEVELS, **options):
    density = estimate_density_1d(values, weights, **options)
    return compute_hdi(density, values, weights, levels)


def compute_regions(x, y, weights=UNIFORM_WEIGHTS, levels=LEVELS, **options):
    return trace_credible_regions(
        estimate_density_2d(x, y, weights, **options), x, y, weights, levels
    )


def mask_inside(paths, x, y):
    centre, scale = np.median([x, y], axis=1), np.std([x, y], axis=1)
    points = (np.column_stack([x, y]) - centre) / scale
    return sum(Path((path - centre) / scale).contains_points(points) for path in paths) % 2 == 1


def compute_area(paths):
    return sum((p[:-1, 0] @ p[1:, 1] - p[1:, 0] @ p[:-1, 1]) / 2 for p in paths)


def test_hdi_matches_normal_quantiles():
    assert np.ravel(compute_intervals(A)) == pytest.approx([-1, 1, -2, 2], abs=0.04)


def test_hdi_starts_at_half_normal_bound():
    result = compute_intervals(abs(A), support=Support(0))
    assert np.ravel(result) == pytest.approx([0, 1, 0, 2], abs=0.04)


def test_hdi_has_one_segment_per_mode():
    result = compute_intervals(0.1 * A + np.resize([-5, 5], ROW_COUNT))[0]
    assert np.ravel(result) == pytest.approx([-5.1, -4.9, 4.9, 5.1], abs=0.01)


def test_hdi_wraps_around_period():
    result = compute_intervals(0.3 * A, support=ANGLE_SUPPORT)[0]
    assert np.ravel(result) == pytest.approx([0, 0.3, 2 * np.pi - 0.3, 2 * np.pi], abs=0.02)


def test_hdi_contains_level_with_many_rows():
    values = np.random.default_rng(1).gamma(3, size=200_000)
    result = compute_intervals(values, np.full(200_000, 5e-6))
    coverage = [np.mean((values >= lower) & (values <= upper)) for ((lower, upper),) in result]
    assert coverage == pytest.approx(LEVELS, abs=0.001)


def test_histogram_regions_select_dominant_bin_at_all_levels():
    values = np.where(np.arange(ROW_COUNT) < 200, A, 0.5)
    density_x = compute_histogram_1d(values, UNIFORM_WEIGHTS, bins=8, span=(-4, 4))
    assert compute_hdi(density_x, values, UNIFORM_WEIGHTS, LEVELS) == (
        ((0, 1),),
        ((0, 1),),
    )
    density_xy = compute_histogram_2d(
        values, values, UNIFORM_WEIGHTS, bins=8, spans=((-4, 4), (-4, 4))
    )
    result = trace_credible_regions(density_xy, values, values, UNIFORM_WEIGHTS, LEVELS)
    assert [compute_area(paths) for paths in result] == pytest.approx([1, 1])


def test_histogram_hdi_selects_subset_of_tied_bins():
    values = (np.arange(ROW_COUNT) + 0.5) / ROW_COUNT
    density_x = compute_histogram_1d(values, UNIFORM_WEIGHTS, bins=10, span=(0, 1))
    (result,) = compute_hdi(density_x, values, UNIFORM_WEIGHTS, [0.5])
    assert np.diff(result).sum() == pytest.approx(0.5)


def test_histogram_region_closes_along_grid_edge():
    density_xy = compute_histogram_2d(
        abs(A), abs(B), UNIFORM_WEIGHTS, bins=20, spans=((0, 4), (0, 4))
    )
    for (path, *_), level in zip(
        trace_credible_regions(density_xy, A, B, UNIFORM_WEIGHTS, LEVELS), LEVELS, strict=True
    ):
        assert path.min(axis=0) == pytest.approx([0, 0])
        assert (path[0] == path[-1]).all()
        assert mask_inside([path], abs(A), abs(B)).mean() == pytest.approx(level, abs=0.02)


@pytest.mark.parametrize("residual_std", [1, 1e-2, 1e-3])
def test_regions_match_normal_ellipse_area(residual_std):
    expected = np.pi * residual_std * stats.chi2.ppf(LEVELS, 2)
    assert [
        compute_area(paths) for paths in compute_regions(A, A + residual_std * B)
    ] == pytest.approx(expected, 0.03)


DISTRIBUTIONS_2D = {
    "normal": lambda a, b: (a, a + b),
    "corner": lambda a, b: (abs(a), abs(b)),
    "cut ridge": lambda a, b: (abs(a) + 0.1 * b, abs(a)),
    "ordered": lambda a, b: (np.maximum(a, b), np.minimum(a, b)),
    "banana": lambda a, b: (a, a * a + 0.2 * b),
    "flat": lambda a, b: (stats.norm.cdf(a), stats.norm.cdf(b)),
    "decades": lambda a, b: (np.exp(3 * a), b),
    "scales": lambda a, b: (1e-27 * (5 + a), 1e3 * (a + b)),
    "offset": lambda a, b: (2459000.5 + 1e-5 * a, 5e-45 + 1e-45 * b),
}


@pytest.mark.parametrize("name", DISTRIBUTIONS_2D)
def test_regions_match_sample_and_true_coverage(name):
    x, y = DISTRIBUTIONS_2D[name](A, B)
    held_out = DISTRIBUTIONS_2D[name](*np.random.default_rng(1).normal(size=(2, 20_000)))
    for paths, level in zip(compute_regions(x, y), LEVELS, strict=True):
        assert mask_inside(paths, x, y).mean() == pytest.approx(level, abs=0.004)
        assert mask_inside(paths, *held_out).mean() == pytest.approx(level, abs=0.02)


def test_regions_use_weights():
    weights = np.exp(A) / np.exp(A).sum()
    for paths, level in zip(compute_regions(A, B, weights), LEVELS, strict=True):
        assert weights[mask_inside(paths, A, B)].sum() == pytest.approx(level, abs=0.004)


def test_regions_stop_at_oblique_boundary():
    x, y = np.vstack(compute_regions(*DISTRIBUTIONS_2D["ordered"](A, B))[1]).T
    assert (y - x).max() == pytest.approx(0, abs=0.005)


@pytest.mark.parametrize("width", [0.3, 0.003])
@pytest.mark.parametrize(("centre", "path_count"), [(0, 2), (2, 1)])
def test_regions_wrap_around_period(centre, path_count, width):
    angle = (centre + width * A) % (2 * np.pi)
    paths = compute_regions(angle, B, supports=(ANGLE_SUPPORT, Support()))[0]
    assert len(paths) == path_count
    assert compute_area(paths) == pytest.approx(
        np.pi * width * stats.chi2.ppf(LEVELS[0], 2), rel=0.04
    )


@pytest.mark.parametrize("bandwidth", ["auto", "scott"])
@pytest.mark.parametrize(("slope", "offset"), [(1, 0), (-3, 7)])
def test_regions_follow_line_for_collinear_variables(bandwidth, slope, offset):
    result = compute_regions(A, offset + slope * A, bandwidth=bandwidth)
    for (path,), half_length in zip(result, (1, 2), strict=True):
        assert (path[:, 0].min(), path[:, 0].max()) == pytest.approx(
            (-half_length, half_length), abs=0.1
        )
        assert path[:, 1] == pytest.approx(offset + slope * path[:, 0], abs=0.02)


def test_regions_are_connected_with_twenty_samples():
    (paths,) = compute_regions(A[:20], B[:20], np.full(20, 0.05), [0.7])
    assert len(paths) == 1
    assert mask_inside(paths, A[:20], B[:20]).mean() == pytest.approx(0.7, abs=0.051)


DEGENERATE_COLUMNS = {
    "normal": lambda z: z,
    "two values": lambda z: np.resize([0.0, 1.0], len(z)),
    "uneven values": lambda z: np.resize([0.1, 1.0, 10.0], len(z)),
    "integers": lambda z: np.round(30 * z),
    "point mass": lambda z: np.where(np.arange(len(z)) % 4, 0, z),
    "nearly fixed": lambda z: np.r_[2.0, np.ones(len(z) - 1)],
    "last digits": lambda z: 1 + np.arange(len(z)) % 3 * 2.0**-52,
    "outlier": lambda z: np.r_[1e100, z[1:]],
    "decades": lambda z: np.exp(25 * z),
    "underflow": lambda z: np.exp(-225 - np.minimum(200 * z * z, 600)),
    "far modes": lambda z: 1e-7 * z + np.resize([0, 1], len(z)),
}


@pytest.mark.parametrize("name", DEGENERATE_COLUMNS)
@given(
    y_name=st.sampled_from(list(DEGENERATE_COLUMNS)),
    row_count=st.sampled_from([3, 20, 2000]),
    log_weight_std=st.sampled_from([0, 1, 5]),
    bandwidth=st.sampled_from(["auto", "auto", "scott", 1e-9, 1e9]),
)
@settings(max_examples=8)
def test_regions_are_finite_for_degenerate_columns(
    name, y_name, row_count, log_weight_std, bandwidth
):
    x, y = DEGENERATE_COLUMNS[name](A[:row_count]), DEGENERATE_COLUMNS[y_name](B[:row_count])
    weights = np.exp(log_weight_std * A[-row_count:])
    weights /= weights.sum()
    for density_x in (
        estimate_density_1d(x, weights, bandwidth=bandwidth),
        compute_histogram_1d(x, weights),
    ):
        assert np.isfinite([density_x.x, density_x.values]).all()
        assert density_x.values.min() >= 0
        assert all(compute_hdi(density_x, x, weights, LEVELS))
    for density_xy in (
        estimate_density_2d(x, y, weights, bandwidth=bandwidth),
        compute_histogram_2d(x, y, weights),
    ):
        assert np.isfinite(density_xy.values).all()
        for paths in trace_credible_regions(density_xy, x, y, weights, LEVELS):
            assert np.isfinite(np.vstack(paths)).all()


def test_regions_preserve_thin_features_and_bounds_of_paper_chain(shared):
    chain = shared / "paper-chains" / "SB_MO_log_allpost.txt"
    weights, m_0, m_half = np.loadtxt(chain, usecols=(0, 2, 3), unpack=True)
    weights /= weights.sum()
    outer = compute_regions(m_0, m_half, weights)[1]
    assert weights[mask_inside(outer, m_0, m_half)].sum() == pytest.approx(LEVELS[1], abs=0.003)
    (funnel,) = (path for path in outer if path[:, 1].max() < 200)
    assert np.ptp(funnel[:, 1]) < 50
    assert np.ptp(funnel[:, 0]) > 3000
    (strip,) = (path for path in outer if path[:, 0].max() < 450)
    assert strip[:, 0].min() >= 50  # the prior's range is 50 to 4000
    assert funnel[:, 0].max() <= 4000
