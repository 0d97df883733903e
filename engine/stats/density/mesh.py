"""Coordinate transforms in which a uniform grid resolves a posterior, and densities on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from posterm.engine.stats.bounds import wrap_periodic_values
from posterm.engine.util.array_types import FloatArray, Range


@dataclass(frozen=True)
class AxisTransform:
    """u = (x − `centre`) / `scale`, or its asinh if `is_asinh`, which compresses long tails."""

    centre: float
    scale: float
    is_asinh: bool = False

    def apply(self, x: FloatArray) -> FloatArray:
        with np.errstate(over="ignore"):
            u = x - self.centre
            u /= self.scale
            if not self.is_asinh:
                return u
            # Three times as fast as numpy's arcsinh.
            return np.asarray(np.copysign(np.log(np.abs(u) + np.sqrt(u * u + 1)), u))

    def invert(self, u: FloatArray) -> FloatArray:
        return self.centre + self.scale * (np.sinh(u) if self.is_asinh else u)

    def compute_jacobian(self, u: FloatArray) -> FloatArray:
        """Return dx/du at `u`, in units of `scale`."""
        return np.cosh(u) if self.is_asinh else np.ones_like(u)

    def transform_range(self, limits: Range) -> Range:
        lower, upper = self.apply(np.array(limits, dtype=float)).tolist()
        return lower, upper


@dataclass(frozen=True)
class ShearTransform:
    """u = X(x) and v = Y(y) − `slope` · u, for axis transforms X and Y.

    The shear removes a strong correlation.
    """

    x: AxisTransform
    y: AxisTransform
    slope: float = 0.0

    def apply(self, x: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray]:
        u, v = self.x.apply(x), self.y.apply(y)
        if self.slope:
            with np.errstate(over="ignore", invalid="ignore"):
                v -= self.slope * u
        return u, v

    def invert(self, u: FloatArray, v: FloatArray) -> tuple[FloatArray, FloatArray]:
        return self.x.invert(u), self.y.invert(v + self.slope * u)


class HalfPlane(NamedTuple):
    """A linear hard boundary. The posterior lies where a·u + b·v + c ≥ 0."""

    a: float
    b: float
    c: float

    def compute_distance(self, u: NDArray[Any], v: NDArray[Any]) -> NDArray[Any]:
        """Return a·u + b·v + c, the signed distance if (a, b) is a unit vector."""
        return np.asarray(self.a * u + self.c + self.b * v)

    def rescale_coordinates(self, origin: Range, units: Range) -> HalfPlane:
        """Return this half-plane in coordinates with `origin` and `units`, with a unit normal."""
        a, b = self.a * units[0], self.b * units[1]
        norm = math.hypot(a, b)
        return HalfPlane(
            a / norm, b / norm, (self.c + self.a * origin[0] + self.b * origin[1]) / norm
        )


def build_range_boundaries(a: float, b: float, span: Range) -> list[HalfPlane]:
    """Return the two half-planes that confine a·u + b·v to `span`."""
    return [HalfPlane(a, b, -span[0]), HalfPlane(-a, -b, span[1])]


@dataclass(frozen=True, eq=False)
class DensityMesh:
    """The probability in each cell of a uniform grid in `transform`, indexed [u][v]."""

    transform: ShearTransform
    u: FloatArray
    v: FloatArray
    mass: FloatArray
    x_limits: Range  # the density is zero outside, though sheared cells may extend further
    y_limits: Range
    periods: tuple[Range | None, Range | None] = (None, None)  # the limits may exceed these
    boundaries: tuple[HalfPlane, ...] = ()  # oblique; `mass` is extrapolated beyond them

    @cached_property
    def relative_density(self) -> FloatArray:
        """The unnormalised density with respect to x and y, at the cell centres."""
        density = self.mass / self.transform.x.compute_jacobian(self.u)[:, None]
        if self.transform.y.is_asinh:
            unsheared_v = self.v + self.transform.slope * self.u[:, None]
            density /= self.transform.y.compute_jacobian(unsheared_v)
        return density

    @property
    def _oblique_boundaries(self) -> list[HalfPlane]:
        """The boundaries that are not aligned with the cell edges."""
        y_range = self.transform.y.transform_range(self.y_limits)
        limits = build_range_boundaries(self.transform.slope, 1.0, y_range)
        return [*self.boundaries, *(limits if self.transform.slope else [])]

    def _compute_coverage(self, boundaries: Sequence[HalfPlane]) -> FloatArray | float:
        """Return the fraction of each cell that lies inside all `boundaries`."""
        coverage: FloatArray | float = 1.0
        for boundary in boundaries:
            cell_width = math.hypot(
                boundary.a * (self.u[1] - self.u[0]), boundary.b * (self.v[1] - self.v[0])
            )
            distance = boundary.compute_distance(self.u[:, None], self.v)
            coverage = coverage * np.clip(distance / cell_width + 0.5, 0, 1)
        return coverage

    def find_peak(self) -> tuple[float, float]:
        density = self.relative_density * (self._compute_coverage(self._oblique_boundaries) >= 0.5)
        i, j = np.unravel_index(np.argmax(density), density.shape)
        x, y = self.transform.invert(self.u[[i]], self.v[[j]])
        x, y = wrap_periodic_values(x, self.periods[0]), wrap_periodic_values(y, self.periods[1])
        return float(x[0]), float(y[0])

    @cached_property
    def _period_offsets(self) -> tuple[list[float], list[float]]:
        """For each axis, the offsets by which the period must be shifted to cover the limits."""
        x, y = (
            [0.0, period[1] - period[0]] if period and limits[1] > period[1] else [0.0]
            for period, limits in zip(self.periods, (self.x_limits, self.y_limits), strict=True)
        )
        return x, y

    def project_samples(self, x: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the (u, v) coordinates of the samples `x` and `y`."""
        x, y = (
            wrap_periodic_values(values, period and (start, start + period[1] - period[0]))
            for values, period, (start, _) in zip(
                (x, y), self.periods, (self.x_limits, self.y_limits), strict=True
            )
        )
        return self.transform.apply(x, y)

    def unproject_paths(self, paths: tuple[FloatArray, ...]) -> tuple[FloatArray, ...]:
        """Map closed `paths` from (u, v) to (x, y), clipped to the boundaries and the periods."""
        period_boundaries = [
            boundary
            for direction, period in zip(((1, 0), (0, 1)), self.periods, strict=True)
            for boundary in (build_range_boundaries(*direction, period) if period else [])
        ]
        clipped_paths = []
        for path in paths:
            x, y = self.transform.invert(*reduce(_clip_path, self._oblique_boundaries, path).T)
            points = np.column_stack([x.clip(*self.x_limits), y.clip(*self.y_limits)])
            clipped_paths += [
                reduce(_clip_path, period_boundaries, points - offset)
                for offset in product(*self._period_offsets)
            ]
        return tuple(path for path in clipped_paths if len(path) > 3)

    def compute_cell_masses(self, x_edges: FloatArray, y_edges: FloatArray) -> FloatArray:
        """Return the probability in each cell of the grid with `x_edges` and `y_edges`."""
        parts = (
            self._rebin_one_period(x_edges + x, y_edges + y)
            for x, y in product(*self._period_offsets)
        )
        return reduce(np.add, parts)

    def _rebin_one_period(self, x_edges: FloatArray, y_edges: FloatArray) -> FloatArray:
        u = self.transform.x.apply(x_edges)
        mass = self.mass * self._compute_coverage(self.boundaries)
        columns = _rebin_rows(mass.T, self.u, u[None, :]).T
        v = self.transform.y.apply(np.clip(y_edges, *self.y_limits))[None, :]
        if self.transform.slope:
            v = v - self.transform.slope * (u[1:, None] + u[:-1, None]) / 2
        return _rebin_rows(columns, self.v, v)


