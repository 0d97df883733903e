import math

import numpy as np
import pytest
from scipy.optimize import differential_evolution, minimize

import posterm
from posterm.engine.stats.bounds import Support
from posterm.engine.stats.profile.envelope_check import (
    EnvelopeSamples,
    is_contour_reliable,
    is_interval_reliable,
    is_minimum_reliable,
)
from posterm.engine.stats.profile.profile_1d import compute_profile_1d
from posterm.engine.stats.profile.profile_2d import compute_profile_2d
from posterm.engine.stats.profile.reliability.scatter_error import compute_path_area

UNBOUNDED = Support()


class Run:
    """Rows in order of generation. A width or an area is None if its check fails."""

    def __init__(self, points, chi2=None, *, is_scan=False, is_markov=False):
        self.points = np.asarray(points, float).reshape(len(points), -1)
        chi2 = (self.points**2).sum(axis=1) if chi2 is None else chi2
        self.delta_chi2 = chi2 - chi2.min()
        rows = np.flatnonzero(self.delta_chi2 <= 9)
        rows = rows[np.argsort(self.delta_chi2[rows])]
        max_delta_chi2 = self.delta_chi2[np.isfinite(chi2)].max()
        self.samples = EnvelopeSamples(
            self.delta_chi2[rows], rows, len(chi2), max_delta_chi2, is_scan, is_markov
        )

    def compute_span(self, values):
        near = values[self.samples.rows]
        low, high = np.nanmin(near), np.nanmax(near)
        return max(values[values < low], default=low), min(values[values > high], default=high)

    def compute_width(self, threshold=1.0, axis=0, support=UNBOUNDED):
        values, samples = self.points[:, axis], self.samples
        near = values[samples.rows]
        near_optimum = near[~np.isnan(near)], samples.delta_chi2[~np.isnan(near)]
        span = self.compute_span(values)
        profile = compute_profile_1d(values, self.delta_chi2, near_optimum, span)
        if not is_interval_reliable(samples, near, profile, threshold, support):
            return None
        return sum(high - low for low, high in profile.find_intervals(threshold))

    def compute_area(self, threshold=2.3):
        (x, y), rows = self.points.T[:2], self.samples.rows
        spans = self.compute_span(x), self.compute_span(y)
        profile = compute_profile_2d(x, y, self.delta_chi2, rows, spans)
        supports = UNBOUNDED, UNBOUNDED
        if not is_contour_reliable(self.samples, x[rows], y[rows], profile, threshold, supports):
            return None
        return sum(map(compute_path_area, profile.trace_region(threshold)))

    def assert_unit_gaussian(self):
        assert is_minimum_reliable(self.samples)
        assert self.compute_width(1) == pytest.approx(2, rel=0.08)
        assert self.compute_width(4) == pytest.approx(4, rel=0.08)
        if self.points.shape[1] > 1:
            assert self.compute_area() == pytest.approx(2.3 * math.pi, rel=0.1)

    def assert_withheld(self):
        assert self.compute_width(1) is None
        assert self.compute_width(4) is None
        if self.points.shape[1] > 1:
            assert self.compute_area() is None


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def create_grid(*axes):
    return np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, len(axes))


def run_metropolis(rng, dimension, step_count, step_size):
    """Return the distinct rows of a chain on the unit Gaussian."""
    points = [rng.normal(size=dimension)]
    for step in rng.normal(0, step_size, (step_count, dimension)):
        proposal = points[-1] + step
        if proposal @ proposal < points[-1] @ points[-1] + rng.exponential(2):
            points.append(proposal)
    return np.array(points)


def create_nested_points(rng, dimension, live_count):
    """Return the dead and the live points of exact nested sampling of the unit Gaussian."""
    count = round(live_count * dimension * math.log(8 / 0.3))
    radii = 8 * np.exp(-rng.exponential(1 / live_count, count).cumsum() / dimension)
    radii = np.append(radii, radii[-1] * np.sort(rng.random(live_count))[::-1] ** (1 / dimension))
    directions = rng.normal(size=(len(radii), dimension))
    return directions * (radii / np.linalg.norm(directions, axis=1))[:, None]


def record_evaluations(run_optimiser):
    points = []

    def compute_chi2(point):
        points.append(point.copy())
        return point @ point

    run_optimiser(compute_chi2)
    return np.array(points)


@pytest.mark.parametrize("dimension", [1, 2, 3])
def test_posterior_samples_pass_with_few_parameters(rng, dimension):
    Run(rng.normal(size=(10_000, dimension))).assert_unit_gaussian()
    chain = run_metropolis(rng, dimension, 20_000, 2.4 / math.sqrt(dimension))
    Run(chain, is_markov=True).assert_unit_gaussian()
    Run(create_nested_points(rng, dimension, 2000)).assert_unit_gaussian()


@pytest.mark.parametrize("dimension", [7, 12, 25])
def test_posterior_samples_fail_with_many_parameters(rng, dimension):
    Run(rng.normal(size=(20_000, dimension))).assert_withheld()
    Run(run_metropolis(rng, dimension, 20_000, 0.6), is_markov=True).assert_withheld()


