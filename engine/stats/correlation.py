"""Weighted Pearson correlations."""

from collections.abc import Callable

import numpy as np

from posterm.engine.util.array_types import FloatArray

_MAX_BLOCK_VALUES = 2**21


def compute_pearson_matrix(
    get_scores: Callable[[slice], FloatArray],
    weights: FloatArray,
    variable_count: int,
    target_count: int,
) -> FloatArray:
    """Return the correlation of each of the first `target_count` variables with every variable.

    r = cov(a, b) / √(var(a) · var(b)), with moments weighted by `weights`. `get_scores(rows)`
    returns a block of rows, indexed [variable][row], approximately standardised and NaN where
    invalid. Each pair uses the rows that are valid in both, and gets NaN if either has zero
    variance there.
    """
    weight_sum, sum_ab, sum_a, sum_b, sum_aa, sum_bb = np.zeros((6, target_count, variable_count))
    block_size = max(_MAX_BLOCK_VALUES // variable_count, 1)
    for start in range(0, len(weights), block_size):
        rows = slice(start, start + block_size)
        b, block_weights = get_scores(rows), weights[rows]
        is_valid = np.isfinite(b) & (block_weights > 0)
        b[~is_valid] = 0
        a = b[:target_count] * block_weights
        sum_ab += a @ b.T
        if (is_valid == (block_weights > 0)).all():
            sums, squares = b @ block_weights, (b * b) @ block_weights
            weight_sum += block_weights.sum()
            sum_a += sums[:target_count, None]
            sum_b += sums
            sum_aa += squares[:target_count, None]
            sum_bb += squares
        else:
            valid_weights_a = is_valid[:target_count] * block_weights
            valid_mask_b = is_valid.T.astype(np.float64)
            weight_sum += valid_weights_a @ valid_mask_b
            sum_a += a @ valid_mask_b
            sum_b += valid_weights_a @ b.T
            sum_aa += (a * b[:target_count]) @ valid_mask_b
            sum_bb += valid_weights_a @ (b * b).T
    variance_product = (weight_sum * sum_aa - sum_a**2) * (weight_sum * sum_bb - sum_b**2)
    variance_product[variance_product <= 1e-12 * weight_sum**2 * sum_aa * sum_bb] = np.nan
    covariance = weight_sum * sum_ab - sum_a * sum_b
    coefficients: FloatArray = np.clip(covariance / np.sqrt(variance_product), -1, 1)
    return coefficients