def _clip_path(path: FloatArray, boundary: HalfPlane) -> FloatArray:
    """Clip the closed `path` to `boundary` (Sutherland–Hodgman)."""
    distance = boundary.compute_distance(path[:, 0], path[:, 1])
    is_inside = distance >= 0
    if is_inside.all():
        return path
    starts = np.flatnonzero(is_inside[:-1] != is_inside[1:])
    fractions = distance[starts] / (distance[starts] - distance[starts + 1])
    crossings = path[starts] + fractions[:, None] * (path[starts + 1] - path[starts])
    points = np.insert(path[:-1], starts + 1, crossings, axis=0)
    points = points[np.insert(is_inside[:-1], starts + 1, True)]
    return np.concatenate([points, points[:1]])


def _rebin_rows(mass: FloatArray, centres: FloatArray, edges: FloatArray) -> FloatArray:
    """Redistribute each row of `mass` between `edges`, with a linear density in each old cell."""
    row_count, cell_count = mass.shape
    position = np.clip((edges - centres[0]) / (centres[1] - centres[0]) + 0.5, 0, cell_count)
    indices = np.minimum(position.astype(np.intp), cell_count - 1)
    fractions = position - indices
    gradient = np.clip(np.gradient(mass, axis=1), -2 * mass, 2 * mass)
    tables = mass.cumsum(axis=1), mass, gradient
    if len(edges) == 1:
        cumulative, cell_mass, slope = (table.take(indices[0], axis=1) for table in tables)
    else:
        indices += cell_count * np.arange(row_count)[:, None]
        cumulative, cell_mass, slope = (table.take(indices) for table in tables)
    cumulative += (fractions - 1) * (cell_mass + slope * (fractions / 2))
    rebinned: FloatArray = np.maximum(np.diff(cumulative, axis=1), 0)
    return rebinned
