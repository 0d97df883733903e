"""Tests of the adaptive KDE against closed-form densities."""

import numpy as np
import pytest
from scipy import signal, stats

from posterm.engine.stats.bounds import Support
from posterm.engine.stats.density.kde import estimate_density_1d, estimate_density_2d

ROW_COUNT = 20_000
UNIFORM_WEIGHTS = np.full(ROW_COUNT, 1 / ROW_COUNT)
ANGLE_SUPPORT = Support(0, 2 * np.pi, periodic=True)


def draw_normal_pairs(seed=0):
    return np.random.default_rng(seed).normal(size=(2, ROW_COUNT))


def compute_l1_error_1d(density, pdf):
    return np.trapezoid(abs(density.values - pdf(density.x)), density.x)


def compute_l1_error_2d(density, pdf):
    cell_area = np.diff(density.x)[0] * np.diff(density.y)[0]
    return abs(density.values - pdf(density.x[:, None], density.y)).sum() * cell_area


def count_peaks(density):
    return len(signal.find_peaks(density.values, prominence=1e-3 * density.values.max())[0])


@pytest.mark.parametrize(
    ("distribution", "max_error"),
    [
        (stats.norm(), 0.02),
        (stats.expon(), 0.02),
        (stats.uniform(), 0.02),
        (stats.truncnorm(-1, 2), 0.02),
        (stats.gamma(3), 0.035),
        (stats.cauchy(), 0.05),
        (stats.loguniform(1e-12, 1), 0.05),
        (stats.lognorm(5), 0.05),
    ],
)
def test_density_1d_matches_known_distribution(distribution, max_error):
    density = estimate_density_1d(distribution.rvs(ROW_COUNT, random_state=1), UNIFORM_WEIGHTS)
    assert compute_l1_error_1d(density, distribution.pdf) < max_error
    assert np.trapezoid(density.values, density.x) == pytest.approx(1, abs=1e-4)


def test_density_1d_is_unbiased_at_half_normal_bound():
    density = estimate_density_1d(abs(draw_normal_pairs()[0]), UNIFORM_WEIGHTS)
    assert 0 <= density.x[0] == density.support.lower < 1e-3
    # The estimate at the bound has about 2% noise, so its bias is measured over many seeds.
    estimates = [
        estimate_density_1d(abs(draw_normal_pairs(seed)[0]), UNIFORM_WEIGHTS).values[0]
        for seed in range(20)
    ]
    assert np.mean(estimates) == pytest.approx(stats.halfnorm.pdf(0), rel=0.01)
    assert np.std(estimates) < 0.025 * stats.halfnorm.pdf(0)


def test_density_1d_preserves_width_of_narrow_modes():
    density = estimate_density_1d(
        0.1 * draw_normal_pairs()[0] + np.resize([-5, 5], ROW_COUNT), UNIFORM_WEIGHTS
    )
    assert compute_l1_error_1d(density, lambda x: stats.norm.pdf(abs(x), 5, 0.1) / 2) < 0.03
    assert count_peaks(density) == 2


@pytest.mark.parametrize("width", [2e-2, 2e-4])
def test_density_1d_resolves_spike_on_broad_base(width):
    density = estimate_density_1d(
        draw_normal_pairs()[0] * np.resize([1, 1, 1, width], ROW_COUNT), UNIFORM_WEIGHTS
    )
    true_pdf = lambda x: 0.75 * stats.norm.pdf(x) + 0.25 * stats.norm.pdf(x, 0, width)  # noqa: E731
    assert compute_l1_error_1d(density, true_pdf) < 0.06


@pytest.mark.parametrize("concentration", [2, 400])
def test_density_1d_wraps_periodic_peak(concentration):
    distribution = stats.vonmises(concentration)
    density = estimate_density_1d(
        distribution.rvs(ROW_COUNT, random_state=0), UNIFORM_WEIGHTS, support=ANGLE_SUPPORT
    )
    assert density.x_range == (0, 2 * np.pi)
    assert density.values[0] == density.values[-1]
    assert compute_l1_error_1d(density, distribution.pdf) < 0.03


def test_density_1d_applies_importance_weights():
    values = np.random.default_rng(0).uniform(-30, 30, ROW_COUNT)
    weights = stats.norm.pdf(values)
    assert (
        compute_l1_error_1d(estimate_density_1d(values, weights / weights.sum()), stats.norm.pdf)
        < 0.05
    )


def test_density_1d_uses_ess_to_avoid_spurious_inflections():
    def count_inflections(seed, effective_size):
        chain = signal.lfilter([np.sqrt(1 - 0.995**2)], [1, -0.995], draw_normal_pairs(seed)[0])
        values = estimate_density_1d(chain, UNIFORM_WEIGHTS, effective_size=effective_size).values
        return np.count_nonzero(np.diff(np.diff(values[values > 0.1], 2) > 0))

    count_with_ess, count_without_ess = (
        sum(count_inflections(seed, effective_size) for seed in range(8))
        for effective_size in (ROW_COUNT / 400, None)
    )
    assert count_with_ess <= 8 * 2 + 4  # a Gaussian has two inflections
    assert count_without_ess > count_with_ess


def test_density_1d_is_unimodal_with_duplicate_rows():
    values = np.random.default_rng(1).choice(draw_normal_pairs()[0, :2000], ROW_COUNT)
    density = estimate_density_1d(values, UNIFORM_WEIGHTS)
    assert count_peaks(density) == 1
    assert compute_l1_error_1d(density, stats.norm.pdf) < 0.06


