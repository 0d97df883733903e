"""Chains sampled from P^(1/T): measuring the temperature T, and reweighting to T = 1."""

import numpy as np

from posterm.engine.readers.detection.conventions import exponentiate_log_weights, to_chi2
from posterm.engine.util.array_types import FloatArray

_RELATIVE_TOLERANCE = 1e-3


def measure_temperature(tempered: FloatArray, untempered: FloatArray) -> float | None:
    """Return the ratio `untempered / tempered`, or None if it is not constant."""
    with np.errstate(all="ignore"):
        ratios = untempered / tempered
        if not len(ratios := ratios[np.isfinite(ratios)]):
            return None
        lower_quartile, median, upper_quartile = np.quantile(ratios, [0.25, 0.5, 0.75]).tolist()
    if not upper_quartile - lower_quartile < _RELATIVE_TOLERANCE * median:
        return None
    return 1.0 if abs(median - 1) < _RELATIVE_TOLERANCE else float(f"{median:.6g}")


def choose_temperature(measured: float | None, declared: float | None) -> float:
    """Prefer `measured`, because a reweighted copy keeps the original run's `declared` value."""
    declared = declared if declared and declared > 0 else 1.0
    if measured is None or abs(measured - declared) < _RELATIVE_TOLERANCE * measured:
        return declared
    return measured


def cool_weights(
    weights: FloatArray, minus2_log_posterior: FloatArray, temperature: float, notes: list[str]
) -> FloatArray:
    """Return `weights` × P^(1 − 1/T), which turns samples of P^(1/T) into samples of P.

    `minus2_log_posterior` is −2 ln P, not divided by `temperature`.
    """
    if temperature == 1:
        return weights
    notes.append(f"The run was sampled at temperature {temperature:g}; it was reweighted to 1.")
    log_factors = -(1 - 1 / temperature) / 2 * to_chi2(minus2_log_posterior, "chi2")
    return np.asarray(weights, dtype=np.float64) * exponentiate_log_weights(log_factors)
