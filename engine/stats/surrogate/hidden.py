"""The surrogate of a Gaussian likelihood, from a posterior sample that omits some parameters.

With flat priors, χ² less its minimum over k hidden Gaussian parameters is distributed as χ²ₖ, with
mean k and variance 2k. The profile is therefore the regression of χ² on the stored parameters, less
half the residuals' variance. Each assumption is tested, since none can be taken for granted.
"""

import math

import numpy as np

from posterm.engine.stats.profile.barriers import estimate_correlation_time
from posterm.engine.stats.regression.greedy import (
    PolynomialFit,
    RegressionProblem,
    RegressionRows,
    mask_first_half,
)
from posterm.engine.stats.surrogate.mode import Mode
from posterm.engine.stats.surrogate.region import compute_whitener, find_region
from posterm.engine.stats.surrogate.rows import count_row_budget
from posterm.engine.stats.surrogate.scaling import Scaling
from posterm.engine.stats.wilks import approximate_chi2_quantile
from posterm.engine.util.array_types import FloatArray

_MIN_EFFECTIVE_SIZE = 3000
_MIN_HIDDEN_COUNT = 0.8  # a smaller residual variance is noise or misfit, not a whole parameter
_MAX_MINIMUM_ERROR = 0.17  # the standard error of the minimum χ²
_MAX_SKEWNESS, _MAX_KURTOSIS = 0.15, 0.3
_MAX_CENTRE_SHIFT, _MAX_WIDTH_MISMATCH = 0.08, 0.05  # in σ, between the fit and the samples
_TAIL_SAMPLE_COUNT, _TESTED_PROBABILITIES = 20, (0.02, 0.16, 0.5)
_MAX_QUANTILE_ERROR = 0.25  # of χ²


def fit_with_hidden_parameters(
    values: FloatArray, chi2: FloatArray, weights: FloatArray, bounds: FloatArray
) -> Mode | None:
    """Return the mode of the posterior sample `values`, or None if an assumption fails.

    `weights` sums to 1. See `FitInput` for the other parameters.
    """
    correlation_time = max(map(estimate_correlation_time, (chi2, *values.T)))
    effective_size = 1 / (weights @ weights) / correlation_time
    if effective_size < _MIN_EFFECTIVE_SIZE:
        return None
    mean = weights @ values
    scaling = Scaling(np.zeros(len(mean), bool), mean, np.sqrt(weights @ (values - mean) ** 2))
    points = scaling.standardise(values)
    whitener = compute_whitener(points.T * weights @ points)
    if not _is_gaussian(np.hstack([points, points @ whitener]), weights):
        return None

    rows = RegressionRows(points, chi2, np.sqrt(weights))
    problem = RegressionProblem.from_mask(rows, mask_first_half(len(chi2)), tolerance=0)
    fits = [PolynomialFit(p, whitener).to_function(1) for p in (problem, problem.swap_halves())]
    regression = np.mean([fit.evaluate(points)[:, 0] for fit in fits], axis=0)
    hidden_count = float(weights @ (chi2 - regression) ** 2) / 2
    if not _is_chi2_distributed(chi2 - regression, weights, hidden_count, effective_size):
        return None

    # The region needs the rows that carry the weight, and not a nested run's early ones.
    budget = count_row_budget(len(mean))
    indices = np.unique(weights.cumsum().searchsorted((np.arange(budget) + 0.5) / budget))
    profile = regression[indices] - hidden_count
    mode = Mode(
        rows=indices,
        scaling=scaling,
        points=points[indices],
        chi2=profile,
        residuals=np.zeros(len(indices)),
        rms=0.0,
        overall_rms=0.0,
        region=find_region(points[indices], profile, scaling.standardise(bounds)),
        fits=tuple(fit.rescale(1, -hidden_count) for fit in fits),
        hidden_count=hidden_count,
    )
    return mode if _matches_posterior(mode, whitener) else None


def _is_gaussian(standardised: FloatArray, weights: FloatArray) -> bool:
    squares = standardised**2
    skewness, kurtosis = weights @ (squares * standardised), weights @ (squares * squares) - 3
    return bool(np.abs(skewness).max() < _MAX_SKEWNESS and np.abs(kurtosis).max() < _MAX_KURTOSIS)


def _is_chi2_distributed(
    residuals: FloatArray, weights: FloatArray, dof: float, effective_size: float
) -> bool:
    """Return whether `residuals` + `dof` has the lower quantiles of χ², and `dof` is precise."""
    if dof < _MIN_HIDDEN_COUNT:
        return False
    if dof * math.sqrt((2 + 12 / dof) / effective_size) > _MAX_MINIMUM_ERROR:
        return False
    probabilities = [max(_TAIL_SAMPLE_COUNT / effective_size, 1e-3), *_TESTED_PROBABILITIES]
    observed = np.quantile(residuals, probabilities, weights=weights, method="inverted_cdf") + dof
    expected = [approximate_chi2_quantile(p, dof) for p in probabilities]
    return bool(np.abs(observed - expected).max() <= _MAX_QUANTILE_ERROR)


def _matches_posterior(mode: Mode, whitener: FloatArray) -> bool:
    """Return whether the fitted likelihood has the samples' mean and covariance.

    It does not if a prior matters, or if the hidden parameters' distribution depends on the others.
    """
    origin, inverse = np.zeros((1, len(whitener))), np.linalg.inv(whitener)
    hessian = np.mean([fit.compute_hessians(origin)[0] for fit in mode.fits], axis=0)
    # Half of the Hessian is the precision, so each eigenvalue is a ratio of variances.
    variance_ratios = np.linalg.eigvalsh(inverse @ hessian @ inverse.T / 2)
    centre_shift = np.linalg.norm(inverse @ mode.compute_gradients(origin)[0]) / 2
    is_same_width = np.abs(variance_ratios - 1).max() <= 2 * _MAX_WIDTH_MISMATCH
    return bool(is_same_width and centre_shift <= _MAX_CENTRE_SHIFT)
