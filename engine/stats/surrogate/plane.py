"""The surrogate's profile of two variables, and the checks on its contours."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from posterm.engine.stats.surrogate.coordinate import Coordinate
from posterm.engine.stats.surrogate.failure import Failure
from posterm.engine.stats.surrogate.model import Surrogate
from posterm.engine.stats.surrogate.plane_grid import PlaneGrid, interpolate_nodes
from posterm.engine.stats.surrogate.region import EDGE_TOLERANCE
from posterm.engine.stats.surrogate.residuals import ResidualTrend
from posterm.engine.stats.surrogate.ridge import (
    find_neighbour_minima,
    limit_unsupported,
    relax_ridge,
    trace_ridge,
)
from posterm.engine.stats.surrogate.scaling import Scaling
from posterm.engine.util.array_types import BoolArray, FloatArray

MAX_DELTA_CHI2 = 14.0  # grids are cropped to this, which is beyond the 3σ contour
_NODE_COUNT, _FINE_NODE_COUNT = 25, 49
_SEED_STRIDE = 3  # these nodes are minimised from several starts, and seed the others
_MAX_PASSES, _MAX_CROP_FRACTION = 3, 0.6
_ONE_SIGMA_DELTA_CHI2, _MAX_RELAXED_DELTA_CHI2 = 2.3, 7.0
_MAX_COARSE_MISMATCH = 0.12  # of that region, as in `_AREA_LIMITS`; above it the grid is refined
_AREA_POINT_COUNT = 145
_MAX_SQRT_CHI2 = 6.0  # stands for infinity in interpolation
_MIN_BAND_WIDTH = 1e-3  # in σ; in a narrower band, one variable is a function of the other

_MAX_OUTSIDE_FRACTION = 0.03  # of the nodes in a region
_AREA_LIMITS = {  # as fractions of a region's area
    Failure.UNRESOLVED: 0.15,  # changed by halving the resolution, which quadruples its error
    Failure.HALVES_DISAGREE: 0.12,  # inside the contour of only one fit
    Failure.BIASED_FIT: 0.09,  # gained or lost by adding the residuals' trends
}


@dataclass(frozen=True, eq=False)
class ModePlane:
    """The profile in one mode. Arrays are indexed by the nodes of `grid`."""

    grid: PlaneGrid
    scaling: Scaling  # of x and y
    half_deltas: FloatArray  # (half, node, node) Δχ² of each fit
    is_outside: BoolArray  # the samples do not support the node
    is_open: BoolArray  # the grid ends at the node without a bound

    @property
    def sqrt_deltas(self) -> FloatArray:
        return _take_root(self.half_deltas.mean(axis=0))

    @property
    def node_values(self) -> FloatArray:
        """The (x or y, node, node) values, in the variables' units."""
        nodes = self.grid.list_nodes(len(self.is_outside))
        return np.moveaxis(self.scaling.restore(nodes), -1, 0)

    def mask_near_nodes(self, threshold: float) -> BoolArray:
        """Return the nodes that are at, or next to, Δχ² ≤ `threshold`."""
        return find_neighbour_minima(self.sqrt_deltas) ** 2 <= threshold

    def interpolate(self, x: FloatArray, y: FloatArray) -> FloatArray:
        """Return √Δχ² at the broadcast `x` and `y`; NaN beyond the grid."""
        x = self.scaling.select_column(0).standardise(x[..., None])[..., 0]
        y = self.scaling.select_column(1).standardise(y[..., None])[..., 0]
        return interpolate_nodes(self.sqrt_deltas, *self.grid.compute_fractions(x, y))

    def measure_errors(self, threshold: float, trends: Sequence[ResidualTrend] = ()) -> FloatArray:
        """Return the areas of `_AREA_LIMITS`, as fractions of the region's; NaN if it has none."""
        fractions = np.linspace(0, 1, _AREA_POINT_COUNT)
        widths = self.grid.measure_widths(_AREA_POINT_COUNT)

        def mask_region(deltas: FloatArray) -> BoolArray:
            heights = interpolate_nodes(_take_root(deltas), fractions[:, None], fractions)
            return heights**2 <= threshold

        def measure_area(mask: BoolArray) -> float:
            return float(mask.sum(axis=1) @ widths)

        deltas = self.half_deltas.mean(axis=0)
        area, bias = measure_area(region := mask_region(deltas)), 0.0
        if trends:
            x, y = self.node_values
            for shifted in deltas + trends[0].interpolate(x) + trends[1].interpolate(y):
                shifted_area = measure_area(mask_region(shifted - shifted.min() + deltas.min()))
                bias = max(bias, abs(shifted_area - area))
        coarse_mismatch = measure_area(region ^ mask_region(deltas[::2, ::2]))
        half_mismatch = measure_area(np.logical_xor(*map(mask_region, self.half_deltas)))
        return np.array([coarse_mismatch, half_mismatch, bias]) / (area or np.nan)


