"""The surrogate's curves and planes on the axes that are plotted: logarithmic or periodic."""

import math
from collections.abc import Sequence

import numpy as np

from posterm.engine.analysis.profile.fit import get_fitted_support
from posterm.engine.analysis.variable_samples import VariableSamples
from posterm.engine.stats.binning import compute_cell_centres
from posterm.engine.stats.profile.profile_1d import Profile1D
from posterm.engine.stats.profile.profile_2d import Profile2D
from posterm.engine.stats.surrogate.curve import ProfileCurve
from posterm.engine.stats.surrogate.plane import MAX_DELTA_CHI2, ProfilePlane
from posterm.engine.util.array_types import FloatArray, Range

_CURVE_POINT_COUNT = 400
_MAP_CELL_COUNT, _CELLS_PER_MAP_CELL = 100, 3  # contours are traced in the smaller cells
_SMOOTHING_WIDTH = 4.0  # in contour vertices; removes the facets of the coarser grid of minima


class AxisMap:
    """The map between a variable's fitted values and its plotted values."""

    def __init__(self, samples: VariableSamples) -> None:
        self._samples = samples
        self._fitted_support = get_fitted_support(samples.chain, samples.variable)
        self._support = VariableSamples(samples.chain, samples.variable, False).declared_support

    def to_plotted(self, values: FloatArray) -> FloatArray:
        """Return NaN for a value that a logarithmic axis cannot show."""
        values = self._support.wrap_values(values)
        if not self._samples.log:
            return values
        return np.log10(values, out=np.full(values.shape, np.nan), where=values > 0)

    def to_fitted(self, values: FloatArray) -> FloatArray:
        return self._fitted_support.wrap_values(10**values if self._samples.log else values)

    def find_range(self, values: FloatArray) -> Range:
        """Return the plotted range of the fitted `values`."""
        if period := self._samples.declared_support.period:
            return period
        plotted = self.to_plotted(values)
        if np.isnan(plotted).any():  # the axis is unbounded, and ends at the smallest sample
            plotted = np.append(plotted, (self._samples.extent or ())[:1])
        return float(np.nanmin(plotted)), float(np.nanmax(plotted))


def resample_curve(curve: ProfileCurve, samples: VariableSamples) -> Profile1D:
    axis = AxisMap(samples)
    grid = np.linspace(*axis.find_range(curve.x), _CURVE_POINT_COUNT)
    x = np.concatenate([axis.to_plotted(curve.x), grid])
    delta_chi2 = curve.interpolate(np.concatenate([curve.x, axis.to_fitted(grid)]))
    x, indices = np.unique(x, return_index=True)
    return Profile1D.from_curve(x[~np.isnan(x)], delta_chi2[indices[~np.isnan(x)]])


def resample_plane(
    plane: ProfilePlane,
    plotted: Sequence[VariableSamples],
    spans: tuple[Range, Range] | None,
    *,
    is_transposed: bool,
) -> Profile2D:
    """Return the profile over `spans` or, if that is None, wherever it is known."""
    x_axis, y_axis = map(AxisMap, plotted)
    order = slice(None, None, -1 if is_transposed else 1)
    if spans is None:
        nodes = [p.node_values[:, p.mask_near_nodes(MAX_DELTA_CHI2)] for p in plane.mode_planes]
        x, y = np.hstack(nodes)[order]
        spans = x_axis.find_range(x), y_axis.find_range(y)
    x, y = (compute_cell_centres(span, _MAP_CELL_COUNT * _CELLS_PER_MAP_CELL) for span in spans)
    heights = plane.interpolate(*[x_axis.to_fitted(x)[:, None], y_axis.to_fitted(y)[None]][order])
    centres = slice(_CELLS_PER_MAP_CELL // 2, None, _CELLS_PER_MAP_CELL)
    is_known = heights[centres, centres] <= math.sqrt(MAX_DELTA_CHI2)
    delta_chi2 = np.where(is_known, heights[centres, centres] ** 2, np.nan)
    return Profile2D(x[centres], y[centres], delta_chi2, *spans, heights, _SMOOTHING_WIDTH)
