"""Standardisation of variables or of their logarithms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from posterm.engine.util.array_types import BoolArray, FloatArray

# A logarithm can improve a fit only if the values vary by this fraction of their mean.
_MIN_RELATIVE_STD = 0.1


@dataclass(frozen=True, eq=False)
class Scaling:
    """A map of each column of a (row, column) matrix to zero mean and unit variance."""

    is_log: BoolArray
    mean: FloatArray
    std: FloatArray

    @classmethod
    def from_values(cls, values: FloatArray, is_log: BoolArray) -> Self:
        transformed = _take_logs(values, is_log)
        magnitude = np.abs(transformed).max(axis=0)  # keeps the squares in range
        magnitude[magnitude == 0] = 1
        transformed = transformed / magnitude
        return cls(
            is_log, transformed.mean(axis=0) * magnitude, transformed.std(axis=0) * magnitude
        )

    @classmethod
    def from_columns(cls, parts: Sequence[Scaling]) -> Self:
        return cls(
            np.concatenate([part.is_log for part in parts]),
            np.concatenate([part.mean for part in parts]),
            np.concatenate([part.std for part in parts]),
        )

    def select_column(self, index: int) -> Scaling:
        return Scaling(self.is_log[[index]], self.mean[[index]], self.std[[index]])

    def standardise(self, values: FloatArray) -> FloatArray:
        return (_take_logs(values, self.is_log) - self.mean) / self.std

    def restore(self, points: FloatArray) -> FloatArray:
        values = points * self.std + self.mean
        return np.exp(values, out=values, where=self.is_log)


def mask_log_candidates(values: FloatArray) -> BoolArray:
    """Return which columns of `values` are positive, and vary enough for a logarithm to matter."""
    linear = Scaling.from_values(values, np.zeros(values.shape[1], bool))
    mask: BoolArray = (values.min(axis=0) > 0) & (linear.std > _MIN_RELATIVE_STD * linear.mean)
    return mask


def _take_logs(values: FloatArray, is_log: BoolArray) -> FloatArray:
    """Return `values` with the logarithm in the `is_log` columns; −inf where not positive."""
    if not is_log.any():
        return values
    with np.errstate(divide="ignore"):
        return np.where(is_log, np.log(np.maximum(values, 0)), values)
