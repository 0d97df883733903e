"""Distributions with known densities, for benchmarks/accuracy.py."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats


@dataclass(frozen=True)
class Target:
    draw: Callable  # (rng, n) -> an array of shape (dimensions, n)
    pdf: Callable  # (points) -> densities

    def draw_sample(self, rng, row_count, weighted):
        """Return (points, weights). If `weighted`, thin by rank in x and weight to compensate."""
        if not weighted:
            return self.draw(rng, row_count), np.full(row_count, 1 / row_count)
        points = self.draw(rng, 4 * row_count)
        acceptance = 0.1 + 0.9 * stats.rankdata(points[0]) / (4 * row_count)
        accepted = np.flatnonzero(rng.random(4 * row_count) < acceptance)[:row_count]
        weights = rng.gamma(3, size=row_count) / acceptance[accepted]
        return points[:, accepted], weights / weights.sum()


def build_product(*distributions):
    return Target(
        lambda rng, size: np.array(
            [distribution.rvs(size, random_state=rng) for distribution in distributions]
        ),
        lambda points: np.prod(
            [distribution.pdf(x) for distribution, x in zip(distributions, points, strict=True)],
            axis=0,
        ),
    )


def build_mixture(*components):
    """Return the mixture of `components`, each a (weight, target) pair."""

    def draw(rng, size):
        counts = rng.multinomial(size, [weight for weight, _ in components])
        points = [
            component.draw(rng, count)
            for (_, component), count in zip(components, counts, strict=True)
        ]
        return rng.permutation(np.hstack(points), axis=1)

    return Target(
        draw, lambda points: sum(weight * component.pdf(points) for weight, component in components)
    )


def build_normal(mean=0.0, std=1.0):
    return build_product(stats.norm(mean, std))


def build_curved(x_distribution, curve, noise_distribution):
    """Return the distribution of (x, `curve`(x) + noise)."""
    product = build_product(x_distribution, noise_distribution)

    def draw(rng, size):
        x, noise = product.draw(rng, size)
        return np.array([x, curve(x) + noise])

    return Target(draw, lambda p: product.pdf([p[0], p[1] - curve(p[0])]))


def build_normal_2d(x=0.0, y=0.0, x_std=1.0, y_std=1.0, correlation=0.0):
    slope, residual_std = correlation * y_std / x_std, y_std * np.sqrt(1 - correlation**2)
    return build_curved(
        stats.norm(x, x_std), lambda t: y + slope * (t - x), stats.norm(0, residual_std)
    )


def build_ring(radius, width):
    distribution = stats.norm(radius, width)

    def draw(rng, size):
        angle = rng.uniform(0, 2 * np.pi, size)
        return distribution.rvs(size, random_state=rng) * np.array([np.cos(angle), np.sin(angle)])

    return Target(draw, lambda p: distribution.pdf(np.hypot(*p)) / (2 * np.pi * np.hypot(*p)))


def build_student_2d(dof):
    distribution = stats.multivariate_t([0, 0], [[1, 0.5], [0.5, 1]], dof)
    return Target(
        lambda rng, size: distribution.rvs(size, random_state=rng).T,
        lambda p: distribution.pdf(p.T),
    )


def build_triangle():
    distribution = stats.dirichlet([1, 1, 1])
    return Target(
        lambda rng, size: distribution.rvs(size, random_state=rng).T[:2],
        lambda p: 2.0 * ((p.min(axis=0) >= 0) & (p.sum(axis=0) <= 1)),
    )


# The constants of the adaptive KDE were tuned on these targets.
TUNING_TARGETS = {
    1: {
        "Gaussian": build_normal(),
        "exponential": build_product(stats.expon()),
        "uniform": build_product(stats.uniform()),
        "half-Gaussian": build_product(stats.halfnorm()),
        "gamma(3)": build_product(stats.gamma(3)),
        "skew normal": build_product(stats.skewnorm(4)),
        "log-normal": build_product(stats.lognorm(1)),
        "beta(2, 5)": build_product(stats.beta(2, 5)),
        "Student t(3)": build_product(stats.t(3)),
        "logistic": build_product(stats.logistic()),
        "overlapping modes": build_mixture(
            (0.6, build_normal(-1, 0.7)), (0.4, build_normal(1.2, 0.6))
        ),
        "narrow modes at ±5": build_mixture(
            (0.5, build_normal(-5, 0.1)), (0.5, build_normal(5, 0.1))
        ),
        "spike on a base": build_mixture((0.7, build_normal()), (0.3, build_normal(0.5, 0.02))),
        "claw": build_mixture(
            (0.5, build_normal()), *((0.1, build_normal(i / 2 - 1, 0.1)) for i in range(5))
        ),
    },
    2: {
        "Gaussian": build_normal_2d(correlation=0.5),
        "correlation 0.999": build_normal_2d(correlation=0.999),
        "half-Gaussian × Gaussian": build_product(stats.halfnorm(), stats.norm()),
        "uniform × exponential": build_product(stats.uniform(), stats.expon()),
        "skewed": build_product(stats.gamma(3), stats.skewnorm(4)),
        "Student t(4)": build_student_2d(4),
        "banana": build_curved(stats.norm(), lambda x: 0.5 * x**2, stats.norm(0, 0.5)),
        "thin banana": build_curved(stats.norm(), lambda x: x**2, stats.norm(0, 0.15)),
        "overlapping modes": build_mixture(
            (0.6, build_normal_2d(-1, 0, 0.7, 1, 0.5)), (0.4, build_normal_2d(1.3, 1, 0.6, 0.6))
        ),
        "spike on a base": build_mixture(
            (0.7, build_normal_2d()), (0.3, build_normal_2d(0.5, 0.5, 0.1, 0.1))
        ),
        "ring": build_ring(1, 0.1),
        "wave": build_curved(stats.uniform(-3, 6), lambda x: np.sin(2 * x), stats.norm(0, 0.25)),
    },
}

# These targets were excluded from the tuning.
HELD_OUT_TARGETS = {
    1: {
        "Gumbel": build_product(stats.gumbel_r()),
        "Laplace": build_product(stats.laplace()),
        "Cauchy": build_product(stats.cauchy()),
        "Student t(10)": build_product(stats.t(10)),
        "cut Gaussian": build_product(stats.truncnorm(-1, 2)),
        "triangular": build_product(stats.triang(0.3)),
        "chi-squared(1)": build_product(stats.chi2(1)),
        "Rayleigh": build_product(stats.rayleigh()),
        "flat top": build_product(stats.gennorm(4)),
        "log-uniform": build_product(stats.loguniform(1e-3, 1)),
        "shoulder": build_mixture((0.75, build_normal()), (0.25, build_normal(1.5, 0.4))),
        "three modes": build_mixture(
            (0.5, build_normal()), (0.3, build_normal(4, 0.3)), (0.2, build_normal(7, 0.8))
        ),
    },
    2: {
        "S-curve": build_curved(stats.norm(), lambda x: np.tanh(2 * x), stats.norm(0, 0.2)),
        "hyperbola": build_curved(stats.lognorm(0.4), lambda x: 1 / x, stats.norm(0, 0.1)),
        "cut and correlated": build_curved(stats.halfnorm(), lambda x: x, stats.norm(0, 0.3)),
        "log-normal × logistic": build_product(stats.lognorm(0.7), stats.logistic()),
        "triangle": build_triangle(),
        "cross": build_mixture(
            (0.5, build_normal_2d(correlation=0.9)), (0.5, build_normal_2d(correlation=-0.9))
        ),
        "far modes": build_mixture(
            (0.7, build_normal_2d(-4, -3, 0.3, 0.4)), (0.3, build_normal_2d(4, 2, 0.5, 0.2, 0.6))
        ),
        "beta × Gumbel": build_product(stats.beta(2, 2), stats.gumbel_r()),
    },
}
