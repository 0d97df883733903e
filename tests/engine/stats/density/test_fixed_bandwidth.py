import numpy as np
import pytest
from scipy.stats import gaussian_kde

from posterm.engine.stats.density.kde import estimate_density_1d, estimate_density_2d

RNG = np.random.default_rng(0)
X, NOISE = RNG.gamma(3, size=1000), RNG.normal(size=1000)
WEIGHTS = RNG.dirichlet(np.ones(1000))


@pytest.mark.parametrize("rule", ["scott", "silverman", 0.1, 2.0])
def test_density_1d_matches_scipy(rule):
    density = estimate_density_1d(X, WEIGHTS, bandwidth=rule)
    expected = gaussian_kde(X, rule, WEIGHTS)(density.x)
    assert density.values == pytest.approx(expected, abs=1e-3 * expected.max())


@pytest.mark.parametrize("rule", ["scott", "silverman", 0.5])
@pytest.mark.parametrize("slope", [0, -1])
def test_density_2d_matches_scipy_with_full_covariance(rule, slope):
    y = slope * X + NOISE
    density = estimate_density_2d(X, y, WEIGHTS, bandwidth=rule)
    points = np.meshgrid(density.x[::5], density.y[::5], indexing="ij")
    expected = gaussian_kde([X, y], rule, WEIGHTS)(np.reshape(points, (2, -1)))
    assert density.values[::5, ::5].ravel() == pytest.approx(expected, abs=0.01 * expected.max())


def test_density_1d_includes_samples_outside_span():
    density = estimate_density_1d(X, WEIGHTS, bandwidth="scott", span=(2, 3))
    assert density.x_range == (2, 3)
    assert density.values == pytest.approx(gaussian_kde(X, weights=WEIGHTS)(density.x), rel=1e-3)
