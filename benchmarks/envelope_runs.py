"""Targets with exact profiles, and the samplers and optimisers that `envelope_check.py` runs.

A target's χ² is f(x, y) plus a term for each hidden parameter that can reach zero at any (x, y),
so its profile in (x, y) is f.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.optimize import minimize

TRUTH_POINT_COUNT = 801
HIDDEN_BOUND = 6.0


@dataclass(frozen=True)
class Shape:
    name: str
    compute_chi2: Callable
    x_range: tuple = (-6, 6)
    y_range: tuple = (-6, 6)
    hidden_log_slope: float = 0  # of the hidden widths in x, which gives a prior-volume effect
    hidden_shift: float = 0  # of the hidden optima per unit of x
    hidden_power: float = 2


def _compute_gaussian(x, y, correlation=0.0):
    return x**2 + (y - correlation * x) ** 2 / (1 - correlation**2)


def _compute_mixture(x, y, *modes):
    """Each mode is (x, y, width, χ² offset)."""
    terms = [((x - a) ** 2 + (y - b) ** 2) / width**2 + offset for a, b, width, offset in modes]
    return np.minimum.reduce(terms)


TUNING_SHAPES = (
    Shape("gaussian", _compute_gaussian),
    Shape("correlated", lambda x, y: _compute_gaussian(x, y, 0.9), hidden_shift=0.5),
    Shape("banana", lambda x, y: x**2 + ((y - 0.5 * x**2) / 0.5) ** 2, y_range=(-3, 9)),
    Shape("cusp", lambda x, y: 2 * abs(x) + 2 * abs(y), hidden_power=1),
    Shape("two modes", lambda x, y: _compute_mixture(x, y, (-2, -1, 0.7, 0), (2, 1, 0.5, 0.5))),
    Shape("bounded", lambda x, y: _compute_gaussian(x - 0.4, y, 0.3), x_range=(0, 6)),
    Shape("funnel", _compute_gaussian, hidden_log_slope=0.3),
    Shape("ring", lambda x, y: ((np.hypot(x, y) - 2.5) / 0.4) ** 2 + 0.25 * (x - 2.5) ** 2),
    Shape("plateau", lambda x, y: (x / 2) ** 8 + y**2, x_range=(-4, 4)),
    Shape("skewed", lambda x, y: 2 * (np.exp(x) - 1 - x) + y**2, x_range=(-8, 3)),
    Shape("anticorrelated", lambda x, y: _compute_gaussian(x, y, -0.7), hidden_shift=-0.8),
    Shape("ridge", lambda x, y: _compute_gaussian(x, y, 0.98)),
    Shape("sine", lambda x, y: x**2 + ((y - np.sin(1.5 * x)) / 0.5) ** 2, y_range=(-4, 4)),
    Shape("cone", lambda x, y: 2.5 * np.hypot(x, y - 0.3 * x)),
    Shape(
        "three modes",
        lambda x, y: _compute_mixture(x, y, (0, 0, 0.6, 0), (3, 2, 0.6, 0.3), (-3, -3, 0.8, 2.8)),
    ),
    Shape("corner", lambda x, y: (x + 0.5) ** 2 + (y - 0.2) ** 2, (0, 5), (0, 5)),
    Shape("student", lambda x, y: 7 * np.log1p((x**2 + y**2) / 5), (-8, 8), (-8, 8)),
    Shape("upper limit", lambda x, y: np.exp(2 * x) + y**2, x_range=(-5, 2.5)),
    Shape(
        "split", lambda x, y: (x / np.where(x > 0, 1.6, 0.5)) ** 2 + y**2, (-3, 8), (-5, 5), -0.2
    ),
    Shape("product", lambda x, y: ((x * y - 1) / 0.5) ** 2 + ((x - y) / 2) ** 2),
)
HELD_OUT_SHAPES = (
    Shape(
        "tilted", lambda x, y: _compute_gaussian(x / 1.3, y / 0.6, 0.5), (-7, 7), (-4, 4), 0.1, 0.3
    ),
    Shape("narrow ridge", lambda x, y: _compute_gaussian(x, y, -0.96), hidden_shift=0.4),
    Shape("cubic", lambda x, y: x**2 + ((y - 0.15 * x**3) / 0.7) ** 2, (-4, 4), (-7, 7)),
    Shape("one cusp", lambda x, y: 3 * abs(x) + (y - 0.4 * x) ** 2, (-4, 4), (-5, 5)),
    Shape("double well", lambda x, y: 0.5 * (x**2 - 3) ** 2 + 0.2 * x + y**2, (-4, 4), (-5, 5)),
    Shape("two widths", lambda x, y: _compute_mixture(x, y, (-2, 0, 1, 0.2), (3, 1, 0.5, 0))),
    Shape("half plane", lambda x, y: _compute_gaussian(x, y - 0.8, -0.4), y_range=(0, 6)),
    Shape("counts", lambda x, y: 2 * (x + y - 6 * np.log(x + y)) + (y - 3) ** 2, (0, 18), (0.1, 8)),
    Shape("quartic", lambda x, y: (x**2 + y**2) ** 2 / 4, (-4, 4), (-4, 4), 0.15),
    Shape("logarithmic", lambda x, y: (np.log(x) / 0.4) ** 2 + (y / x) ** 2, (0.1, 6), (-8, 8)),
)


@cache
def compute_truth(shape):
    """Return the axes and Δχ² on a fine grid, and the minimum of χ²."""
    x, y = (np.linspace(*span, TRUTH_POINT_COUNT) for span in (shape.x_range, shape.y_range))
    chi2 = shape.compute_chi2(*np.meshgrid(x, y, indexing="ij"))
    return x, y, chi2 - chi2.min(), chi2.min()


@cache
def compute_true_width(shape, axis, threshold):
    *axes, delta_chi2, _ = compute_truth(shape)
    points = np.linspace(axes[axis][0], axes[axis][-1], 20_000)
    inside = np.interp(points, axes[axis], delta_chi2.min(axis=1 - axis)) <= threshold
    return inside.mean() * np.ptp(points)


@cache
def compute_true_area(shape, threshold):
    x, y, delta_chi2, _ = compute_truth(shape)
    return np.trapezoid(np.trapezoid((delta_chi2 <= threshold).astype(float), y), x)


class Target:
    """A shape with `dimension` parameters. Its minimum χ² is 0."""

    def __init__(self, shape, dimension):
        self.shape, self.dimension = shape, dimension
        ranges = [shape.x_range, shape.y_range, *[(-HIDDEN_BOUND, HIDDEN_BOUND)] * dimension]
        self.lower, self.upper = np.array(ranges[:dimension], float).T
        self._x, self._y, self._delta_chi2, self._min_chi2 = compute_truth(shape)
        self._x_profile = self._delta_chi2.min(axis=1)

    def compute_chi2(self, points):
        """Return χ² of each row of `points`, which is infinite outside the prior."""
        x = points[:, 0]
        inside = ((points >= self.lower) & (points <= self.upper)).all(axis=1)
        if self.dimension == 1:
            return np.where(inside, np.interp(x, self._x, self._x_profile), np.inf)
        with np.errstate(all="ignore"):
            chi2 = self.shape.compute_chi2(x, points[:, 1]) - self._min_chi2
            if self.dimension > 2:
                centre, width = self._get_hidden_moments(x[:, None])
                chi2 += (abs((points[:, 2:] - centre) / width) ** self.shape.hidden_power).sum(1)
        return np.where(inside, chi2, np.inf)

    def draw_prior(self, rng, count):
        return rng.uniform(self.lower, self.upper, (count, self.dimension))

    def draw_posterior(self, rng, count):
        """Draw (x, y) from the fine grid, and the hidden parameters from their conditional."""
        hidden_count = max(self.dimension - 2, 0)
        chi2 = self._x_profile[:, None] if self.dimension == 1 else self._delta_chi2[::2, ::2]
        x, y = (self._x, self._y) if self.dimension == 1 else (self._x[::2], self._y[::2])
        density = np.exp(-chi2 / 2) * self._get_hidden_moments(x[:, None])[1] ** hidden_count
        cumulative = density.cumsum()
        cells = cumulative.searchsorted(rng.uniform(0, cumulative[-1], 2 * count))
        i, j = np.unravel_index(cells, density.shape)
        plane = np.column_stack([x[i], y[j]])
        plane += rng.uniform(-0.5, 0.5, plane.shape) * [x[1] - x[0], y[1] - y[0]]
        centre, width = self._get_hidden_moments(plane[:, :1])
        size = 2 * count, hidden_count
        noise = rng.normal(size=size) if self.shape.hidden_power == 2 else rng.laplace(0, 2, size)
        points = np.hstack([plane, centre + width * noise])[:, : self.dimension]
        return points[np.isfinite(self.compute_chi2(points))][:count]

    def _get_hidden_moments(self, x):
        width = 0.5 if self.shape.hidden_power == 1 else 1
        return self.shape.hidden_shift * x, width * np.exp(self.shape.hidden_log_slope * x)


def run_independent(target, rng, count):
    return target.draw_posterior(rng, count)


def _run_random_walk(target, rng, start, steps, temperatures):
    """Return a Metropolis chain. Proposals are evaluated in batches until one is accepted."""
    points, point, index = np.empty_like(steps), start, 0
    chi2 = target.compute_chi2(start[None])[0]
    margins = temperatures * rng.exponential(2, len(steps))
    while index < len(steps):
        batch = slice(index, index + 12)
        proposals = point + steps[batch]
        proposal_chi2 = target.compute_chi2(proposals)
        accepted = proposal_chi2 < chi2 + margins[batch]
        points[batch] = point
        first = accepted.argmax()
        if accepted[first]:
            point, chi2 = proposals[first], proposal_chi2[first]
            points[index + first] = point
        index += first + 1 if accepted[first] else len(proposals)
    return points


def run_metropolis(target, rng, count, step_scale=2.2):
    pilot = target.draw_posterior(rng, 500)
    covariance = np.atleast_2d(np.cov(pilot.T)) * step_scale**2 / target.dimension
    steps = rng.multivariate_normal(np.zeros(target.dimension), covariance, count)
    return _run_random_walk(target, rng, pilot[0], steps, 1.0)


def run_slow_metropolis(target, rng, count):
    return run_metropolis(target, rng, min(count, 4000), step_scale=rng.uniform(0.1, 0.5))


def run_ensemble(target, rng, count):
    """Return the stretch move's walkers step by step, so that repeats are not consecutive."""
    half = max(16, 2 * target.dimension)
    walkers = target.draw_posterior(rng, 2 * half).reshape(2, half, -1)
    chi2, history = [target.compute_chi2(group) for group in walkers], []
    for step in range(count // half):
        group = step % 2
        stretch = rng.uniform(1, 2, half) ** 2 / 2
        partners = walkers[1 - group][rng.integers(half, size=half)]
        proposals = partners + stretch[:, None] * (walkers[group] - partners)
        proposal_chi2 = target.compute_chi2(proposals)
        margins = 2 * (target.dimension - 1) * np.log(stretch) + rng.exponential(2, half)
        accepted = proposal_chi2 < chi2[group] + margins
        walkers[group][accepted], chi2[group][accepted] = (
            proposals[accepted],
            proposal_chi2[accepted],
        )
        history.append(walkers[group].copy())
    return np.concatenate(history)


def run_nested(target, rng, count):
    """Replace the worst third of the live points at a time, until they hold 5% of the evidence."""
    live_count = max(count // (6 + 2 * target.dimension), 60)
    live, dead, log_volume, evidence = target.draw_prior(rng, live_count), [], 0.0, 0.0
    chi2, batch_size, scale = target.compute_chi2(live), live_count // 3, 0.5
    while True:
        order = np.argsort(-chi2)
        live, chi2 = live[order], chi2[order]
        if np.exp(log_volume - chi2[-1] / 2) < 0.05 * evidence:
            return np.concatenate([*dead, live])
        dead.append(live[:batch_size].copy())
        evidence += np.exp(log_volume - chi2[:batch_size] / 2).sum() / live_count
        log_volume += np.log1p(-batch_size / live_count)
        limit, sources = chi2[batch_size - 1], rng.integers(batch_size, live_count, batch_size)
        points, new_chi2 = live[sources], chi2[sources]
        for _ in range(15 + 2 * target.dimension):
            first, second = live[rng.integers(batch_size, live_count, (2, batch_size))]
            proposals = points + scale * (first - second)
            proposal_chi2 = target.compute_chi2(proposals)
            accepted = proposal_chi2 < limit
            points[accepted], new_chi2[accepted] = proposals[accepted], proposal_chi2[accepted]
            scale *= np.exp(accepted.mean() - 0.35)
        live[:batch_size], chi2[:batch_size] = points, new_chi2


def run_random_scan(target, rng, count):
    return target.draw_prior(rng, 3 * count)


def run_grid(target, rng, count):
    """Return a raster with a random step and offset, of up to about `count` rows."""
    max_size = min(count ** (1 / target.dimension) * 1.5, 150)
    sizes = np.exp(rng.uniform(np.log(10), np.log(max(max_size, 11)), target.dimension))
    upper = target.upper - rng.uniform(0, 0.5, target.dimension)
    axes = map(np.linspace, target.lower, upper, sizes.astype(int), strict=True)
    return np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, target.dimension)


def run_evolution(target, rng, count, is_greedy=False):
    """Return every trial point of differential evolution: rand/1/bin, or best/1/bin if greedy."""
    size = max(count // int(rng.integers(25, 120)), 10)
    population = target.draw_prior(rng, size)
    chi2, history = target.compute_chi2(population), [population.copy()]
    for _ in range(count // size):
        base, first, second = population[rng.integers(size, size=(3, size))]
        base = population[chi2.argmin()] if is_greedy else base
        mutants = base + rng.uniform(0.4, 0.9, (size, 1)) * (first - second)
        trials = np.where(rng.random(mutants.shape) < 0.9, mutants, population)
        trial_chi2 = target.compute_chi2(trials)
        history.append(trials[np.isfinite(trial_chi2)])
        accepted = trial_chi2 < chi2
        population[accepted], chi2[accepted] = trials[accepted], trial_chi2[accepted]
    return np.concatenate(history)


def run_greedy_evolution(target, rng, count):
    return run_evolution(target, rng, count, is_greedy=True)


def run_final_population(target, rng, count):
    return run_evolution(target, rng, count)[-max(count // 100, 10) :]


def run_annealing(target, rng, count):
    temperatures = np.geomspace(10, 1e-4, min(count, 5000))
    steps = rng.normal(size=(len(temperatures), target.dimension))
    steps *= np.sqrt(temperatures / target.dimension)[:, None] * rng.uniform(0.5, 2)
    return _run_random_walk(target, rng, target.draw_posterior(rng, 9)[0], steps, temperatures)


def run_local_optimiser(target, rng, count):
    """Return every evaluation of Nelder–Mead or L-BFGS-B."""
    history = []

    def evaluate_point(point):
        history.append(point.copy())
        return min(target.compute_chi2(point[None])[0], 1e9)

    method = rng.choice(["Nelder-Mead", "L-BFGS-B"])
    options = {"maxfev" if method == "Nelder-Mead" else "maxfun": min(count, 3000)}
    bounds = list(zip(target.lower, target.upper, strict=True))
    start = target.draw_posterior(rng, 9)[0] / 2 + target.draw_prior(rng, 1)[0] / 2
    minimize(evaluate_point, start, method=method, bounds=bounds, options=options)
    return np.array(history)
