"""Systematic patterns in the held-out residuals, which both fits share and so cannot reveal."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from posterm.engine.util.array_types import BoolArray, FloatArray

SIGNIFICANCE = 2.0  # in standard errors
_WEIGHT_SCALE, _WEIGHT_POWER = 3.0, 1.25
_SLOPE_RIDGE = 0.01  # is added to the variance of χ²
_MAX_SHARED_RMS, _MAX_SHARED_FRACTION = 0.07, 0.3  # of χ², and of the residuals' variance
_CONE_ROW_FRACTION, _MAX_CONE_SCATTER, _MAX_APEX_DEPTH = 0.15, 0.3, 1.0
_OUTLIER_RMS = 6  # a row with a larger residual is at a spurious minimum, far from the ridge
_MIN_TREND_ROWS = 30
_BIN_ROW_COUNT, _MAX_BIN_COUNT, _COARSE_BIN_COUNT = 100, 32, 7
_UNIFORM_HALF_WIDTH = 3**0.5  # in standard deviations


def compute_weights(chi2: FloatArray) -> FloatArray:
    """Return the factor on each residual. A polynomial's error grows with Δχ², and matters less."""
    weights: FloatArray = (1 + (chi2 - chi2.min()) / _WEIGHT_SCALE) ** -_WEIGHT_POWER
    return weights


class ResidualLine(NamedTuple):
    """The residual as a linear function of the predicted χ²."""

    coefficients: FloatArray  # the residual at the origin, and the slope
    errors: FloatArray


def fit_residual_line(
    predictions: FloatArray, residuals: FloatArray, rms: float, row_count: int
) -> ResidualLine:
    """Return the line through the `row_count` rows with the lowest `predictions`.

    Ranking by the observed χ² would select rows for their noise.
    """
    rows = np.flatnonzero(residuals <= _OUTLIER_RMS * rms + 1)
    rows = rows[np.argsort(predictions[rows])[:row_count]]
    design = np.vander(predictions[rows], 2, increasing=True)
    # Rows with almost equal χ², such as an optimiser's last, say nothing about the slope.
    gram = design.T @ design + np.diag([0, _SLOPE_RIDGE * len(rows)])
    inverse = np.linalg.pinv(gram) @ design.T
    coefficients = inverse @ residuals[rows]
    scatter = np.std(residuals[rows] - design @ coefficients)
    return ResidualLine(coefficients, scatter * np.linalg.norm(inverse, axis=1))


def fits_lower_cone(squared_radii: FloatArray, deltas: FloatArray) -> bool:
    """Return whether a cone explains the inner rows closely, with a lower apex.

    A polynomial rounds off such a cusp unseen, since few rows come near it. `deltas` is χ² above
    the fitted minimum, and the radii are measured from there, in the metric of the Hessian.
    """
    if squared_radii.min() < 0:
        return False
    rows = np.argsort(squared_radii)[: int(_CONE_ROW_FRACTION * len(deltas))]
    design = np.vander(np.sqrt(squared_radii[rows]), 3, increasing=True)
    inverse = np.linalg.pinv(design)
    coefficients = inverse @ deltas[rows]
    scatter = np.std(deltas[rows] - design @ coefficients)
    apex_error = scatter * np.linalg.norm(inverse[0])
    is_lower = coefficients[0] + 2 * SIGNIFICANCE * apex_error < -_MAX_APEX_DEPTH
    return bool(is_lower and scatter < _MAX_CONE_SCATTER)


def has_local_structure(points: FloatArray, residuals: FloatArray, is_first: BoolArray) -> bool:
    """Return whether neighbours in different halves share much of their residuals.

    The rows then resolve a shape that the fit lacks, such as the kinks of a sum of absolute values.
    Noise in χ² is not shared. `points` must be whitened.
    """
    first, second = points[is_first], points[~is_first]
    if not (len(first) and len(second)):
        return False
    neighbours = (np.square(second).sum(axis=1) - 2 * first @ second.T).argmin(axis=1)
    errors = residuals.clip(-1, 1) - np.median(residuals)
    covariance = np.mean(errors[is_first] * errors[~is_first][neighbours])
    return bool(covariance > max(_MAX_SHARED_RMS**2, _MAX_SHARED_FRACTION * errors.var()))


@dataclass(frozen=True, eq=False)
class ResidualTrend:
    """Two estimates of the fit's error along one variable.

    The mean residual shows a step, a cusp or a narrow well. The lower edge of the residuals shows
    a hidden parameter whose effect depends on the variable, since a profile would minimise it.
    """

    x: FloatArray  # ascending, in the variable's units
    offsets: FloatArray  # (mean or lower edge, bin)

    @classmethod
    def from_rows(
        cls, values: FloatArray, residuals: FloatArray, excesses: FloatArray, rms: float
    ) -> Self:
        """Return the trend in bins of `values`.

        `excesses` is each row's predicted χ² above the profile. Rows near the ridge weigh most.
        """
        if len(values) < _MIN_TREND_ROWS:  # the profile is then unknown at most rows
            return cls(np.zeros(1), np.zeros((2, 1)))
        order, limit = np.argsort(values), _OUTLIER_RMS * rms + 1
        x, errors, excesses = values[order], residuals[order].clip(-limit, limit), excesses[order]
        masses = compute_weights(excesses) ** 2
        effective_count = masses.sum() ** 2 / (masses @ masses)
        bin_count = int(
            np.clip(effective_count / _BIN_ROW_COUNT, _COARSE_BIN_COUNT, _MAX_BIN_COUNT)
        )
        fine, coarse = _Bins(masses, bin_count), _Bins(masses, _COARSE_BIN_COUNT)
        centres, means = fine.average(x), fine.average_significant(errors)
        scatter = errors - np.interp(x, centres, means)
        variance = np.average(scatter**2, weights=masses)
        stds = np.sqrt(np.maximum(variance + coarse.average_significant(scatter**2 - variance), 0))
        stds = np.interp(centres, coarse.average(x), stds)
        return cls(centres, np.array([means, -_UNIFORM_HALF_WIDTH * stds]))

    def interpolate(self, values: FloatArray) -> FloatArray:
        """Return both estimates at `values`, along a new first axis."""
        return np.array([np.interp(values, self.x, offsets) for offsets in self.offsets])


class _Bins:
    """Groups of consecutive weighted rows, which are smaller toward both ends."""

    def __init__(self, masses: FloatArray, count: int) -> None:
        angles = np.arccos(1 - 2 * np.arange(len(masses)) / len(masses)) / np.pi
        self.indices = (angles * count).astype(np.intp)
        self._fractions = masses / np.bincount(self.indices, masses)[self.indices]

    def average(self, values: FloatArray) -> FloatArray:
        return np.bincount(self.indices, self._fractions * values).astype(np.float64)

    def average_significant(self, values: FloatArray) -> FloatArray:
        """Return `average`, moved toward zero by the part of it that chance can explain."""
        means = self.average(values)
        errors = np.sqrt(self.average(self._fractions * (values - means[self.indices]) ** 2))
        margins: FloatArray = means.clip(-SIGNIFICANCE * errors, SIGNIFICANCE * errors)
        return means - margins
