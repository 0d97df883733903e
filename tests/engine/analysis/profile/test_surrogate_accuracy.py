"""Surrogate profiles of targets whose profiles have closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import brentq, differential_evolution

import posterm

UNIT_INTERVALS = [(-1, 1)], [(-2, 2)]
DISC_RADIUS = np.sqrt(stats.chi2.ppf(stats.chi2.cdf(1, 1), 2))  # of a unit Gaussian's 1σ region
DISC_AREA = np.pi * DISC_RADIUS**2
ELLIPSE_AREA = DISC_AREA * np.sqrt(1 - 0.5**2)


def assert_intervals(variable, expected, *, atol=0.01, rtol=0):
    assert (variable.profile_method, variable.profile_caveat) == ("surrogate", None)
    for region, segments in zip(variable.confidence, expected, strict=True):
        assert_allclose(region.pieces, segments, atol=atol, rtol=rtol)


def sum_squares(points):
    return np.square(points).sum(axis=-1)


@pytest.fixture
def normals():
    return np.random.default_rng(1).normal(size=(3000, 6))


@pytest.mark.parametrize("dimension_count", [1, 2, 14])
def test_correlated_gaussian_is_exact(draw_gaussian, load_points, dimension_count):
    points, chi2 = draw_gaussian(dimension_count)
    summary = posterm.summarise(load_points(3 + 2 * points, chi2 + 40))
    assert summary.surrogate_min_chi2 == pytest.approx(40, abs=1e-3)
    variable = summary[f"x{dimension_count - 1}"]
    assert_intervals(variable, [[(1, 5)], [(-1, 7)]])
    assert variable.surrogate_best_fit == pytest.approx(3, abs=1e-3)
    assert variable.best_fit == 3 + 2 * points[chi2.argmin(), -1]


def test_contours_are_exact_where_envelope_is_too_small(
    draw_gaussian, load_points, build_contours, measure_area
):
    chain = load_points(*draw_gaussian(14))
    numbers = build_contours(chain)
    assert numbers.profile_method == "surrogate"
    assert measure_area(numbers.regions[0]) == pytest.approx(ELLIPSE_AREA, rel=0.02)
    for region in numbers.regions:
        ((x, y),) = map(np.transpose, region.paths)
        assert_allclose((x**2 - x * y + y**2) / 0.75, stats.chi2.ppf(region.level, 2), rtol=0.03)
    envelope = build_contours(chain, profile_method="samples")
    assert measure_area(envelope.regions[0]) < 0.7 * ELLIPSE_AREA


def test_table_of_30_parameters_gives_p_value_of_true_minimum(
    draw_gaussian, write_points, tmp_path
):
    points, chi2 = draw_gaussian(30, row_count=2800)
    chain = posterm.load(write_points(tmp_path / "gauss30.csv", points, chi2 + 20))
    summary = posterm.summarise(chain, dof=20)
    assert chain.min_chi2 > 28
    assert len(summary.free_parameters) == 30
    assert summary.surrogate_min_chi2 == pytest.approx(20, abs=1e-3)
    assert summary.p_value == pytest.approx(stats.chi2.sf(20, 20), abs=1e-4)
    assert summary["x0"].surrogate_best_fit == pytest.approx(0, abs=1e-3)
    assert_allclose(summary["x0"].confidence[0].pieces, [(-1, 1)], atol=0.01)


def test_table_of_2_in_10_parameters_gives_gaussian_contour(
    draw_gaussian, write_points, build_contours, measure_area, tmp_path
):
    points, chi2 = draw_gaussian(10, row_count=40_000)
    chain = posterm.load(write_points(tmp_path / "gauss10.csv", points[:, :2], chi2 + 15))
    summary, numbers = posterm.summarise(chain), build_contours(chain)
    assert summary.surrogate_min_chi2 == pytest.approx(15, abs=0.3)
    assert any("about 8 Gaussian parameters were not stored" in note for note in summary.notes)
    assert_intervals(summary["x0"], UNIT_INTERVALS, atol=0.06)
    assert numbers.profile_method == "surrogate"
    assert measure_area(numbers.regions[0]) == pytest.approx(ELLIPSE_AREA, rel=0.05)


def test_banana(normals, load_points, build_contours, measure_area):
    points = normals.copy()
    points[:, 1] = normals[:, 1] / 2 + normals[:, 0] ** 2 / 2
    chain = load_points(points, sum_squares(normals))
    summary = posterm.summarise(chain)
    assert_intervals(summary["x0"], UNIT_INTERVALS)
    # On the circle of radius r, (z₁ + z₀²) / 2 ranges from −r/2 to r²/2 + 1/8.
    assert_intervals(summary["x1"], [[(-0.5, 0.625)], [(-1, 2.125)]], atol=0.02)
    assert measure_area(build_contours(chain).regions[0]) == pytest.approx(DISC_AREA / 2, rel=0.04)


@pytest.mark.parametrize(("bounds", "atol"), [(("x0=0.5,",), 0.005), ((), 0.02)])
def test_optimum_on_declared_or_undeclared_bound(draw_gaussian, load_points, bounds, atol):
    points, chi2 = draw_gaussian(6, row_count=10_000)
    rows = points[:, 0] > 0.5
    summary = posterm.summarise(load_points(points[rows], chi2[rows], bounds=bounds))
    assert summary.surrogate_min_chi2 == pytest.approx(0.25, abs=atol / 5)
    optimum = summary["x0"].surrogate_best_fit, summary["x1"].surrogate_best_fit
    assert optimum == pytest.approx((0.5, 0.25), abs=atol / 5)
    assert_intervals(summary["x0"], [[(0.5, 1.25**0.5)], [(0.5, 4.25**0.5)]], atol=atol)
    # The bound is active for x1 < 1, where x1 has mean 0.25 and variance 0.75 given x0.
    expected = [[(0.25 - n * 0.75**0.5, (n**2 + 0.25) ** 0.5)] for n in (1, 2)]
    assert_intervals(summary["x1"], expected, atol=2 * atol)


def test_unconstrained_parameter_spans_its_box(normals, load_points, build_contours, measure_area):
    points = np.column_stack([normals, np.random.default_rng(2).uniform(2, 5, len(normals))])
    chain = load_points(points, sum_squares(normals))
    assert_intervals(posterm.summarise(chain)["x6"], [[(2, 5)]] * 2)
    area = measure_area(build_contours(chain, "x0", "x6").regions[0])
    assert area == pytest.approx(3 * 2 * DISC_RADIUS, rel=0.02)


def test_cut_on_one_parameter_is_a_bound(normals, load_points):
    summary = posterm.summarise(load_points(normals, sum_squares(normals), where="x0 < 0.5"))
    assert_intervals(summary["x0"], [[(-1, 0.5)], [(-2, 0.5)]])


def test_two_modes_give_disjoint_regions(normals, load_points, build_contours, measure_area):
    is_second = np.arange(len(normals)) % 3 == 0
    points = normals + np.outer(is_second, [12, 1, 0, 0, 0, 0])
    chain = load_points(points, sum_squares(normals) + 1.75 * ~is_second)
    summary = posterm.summarise(chain)
    assert summary["x0"].surrogate_best_fit == pytest.approx(12, abs=1e-3)
    assert_intervals(summary["x0"], [[(11, 13)], [(-1.5, 1.5), (10, 14)]])
    assert_intervals(summary["x1"], [[(0, 2)], [(-1.5, 3)]])
    region = build_contours(chain).regions[0]
    assert len(region.paths) == 2
    assert measure_area(region) == pytest.approx(2 * DISC_AREA - 1.75 * np.pi, rel=0.04)


def test_each_value_of_discrete_parameter_is_a_mode(normals, load_points):
    model = np.random.default_rng(2).integers(2, size=len(normals))
    points = np.column_stack([normals[:, 0] + 1.5 * model, normals[:, 1:], model])
    summary = posterm.summarise(load_points(points, sum_squares(normals) + 1.75 * (1 - model)))
    assert summary["x6"].surrogate_best_fit == 1
    assert_intervals(summary["x0"], [[(0.5, 2.5)], [(-1.5, 3.5)]])


def test_exchanging_axes_transposes_contour(draw_gaussian, load_points, build_contours):
    points, chi2 = draw_gaussian(6)
    points[:, 1] = 10 + 3 * points[:, 1]
    chain = load_points(points, chi2)
    for names, step in (("x0", "x1"), 1), (("x1", "x0"), -1):
        (vertices,) = build_contours(chain, *names).regions[0].paths
        expected = np.array([0, 10]) + DISC_RADIUS * np.array([[-1, -3], [1, 3]])
        assert_allclose(
            [vertices.min(axis=0), vertices.max(axis=0)], expected[:, ::step], atol=0.06
        )


def test_prior_volume_shifts_posterior_but_not_profile(normals, load_points):
    # The other five widths are exp(0.15 x0), so the posterior of x0 has mean 0.75.
    x0 = normals[:, 0] + 0.75
    points = np.column_stack([x0, normals[:, 1:] * np.exp(0.15 * x0[:, None])])
    variable = posterm.summarise(load_points(points, x0**2 + sum_squares(normals[:, 1:])))["x0"]
    assert variable.mean == pytest.approx(0.75, abs=0.06)
    assert variable.surrogate_best_fit == pytest.approx(0, abs=0.02)
    assert_intervals(variable, UNIT_INTERVALS, atol=0.03)


def test_log_normal(draw_gaussian, load_points):
    points, chi2 = draw_gaussian(6)
    variable = posterm.summarise(load_points(np.exp(0.5 * points), chi2))["x2"]
    assert variable.surrogate_best_fit == pytest.approx(1, abs=1e-3)
    assert_intervals(variable, np.exp(0.5 * np.array(UNIT_INTERVALS)), atol=0, rtol=0.005)


@pytest.mark.parametrize(
    ("expression", "optimum", "expected"),
    [
        ("x0 + x1", 0, np.sqrt(3) * np.array(UNIT_INTERVALS)),
        # The variances of (x0 ± x1) / 2 are 3/4 and 1/4.
        ("x0 * x1", 0, [[(-0.25, 0.75)], [(-1, 3)]]),
        ("exp(x0)", 1, np.exp(UNIT_INTERVALS)),
        ("x0**2", 0, [[(0, 1)], [(0, 4)]]),
    ],
)
def test_derived_variable(draw_gaussian, load_points, expression, optimum, expected):
    summary = posterm.summarise(load_points(*draw_gaussian(6), define=[f"d={expression}"]))
    assert "d" not in summary.free_parameters
    assert summary["d"].surrogate_best_fit == pytest.approx(optimum, abs=1e-3)
    assert_intervals(summary["d"], expected, rtol=0.01)


def test_stored_derived_column_is_not_a_free_parameter(draw_gaussian, load_points):
    points, chi2 = draw_gaussian(6)
    summary = posterm.summarise(load_points(np.c_[points, points[:, 0] - points[:, 1]], chi2))
    assert summary.free_parameters == ("x0", "x1", "x2", "x3", "x4", "x5")
    assert_intervals(summary["x6"], UNIT_INTERVALS)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [("10**(x0 - 45)", [(-46, -44), (-47, -43)]), ("x0 + 6", np.log10([(5, 7), (4, 8)]))],
)
def test_derived_variable_on_log_axis(draw_gaussian, load_points, expression, expected):
    chain = load_points(*draw_gaussian(6), define=[f"d={expression}"])
    (numbers,) = posterm.build(chain, kind="chi2", x="d", log_x=True).panels[0].numbers
    assert numbers.profile_method == "surrogate"
    assert_allclose(np.interp(expected, numbers.x, numbers.delta_chi2), [(1, 1), (4, 4)], rtol=0.01)


@pytest.mark.parametrize(
    ("expression", "log_y", "scale"), [("x0 + 2 * x1", False, 2), ("10**(x1 - 45)", True, 1)]
)
def test_contour_of_derived_variable(
    draw_gaussian, load_points, build_contours, measure_area, expression, log_y, scale
):
    chain = load_points(*draw_gaussian(6), define=[f"d={expression}"])
    numbers = build_contours(chain, "x0", "d", log_y=log_y)
    assert numbers.profile_method == "surrogate"
    assert measure_area(numbers.regions[0]) == pytest.approx(scale * ELLIPSE_AREA, rel=0.02)


def test_periodic_variable_across_its_cut(draw_gaussian, load_points, build_contours, measure_area):
    points, chi2 = draw_gaussian(6)
    points[:, 0] = (355 + 20 * points[:, 0]) % 360
    chain = load_points(points, chi2, period={"x0": (0, 360)})
    variable = posterm.summarise(chain)["x0"]
    assert variable.surrogate_best_fit == pytest.approx(355, abs=0.01)
    assert_intervals(variable, [[(0, 15), (335, 360)], [(0, 35), (315, 360)]], atol=0.1)
    region = build_contours(chain).regions[0]
    assert len(region.paths) == 2
    assert measure_area(region) == pytest.approx(20 * ELLIPSE_AREA, rel=0.03)


def test_extreme_scales(draw_gaussian, load_points):
    points, chi2 = draw_gaussian(4)
    offsets, scales = np.array([1e-44, 0, 1e9, 0]), np.array([1e-45, 1e200, 1e-2, 1e-200])
    summary = posterm.summarise(load_points(offsets + scales * points, chi2 + 1e7))
    assert summary.surrogate_min_chi2 == pytest.approx(1e7, abs=1e-3)
    for index, (offset, scale) in enumerate(zip(offsets, scales, strict=True)):
        expected = offset + scale * np.array(UNIT_INTERVALS)
        assert_intervals(summary[f"x{index}"], expected, atol=0.01 * scale)


@pytest.mark.parametrize("order", ["resampled", "repeated", "by chi2", "by x0"])
def test_repeated_or_sorted_rows(draw_gaussian, load_points, order):
    points, chi2 = draw_gaussian(6)
    rows = {
        "resampled": np.random.default_rng(2).integers(1000, size=5000),
        "repeated": np.arange(5000) // 5,
        "by chi2": chi2.argsort(),
        "by x0": points[:, 0].argsort(),
    }[order]
    assert_intervals(posterm.summarise(load_points(points[rows], chi2[rows]))["x0"], UNIT_INTERVALS)


def test_rows_with_missing_values_are_skipped(draw_gaussian, load_points):
    points, chi2 = draw_gaussian(6)
    points[::50, 2] = np.nan
    assert_intervals(posterm.summarise(load_points(points, chi2))["x2"], UNIT_INTERVALS)


def test_grid_scan_is_interpolated_between_nodes(load_points):
    points = np.indices((11, 11, 11)).reshape(3, -1).T * 0.6 - 3
    chain = load_points(points, sum_squares(points - 0.25), sampling="scan")
    summary = posterm.summarise(chain)
    assert summary.surrogate_min_chi2 == pytest.approx(0, abs=1e-3)
    assert_intervals(summary["x0"], 0.25 + np.array(UNIT_INTERVALS))


def test_optimiser_history(load_points):
    history = []

    def compute_chi2(points):
        x = points[0]
        chi2 = x**2 + 0.1 * x**4 + np.square(points[1:] - x / 2).sum(axis=0)
        history.append(np.vstack([points, chi2]))
        return chi2

    options = {"maxiter": 60, "tol": 0, "polish": False, "vectorized": True, "updating": "deferred"}
    differential_evolution(compute_chi2, [(-5, 5)] * 4, strategy="rand1bin", rng=1, **options)
    table = np.hstack(history).T
    summary = posterm.summarise(load_points(table[:, :-1], table[:, -1], sampling="scan"))
    ends = [brentq(lambda x, t: x**2 + 0.1 * x**4 - t, 0, 3, (t,)) for t in (1, 4)]
    assert_intervals(summary["x0"], [[(-end, end)] for end in ends], atol=0.02)


def test_gaussian_priors_are_constraints_except_in_own_profile(write_cobaya, tmp_path):
    summary = posterm.summarise(posterm.load(write_cobaya(tmp_path)))
    assert summary.minimum.has_constraints
    assert summary.surrogate_min_chi2 == pytest.approx(0.5, abs=1e-3)
    optima = [summary[name].surrogate_best_fit for name in ("a", "cal", "b")]
    assert optima == pytest.approx([1, 0, 0.5], abs=2e-3)
    intervals = [summary[name].confidence[0].pieces[0] for name in ("a", "cal", "b")]
    # The variance of b is the sum of those of a, cal and the measurement.
    b_std = np.sqrt(1 / 2 + 1 + 1 / 4)
    assert_allclose(intervals, [(0, 2), (-1, 1), (0.5 - b_std, 0.5 + b_std)], atol=0.01)


def test_nuisance_option_keeps_own_prior(write_cobaya, tmp_path):
    summary = posterm.summarise(posterm.load(write_cobaya(tmp_path), nuisance=["a", "cal"]))
    assert_intervals(summary["a"], 0.5 + np.array(UNIT_INTERVALS) / np.sqrt(2))


def test_parameter_that_spans_decades(draw_gaussian, load_points):
    points, chi2 = draw_gaussian(8)
    points[:, 0] = 10 ** points[:, 0]
    summary = posterm.summarise(load_points(points, chi2), vars=["x0", "x1"])
    for name, expected in (("x0", 10.0 ** np.array(UNIT_INTERVALS)), ("x1", UNIT_INTERVALS)):
        assert_allclose([level.pieces for level in summary[name].confidence], expected, rtol=0.02)


def test_curved_bound_with_dense_samples_uses_the_envelope(load_points):
    points = np.random.default_rng(0).normal(size=(30_000, 2))
    points = points[np.square(points).sum(axis=1) > 1.5]
    summary = posterm.summarise(load_points(points, np.square(points).sum(axis=1)), vars=["x0"])
    assert (summary.surrogate_min_chi2, summary["x0"].profile_method) == (None, "samples")
    assert summary.profile_min_chi2 == pytest.approx(1.5, abs=0.01)
    assert_allclose(summary["x0"].confidence[0].pieces, [(-(2.5**0.5), 2.5**0.5)], rtol=0.02)


def test_noise_below_the_minimum_is_not_a_well(draw_gaussian, load_points):
    points, chi2 = draw_gaussian(3)
    noise = np.random.default_rng(1).normal(scale=0.2, size=len(chi2))
    chain = load_points(points, 10 + chi2 + noise)
    assert chain.min_chi2 < 9.8
    assert posterm.summarise(chain).surrogate_min_chi2 == pytest.approx(10, abs=0.1)
