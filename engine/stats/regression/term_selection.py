"""The proposal and the forward selection of new terms for a least-squares fit."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from posterm.engine.stats.regression.polynomial import Term
from posterm.engine.util.array_types import FloatArray

_MAX_SELECTED_TERMS = 40
_MIN_GAIN = 12  # in residual variances; noise alone exceeds it for 1 candidate in 1,900
_MIN_INDEPENDENT_FRACTION = 1e-7  # of a candidate's squared norm


def score_products(
    design: FloatArray, multipliers: FloatArray, residuals: FloatArray
) -> FloatArray:
    """Return the decrease in Σ`residuals`² from each row of `design` times each multiplier."""
    # Single precision is enough for a ranking, and twice as fast.
    terms, factors = design.astype(np.float32), multipliers.astype(np.float32)
    with np.errstate(all="ignore"):
        overlaps = terms @ (factors * residuals.astype(np.float32)).T
        gains = overlaps**2 / (np.square(terms, out=terms) @ (factors**2).T)
    return np.asarray(gains, dtype=np.float64)


def list_best_products(
    terms: Sequence[Term],
    gains: FloatArray,
    power: int,
    excluded: Collection[Term],
    max_degree: int,
    max_count: int,
) -> list[Term]:
    """Return the products term × input^`power` with the highest (term, input) `gains`."""
    products: dict[Term, None] = {}
    for index in np.argsort(-gains, axis=None)[: 8 * max_count].tolist():
        term_index, factor = divmod(index, gains.shape[1])
        product = tuple(sorted(terms[term_index] + (factor,) * power))
        if len(product) <= max_degree and product not in excluded:
            products[product] = None
            if len(products) == max_count:
                break
    return list(products)


def select_terms(
    candidates: FloatArray,
    projections: FloatArray,
    residuals: FloatArray,
    min_gain: float,
    max_count: int,
) -> tuple[list[int], FloatArray]:
    """Select the `candidates` rows that most reduce Σ`residuals`², one at a time.

    `projections` holds their components along an orthonormal basis of the current terms, to which
    `residuals` is orthogonal. Return their indices, and the Cholesky factor of the Gram matrix of
    their remaining parts.
    """
    gram = candidates @ candidates.T
    min_remaining = _MIN_INDEPENDENT_FRACTION * gram.diagonal()
    gram -= projections.T @ projections
    remaining, overlaps = gram.diagonal().copy(), candidates @ residuals
    factor = np.zeros((_MAX_SELECTED_TERMS, len(candidates)))
    residual_sum = float(residuals @ residuals)
    selected: list[int] = []
    for rank in range(min(_MAX_SELECTED_TERMS, max_count)):
        gains = overlaps**2 / np.where(remaining > min_remaining, remaining, np.inf)
        best = int(gains.argmax())
        if gains[best] <= max(_MIN_GAIN * residual_sum / len(residuals), min_gain):
            break
        selected.append(best)
        residual_sum -= gains[best]
        pivot = math.sqrt(remaining[best])
        factor[rank] = (gram[best] - factor[:rank, best] @ factor[:rank]) / pivot
        overlaps -= factor[rank] * (overlaps[best] / pivot)
        remaining -= factor[rank] ** 2
    return selected, np.tril(factor[: len(selected), selected].T)
