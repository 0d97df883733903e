"""The results of density estimation."""

from dataclasses import dataclass

import numpy as np

from posterm.engine.stats.bounds import UNBOUNDED, Support
from posterm.engine.stats.density.mesh import DensityMesh
from posterm.engine.util.array_types import FloatArray, IntArray, Range

_TIE_TOLERANCE = 1e-9  # relative difference below which two maxima are tied


@dataclass(frozen=True, eq=False)
class Density1D:
    """A curve through (`x`, `values`) if `smooth`, otherwise uniform bins centred on `x`.

    It integrates to the posterior probability of `x_range`.
    """

    x: FloatArray
    values: FloatArray
    support: Support = UNBOUNDED
    smooth: bool = True

    @property
    def x_range(self) -> Range:
        return (float(self.x[0]), float(self.x[-1])) if self.smooth else compute_outer_range(self.x)

    @property
    def modes(self) -> tuple[float, ...]:
        """The coordinates of the maximum density; several only if they are tied."""
        return tuple(self.x[_find_maxima(self.values)].tolist())


@dataclass(frozen=True, eq=False)
class Density2D:
    """The mean density in uniform cells centred on `x` and `y`, indexed [x][y]."""

    x: FloatArray
    y: FloatArray
    values: FloatArray
    smooth: bool = True
    mesh: DensityMesh | None = None  # the same density on the estimator's grid

    @property
    def x_range(self) -> Range:
        return compute_outer_range(self.x)

    @property
    def y_range(self) -> Range:
        return compute_outer_range(self.y)

    @property
    def modes(self) -> tuple[tuple[float, float], ...]:
        """The (x, y) coordinates of the maximum density; several only if they are tied."""
        if self.mesh is not None:
            return (self.mesh.find_peak(),)
        x_indices, y_indices = np.unravel_index(_find_maxima(self.values), self.values.shape)
        return tuple(zip(self.x[x_indices].tolist(), self.y[y_indices].tolist(), strict=True))


def _find_maxima(values: FloatArray) -> IntArray:
    return np.flatnonzero((values >= values.max() * (1 - _TIE_TOLERANCE)) & (values > 0))


def compute_outer_range(centres: FloatArray) -> Range:
    """Return the outer edges of the uniform cells centred on `centres`."""
    half_width = (centres[-1] - centres[0]) / (2 * (len(centres) - 1))
    return float(centres[0] - half_width), float(centres[-1] + half_width)