def test_nested_samples_with_many_parameters_give_the_minimum_only(rng):
    run = Run(create_nested_points(rng, 10, 500))
    assert is_minimum_reliable(run.samples)
    run.assert_withheld()


@pytest.mark.parametrize("dimension", [10, 30])
def test_minimum_fails_if_the_best_row_is_far_above_it(rng, dimension):
    assert not is_minimum_reliable(Run(rng.normal(size=(10_000, dimension))).samples)


def test_repeats_of_the_best_row_are_not_evidence(rng):
    points = rng.normal(size=(2000, 12))
    counts = np.where((points**2).sum(axis=1) < 4, 100, 1)
    assert not is_minimum_reliable(Run(np.repeat(points, counts, axis=0)).samples)


def test_slowly_mixing_chain_fails(rng):
    Run(run_metropolis(rng, 2, 5000, 0.05), is_markov=True).assert_withheld()


def test_cusp_passes(rng):
    points = rng.laplace(size=(30_000, 2))
    run = Run(points, 2 * np.abs(points).sum(axis=1))
    assert run.compute_width(1) == pytest.approx(1, rel=0.08)
    assert run.compute_area() == pytest.approx(2.3**2 / 2, rel=0.1)


def test_two_modes_pass(rng):
    points = rng.normal(size=(20_000, 2))
    chi2 = (points**2).sum(axis=1)
    points[:, 0] += rng.choice([-6, 6], len(points))
    run = Run(points, chi2)
    assert run.compute_width(1) == pytest.approx(4, rel=0.08)
    assert run.compute_area() == pytest.approx(4.6 * math.pi, rel=0.1)


@pytest.mark.parametrize(("hidden_count", "expected"), [(0, True), (2, True), (9, False)])
def test_discrete_variable_is_checked_value_by_value(rng, hidden_count, expected):
    values = np.arange(-6, 7)
    probabilities = np.exp(-((values / 1.6) ** 2) / 2)
    count = rng.choice(values, 10_000, p=probabilities / probabilities.sum())
    hidden = rng.normal(size=(len(count), hidden_count))
    run = Run(np.column_stack([count, hidden]), (count / 1.6) ** 2 + (hidden**2).sum(axis=1))
    assert (run.compute_width(1) is not None) == expected
    assert (run.compute_width(4) is not None) == expected


def test_binary_variable_with_one_allowed_value_passes(rng):
    flag, hidden = rng.random(10_000) < 0.2, rng.normal(size=10_000)
    run = Run(np.column_stack([flag, hidden]), 2.8 * flag + hidden**2)
    assert run.compute_width(1) is not None


@pytest.mark.parametrize("scale", [1e-45, 1e30])
def test_scale_and_nan_values_have_no_effect(rng, scale):
    points = rng.normal(size=(20_000, 2))
    chi2 = (points**2).sum(axis=1)
    points[::3, 0] = np.nan
    run = Run(points * scale, chi2)
    assert run.compute_width(1) / scale == pytest.approx(2, rel=0.08)
    assert run.compute_area() / scale**2 == pytest.approx(2.3 * math.pi, rel=0.1)


@pytest.mark.parametrize("support", [UNBOUNDED, Support(lower=-0.4)])
def test_interval_may_end_at_one_bound(rng, support):
    points = rng.normal(size=(20_000, 2))
    run = Run(points[points[:, 0] > -0.4])
    assert run.compute_width(1, support=support) == pytest.approx(1.4, rel=0.08)


def test_narrow_prior_fails(rng):
    Run(rng.uniform(-0.5, 0.5, (20_000, 2))).assert_withheld()


def test_narrow_prior_of_one_variable_fails_only_for_that_variable(rng):
    points = np.column_stack([rng.uniform(-0.5, 0.5, 20_000), rng.normal(size=20_000)])
    run = Run(points)
    run.assert_withheld()
    assert run.compute_width(support=Support(-0.5, 0.5)) is None
    assert run.compute_width(axis=1) == pytest.approx(2, rel=0.08)


def test_noisy_chi2_fails(rng):
    points = rng.normal(size=(20_000, 2))
    run = Run(points, (points**2).sum(axis=1) + rng.normal(0, 0.5, len(points)))
    assert not is_minimum_reliable(run.samples)
    run.assert_withheld()


@pytest.mark.parametrize("size", [15, 16, 24, 50, 5000])
def test_table_of_profiled_points_passes(size):
    Run(np.linspace(-3.4, 3.7, size), is_scan=True).assert_unit_gaussian()


def test_table_with_uneven_steps_passes():
    values = np.geomspace(6, 15, 25)
    Run(values - 10, is_scan=True).assert_unit_gaussian()


@pytest.mark.parametrize("sign", [-1, 1])
def test_monotonic_table_passes(sign):
    values = np.linspace(-5, 2, 40)[::sign]
    run = Run(values, np.exp(2 * values), is_scan=True)
    assert run.compute_width(1) == pytest.approx(5, rel=0.02)


