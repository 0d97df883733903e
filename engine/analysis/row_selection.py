"""Selection of the rows that enter a chain's posterior and its best fit."""

from dataclasses import dataclass

import numpy as np

from posterm.engine.analysis.cache import get_or_compute
from posterm.engine.errors import PostermError
from posterm.engine.model.chain import Chain, SamplingMethod, VariableRole
from posterm.engine.util.array_types import BoolArray, FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class WeightedRows:
    mask: BoolArray | None  # None selects every row
    weights: FloatArray  # of the selected rows; positive, with sum 1

    @property
    def kish_ess(self) -> float:
        """Kish's effective sample size, 1 / Σw²."""
        return 1 / float(np.einsum("i,i", self.weights, self.weights))

    def select_values(self, values: FloatArray) -> FloatArray:
        return values if self.mask is None else values[self.mask]


def select_weighted_rows(chain: Chain) -> WeightedRows | None:
    """Return the rows of positive weight, so that values in the other rows cannot matter."""

    def select_rows() -> WeightedRows | None:
        if (weights := chain.weights) is None:
            return None
        mask = weights > 0
        return WeightedRows(None, weights) if mask.all() else WeightedRows(mask, weights[mask])

    return get_or_compute(chain, "weighted rows", select_rows)


def select_valid_weighted_rows(chain: Chain, valid_mask: BoolArray) -> WeightedRows | None:
    """Return the rows of positive weight within `valid_mask`, with renormalised weights."""
    if chain.weights is None or not (mask := valid_mask & (chain.weights > 0)).any():
        return None
    weights = chain.weights[mask]
    weights /= weights.sum()
    return WeightedRows(mask, weights)


def find_best_rows(chain: Chain, count: int) -> IntArray:
    """Return the indices of up to `count` distinct rows with the lowest fit score, best first."""
    if (scores := get_fit_scores(chain)) is None:
        reason = chain.withheld_reason or "it has no likelihood"
        raise PostermError(f"cannot rank the rows of {chain.name}: {reason}")
    mask = np.isfinite(scores) & mask_distinct_rows(chain, scores)
    if 0 < count < np.count_nonzero(mask):
        mask &= scores <= np.partition(scores[mask], count - 1)[count - 1]
    rows = np.flatnonzero(mask)
    return rows[np.argsort(scores[rows], kind="stable")[:count]]


def get_fit_scores(chain: Chain) -> FloatArray | None:
    """Return the score that the best row minimises: χ² or, with no likelihood, −2 ln posterior."""
    return chain.minus2_log_posterior if chain.chi2 is None else chain.chi2


def explain_missing_likelihood(chain: Chain) -> str | None:
    """Return the reason that `chain` has no usable likelihood, or None if it has one."""
    if chain.chi2 is None:
        if chain.withheld_reason:
            return chain.withheld_reason
        if chain.minus2_log_posterior is not None:
            return "the chain holds a posterior density but no likelihood"
        return "the chain has no likelihood"
    return "every row's likelihood is zero" if chain.min_chi2 is None else None


def mask_distinct_rows(chain: Chain, scores: FloatArray) -> BoolArray:
    """Return a mask that is False where a Markov chain repeats the previous row."""
    is_distinct = np.ones(chain.row_count, bool)
    if chain.sampling in (SamplingMethod.MCMC, SamplingMethod.ENSEMBLE) and chain.variables:
        ties = np.flatnonzero(scores[1:] == scores[:-1])
        if len(ties):  # a flat likelihood also gives ties, so one parameter must match too
            sampled = (v for v in chain.variables if v.role is VariableRole.SAMPLED)
            values = chain.column(next(sampled, chain.variables[0]))
            is_distinct[ties + 1] = values[ties] != values[ties + 1]
    return is_distinct
