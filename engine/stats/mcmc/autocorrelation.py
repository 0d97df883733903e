"""Autocorrelation and effective sample size (ESS) of Markov chains."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from posterm.engine.util.array_types import FloatArray

# Chains of equal length as the rows of a matrix. Chains of unequal length need several blocks.
type ChainBlock = NDArray[np.floating[Any]]

# Long, well-mixed chains need only their first lags, for which direct sums are faster than an FFT.
_MAX_DIRECT_LAGS = 10
_MIN_DIRECT_SIZE = 50_000
# Summing pairs of strongly correlated steps halves the work and preserves the variance of the mean.
_MIN_PAIRING_SIZE = 300_000
_MIN_PAIRING_CORRELATION = 0.5
_SOKAL_WINDOW = 5
# The error of an ESS estimated within chains, calibrated on AR(1) chains.
_ESS_PER_DEGREE_OF_FREEDOM = 8
_CENTRING_BIAS = 6  # effective samples that subtracting one chain's mean adds to the estimate


class ChainVariances:
    """The within-chain and pooled variances of one quantity along several chains."""

    def __init__(self, blocks: Sequence[ChainBlock]) -> None:
        self._blocks = blocks
        means = [block.mean(axis=1, keepdims=True) for block in blocks]
        self._centred = [block - mean for block, mean in zip(blocks, means, strict=True)]
        lengths = np.concatenate([np.full(len(block), block.shape[1]) for block in blocks])
        self.size = int(lengths.sum())
        self.mean_length = self.size / len(lengths)
        self._min_length, self._max_length = int(lengths.min()), int(lengths.max())
        self._variance = self._compute_lag_covariance(0)
        self.within_variance = self._variance * self.mean_length / (self.mean_length - 1)
        chain_means = np.concatenate(means, dtype=np.float64).ravel()
        grand_mean = (lengths * chain_means).sum() / self.size
        between_squares = (lengths * (chain_means - grand_mean) ** 2).sum()
        # This overestimates the posterior variance until the chains agree.
        self.pooled_variance = (
            self._variance + float(between_squares) / max(len(lengths) - 1, 1) / self.mean_length
        )

    def compute_r_hat(self) -> float:
        """Return R̂ = √(pooled variance / within-chain variance)."""
        if self.within_variance == 0:
            return math.inf if self.pooled_variance else 1.0
        return math.sqrt(self.pooled_variance / self.within_variance)

    def compute_p_value(self, min_ess: float) -> float:
        """Return the probability that stationary chains have means at least this far apart.

        This is an F test with the within-chain ESS, because the usual ESS decreases as chains
        disagree and would mask the disagreement. The ESS is clamped to at least `min_ess`.
        """
        if self.within_variance == 0:
            return 0.0 if self.pooled_variance else 1.0
        chain_count = self.size / self.mean_length
        centred_ess = ChainVariances(self._centred).compute_ess()
        ess = max(centred_ess - _CENTRING_BIAS * chain_count, min_ess)
        between_variance = self.pooled_variance - self._variance
        f_statistic = between_variance / self.within_variance * ess / chain_count
        return _compute_f_survival(f_statistic, chain_count - 1, ess / _ESS_PER_DEGREE_OF_FREEDOM)

    def compute_ess(self) -> float:
        """Return N / τ by Geyer's initial monotone sequence, as in Vehtari et al. (2021)."""
        if self.pooled_variance == 0:
            return self.size
        pair_count = max((self._max_length - 1) // 2, 1)
        if self.size > _MIN_DIRECT_SIZE:
            covariance = [self._variance, self._compute_lag_covariance(1)]
            if (
                self.size > _MIN_PAIRING_SIZE
                and self._min_length > 100
                and covariance[1] > _MIN_PAIRING_CORRELATION * self._variance
            ):
                paired = ChainVariances([b[:, :-1:2] + b[:, 1::2] for b in self._blocks])
                if paired.pooled_variance:
                    return paired.compute_ess() * 4 * self.pooled_variance / paired.pooled_variance
            max_lag_count = min(_MAX_DIRECT_LAGS, 2 * pair_count)
            while len(covariance) < max_lag_count and self._has_fast_decay(covariance):
                covariance += (
                    self._compute_lag_covariance(len(covariance)),
                    self._compute_lag_covariance(len(covariance) + 1),
                )
                if (rho := self._compute_autocorrelation(np.array(covariance)))[-2:].sum() <= 0:
                    return self._compute_geyer_ess(rho)
        lag_count = 2 * min(pair_count, max(pair_count // 8, 500))
        rho = self._compute_autocorrelation(self._compute_autocovariance(lag_count))
        if len(rho) < 2 * pair_count and (rho[::2] + rho[1::2] > 0).all():
            rho = self._compute_autocorrelation(self._compute_autocovariance(2 * pair_count))
        return self._compute_geyer_ess(rho)

    def _has_fast_decay(self, covariance: list[float]) -> bool:
        return bool(covariance[-1] < 0.6 ** (len(covariance) / 2) * self._variance)

    def _compute_geyer_ess(self, rho: FloatArray) -> float:
        pair_sums = rho[::2] + rho[1::2]
        is_non_positive = pair_sums <= 0
        stop = int(is_non_positive.argmax()) if is_non_positive.any() else len(pair_sums) - 1
        last_term = rho[2 * stop] if pair_sums[stop] >= 0 else max(rho[2 * stop], 0)
        tau = float(2 * np.minimum.accumulate(pair_sums[:stop]).sum() - 1 + last_term)
        return self.size / max(tau, 1 / math.log10(self.size))

    def _compute_autocorrelation(self, covariance: FloatArray) -> FloatArray:
        rho = 1 - (self.within_variance - covariance) / self.pooled_variance
        rho[0] = 1
        return rho

    def _compute_lag_covariance(self, lag: int) -> float:
        products = (
            np.einsum("ij,ij->i", block[:, lag:], block[:, : -lag or None])
            for block in self._centred
        )
        return sum(float(product.sum()) for product in products) / self.size

    def _compute_autocovariance(self, lag_count: int) -> FloatArray:
        total = np.zeros(lag_count)
        for block in self._centred:
            count = min(lag_count, block.shape[1])
            total[:count] += _sum_lagged_products(block, count)
        return total / self.size


def _compute_f_survival(f_statistic: float, numerator_dof: float, denominator_dof: float) -> float:
    """Return P(F > `f_statistic`) by Paulson's normal approximation, which avoids scipy."""
    a, b, root = 2 / (9 * numerator_dof), 2 / (9 * denominator_dof), math.cbrt(f_statistic)
    z = ((1 - b) * root - (1 - a)) / math.sqrt(b * root**2 + a)
    return NormalDist().cdf(-z)


def estimate_integrated_time(walkers: ChainBlock) -> float | None:
    """Return τ = 1 + 2 Σρ(lag) in steps, or None if all `walkers` are constant.

    As in emcee, ρ is the mean autocorrelation of the walkers, summed up to lag 5τ.
    """
    varying = walkers[np.ptp(walkers, axis=1) > 0]
    if not len(varying):
        return None
    varying -= varying.mean(axis=1, keepdims=True)
    varying /= np.sqrt(np.einsum("ij,ij->i", varying, varying))[:, None]
    step_count = walkers.shape[1]
    times = 2 * np.cumsum(_sum_lagged_products(varying, step_count) / len(varying)) - 1
    window = int(np.argmax(np.arange(step_count) >= _SOKAL_WINDOW * times))
    # In a run only a few τ long, the sum has already decreased toward zero at that lag.
    return max(float(times[window] if window < step_count // 2 else times.max()), 1.0)


def _sum_lagged_products(block: ChainBlock, lag_count: int) -> FloatArray:
    """Return Σ x[t] x[t + lag] over all rows of `block`, for each lag below `lag_count`."""
    min_size = block.shape[1] + lag_count
    fft_size = min(
        odd_factor << (-(-min_size // odd_factor) - 1).bit_length()
        for odd_factor in (1, 3, 5, 9, 15, 25, 27)
    )
    # numpy keeps single precision throughout, which is much faster, only if `norm` is set.
    components = np.fft.rfft(block, fft_size, norm="ortho").view(block.dtype)
    squares = np.einsum("ij,ij->j", components, components).astype(np.float64)
    return np.fft.irfft(squares[::2] + squares[1::2], fft_size, norm="forward")[:lag_count]