def test_noisy_table_fails(rng):
    values = np.linspace(-4, 4, 40)
    Run(values, values**2 + rng.normal(0, 0.5, 40), is_scan=True).assert_withheld()


@pytest.mark.parametrize(("dimension", "size"), [(2, 21), (2, 30), (2, 150), (3, 26)])
def test_grid_passes_if_its_step_resolves_the_region(dimension, size):
    axis = np.linspace(-5, 5, size)
    Run(create_grid(*[axis] * dimension), is_scan=True).assert_unit_gaussian()


def test_interval_may_end_at_the_range_of_a_grid():
    run = Run(create_grid(np.linspace(-0.6, 1.5, 22), np.linspace(-5, 5, 41)), is_scan=True)
    assert run.compute_width(1) == pytest.approx(1.6, rel=0.02)
    assert run.compute_width(4) == pytest.approx(2.1, rel=0.02)


def test_coarse_grid_that_straddles_the_minimum_fails():
    axis = np.arange(-7.5, 8) * 1.3
    run = Run(create_grid(axis, axis), is_scan=True)
    assert not is_minimum_reliable(run.samples)
    run.assert_withheld()


@pytest.mark.parametrize("order", [1, -1])
def test_grid_that_is_coarse_in_a_correlated_parameter_fails(order):
    axes = np.linspace(-5, 5, 101), np.linspace(-20, 20, 11)
    x, y = create_grid(*axes[::order]).T[::order]
    run = Run(x, x**2 + (y - 0.6 * x) ** 2, is_scan=True)
    assert run.compute_width(1) is None


def test_grid_that_misses_a_cusp_fails():
    points = create_grid(*[np.arange(-9.5, 10) * 0.4] * 2)
    assert not is_minimum_reliable(Run(points, 2 * abs(points).sum(axis=1), is_scan=True).samples)


def test_random_scan_passes_only_if_it_is_dense(rng):
    Run(rng.uniform(-4, 4, (20_000, 2)), is_scan=True).assert_unit_gaussian()
    Run(rng.uniform(-4, 4, (20_000, 5)), is_scan=True).assert_withheld()


def test_sorted_scan_is_not_a_table(rng):
    points = rng.uniform(-4, 4, (20_000, 7))
    points = points[np.argsort((points**2).sum(axis=1))]
    assert not is_minimum_reliable(Run(points, is_scan=True).samples)


def record_evolution(dimension, **options):
    bounds = [(-6, 6)] * dimension
    return record_evaluations(
        lambda compute_chi2: differential_evolution(
            compute_chi2, bounds, rng=1, polish=False, tol=0, **options
        )
    )


def test_evolution_passes_if_it_maps_the_region():
    points = record_evolution(2, strategy="rand1bin", popsize=400, maxiter=25)
    Run(points, is_scan=True).assert_unit_gaussian()
    Run(points[-800:], is_scan=True).assert_withheld()


def test_evolution_fails_if_it_collapses():
    Run(record_evolution(10, popsize=10, maxiter=80), is_scan=True).assert_withheld()


@pytest.mark.parametrize("is_scan", [True, False])
@pytest.mark.parametrize("method", ["Nelder-Mead", "BFGS", "Powell"])
@pytest.mark.parametrize("dimension", [2, 6])
def test_optimiser_trace_fails(rng, method, dimension, is_scan):
    start = rng.uniform(2, 4, dimension)
    points = record_evaluations(lambda compute_chi2: minimize(compute_chi2, start, method=method))
    Run(points, is_scan=is_scan).assert_withheld()


def test_gradient_descent_is_not_a_table():
    Run(np.outer(0.9 ** np.arange(60), [3, 2]), is_scan=True).assert_withheld()


@pytest.mark.parametrize("row_count", [1, 2, 3, 10])
@pytest.mark.parametrize("is_scan", [True, False])
def test_minimum_fails_with_few_rows(rng, row_count, is_scan):
    assert not is_minimum_reliable(Run(rng.normal(size=(row_count, 3)), is_scan=is_scan).samples)


def load_run(path, *, is_scan):
    chain = posterm.load(path)
    points = np.column_stack([chain.column(variable) for variable in chain.variables[:2]])
    return Run(points, chain.chi2, is_scan=is_scan)


def test_paper_chain_fails_at_the_minimum(shared):
    run = load_run(shared / "paper-chains/SB_MO_log_allpost.txt", is_scan=False)
    assert not is_minimum_reliable(run.samples)


@pytest.mark.parametrize(
    ("path", "expected_width"),
    [
        ("cases/tables/grid.csv", 2),
        ("cases/samplers/chi2_grid/grid.txt", 0.2),
        ("cases/samplers/gambit/python_grid.hdf5", 2),
        ("chains/gambit/diver_invalid_rows", 0.97),
    ],
)
def test_reference_scans_pass(shared, path, expected_width):
    run = load_run(shared / path, is_scan=True)
    assert run.compute_width(1) == pytest.approx(expected_width, rel=0.02)
    assert run.compute_width(4, axis=1) is not None
    assert run.compute_area() is not None
