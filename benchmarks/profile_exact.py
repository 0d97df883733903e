"""The target type of the profile benchmark, and its exact profiles by constrained optimisation.

A confidence region is the projection of the set χ² ≤ minimum + Δχ², so its limits are the extrema
of a variable on that set. SLSQP finds them from every local minimum, without using any sample.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import minimize
from scipy.stats import chi2 as chi2_distribution

LEVELS = tuple(float(level) for level in chi2_distribution.cdf([1, 4], 1))
INTERVAL_DELTAS = (1.0, 4.0)
AREA_DELTA = float(chi2_distribution.ppf(LEVELS[0], 2))
START_COUNT = 60
SLICE_COUNT = 32
FEASIBILITY_TOLERANCE = 1e-5
# (fraction of Δχ², gain of the objective). A gradual increase keeps SLSQP in one mode.
STAGES = ((0.1, 0.05), (0.5, 0.3), (1, 1), (1, 3))


@dataclass(frozen=True)
class Target:
    """A likelihood with a uniform prior. Functions map rows × parameters to a value per row."""

    name: str
    compute_chi2: Callable
    box: dict[str, tuple[float, float]]
    variables: tuple[str, ...]
    # Within a mode, the region of (x, y) must be one y interval at each x.
    pairs: tuple[tuple[str, str], ...]
    is_smooth: bool = True
    declared_bounds: tuple[str, ...] = ()
    derived: dict[str, Callable] = field(default_factory=dict)
    hidden: tuple[str, ...] = ()
    compute_margin: Callable | None = None  # an undeclared prior boundary: negative outside
    compute_noise: Callable | None = None  # seen by the samplers, but not in the exact profile
    starts: tuple = ()  # optimiser starts, in addition to prior draws
    compute_closed_form: Callable | None = None  # replaces the optimiser

    def __post_init__(self):
        lower, upper = np.array(list(self.box.values()), dtype=float).T
        vars(self).update(lower=lower, upper=upper, dimension=len(lower))

    def compute_variable(self, name, points):
        if name in self.derived:
            return self.derived[name](points)
        return points[:, list(self.box).index(name)]

    def compute_columns(self, points):
        """Return the columns of the chain file, free parameters first."""
        names = [name for name in (*self.box, *self.derived) if name not in self.hidden]
        return {name: self.compute_variable(name, points) for name in names}

    def check_prior_support(self, points):
        is_inside = ((points >= self.lower) & (points <= self.upper)).all(axis=1)
        if self.compute_margin:
            is_inside &= self.compute_margin(points) >= 0
        return is_inside

    def compute_sampled_chi2(self, points):
        is_inside = self.check_prior_support(points)
        chi2 = np.full(len(points), np.inf)
        chi2[is_inside] = self.compute_chi2(points[is_inside])
        return chi2 + self.compute_noise(points) if self.compute_noise else chi2

    def draw_prior(self, rng, row_count):
        points = rng.uniform(self.lower, self.upper, (20 * row_count, self.dimension))
        return points[self.check_prior_support(points)][:row_count]


def minimise_constrained(target, objective, start, inequalities=(), equalities=()):
    """Return a local minimiser of `objective` in the prior, or None if it violates a constraint."""
    scale = (target.upper - target.lower) / 20
    step = 1e-5
    offsets = step * np.r_[np.eye(target.dimension), -np.eye(target.dimension)]

    def wrap_function(function):
        def compute_gradient(scaled):
            forward, backward = function((scaled + offsets) * scale).reshape(2, -1)
            return (forward - backward) / (2 * step)

        return {"fun": lambda scaled: function(scaled[None] * scale)[0], "jac": compute_gradient}

    if target.compute_margin:
        inequalities = (*inequalities, target.compute_margin)
    result = minimize(
        x0=start / scale,
        method="SLSQP",
        bounds=np.c_[target.lower / scale, target.upper / scale],
        constraints=[{"type": "ineq", **wrap_function(function)} for function in inequalities]
        + [{"type": "eq", **wrap_function(function)} for function in equalities],
        options={"maxiter": 400, "ftol": 1e-9},
        **wrap_function(objective),
    )
    point = result.x * scale
    violations = [-function(point[None])[0] for function in inequalities]
    violations += [abs(function(point[None])[0]) for function in equalities]
    return point if all(violation < FEASIBILITY_TOLERANCE for violation in violations) else None


def find_local_minima(target):
    """Return (χ², point) of the local minima with distinct χ², in ascending order."""
    starts = [*np.array(target.starts), *target.draw_prior(np.random.default_rng(0), START_COUNT)]
    minima = []
    for point in starts:
        # The first pass is normalised, because SLSQP fails on a very large gradient.
        for norm in (max(abs(target.compute_chi2(point[None])[0]) / 10, 1), 1):
            result = minimise_constrained(
                target, lambda points, norm=norm: target.compute_chi2(points) / norm, point
            )
            point = point if result is None else result
        chi2 = float(target.compute_chi2(point[None])[0])
        if all(abs(chi2 - known_chi2) > 1e-3 for known_chi2, _ in minima):
            minima.append((chi2, point))
    return sorted(minima, key=lambda minimum: minimum[0])


def find_extremes(target, name, start, chi2_limit, equalities=(), stages=STAGES):
    """Return the points that minimise and maximise `name` in the component that has `start`."""
    start_chi2 = target.compute_chi2(start[None])[0]
    offsets = np.diag((target.upper - target.lower) * 1e-6)
    differences = np.diff(target.compute_variable(name, np.r_[start[None], start + offsets]))
    norm = np.linalg.norm(np.cumsum(differences)) * 1e6 / 20
    extremes = []
    for sign in (1, -1):
        point = start
        for fraction, gain in stages:
            limit = start_chi2 + fraction * (chi2_limit - start_chi2)
            factor = sign * gain / norm
            result = minimise_constrained(
                target,
                lambda points, factor=factor: factor * target.compute_variable(name, points),
                point,
                [lambda points, limit=limit: limit - target.compute_chi2(points)],
                equalities,
            )
            point = point if result is None else result
        if point is start and start_chi2 < chi2_limit - 1e-3:
            raise RuntimeError(f"{target.name}: no extremum of {name} at χ² = {chi2_limit}")
        extremes.append(point)
    return np.array(extremes)


def merge_segments(segments):
    merged = []
    for lower, upper in sorted(map(tuple, segments)):
        if merged and lower <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], float(upper))
        else:
            merged.append([float(lower), float(upper)])
    return merged


def compute_width(segments):
    return sum(upper - lower for lower, upper in segments)


def find_mode_extremes(target, name, minima, delta):
    """Return, for each mode within `delta` of the minimum, its point and the extremes of `name`."""
    limit = minima[0][0] + delta
    return [
        (point, find_extremes(target, name, point, limit)) for chi2, point in minima if chi2 < limit
    ]


def compute_interval(target, name, minima, delta):
    """Return the segments of `name`. Each declared bound can hold a local extremum of its own."""
    limit = minima[0][0] + delta
    segments = []
    for point, extremes in find_mode_extremes(target, name, minima, delta):
        candidates = [extremes]
        for parameter in target.declared_bounds:
            for start in find_extremes(target, parameter, point, limit):
                candidates.append(find_extremes(target, name, start, limit, stages=STAGES[-2:]))
        values = target.compute_variable(name, np.concatenate(candidates))
        segments.append((values.min(), values.max()))
    return merge_segments(segments)


def compute_slice(target, pair, x_value, start, chi2_limit):
    """Return the y range of one mode at `x_value`, or None if the slice is empty."""
    x, y = pair
    offset = abs(x_value) + 1e-3
    equalities = [lambda points: (target.compute_variable(x, points) - x_value) / offset]
    centre = minimise_constrained(target, target.compute_chi2, start, (), equalities)
    if centre is None or target.compute_chi2(centre[None])[0] >= chi2_limit:
        return None
    return target.compute_variable(y, find_extremes(target, y, centre, chi2_limit, equalities))


def compute_area(target, pair, minima):
    """Integrate the y width over x by the midpoint rule in arccos x, which suits √ endpoints."""
    x, limit = pair[0], minima[0][0] + AREA_DELTA
    modes = []
    for point, (first, last) in find_mode_extremes(target, x, minima, AREA_DELTA):
        path = np.array([first, point, last])
        modes.append((target.compute_variable(x, path), path))
    angles = (np.arange(SLICE_COUNT) + 0.5) * np.pi / SLICE_COUNT
    area = 0.0
    for lower, upper in merge_segments(knots[::2] for knots, _ in modes):
        for angle in angles:
            x_value = (lower + upper - (upper - lower) * np.cos(angle)) / 2
            starts = [
                np.array([np.interp(x_value, knots, column) for column in path.T])
                for knots, path in modes
                if knots[0] < x_value < knots[2]
            ]
            slices = [compute_slice(target, pair, x_value, start, limit) for start in starts]
            slices = [y_range for y_range in slices if y_range is not None]
            if not slices:
                raise RuntimeError(f"{target.name}: empty slice at {x} = {x_value}")
            weight = (upper - lower) / 2 * np.sin(angle) * np.pi / SLICE_COUNT
            area += weight * compute_width(merge_segments(slices))
    return float(area)


def compute_exact_profile(target):
    """Return the minimum, the 1σ and 2σ segments per variable, and the 68.3% area per pair."""
    if target.compute_closed_form:
        return target.compute_closed_form(target)
    minima = find_local_minima(target)
    return {
        "min_chi2": minima[0][0],
        "intervals": {
            name: [compute_interval(target, name, minima, delta) for delta in INTERVAL_DELTAS]
            for name in target.variables
        },
        "areas": [[*pair, compute_area(target, pair, minima)] for pair in target.pairs],
    }
