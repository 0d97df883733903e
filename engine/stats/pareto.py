"""Pareto k̂ of importance weights (Vehtari et al. 2024, arXiv:1507.02646)."""

import math

import numpy as np

from posterm.engine.util.array_types import FloatArray

_MIN_TAIL_SIZE = 5
_MAX_TAIL_SIZE = 50_000
_MAX_SHAPE = 0.7
# The weakly informative prior on the shape: its mean, and its weight in observations.
_PRIOR_SHAPE, _PRIOR_SIZE = 0.5, 10


def compute_shape_threshold(sample_size: float) -> float:
    """Return the maximum reliable k̂, min(1 − 1 / log10(`sample_size`), 0.7)."""
    return min(1 - 1 / math.log10(max(sample_size, 11)), _MAX_SHAPE)


def estimate_pareto_shape(weights: FloatArray, relative_efficiency: float = 1.0) -> float | None:
    """Return k̂ of the largest `weights`, or None if the tail is too short or has too many ties.

    `relative_efficiency` is the effective sample size per draw, which sets the tail size.
    """
    draw_count = len(weights)
    if draw_count * relative_efficiency > 225:
        tail_size = min(int(3 * math.sqrt(draw_count / relative_efficiency)), _MAX_TAIL_SIZE)
    else:
        tail_size = draw_count // 5
    if tail_size < _MIN_TAIL_SIZE:
        return None
    tail = np.sort(np.partition(weights, -tail_size - 1)[-tail_size - 1 :])
    return _fit_shape((tail[1:] - tail[0]) / tail[-1])


def _fit_shape(exceedances: FloatArray) -> float | None:
    """Fit a generalised Pareto shape to ascending `exceedances` (Zhang and Stephens 2009)."""
    count = len(exceedances)
    quartile = exceedances[int(count / 4 + 0.5) - 1]
    if quartile <= max(exceedances[0], 1e-300):
        return None
    grid_size = 30 + math.isqrt(count)
    offsets = 1 - np.sqrt(grid_size / (np.arange(grid_size) + 0.5))
    thetas = 1 / exceedances[-1] + offsets / (3 * quartile)
    shapes = np.array([np.log1p(-theta * exceedances).mean() for theta in thetas])
    thetas, shapes = thetas[shapes != 0], shapes[shapes != 0]
    log_likelihoods = count * (np.log(-thetas / shapes) - shapes - 1)
    theta = np.average(thetas, weights=np.exp(log_likelihoods - log_likelihoods.max()))
    shape = float(np.log1p(-theta * exceedances).mean())
    return (count * shape + _PRIOR_SIZE * _PRIOR_SHAPE) / (count + _PRIOR_SIZE)
