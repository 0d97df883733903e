"""A grid of two variables that follows their correlation, so that it resolves thin regions."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from posterm.engine.util.array_types import BoolArray, FloatArray

_MIN_CURVATURE_GAIN = 0.15  # the fall in scatter that justifies a curved centre line
_OFFSET_MARGIN = 0.05  # of the rows' range
_TOLERANCE = 1e-7


@dataclass(frozen=True, eq=False)
class PlaneGrid:
    """A map of the unit square to a band around a parabola, clipped to the secondary's range.

    Positions are standardised (x, y). The first fraction runs along the primary variable, and the
    second across the band.
    """

    is_transposed: bool  # y is the primary variable
    centre_line: FloatArray  # the secondary variable, as a polynomial of the primary
    primary_limits: FloatArray
    offset_limits: FloatArray  # of the secondary variable from `centre_line`
    secondary_limits: FloatArray

    @classmethod
    def from_rows(cls, positions: FloatArray, limits: FloatArray) -> Self:
        """Return the grid around the (row, 2) `positions`, in the (lower or upper, 2) `limits`."""
        grids = []
        for is_transposed, degree in ((False, 1), (False, 2), (True, 2)):
            columns = slice(None, None, -1 if is_transposed else 1)
            primary, secondary = positions.T[columns]
            powers = np.vander(primary, degree + 1)
            centre_line = np.linalg.lstsq(powers, secondary)[0]
            offsets = secondary - powers @ centre_line
            margin = _OFFSET_MARGIN * np.ptp(offsets)
            offset_limits = np.array([offsets.min() - margin, offsets.max() + margin])
            primary_limits, secondary_limits = limits.T[columns]
            grid = cls(is_transposed, centre_line, primary_limits, offset_limits, secondary_limits)
            grids.append((offsets.std() / (1 - _MIN_CURVATURE_GAIN) ** degree, grid))
        return min(grids, key=lambda pair: pair[0])[1]

    def list_nodes(self, node_count: int) -> FloatArray:
        """Return the (`node_count`, `node_count`, 2) positions of evenly spaced fractions."""
        primary = self._space_primary(node_count)
        secondary = np.linspace(*self._compute_band(primary), node_count, axis=1)
        nodes = np.stack(np.broadcast_arrays(primary[:, None], secondary), axis=-1)
        return nodes[..., ::-1] if self.is_transposed else nodes

    def measure_widths(self, count: int) -> FloatArray:
        """Return the width of the band at `count` evenly spaced values of the primary variable."""
        lower, upper = self._compute_band(self._space_primary(count))
        return upper - lower

    def compute_fractions(self, x: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the coordinates of positions in the unit square; NaN for those outside it."""
        primary, secondary = (y, x) if self.is_transposed else (x, y)
        start, stop = self.primary_limits
        with np.errstate(all="ignore"):
            lower, upper = self._compute_band(primary)
            fractions = (primary - start) / (stop - start), (secondary - lower) / (upper - lower)
        along, across = (
            np.where(np.abs(values - 0.5) <= 0.5 + _TOLERANCE, values.clip(0, 1), np.nan)
            for values in fractions
        )
        return along, across

    def crop(self, mask: BoolArray) -> tuple[Self, float]:
        """Return the grid one node beyond the nodes in `mask`, and the fraction that it covers."""
        nodes = self.list_nodes(len(mask))
        primary, secondary = np.moveaxis(nodes[..., ::-1] if self.is_transposed else nodes, -1, 0)
        offsets = (secondary - np.polyval(self.centre_line, primary))[mask]
        limits, fraction = [], 1.0
        for values, old in ((primary[mask], self.primary_limits), (offsets, self.offset_limits)):
            step = np.ptp(old) / (len(mask) - 1)
            limits.append(np.clip([values.min() - step, values.max() + step], *old))
            fraction *= np.ptp(limits[-1]) / np.ptp(old)
        return replace(self, primary_limits=limits[0], offset_limits=limits[1]), fraction

    def _space_primary(self, count: int) -> FloatArray:
        start, stop = self.primary_limits.tolist()
        return np.linspace(float(start), float(stop), count)

    def _compute_band(self, primary: FloatArray) -> tuple[FloatArray, FloatArray]:
        centre = np.polyval(self.centre_line, primary)
        lower, upper = (np.clip(centre + x, *self.secondary_limits) for x in self.offset_limits)
        return lower, upper


def interpolate_nodes(values: FloatArray, along: FloatArray, across: FloatArray) -> FloatArray:
    """Return the square grid `values` at fractions of its sides, bilinearly; NaN gives NaN."""
    last = len(values) - 1
    u, v = along * last, across * last
    i, j = (np.minimum(np.nan_to_num(position).astype(np.intp), last - 1) for position in (u, v))
    u, v = u - i, v - j
    lower = values[i, j] * (1 - v) + values[i, j + 1] * v
    upper = values[i + 1, j] * (1 - v) + values[i + 1, j + 1] * v
    result: FloatArray = lower * (1 - u) + upper * u
    return result
