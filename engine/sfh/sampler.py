"""A Gibbs sampler for the truncated Gaussian exp(−|B x − d|² / 2), x ≥ 0.

B is `matrix` and d is `vector`. Steps along the coordinate axes, or the untruncated Gaussian's
principal axes, mix slowly, because the constraints and the likelihood restrict different
directions. Expectation propagation (EP) gives a covariance that includes both, and the steps
follow its Cholesky factor. EP only selects the directions, so it adds no bias.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls
from scipy.special import erfcx, log_ndtr, ndtri_exp

from posterm.engine.util.array_types import FloatArray, IntArray

_EP_ITERATIONS = 60
_EP_DAMPING = 0.4
_OVERDISPERSION = 2.0
# If the mean is this many σ below 0, the exact moments lose precision, so a series is used.
_ASYMPTOTIC_SIGMAS = 100.0


def iterate_gibbs_sweeps(
    matrix: FloatArray, vector: FloatArray, chain_count: int, rng: np.random.Generator
) -> Iterator[FloatArray]:
    """Yield the state [element][chain] after each sweep, indefinitely. The array is reused."""
    mean, factor = _run_expectation_propagation(matrix, vector)
    state = _draw_initial_states(mean, factor, chain_count, rng)
    factor = _compute_permuted_cholesky(factor, np.argsort(mean / np.linalg.norm(factor, axis=1)))
    size = len(mean)
    # Each direction is scaled so that every conditional has unit variance.
    directions = factor / np.linalg.norm(matrix @ factor, axis=0)
    mapped_directions = matrix @ directions
    couplings = mapped_directions.T @ mapped_directions
    gibbs_directions = [_GibbsDirection(directions[:, j]) for j in range(size)]
    steps = np.empty_like(state)
    while True:
        gradients = mapped_directions.T @ (vector[:, None] - matrix @ state)
        uniforms = rng.random((size, chain_count))
        for j, gibbs_direction in enumerate(gibbs_directions):
            conditional_mean = gradients[j] - couplings[j, :j] @ steps[:j]
            max_backward, max_forward = gibbs_direction.compute_step_limits(state)
            steps[j] = conditional_mean + _sample_truncated_normal(
                -max_backward - conditional_mean, max_forward - conditional_mean, uniforms[j]
            )
            state += gibbs_direction.direction * steps[j]
            np.abs(state, out=state)  # rounding error can give a slightly negative value
        yield state


class _GibbsDirection:
    """A step direction, and the constraints that bound backward and forward steps along it."""

    def __init__(self, direction: FloatArray) -> None:
        self.direction = direction[:, None]
        backward, forward = np.flatnonzero(direction > 0), np.flatnonzero(direction < 0)
        self._constraint_indices = np.concatenate([backward, forward])
        self._slopes = np.abs(self.direction[self._constraint_indices])
        self._backward_count = len(backward)

    def compute_step_limits(self, state: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the maximum backward and forward step lengths from `state`."""
        distances = state.take(self._constraint_indices, axis=0) / self._slopes
        backward, forward = distances[: self._backward_count], distances[self._backward_count :]
        return np.minimum.reduce(backward, initial=1e100), np.minimum.reduce(forward, initial=1e100)


def _sample_truncated_normal(
    lower: FloatArray, upper: FloatArray, uniform: FloatArray
) -> FloatArray:
    """Sample by the inverse CDF, reflected into the lower tail where its logarithm is accurate."""
    log_cdf_lower = log_ndtr(np.minimum(lower, -upper))
    log_cdf_upper = log_ndtr(np.minimum(upper, -lower))
    log_probability = log_cdf_upper + np.log1p(uniform * np.expm1(log_cdf_lower - log_cdf_upper))
    draws = ndtri_exp(log_probability) * np.copysign(1, -lower - upper)
    return np.asarray(np.minimum(np.maximum(draws, lower), upper))


def _run_expectation_propagation(
    matrix: FloatArray, vector: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Approximate the truncated Gaussian's mean, and a square root of its covariance."""
    precisions, shifts = np.zeros((2, matrix.shape[1]))  # one Gaussian site per constraint
    for _ in range(_EP_ITERATIONS):
        mean, factor = _combine_sites(matrix, vector, precisions, shifts)
        variance = np.square(factor).sum(axis=1)
        cavity_precision = np.maximum(1 / variance - precisions, 1e-12 / variance)
        cavity_shift = mean / variance - shifts
        truncated_mean, truncated_variance = _compute_truncated_moments(
            cavity_shift / cavity_precision, 1 / cavity_precision
        )
        precisions += _EP_DAMPING * (
            np.maximum(1 / truncated_variance - cavity_precision, 0) - precisions
        )
        shifts += _EP_DAMPING * (truncated_mean / truncated_variance - cavity_shift - shifts)
    mean, factor = _combine_sites(matrix, vector, precisions, shifts)
    # The mode is always feasible, so it replaces an unconverged mean that violates a constraint.
    return mean if (mean > 0).all() else nnls(matrix, vector, maxiter=100 * len(mean))[0], factor


def _combine_sites(
    matrix: FloatArray, vector: FloatArray, precisions: FloatArray, shifts: FloatArray
) -> tuple[FloatArray, FloatArray]:
    # Forming BᵀB would square the condition number.
    q, r = np.linalg.qr(np.vstack([matrix, np.diag(np.sqrt(precisions))]))
    factor = solve_triangular(r, np.eye(len(r)))
    return factor @ (vector @ q[: len(vector)] + shifts @ factor), factor


def _compute_permuted_cholesky(factor: FloatArray, order: IntArray) -> FloatArray:
    """Return the lower Cholesky factor of `factor @ factor.T`, with its elements in `order`.

    A step along column j does not change the first j elements. With the elements nearest to 0
    first, few steps are constrained: on real templates this mixes twice as fast as age order.
    """
    triangular = np.empty_like(factor)
    triangular[order] = np.linalg.qr(factor[order].T)[1].T
    return triangular


def _compute_truncated_moments(
    mean: FloatArray, variance: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the mean and variance of N(`mean`, `variance`) truncated to x ≥ 0."""
    sigma = np.sqrt(variance)
    threshold = -mean / sigma
    hazard = math.sqrt(2 / math.pi) / erfcx(np.maximum(threshold, -25) / math.sqrt(2))
    tail_threshold = np.maximum(threshold, _ASYMPTOTIC_SIGMAS)
    excess = np.where(
        threshold < _ASYMPTOTIC_SIGMAS,
        hazard - threshold,
        1 / tail_threshold - 2 / tail_threshold**3,
    )
    variance_ratio = np.where(
        threshold < _ASYMPTOTIC_SIGMAS,
        1 - hazard * excess,
        1 / tail_threshold**2 - 6 / tail_threshold**4,
    )
    return sigma * excess, variance * variance_ratio


def _draw_initial_states(
    mean: FloatArray, factor: FloatArray, chain_count: int, rng: np.random.Generator
) -> FloatArray:
    """Draw overdispersed points from the approximation, shrunk to its mean until positive."""
    centre = np.maximum(mean, 1e-6 * np.linalg.norm(factor, axis=1))[:, None]
    offsets = _OVERDISPERSION * factor @ rng.standard_normal((len(mean), chain_count))
    return np.asarray(centre + offsets / np.maximum((-offsets / centre).max(axis=0) / 0.99, 1))
