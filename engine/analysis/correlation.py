"""Weighted Pearson correlations between a chain's variables, Σw (x − x̄)(y − ȳ) / (σx σy)."""

from collections.abc import Sequence
from itertools import batched

import numpy as np

from posterm.engine.analysis.cache import get_or_compute
from posterm.engine.analysis.variable_samples import VariableSamples
from posterm.engine.errors import PostermError
from posterm.engine.model.chain import Chain, Variable
from posterm.engine.stats.correlation import compute_pearson_matrix
from posterm.engine.util.array_types import FloatArray

_MAX_BATCH_VALUES = 2**22  # columns in memory at once, times the row count
_MAX_BATCH_COLUMNS = 64


def compute_correlation_matrix(
    chain: Chain, variables: Sequence[Variable | str | int]
) -> FloatArray:
    """Return the correlation matrix, with NaN for a variable that is fixed or has no values."""
    columns = [_create_samples(chain, variable) for variable in variables]
    matrix = _correlate_columns(chain, columns, len(columns))
    matrix = (matrix + matrix.T) / 2
    np.fill_diagonal(matrix, np.round(matrix.diagonal()))
    return matrix


def compute_correlations_with(chain: Chain, variable: Variable | str | int) -> FloatArray:
    """Return the correlation of `variable` with each of `chain.variables`, in their order."""
    reference = _create_samples(chain, variable)

    def correlate_batch(batch: Sequence[Variable]) -> FloatArray:
        columns = [reference, *(_create_samples(chain, other) for other in batch)]
        return _correlate_columns(chain, columns, 1)[0, 1:]

    def correlate_all_batches() -> FloatArray:
        batch_size = min(max(_MAX_BATCH_VALUES // chain.row_count, 1), _MAX_BATCH_COLUMNS)
        batches = batched(chain.variables, batch_size, strict=False)
        return np.concatenate(list(map(correlate_batch, batches)))

    return get_or_compute(chain, ("correlations", reference.cache_key), correlate_all_batches)


def _create_samples(chain: Chain, key: Variable | str | int) -> VariableSamples:
    variable = key if isinstance(key, Variable) else chain.get_variable(key)
    return VariableSamples(chain, variable, log=False)


def _correlate_columns(
    chain: Chain, columns: Sequence[VariableSamples], matrix_row_count: int
) -> FloatArray:
    """Return the first `matrix_row_count` rows of the correlation matrix of `columns`."""
    if (weights := chain.weights) is None:
        reason = chain.withheld_reason or "it has no posterior weights"
        raise PostermError(f"cannot compute correlations for {chain.name}: {reason}")
    # Temporary objects, so that the intermediate arrays are freed after each column.
    moments = [VariableSamples(chain, column.variable, column.log).moments for column in columns]

    def compute_z_scores(rows: slice) -> FloatArray:
        block = np.full((len(columns), len(weights[rows])), np.nan)
        for z_scores, column, (mean, std) in zip(block, columns, moments, strict=True):
            if mean is not None and std:
                deviations = column.unwrap_values(column.values[rows]) - mean
                np.divide(deviations, std, out=z_scores, where=weights[rows] > 0)
        return block

    return compute_pearson_matrix(compute_z_scores, weights, len(columns), matrix_row_count)