@dataclass(frozen=True, eq=False)
class ProfilePlane:
    mode_planes: tuple[ModePlane, ...]  # empty if one variable is a function of the other
    trends: tuple[ResidualTrend, ...]  # along x and y
    refuted_threshold: float  # see `Surrogate.find_refuted_threshold`

    def interpolate(self, x: FloatArray, y: FloatArray) -> FloatArray:
        """Return √Δχ² at the broadcast `x` and `y`; infinite where it is not known."""
        heights: FloatArray = np.fmin.reduce(
            [plane.interpolate(x, y) for plane in self.mode_planes], initial=np.inf
        )
        return heights

    def estimate_deltas(self, x: FloatArray, y: FloatArray) -> FloatArray:
        return self.interpolate(x, y) ** 2

    def find_failure(self, threshold: float) -> Failure | None:
        """Return the reason to withhold the region in which Δχ² ≤ `threshold`."""
        errors, node_counts = [], []
        for plane in self.mode_planes:
            if not (is_inside := plane.sqrt_deltas**2 <= threshold).any():
                continue
            outside_fraction = plane.is_outside[plane.mask_near_nodes(threshold)].mean()
            if plane.is_open[is_inside].any() or outside_fraction > _MAX_OUTSIDE_FRACTION:
                return Failure.OUTSIDE_SAMPLES
            errors.append(np.nan_to_num(plane.measure_errors(threshold, self.trends), nan=1))
            node_counts.append(is_inside.sum())
        if threshold >= self.refuted_threshold:
            return Failure.ROWS_BELOW_FIT
        if not errors:
            return Failure.UNRESOLVED
        mean_errors = np.average(errors, axis=0, weights=node_counts)
        checks = zip(_AREA_LIMITS.items(), mean_errors, strict=True)
        return next((failure for (failure, limit), error in checks if error > limit), None)


def compute_plane(
    surrogate: Surrogate, x_coordinates: Sequence[Coordinate], y_coordinates: Sequence[Coordinate]
) -> ProfilePlane:
    """Return the profile of the variables that have these coordinates in the surrogate's modes."""
    planes, row_deltas = [], []
    for index, pair in enumerate(zip(x_coordinates, y_coordinates, strict=True)):
        positions = np.column_stack([coordinate.row_values for coordinate in pair])
        grid = PlaneGrid.from_rows(positions, np.hstack([c.edges.limits for c in pair]))
        if np.ptp(grid.offset_limits) < _MIN_BAND_WIDTH:
            return ProfilePlane((), (), refuted_threshold=np.inf)
        planes.append(plane := _refine_plane(surrogate, index, pair, grid))
        # Where the profile jumps, as at the edge of the feasible set, a row may be on either side.
        nodes, lowest = plane.sqrt_deltas, find_neighbour_minima(plane.sqrt_deltas)
        nodes = np.where(nodes < _MAX_SQRT_CHI2, nodes, find_neighbour_minima(lowest))
        row_deltas.append(
            interpolate_nodes(nodes, *plane.grid.compute_fractions(*positions.T)) ** 2
        )
    half_deltas = np.hstack([plane.half_deltas.reshape(2, -1) for plane in planes])
    trends = tuple(
        surrogate.measure_trend(
            [coordinate.natural_row_values for coordinate in coordinates], row_deltas
        )
        for coordinates in (x_coordinates, y_coordinates)
    )
    return ProfilePlane(
        tuple(planes), trends, surrogate.find_refuted_threshold(row_deltas, half_deltas)
    )


def _refine_plane(
    surrogate: Surrogate, mode_index: int, pair: Sequence[Coordinate], grid: PlaneGrid
) -> ModePlane:
    """Crop and subdivide `grid` until it resolves the 1σ region."""
    node_count = _NODE_COUNT
    for _ in range(_MAX_PASSES):
        plane = _trace_plane(surrogate, mode_index, pair, grid, node_count)
        is_near = plane.sqrt_deltas**2 <= MAX_DELTA_CHI2
        if not is_near.any() or node_count == _FINE_NODE_COUNT:
            break
        grid, fraction = grid.crop(is_near)
        if fraction > _MAX_CROP_FRACTION:
            if plane.measure_errors(_ONE_SIGMA_DELTA_CHI2)[0] <= _MAX_COARSE_MISMATCH:
                break
            node_count = _FINE_NODE_COUNT
    return plane


def _trace_plane(
    surrogate: Surrogate,
    mode_index: int,
    pair: Sequence[Coordinate],
    grid: PlaneGrid,
    node_count: int,
) -> ModePlane:
    mode, nodes = surrogate.modes[mode_index], grid.list_nodes(node_count)
    stride = _SEED_STRIDE * (node_count - 1) // (_NODE_COUNT - 1)
    optimum = surrogate.optima[[mode_index]]
    seeds = trace_ridge(mode, pair, nodes[::stride, ::stride].reshape(-1, 2), optimum)
    seed_points = np.vstack([optimum, seeds.points[~seeds.is_outside]])
    minima = trace_ridge(mode, pair, nodes.reshape(-1, 2), seed_points, is_refinement=True)
    minima = relax_ridge(mode, pair, nodes, minima, surrogate.min_chi2 + _MAX_RELAXED_DELTA_CHI2)
    shape = node_count, node_count
    deltas = (minima.chi2 - surrogate.half_minima).T.reshape(2, *shape)
    is_outside = minima.is_outside.reshape(shape)

    is_border = np.pad(np.zeros((node_count - 2,) * 2, bool), 1, constant_values=True)
    is_on_bound, is_on_soft_edge = np.zeros((2, *shape), bool)
    for index, coordinate in enumerate(pair):
        distances = np.abs(nodes[..., index, None] - coordinate.edges.limits[:, 0])
        is_on_bound |= (distances <= EDGE_TOLERANCE).any(axis=-1)
        is_on_soft_edge |= coordinate.mask_soft_edges(nodes[..., index])
    is_open = (is_border & ~is_on_bound) | is_on_soft_edge
    scaling = Scaling.from_columns([coordinate.scaling for coordinate in pair])
    return ModePlane(grid, scaling, limit_unsupported(deltas, is_outside), is_outside, is_open)


def _take_root(deltas: FloatArray) -> FloatArray:
    return np.sqrt(deltas.clip(0, _MAX_SQRT_CHI2**2))
