"""The conventions in which samplers store likelihoods and weights, and conversions from them."""

import numpy as np
from numpy.typing import ArrayLike

from posterm.engine.util.array_types import FloatArray

LOG_ZERO = 1e29  # samplers mark a vetoed point with |ln L| ≥ 1e30
# The keys are the values of --likelihood.
CONVENTION_SYMBOLS = {"chi2": "χ²", "nll": "−ln L", "loglike": "ln L"}
_CHI2_FACTORS = {"chi2": 1.0, "nll": 2.0, "loglike": -2.0}


def to_chi2(values: ArrayLike, convention: str) -> FloatArray:
    """Convert `values` from `convention` to −2 ln L. A vetoed point gives +inf; NaN stays NaN."""
    array = np.asarray(values, dtype=np.float64)
    is_vetoed = (array >= LOG_ZERO) | (array <= -LOG_ZERO)
    if is_vetoed.any():
        array = np.where(is_vetoed, np.copysign(np.inf, _CHI2_FACTORS[convention]), array)
    return array if convention == "chi2" else _CHI2_FACTORS[convention] * array


def exponentiate_log_weights(log_weights: ArrayLike) -> FloatArray:
    """Return exp(`log_weights` − their maximum), with 0 for non-finite and vetoed values."""
    logs = np.asarray(log_weights, dtype=np.float64)
    is_finite = np.isfinite(logs)
    if not is_finite.any():
        return np.zeros(logs.shape)
    shifted = np.maximum(logs, -LOG_ZERO) - logs.max(where=is_finite, initial=-LOG_ZERO)
    weights: FloatArray = np.exp(np.where(is_finite & (logs > -LOG_ZERO), shifted, -np.inf))
    return weights