def test_density_uses_histogram_for_few_integers():
    counts = np.random.default_rng(0).poisson(3, ROW_COUNT).astype(float)
    density = estimate_density_1d(counts, UNIFORM_WEIGHTS)
    assert not density.smooth
    assert density.values == pytest.approx(stats.poisson.pmf(density.x.round(), 3), abs=0.01)
    assert not estimate_density_2d(counts, draw_normal_pairs()[0], UNIFORM_WEIGHTS).smooth


def test_density_avoids_aliasing_with_rounded_values():
    x, y = draw_normal_pairs()
    assert (
        compute_l1_error_1d(estimate_density_1d(x.round(1), UNIFORM_WEIGHTS), stats.norm.pdf) < 0.02
    )
    joint = estimate_density_2d(x.round(1), y.round(2), UNIFORM_WEIGHTS)
    assert compute_l1_error_2d(joint, lambda x, y: stats.norm.pdf(x) * stats.norm.pdf(y)) < 0.04


def test_density_span_restricts_without_renormalising():
    x, y = draw_normal_pairs()
    full, restricted = (
        estimate_density_1d(x, UNIFORM_WEIGHTS),
        estimate_density_1d(x, UNIFORM_WEIGHTS, span=(0, 1)),
    )
    assert restricted.values == pytest.approx(np.interp(restricted.x, full.x, full.values))
    assert not estimate_density_1d(x, UNIFORM_WEIGHTS, span=(50, 60)).values.any()
    quadrant = estimate_density_2d(x, y, UNIFORM_WEIGHTS, spans=((0, 10), (-10, 0)))
    assert quadrant.values.mean() * 100 == pytest.approx(0.25, abs=0.01)


DISTRIBUTIONS_2D = {
    "correlated": (
        lambda a, b: (a, a + 0.1 * b),
        lambda x, y: stats.norm.pdf(x) * stats.norm.pdf(y, x, 0.1),
        0.04,
    ),
    "corner": (
        lambda a, b: (abs(a), -abs(b)),
        lambda x, y: stats.halfnorm.pdf(x) * stats.halfnorm.pdf(-y),
        0.03,
    ),
    "correlated and cut in y": (
        lambda a, b: (abs(a) + 0.2 * b, abs(a)),
        lambda x, y: stats.halfnorm.pdf(y) * stats.norm.pdf(x, y, 0.2),
        0.05,
    ),
    "ordered": (
        lambda a, b: (np.maximum(a, b), np.minimum(a, b)),
        lambda x, y: 2 * stats.norm.pdf(x) * stats.norm.pdf(y) * (x > y),
        0.04,
    ),
    "banana": (
        lambda a, b: (a, a * a + 0.3 * b),
        lambda x, y: stats.norm.pdf(x) * stats.norm.pdf(y, x * x, 0.3),
        0.08,
    ),
}


@pytest.mark.parametrize("name", DISTRIBUTIONS_2D)
def test_density_2d_matches_known_distribution(name):
    transform, pdf, max_error = DISTRIBUTIONS_2D[name]
    assert (
        compute_l1_error_2d(
            estimate_density_2d(*transform(*draw_normal_pairs()), UNIFORM_WEIGHTS), pdf
        )
        < max_error
    )


def test_density_2d_wraps_periodic_axis():
    distribution = stats.vonmises(3)
    angle = distribution.rvs(ROW_COUNT, random_state=0)
    density = estimate_density_2d(
        angle, draw_normal_pairs()[0], UNIFORM_WEIGHTS, supports=(ANGLE_SUPPORT, Support())
    )
    assert compute_l1_error_2d(density, lambda x, y: distribution.pdf(x) * stats.norm.pdf(y)) < 0.04


def test_density_2d_mode_matches_normal_mean():
    x, y = draw_normal_pairs()
    # The tolerance, 0.1σ in each independent normal, covers half a cell plus 4σ / √ROW_COUNT.
    ((mode_x, mode_y),) = estimate_density_2d(3 + x, 1e3 * (x + 0.1 * y), UNIFORM_WEIGHTS).modes
    residual = (mode_y / 1e3 - (mode_x - 3)) / 0.1
    assert (mode_x, residual) == pytest.approx((3, 0), abs=0.1)
    assert estimate_density_2d(3 + x, y - 2, UNIFORM_WEIGHTS).modes[0] == pytest.approx(
        (3, -2), abs=0.1
    )


@pytest.mark.parametrize("bandwidth", ["auto", "scott"])
@pytest.mark.parametrize(
    ("transformation", "offset", "scale"),
    [
        ("shuffle", 0, 1),
        ("zero-weight rows", 0, 1),
        ("units", 5e-45, 1e-45),
        ("units", 0, 1e27),
        ("units", 2459000.5, 1e-5),
    ],
)
def test_density_is_invariant_under_order_units_and_zero_weight_rows(
    bandwidth, transformation, offset, scale
):
    rng = np.random.default_rng(0)
    x, y, weights = rng.gamma(2, size=3000), rng.normal(size=3000), rng.dirichlet(np.ones(3000))
    rows = np.array([offset + scale * x, y, weights])
    if transformation == "shuffle":
        rows = rng.permutation(rows, axis=1)
    if transformation == "zero-weight rows":
        rows = np.hstack([rows, [[1000, -1e300, 1], [0, 1e300, 0], [0, 0, 0]]])
    tolerance = 5e-3 if offset > 1 else 1e-4  # that offset leaves 4 significant digits

    expected, actual = (
        estimate_density_1d(*columns, bandwidth=bandwidth)
        for columns in ((x, weights), rows[[0, 2]])
    )
    estimates = np.interp(expected.x, (actual.x - offset) / scale, actual.values * scale)
    assert estimates == pytest.approx(expected.values, abs=tolerance)
    expected, actual = (
        estimate_density_2d(*columns, bandwidth=bandwidth) for columns in ((x, y, weights), rows)
    )
    assert abs(actual.values * scale - expected.values).max() < tolerance
