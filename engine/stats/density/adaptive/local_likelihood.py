"""Local log-quadratic density estimates (Loader 1996; Hjort and Jones 1996).

At each point, a normal distribution is matched to the mass, mean and covariance of the samples
weighted by a Gaussian kernel. Unlike a standard KDE, this does not broaden a peak or a thin ridge
at any bandwidth. All lengths are in bandwidths.
"""

from functools import cache
from statistics import NormalDist

import numpy as np

from posterm.engine.stats.density.adaptive.bandwidth_selection import AnyFloatArray
from posterm.engine.util.array_types import FloatArray

_SHRINKAGE_SAMPLE_SIZE = 3.0  # with fewer samples under a kernel, their moments are unreliable
_TABLE_SIZE = 2048
_MAX_RELATIVE_STD = 0.985  # std / mean distance from a bound; 1 for an exponential density
_MAX_NEWTON_STEPS = 25


def compute_shrinkage(
    weight_sum: AnyFloatArray, squared_weight_sum: AnyFloatArray
) -> AnyFloatArray:
    """Return the shrinkage toward a standard KDE, 1 / (1 + ((n − 1) / 3)²).

    n = `weight_sum`² / `squared_weight_sum` is the effective sample size under the kernel.
    """
    excess = (
        np.clip(weight_sum * weight_sum / squared_weight_sum - 1, 0, 1e6) / _SHRINKAGE_SAMPLE_SIZE
    )
    return 1 / (1 + excess * excess)


def compute_boundary_correction(
    distance: AnyFloatArray, mean: AnyFloatArray, variance: AnyFloatArray
) -> FloatArray:
    """Return the term to add to ln(density) if the matched normal is truncated at a bound.

    `distance` and `mean` are measured from the bound, and `variance` is perpendicular to it.
    """
    std = np.sqrt(variance)
    mean = np.maximum(mean, std / _MAX_RELATIVE_STD)
    row = (std / mean * ((_TABLE_SIZE - 1) / _MAX_RELATIVE_STD) + 0.5).astype(np.intp)
    constant, linear, quadratic = _tabulate_boundary_correction()
    t = distance / mean
    correction: FloatArray = constant.take(row) + t * (linear.take(row) + t * quadratic.take(row))
    return correction


@cache
def _tabulate_boundary_correction() -> FloatArray:
    """Tabulate ln(truncated / untruncated normal) as a quadratic in t, at mean 1, by std."""
    bounds = np.linspace(-7, 9, 400)  # in standard deviations from the mean before truncation
    survival = np.array([NormalDist().cdf(-bound) for bound in bounds.tolist()])
    hazard = np.exp(-(bounds**2) / 2) / (2 * np.pi) ** 0.5 / survival
    mean = hazard - bounds
    ratio = np.sqrt(1 - hazard * mean) / mean
    terms = (
        np.log(mean * ratio / survival) - bounds**2 / 2 + 0.5 / ratio**2,
        -bounds * mean - 1 / ratio**2,
        (1 / ratio**2 - mean**2) / 2,
    )
    stds = np.linspace(0, _MAX_RELATIVE_STD, _TABLE_SIZE)
    return np.array([np.interp(stds, ratio, term, left=0) for term in terms])


def compute_basis_terms(positions: FloatArray, periodic: bool) -> list[FloatArray]:
    """Return the terms of a normal log density, or von Mises if `periodic`, on [0, 1]."""
    if periodic:
        return [np.cos(2 * np.pi * positions), np.sin(2 * np.pi * positions)]
    return [positions - 0.5, (positions - 0.5) ** 2]


def guess_coefficients(means: FloatArray, periodic: bool) -> FloatArray:
    """Return coefficients for which the basis terms have about these `means`, ignoring bounds."""
    if periodic:
        return 2 * means
    variance = max(float(means[1] - means[0] ** 2), 1e-4)
    return np.array([means[0] / variance, -0.5 / variance])


def fit_global_model(
    basis: FloatArray, target_means: FloatArray, initial: FloatArray, area: FloatArray | float = 1.0
) -> FloatArray:
    """Solve for c so that `basis` has `target_means` under `area` · exp(c · `basis`).

    This maximum-likelihood fit, by Newton's method, is the limit of the local fit at infinite
    bandwidth. It is exact for any set of bounds.
    """
    coefficients, step, best_score = initial, np.zeros(len(basis)), -np.inf
    for _ in range(_MAX_NEWTON_STEPS):
        exponent = (coefficients + step) @ basis
        max_exponent = exponent.max()
        fitted = np.exp(np.maximum(exponent - max_exponent, -200)) * area
        total = fitted.sum()
        score = (coefficients + step) @ target_means - max_exponent - np.log(total)
        if score < best_score - 1e-12:
            step /= 2
            continue
        coefficients, best_score = coefficients + step, score
        weighted = basis * (fitted / total)
        mean = weighted.sum(axis=1)
        covariance = weighted @ basis.T - mean[:, None] * mean
        step = np.linalg.solve(covariance + 1e-12 * np.eye(len(basis)), target_means - mean)
        if step @ (target_means - mean) < 1e-4:
            return np.asarray(coefficients + step)
    return coefficients
