"""Adaptive 2D KDE: selection of the coordinate transform and the grid, then smoothing."""

from dataclasses import dataclass, replace

import numpy as np

from posterm.engine.stats.binning import bin_moments, compute_cell_centres
from posterm.engine.stats.bounds import Support
from posterm.engine.stats.density.adaptive.bandwidth_selection import VarianceInflation
from posterm.engine.stats.density.adaptive.grid_axis import (
    TAIL_FRACTION,
    GridAxis,
    pad_range,
    select_grid_axis,
)
from posterm.engine.stats.density.adaptive.linear_boundaries import find_linear_boundaries
from posterm.engine.stats.density.adaptive.smoothing_2d import (
    compute_std_and_correlation,
    smooth_histogram_2d,
)
from posterm.engine.stats.density.fixed_bandwidth import (
    MIN_RELATIVE_WIDTH,
    build_residual_histogram,
    compute_covariance,
)
from posterm.engine.stats.density.mesh import (
    DensityMesh,
    HalfPlane,
    ShearTransform,
    build_range_boundaries,
)
from posterm.engine.stats.quantile_histogram import SampleHistogram
from posterm.engine.util.array_types import FloatArray, Range

# Cells per axis, and the posterior area in cells above which that count is halved.
_DEFAULT_GRID, _FINE_GRID = (192, 2500), (288, 11000)
_MIN_SHEAR_CORRELATION = 0.85
_COLLINEARITY_TOLERANCE = 1e-4  # residual range relative to the length of the line
_MIN_FINE_GRID_SAMPLES = 5e4  # enough to show detail that only the fine grid resolves


@dataclass(frozen=True)
class _GridGeometry:
    transform: ShearTransform
    spans: tuple[Range, Range]
    shape: tuple[int, int]
    is_collinear: bool = False  # y is a linear function of x, up to rounding error

    def to_cell_units(self, boundary: HalfPlane) -> HalfPlane:
        (u0, u1), (v0, v1) = self.spans
        return boundary.rescale_coordinates(
            (u0, v0), ((u1 - u0) / self.shape[0], (v1 - v0) / self.shape[1])
        )

    def from_cell_units(self, boundary: HalfPlane) -> HalfPlane:
        (u0, u1), (v0, v1) = self.spans
        u_scale, v_scale = self.shape[0] / (u1 - u0), self.shape[1] / (v1 - v0)
        return boundary.rescale_coordinates((-u0 * u_scale, -v0 * v_scale), (u_scale, v_scale))


def estimate_adaptive_2d(
    x_histogram: SampleHistogram,
    y_histogram: SampleHistogram,
    supports: tuple[Support, Support],
    effective_size: float | None,
) -> DensityMesh:
    cell_count, min_coarse_area = (
        _DEFAULT_GRID if y_histogram.kish_size < _MIN_FINE_GRID_SAMPLES else _FINE_GRID
    )
    x_histogram, x_support = _recentre_period(x_histogram, supports[0])
    y_histogram, y_support = _recentre_period(y_histogram, supports[1])
    x_axis = select_grid_axis(x_histogram, x_support, cell_count)
    y_axis = select_grid_axis(y_histogram, y_support, cell_count)
    geometry = _GridGeometry(
        ShearTransform(x_axis.transform, y_axis.transform),
        (x_axis.transformed_range, y_axis.transformed_range),
        (x_axis.cell_count or cell_count, y_axis.cell_count or cell_count),
    )
    inflation = VarianceInflation(
        y_histogram.kish_size,
        effective_size,
        min(x_histogram.duplication_factor, y_histogram.duplication_factor),
    )

    def get_coordinates(rows: slice) -> tuple[FloatArray, FloatArray]:
        return geometry.transform.apply(x_histogram.values[rows], y_histogram.values[rows])

    def get_cell_coordinates(rows: slice) -> list[FloatArray]:
        axes = zip(get_coordinates(rows), geometry.spans, geometry.shape, strict=True)
        return [
            (np.clip(values, *span) - span[0]) * (size / (span[1] - span[0]))
            for values, span, size in axes
        ]

    binned = bin_moments(get_coordinates, y_histogram.weights, geometry.spans, geometry.shape)
    can_shear = not (x_axis.periodic or y_axis.periodic or x_axis.cell_count or y_axis.cell_count)
    if can_shear and abs(compute_std_and_correlation(binned[0])[1]) > _MIN_SHEAR_CORRELATION:
        geometry = _shear_geometry(geometry, x_histogram, y_histogram)
        binned = bin_moments(get_coordinates, y_histogram.weights, geometry.spans, geometry.shape)
    if geometry.is_collinear:
        binned = _broaden_line(binned)
    if (
        not (x_axis.cell_count or y_axis.cell_count)
        and _compute_collision_probability(binned, inflation.duplication_factor)
        < 1 / min_coarse_area
    ):
        # An asinh axis has a narrow feature, however broad the rest is, so it keeps its cells.
        if not x_axis.transform.is_asinh:
            binned = binned[:, ::2] + binned[:, 1::2]
        if not y_axis.transform.is_asinh:
            binned = binned[:, :, ::2] + binned[:, :, 1::2]
        geometry = replace(geometry, shape=(binned.shape[1], binned.shape[2]))

    aligned = [
        geometry.to_cell_units(boundary)
        for boundary in _build_axis_boundaries(geometry.transform, x_axis, y_axis)
    ]
    oblique: list[HalfPlane] = []
    if can_shear and not (
        x_axis.transform.is_asinh or y_axis.transform.is_asinh or geometry.is_collinear
    ):
        sample_size = y_histogram.kish_size / inflation.compute_factor(0.5)
        oblique = find_linear_boundaries(
            binned[0], aligned, get_cell_coordinates, y_histogram.weights, sample_size
        )
    return DensityMesh(
        geometry.transform,
        compute_cell_centres(geometry.spans[0], geometry.shape[0]),
        compute_cell_centres(geometry.spans[1], geometry.shape[1]),
        smooth_histogram_2d(
            binned, aligned + oblique, (x_axis.periodic, y_axis.periodic), inflation
        ),
        x_axis.limits,
        y_axis.limits,
        (supports[0].period, supports[1].period),
        tuple(geometry.from_cell_units(boundary) for boundary in oblique),
    )


