"""Quantiles with their Monte Carlo errors, and the effective sample sizes that set them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from posterm.engine.analysis.convergence.variable import diagnose_variable
from posterm.engine.analysis.variable_samples import VariableSamples

_TAIL_PROBABILITY = 0.1  # a quantile with less probability beyond it uses the tail ESS


@dataclass(frozen=True)
class QuantileEstimate:
    value: float
    error: float
    is_tied: bool  # `value` repeats, with more weight than the error of the quantile's probability


def count_bulk_samples(samples: VariableSamples) -> float:
    """Return the effective sample size for the centre of the posterior."""
    convergence = diagnose_variable(samples.chain, samples.variable)
    return max(min(samples.kish_ess, convergence.ess_bulk if convergence else math.inf), 1)


def _count_tail_samples(samples: VariableSamples) -> float:
    convergence = diagnose_variable(samples.chain, samples.variable)
    return max(min(samples.kish_ess, convergence.ess_tail if convergence else math.inf), 1)


def estimate_quantiles(
    samples: VariableSamples, probabilities: Sequence[float]
) -> dict[float, QuantileEstimate]:
    """Return Q(p) for each p, with the error (Q(p + δ) − Q(p − δ)) / 2, δ = √(p (1 − p) / ESS)."""
    p = np.array(probabilities)
    is_in_tail = np.minimum(p, 1 - p) < _TAIL_PROBABILITY
    ess = np.where(is_in_tail, _count_tail_samples(samples), count_bulk_samples(samples))
    delta = np.sqrt(p * (1 - p) / ess)
    targets = np.concatenate([p - delta, p, p + delta]).clip(0, 1)
    triples = samples.compute_quantiles(targets).reshape(3, -1).T.tolist()
    return {
        probability: QuantileEstimate(value, (upper - lower) / 2, value in (lower, upper))
        for probability, (lower, value, upper) in zip(probabilities, triples, strict=True)
    }
