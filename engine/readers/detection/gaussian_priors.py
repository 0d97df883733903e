"""Tests of a stored −2 ln(prior) column against Gaussian terms in the parameters."""

from dataclasses import dataclass

import numpy as np

from posterm.engine.util.array_types import BoolArray, FloatArray, IntArray

CHI2_TOLERANCE = 0.02  # the rounding of two seven-digit values of −2 ln P
_MAX_RELATIVE_RMS = 1e-3  # of a quadratic fit, relative to the column's standard deviation
_MIN_ROWS_PER_TERM, _SPARE_ROW_COUNT = 1.5, 300
_MAX_MAGNITUDE = 1e100  # squares of larger values can overflow
_MIN_SIGNIFICANCE = 8  # of a curvature, in standard errors
# To a minimum, in standard deviations. Farther from it, a power law also passes as a quadratic.
_MAX_EXTRAPOLATION = 15


@dataclass(frozen=True, eq=False)
class GaussianFactor:
    """The prior χ² = |`whitening` @ (θ − `mean`)|², where θ are the columns `column_indices`."""

    column_indices: IntArray
    mean: FloatArray
    whitening: FloatArray


def is_constant(chi2: FloatArray) -> bool:
    with np.errstate(all="ignore"):
        return len(chi2) == 0 or bool(np.ptp(chi2) < CHI2_TOLERANCE)


def find_contradicted_terms(
    remainder: FloatArray, pulls: FloatArray, other_values: FloatArray
) -> BoolArray:
    """Return, for each column of `pulls`, whether `remainder` still depends on it.

    `remainder` is the stored −2 ln(prior) minus the squared `pulls`. It may also depend on the
    columns of `other_values`, whose priors are not Gaussian.
    """
    is_usable = _mask_usable_rows(remainder, pulls, other_values)
    remainder, pulls, other_values = remainder[is_usable], pulls[is_usable], other_values[is_usable]
    term_count = pulls.shape[1]
    if len(remainder) < _MIN_ROWS_PER_TERM * (1 + 2 * term_count + 4 * other_values.shape[1]):
        return np.zeros(term_count, dtype=bool)
    z, scaled_pulls = _standardise(other_values), _standardise(pulls)
    logs = _standardise(np.log(other_values[:, (other_values > 0).all(axis=0)]))
    others = np.column_stack([np.ones(len(z)), z, z**2, z**3, logs])
    projected = _compute_residuals(
        others, np.column_stack([remainder, scaled_pulls, scaled_pulls**2])
    )
    target, features = projected[:, 0], projected[:, 1:]
    noise = _compute_residuals(features, target).std()
    variances = [
        _compute_residuals(np.delete(features, [i, term_count + i], axis=1), target).var()
        for i in range(term_count)
    ]
    return np.array(variances) > (CHI2_TOLERANCE / 4 + 2 * noise) ** 2


def fit_gaussian_factors(values: FloatArray, chi2: FloatArray) -> list[GaussianFactor]:
    """Return independent factors that sum to `chi2` up to a constant.

    The result is empty unless `chi2` is a convex quadratic of `values` that has a minimum.
    """
    is_usable = _mask_usable_rows(chi2, values)
    _, rows = np.unique(chi2[is_usable], return_index=True)
    values, chi2 = values[is_usable][rows], chi2[is_usable][rows]
    varying = np.flatnonzero((values != values[:1]).any(axis=0))
    first, second = np.triu_indices(len(varying))
    min_row_count = _MIN_ROWS_PER_TERM * (2 + len(varying) + len(first))
    if not len(varying) or len(chi2) < min_row_count:
        return []
    step = max(len(chi2) // int(min_row_count + _SPARE_ROW_COUNT), 1)
    values, chi2 = values[::step, varying], chi2[::step]
    z = _standardise(values)
    design = np.column_stack([np.ones(len(z)), z, z[:, first] * z[:, second]])
    chi2 = chi2 - chi2.mean()
    gram = design.T @ design
    inverse = np.linalg.inv(gram + 1e-13 * np.diag(gram.diagonal() + 1))
    coefficients = inverse @ (design.T @ chi2)
    coefficients += inverse @ (design.T @ (chi2 - design @ coefficients))  # iterative refinement
    rms = float((chi2 - design @ coefficients).std())
    max_rms = min(_MAX_RELATIVE_RMS * chi2.std(), CHI2_TOLERANCE)
    if not rms < max_rms:
        return []
    errors = np.sqrt(np.abs(inverse.diagonal())) * max(rms, 1e-4 * max_rms)
    coefficients[np.abs(coefficients) < _MIN_SIGNIFICANCE * errors] = 0
    gradient, hessian = coefficients[1 : 1 + len(varying)], np.zeros((len(varying),) * 2)
    hessian[first, second] = coefficients[1 + len(varying) :] / 2
    hessian += hessian.T

    centre, scale = values.mean(axis=0), values.std(axis=0)
    factors, total = [], np.zeros(len(z))
    for block in _split_blocks(hessian):
        eigenvalues, eigenvectors = np.linalg.eigh(hessian[np.ix_(block, block)])
        is_curved = eigenvalues > 1e-4 * np.abs(eigenvalues).max()
        eigenvalues, axes = eigenvalues[is_curved], eigenvectors[:, is_curved]
        minimum = -axes @ (axes.T @ gradient[block] / eigenvalues) / 2
        if np.abs(minimum).max() > _MAX_EXTRAPOLATION:
            return []
        whitening = (axes * np.sqrt(eigenvalues)).T
        total += np.square((z[:, block] - minimum) @ whitening.T).sum(axis=1)
        mean = centre[block] + scale[block] * minimum
        factors.append(GaussianFactor(varying[block], mean, whitening / scale[block]))
    # This fails if there is a concave direction, or a slope along a flat one.
    return factors if (chi2 - total).std() < max_rms else []


def _split_blocks(hessian: FloatArray) -> list[IntArray]:
    """Return the index sets of the non-zero diagonal blocks of `hessian`."""
    is_connected = hessian != 0
    for _ in range(len(hessian).bit_length()):
        is_connected |= is_connected @ is_connected
    blocks = {tuple(np.flatnonzero(row)) for row in is_connected if row.any()}
    return [np.array(block) for block in sorted(blocks)]


def _mask_usable_rows(*arrays: FloatArray) -> BoolArray:
    return np.asarray((np.abs(np.column_stack(arrays)) < _MAX_MAGNITUDE).all(axis=1))


def _standardise(values: FloatArray) -> FloatArray:
    std = values.std(axis=0)
    return np.asarray((values - values.mean(axis=0)) / np.where(std > 0, std, 1))


def _compute_residuals(features: FloatArray, targets: FloatArray) -> FloatArray:
    return np.asarray(targets - features @ np.linalg.lstsq(features, targets)[0])
