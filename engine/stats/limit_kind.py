"""Classification of a posterior as two-sided, one-sided or unconstrained."""

import math
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from posterm.engine.stats.bounds import Support
from posterm.engine.stats.wilks import compute_delta_chi2
from posterm.engine.util.array_types import FloatArray

_ONE_SIGMA_DENSITY = math.exp(-0.5)  # a Gaussian's density at 1σ, relative to its maximum
_MIN_VALLEY_RATIO = 3.0  # of the density beyond a local minimum to the density at that minimum
_MIN_SECOND_MODE_FRACTION = 0.1  # of the weight, beyond such a minimum
_TIP_FRACTION = 0.01  # of the weight, over which a low density at a bound is measured
# The fraction over which a high density at a bound is measured, and its minimum sample count.
_EDGE_FRACTION, _MIN_EDGE_SAMPLES = 0.075, 15


class LimitKind(StrEnum):
    """The form in which a constraint on a variable is reported."""

    TWO_SIDED = "two-sided"
    PIECES = "pieces"
    UPPER = "upper"
    LOWER = "lower"
    UNCONSTRAINED = "unconstrained"
    PROBABILITY = "probability"  # of one of a variable's two values
    DISCRETE = "discrete"  # closed intervals, with their exact probability
    FIXED = "fixed"
    BEST_FIT = "best fit"  # a value with no interval
    UNAVAILABLE = "unavailable"


@dataclass(frozen=True)
class BoundaryDensity:
    """The posterior density at each bound and its minimum, relative to its maximum.

    Densities are estimated as Δp / Δx between quantiles, so no bandwidth or binning changes the
    kind of a limit.
    """

    lower: float = 0
    upper: float = 0
    minimum: float = 0

    @staticmethod
    def select_probabilities(effective_size: float) -> FloatArray:
        """Return the probabilities of the quantiles that `from_quantiles` requires.

        They are uniformly spaced, with enough of `effective_size` in each interval. Four more
        measure the ends at fixed fractions, so that a longer run gets the same kind of limit.
        """
        uniform = np.linspace(0, 1, int(np.clip(effective_size / 150, 8, 40)) + 1)
        edge_fraction = min(max(_EDGE_FRACTION, _MIN_EDGE_SAMPLES / effective_size), 1 / 8)
        edge_probabilities = [edge_fraction, 1 - edge_fraction]
        # Two quantiles that nearly coincide would each cost a pass over the rows to separate.
        nearest_index = round(edge_fraction * (len(uniform) - 1))
        if abs(uniform[nearest_index] - edge_fraction) < _TIP_FRACTION:
            edge_probabilities = [uniform[nearest_index], uniform[-1 - nearest_index]]
        return np.concatenate([uniform, [_TIP_FRACTION, 1 - _TIP_FRACTION], edge_probabilities])

    @classmethod
    def from_quantiles(
        cls, probabilities: FloatArray, quantiles: FloatArray, support: Support
    ) -> BoundaryDensity:
        """Estimate the densities from `quantiles` at the values of `select_probabilities`."""
        edges = _spread_ties(quantiles[:-4])
        low_tip, high_tip, low_edge, high_edge = quantiles[-4:].tolist()
        if support.lower is not None:
            edges[0] = min(edges[0], support.lower)
        if support.upper is not None:
            edges[-1] = max(edges[-1], support.upper)
        spacings = np.diff(edges)
        # Average over a window: the minimum single spacing would be biased low by noise.
        window = max(2, len(spacings) // 8)
        min_spacing = float((edges[window:] - edges[:-window]).min()) / window

        def compute_relative_density(spacing: float) -> float:
            return 1.0 if spacing <= min_spacing else min_spacing / float(spacing)

        def compute_bound_density(
            spacings: FloatArray, tip_width: float, edge_width: float
        ) -> float:
            # A spike at the bound, separated from a second mode by a valley, is not a limit.
            valley_threshold = _MIN_VALLEY_RATIO * np.maximum(spacings, spacings[0])
            is_beyond_valley = np.maximum.accumulate(spacings) > valley_threshold
            if is_beyond_valley.mean() > _MIN_SECOND_MODE_FRACTION:
                return 0
            # The edge estimate has less variance than the tip estimate, but overestimates a density
            # that decreases toward the bound.
            edge_density = compute_relative_density(edge_width / probabilities[-2] / len(spacings))
            if edge_density > _ONE_SIGMA_DENSITY:
                return edge_density
            tip_density = compute_relative_density(tip_width / _TIP_FRACTION / len(spacings))
            return min(edge_density, tip_density)

        start, end = edges[0], edges[-1]
        lower = upper = 0.0
        if support.lower is not None:
            lower = compute_bound_density(spacings, low_tip - start, low_edge - start)
        if support.upper is not None:
            upper = compute_bound_density(spacings[::-1], end - high_tip, end - high_edge)
        return cls(lower, upper, compute_relative_density(spacings.max()))

    def has_significant_bound(self, level: float) -> bool:
        """Return whether the density at either bound is significant at `level`."""
        return max(self.lower, self.upper) > _compute_density_threshold(level)

    def classify_limit(self, level: float) -> LimitKind:
        min_density = _compute_density_threshold(level)
        at_lower, at_upper = self.lower > min_density, self.upper > min_density
        if at_lower and at_upper:
            return LimitKind.UNCONSTRAINED if self.minimum > min_density else LimitKind.TWO_SIDED
        return LimitKind.UPPER if at_lower else LimitKind.LOWER if at_upper else LimitKind.TWO_SIDED


def _compute_density_threshold(level: float) -> float:
    """Return the relative density above which a bound is significant at `level`.

    It is exp(−Δχ² / 2), that of a Gaussian at the end of its interval, capped at the 1σ value.
    """
    return min(math.exp(-compute_delta_chi2(level, 1) / 2), _ONE_SIGMA_DENSITY)


def _spread_ties(quantiles: FloatArray) -> FloatArray:
    """Return `quantiles` with tied values spread uniformly halfway to their neighbours."""
    values, first_indices = np.unique(quantiles, return_index=True)
    if len(values) in (1, len(quantiles)):
        return np.sort(quantiles)
    half_gaps = np.diff(values) / 2
    edges = np.concatenate(
        [values[:1] - half_gaps[0], values[:-1] + half_gaps, values[-1:] + half_gaps[-1]]
    )
    ranks = np.concatenate([[0], first_indices[1:] - 0.5, [len(quantiles) - 1]])
    untied: FloatArray = np.interp(np.arange(len(quantiles)), ranks, edges)
    return untied
