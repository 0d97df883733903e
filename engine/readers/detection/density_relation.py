"""Testing a score column against the sample density, which is high where L is high."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from posterm.engine.readers.detection.conventions import LOG_ZERO
from posterm.engine.readers.detection.weight_patterns import compute_median
from posterm.engine.util.array_types import FloatArray, IntArray

# A few parameters determine the sign of a score, but its slope needs nearly all of them.
SIGN_TEST_PARAMETERS, SLOPE_TEST_PARAMETERS = 8, 64
_MIN_ROWS, _MAX_ROWS = 30, 2000
_MAX_NEIGHBOUR_ROWS, _NEIGHBOUR_RANK, _MAX_NEIGHBOUR_DIMENSIONS = 400, 8, 6
_MAX_DEVIATION_MADS = 25  # median absolute deviations; removes burn-in but not a χ² tail
_SIGNIFICANCE_SIGMAS = 5  # standard errors
_MIN_CORRELATION = 0.2
# For a Gaussian posterior under flat priors, score = slope × r² + constant.
_EXPECTED_SLOPES = {"chi2": 1.0, "nll": 0.5, "loglike": -0.5}
_SLOPE_TOLERANCE, _MIN_LINEARITY = 0.25, 0.9


@dataclass(frozen=True)
class DensityRelation:
    """The regression of a score column on r², the squared Mahalanobis distance from the mean."""

    sign: int  # 1 if the score is low where the samples are dense, −1 if it is high, else 0
    is_certain: bool  # the sign remains significant after allowing for autocorrelation
    slope: float
    slope_error: float
    linearity: float  # the fraction of the score's variance that r² explains

    @property
    def convention(self) -> str | None:
        """The convention that matches `slope`, or None if none does or `linearity` is too low."""
        for name, slope in _EXPECTED_SLOPES.items():
            if self.linearity > _MIN_LINEARITY and abs(self.slope / slope - 1) < _SLOPE_TOLERANCE:
                return name
        return None

    def contradicts_convention(self, convention: str) -> bool:
        return self.is_certain and self.sign * _EXPECTED_SLOPES[convention] < 0

    def exceeds_posterior_width(self, convention: str) -> bool:
        """Return whether the rows' variance is over twice the likelihood's.

        That cannot hold for a posterior sample, because a prior only reduces the variance.
        """
        expected_slope = _EXPECTED_SLOPES[convention]
        return (
            self.slope / expected_slope
            - _SIGNIFICANCE_SIGMAS * self.slope_error / abs(expected_slope)
            > 2
        )


@np.errstate(all="ignore")  # a slope that underflows to NaN matches no convention
def measure_density_relation(
    score: FloatArray, parameters: Iterable[FloatArray], weights: FloatArray | None
) -> DensityRelation | None:
    """Regress `score` on r² in `parameters`. Return None if there are too few distinct rows."""
    rows = _resample_rows(score, weights)
    columns = [np.asarray(values[rows]) for values in parameters]
    columns = [values for values in columns if np.isfinite(values).all() and values.any()]
    columns = [values / np.abs(values).max() for values in columns]
    columns = [values for values in columns if np.ptp(values) > 0]
    distinct_count = int(np.count_nonzero(np.diff(rows))) + 1
    if not columns or distinct_count < max(_MIN_ROWS, 3 * len(columns)):
        return None
    points = np.column_stack([(values - values.mean()) / values.std() for values in columns])
    scores = score[rows] - score[rows].mean()
    variances, principal_axes = np.linalg.eigh(points.T @ points / len(points))
    is_independent = variances > 1e-6  # other directions are derived columns' rounding errors
    points = points @ (principal_axes[:, is_independent] / np.sqrt(variances[is_independent]))
    squared_distances = np.square(points).sum(axis=1)
    squared_distances -= squared_distances.mean()
    if not scores.any() or not squared_distances.any():
        return None
    slope = float(scores @ squared_distances / (squared_distances @ squared_distances))
    residuals = scores - slope * squared_distances
    slope_error = float(
        np.linalg.norm(residuals * squared_distances) / (squared_distances @ squared_distances)
    )
    correlation, sample_count = _correlate_ranks(scores, squared_distances), float(distinct_count)
    local_correlation = 0.0
    if points.shape[1] <= _MAX_NEIGHBOUR_DIMENSIONS:
        # r² is a poor density proxy for several modes, a ring or a U; k-NN distance is not.
        stride = -(-len(points) // _MAX_NEIGHBOUR_ROWS)
        radii = _measure_neighbour_radii(points[::stride])
        local_correlation = _correlate_ranks(scores[::stride], radii)
        local_count = min(distinct_count, len(radii)) / 6  # adjacent radii are correlated
        is_local_stronger = local_correlation * correlation < 0 or abs(local_correlation) > abs(
            correlation
        )
        if is_local_stronger and _is_significant(local_correlation, local_count):
            correlation, sample_count = local_correlation, local_count
    # Bartlett's formula for two AR(1) series.
    squared_rho = min(float((points[1:] * points[:-1]).mean()) ** 2, 1.0)
    independent_count = len(rows) * (1 - squared_rho) / (1 + squared_rho)
    return DensityRelation(
        int(np.sign(correlation)) if _is_significant(correlation, sample_count) else 0,
        local_correlation * correlation >= 0
        and _is_significant(correlation, min(sample_count, independent_count)),
        slope,
        slope_error * (len(rows) / distinct_count) ** 0.5,
        1 - float(residuals @ residuals / (scores @ scores)),
    )


def _resample_rows(score: FloatArray, weights: FloatArray | None) -> IntArray:
    """Resample row indices by `weights`, excluding vetoed points and outliers of `score`."""
    is_usable = np.abs(score) < LOG_ZERO
    if weights is not None:
        is_usable &= (weights > 0) & (weights < np.inf)
    rows = np.flatnonzero(is_usable)
    if len(rows) < _MIN_ROWS:
        return rows
    count = min(len(rows), _MAX_ROWS)
    # Jittered, so that the stride cannot match the period of a grid or of interleaved walkers.
    fractions = (np.arange(count) + (np.arange(count) * 0.6180339887 + 0.5) % 1) / count
    if weights is None:
        rows = rows[(fractions * len(rows)).astype(np.intp)]
    else:
        cumulative_weights = np.cumsum(weights[rows] / weights[rows].max())
        rows = rows[np.searchsorted(cumulative_weights, fractions * cumulative_weights[-1])]
    deviations = np.abs(score[rows] - compute_median(score[rows]))
    median, upper_decile = np.sort(deviations)[[count // 2, count * 9 // 10]]
    selected_rows: IntArray = rows[
        deviations <= max(_MAX_DEVIATION_MADS * median, 2 * upper_decile)
    ]
    return selected_rows


def _measure_neighbour_radii(points: FloatArray) -> FloatArray:
    """Return the squared distance from each of `points` to its k-th nearest neighbour."""
    squared_norms = np.square(points).sum(axis=1)
    squared_distances = squared_norms[:, None] + squared_norms - 2 * points @ points.T
    radii: FloatArray = np.partition(squared_distances, _NEIGHBOUR_RANK, axis=1)[:, _NEIGHBOUR_RANK]
    return radii


def _correlate_ranks(first: FloatArray, second: FloatArray) -> float:
    """Return Spearman's rank correlation, or 0 if either array is constant."""
    if np.ptp(first) == 0 or np.ptp(second) == 0:
        return 0.0
    return float(np.corrcoef(compute_ranks(first), compute_ranks(second))[0, 1])


def _is_significant(correlation: float, sample_count: float) -> bool:
    """Test `correlation` by Fisher's transformation, whose standard error is about 1/√n."""
    threshold = math.tanh(_SIGNIFICANCE_SIGMAS / math.sqrt(max(sample_count, 1)))
    return abs(correlation) > max(_MIN_CORRELATION, threshold)


def compute_ranks(values: FloatArray) -> FloatArray:
    """Return the rank of each of `values`, with the mean rank for ties."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: FloatArray = (np.cumsum(counts) - counts / 2)[inverse]
    return ranks
