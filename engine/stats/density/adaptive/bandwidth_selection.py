"""Pointwise bandwidth selection by a smoothed form of Lepski's method.

The density is estimated at a geometric sequence of bandwidths. At each point the bandwidth
increases while the resulting local change in the estimate is consistent with sampling noise.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

type AnyFloatArray = NDArray[np.floating[Any]]  # 2D grids are single precision, for speed

# Fraction of the autocorrelation time that applies at a bandwidth of one standard deviation.
_AUTOCORRELATION_FRACTION = 0.15
_MIN_NOISE = 0.3  # relative to a typical weight; ignores detail due to very low weights


@dataclass(frozen=True)
class VarianceInflation:
    """The increase in sampling variance due to dependence between rows."""

    kish_size: float
    effective_size: float | None
    duplication_factor: float  # see SampleHistogram.duplication_factor

    def compute_factor(self, bandwidth: float) -> float:
        """Return the factor on the noise variance at `bandwidth`, in standard deviations.

        A chain leaves a narrow kernel in much less than its autocorrelation time, so only duplicate
        rows matter at a small `bandwidth`.
        """
        correlation_time = self.kish_size / self.effective_size if self.effective_size else 1.0
        revisit_factor = correlation_time * _AUTOCORRELATION_FRACTION * bandwidth
        factor = min(correlation_time, self.duplication_factor + revisit_factor)
        return max(self.duplication_factor, factor)


@dataclass(frozen=True)
class LepskiParameters:
    """Constants tuned with benchmarks/accuracy.py and for the smoothness of the curves."""

    bandwidth_ratio: float  # between successive bandwidths
    min_bandwidth: float  # in cells
    max_relative_bandwidth: float  # as a fraction of the grid size
    window_width: float  # over which a change is summed, in bandwidths
    threshold: float  # the χ² attributed to noise at the maximum bandwidth
    threshold_slope: float  # per e-fold decrease in bandwidth, to allow for more independent tests
    global_threshold_factor: float  # for the step to the global fit
    lookahead_weight: float  # weight of the next step's log χ² ratio in the test of this step
    lookahead_range: tuple[float, float]
    transition_width: float  # change in the log χ² ratio from 50% acceptance to 0% or 100%

    def compute_bandwidths(self, cell_count: int) -> list[float]:
        """Return the ascending bandwidths, in cells, for a grid of `cell_count` cells."""
        max_bandwidth = max(
            cell_count * self.max_relative_bandwidth, self.min_bandwidth * self.bandwidth_ratio
        )
        step_count = round(
            np.log(max_bandwidth / self.min_bandwidth) / np.log(self.bandwidth_ratio)
        )
        return [
            float(bandwidth)
            for bandwidth in np.geomspace(self.min_bandwidth, max_bandwidth, step_count + 1)
        ]

    def compute_thresholds(self, bandwidths: list[float]) -> AnyFloatArray:
        """Return the χ² threshold for the step from each of `bandwidths` to the next estimate."""
        e_folds = np.log(bandwidths[-1] / np.array(bandwidths))
        thresholds = self.threshold + self.threshold_slope * e_folds
        thresholds[-1] *= self.global_threshold_factor
        return np.asarray(thresholds)

    def blend_estimates(
        self, sqrt_estimates: AnyFloatArray, log_ratios: AnyFloatArray
    ) -> AnyFloatArray:
        """Blend `sqrt_estimates`, one per bandwidth, into a density by the steps' `log_ratios`."""
        # Real structure recurs more strongly at the next step, whereas noise seldom does.
        log_ratios[:-1] += self.lookahead_weight * np.clip(log_ratios[1:], *self.lookahead_range)
        acceptances = np.clip(0.5 - log_ratios * (0.5 / self.transition_width), 0, 1)
        sqrt_density, step_weight = sqrt_estimates[0].copy(), np.ones_like(sqrt_estimates[0])
        for step, acceptance in enumerate(acceptances):
            step_weight *= acceptance * acceptance * (3 - 2 * acceptance)
            sqrt_density += step_weight * (sqrt_estimates[step + 1] - sqrt_estimates[step])
        return np.asarray(np.square(sqrt_density))


def compute_log_chi2_ratio(
    squared_change: AnyFloatArray,
    weight_sum: AnyFloatArray,
    squared_weight_sum: AnyFloatArray,
    threshold: AnyFloatArray | float,
) -> AnyFloatArray:
    """Return ln(χ² / `threshold`) for one step, from window sums with a typical weight of 1.

    χ² = 4 · `squared_change` / (Σw² / Σw), where `squared_change` sums the squared differences
    between the square roots of the two estimates.
    """
    noise = np.maximum(squared_weight_sum / (weight_sum + 1e-6), _MIN_NOISE)
    return np.asarray(np.log(np.maximum(4 * squared_change / (noise * threshold), 1e-2)))