def _shear_geometry(
    geometry: _GridGeometry, x_histogram: SampleHistogram, y_histogram: SampleHistogram
) -> _GridGeometry:
    """Return `geometry` sheared so that v is the residual about the regression line."""
    (uu, uv), _ = compute_covariance(
        geometry.transform, x_histogram, y_histogram, geometry.spans
    ).tolist()
    transform = replace(geometry.transform, slope=uv / uu)
    residuals = build_residual_histogram(transform, x_histogram, y_histogram)
    lower, upper = pad_range(residuals.compute_trimmed_range(TAIL_FRACTION), y_histogram.kish_size)
    length = geometry.spans[1][1] - geometry.spans[1][0]
    is_collinear = upper - lower < _COLLINEARITY_TOLERANCE * length
    if is_collinear:
        middle = (lower + upper) / 2
        lower, upper = middle - MIN_RELATIVE_WIDTH * length, middle + MIN_RELATIVE_WIDTH * length
    return _GridGeometry(
        transform, (geometry.spans[0], (lower, upper)), geometry.shape, is_collinear
    )


def _broaden_line(binned: FloatArray) -> FloatArray:
    """Spread collinear samples along v as a Gaussian, so that their regions have an area."""
    gaussian = np.exp(-(compute_cell_centres((-5, 5), binned.shape[2]) ** 2) / 2)
    return np.asarray(binned.sum(axis=2, keepdims=True) * (gaussian / gaussian.sum()))


def _recentre_period(
    histogram: SampleHistogram, support: Support
) -> tuple[SampleHistogram, Support]:
    """Shift the period to start in the widest gap of the samples, if that exceeds half of it."""
    if support.period is not None:
        (lower, upper), (start, stop) = support.period, histogram.find_widest_gap()
        if stop - start > (upper - lower) / 2:
            support = Support((start + stop) / 2, (start + stop) / 2 + upper - lower, True)
            histogram = SampleHistogram.from_support(support, histogram.values, histogram.weights)
    return histogram, support


def _compute_collision_probability(binned: FloatArray, duplication_factor: float) -> float:
    """Return the probability that two distinct samples lie in the same cell."""
    return float(np.einsum("ij,ij->", binned[0], binned[0]) - duplication_factor * binned[1].sum())


def _build_axis_boundaries(
    transform: ShearTransform, x_axis: GridAxis, y_axis: GridAxis
) -> list[HalfPlane]:
    boundaries = [
        *build_range_boundaries(1.0, 0.0, x_axis.transformed_range),
        *build_range_boundaries(transform.slope, 1.0, y_axis.transformed_range),
    ]
    return [
        boundary
        for boundary, is_bounded in zip(boundaries, x_axis.bounded + y_axis.bounded, strict=True)
        if is_bounded
    ]
