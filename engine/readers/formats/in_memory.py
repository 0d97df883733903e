"""Samples that are already in memory: arrays, mappings and data frames."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from posterm.engine.errors import OptionError, PostermError, format_name_list
from posterm.engine.model.chain import Chain, SamplingMethod, tile_subchains
from posterm.engine.options.load_spec import LoadSpec
from posterm.engine.readers.base import ReadRequest
from posterm.engine.readers.columns import split_elements
from posterm.engine.readers.detection.sampling import measure_step_size, override_sampling
from posterm.engine.readers.input_limits import check_column_count
from posterm.engine.readers.table_builder import RowLayout, build_table_chain
from posterm.engine.util.array_types import FloatArray

_MAX_CHAINS, _MIN_DRAWS = 32, 100  # limits for reading named arrays as (chain, draw, ...)
_MAX_TESTED_STEPS = 300
_RUN_ARRAY_NAMES = ("chain", "chains", "samples")


@dataclass(frozen=True)
class SampleAxes:
    """The leading axes that index samples: one axis, or two for chains and steps."""

    shape: tuple[int, ...]
    is_ensemble: bool = False  # the axes are (step, walker), as in emcee

    @classmethod
    def from_array(cls, array: NDArray[Any]) -> SampleAxes:
        is_records = array.dtype.names is not None
        if not 1 <= array.ndim <= 3 - is_records:
            raise PostermError(
                f"expected an array of 1 to {3 - is_records} dimensions (samples by parameters), "
                f"got shape {array.shape}"
            )
        return cls(array.shape if is_records or array.ndim == 1 else array.shape[:-1])

    @classmethod
    def from_named_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> SampleAxes:
        """Infer the sample axes. By default a second axis indexes the elements of a vector."""
        for name in _RUN_ARRAY_NAMES:
            if name in arrays and arrays[name].ndim == 3:
                return cls(arrays[name].shape[:2])
        shape, *other_shapes = {array.shape[:2] for array in arrays.values()}
        if (
            not other_shapes
            and len(shape) == 2
            and shape[0] <= _MAX_CHAINS
            and shape[1] >= _MIN_DRAWS
        ):
            return cls(shape)
        return cls((max(len(array) for array in arrays.values()),))

    def detect_step_axis(self, columns: Iterable[NDArray[Any]]) -> Self:
        """Set `is_ensemble` by finding the step axis: the more autocorrelated, else the longer."""
        if len(self.shape) < 2 or min(self.shape) < 2:
            return replace(self, is_ensemble=self.shape[1:] == (1,))
        blocks = [column[-_MAX_TESTED_STEPS:, -_MAX_TESTED_STEPS:] for column in islice(columns, 4)]
        first_step, second_step = (
            sum(measure_step_size(block, axis) for block in blocks) for axis in (0, 1)
        )
        margin = 1 + max(0.1, 10 / math.sqrt(blocks[0].size))
        if max(first_step, second_step) > margin * min(first_step, second_step):
            return replace(self, is_ensemble=first_step < second_step)
        return replace(self, is_ensemble=self.shape[0] > self.shape[1])

    def matches_shape(self, array: NDArray[Any]) -> bool:
        return array.shape[: len(self.shape)] == self.shape

    def split_columns(self, name: str, array: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """Return a view of each column of `array`, with the sample axes' shape."""
        return split_elements(name, array, len(self.shape))

    def flatten_samples(self, column: NDArray[Any]) -> FloatArray:
        """Return `column` as a 1D float64 copy, ordered chain by chain."""
        with np.errstate(all="ignore"):
            return np.array(column.T if self.is_ensemble else column, np.float64, order="C").ravel()


def from_data(
    data: Any,
    *,
    names: Sequence[str] | None = None,
    weights: str | ArrayLike | None = None,
    chi2: str | ArrayLike | None = None,
    loglike: str | ArrayLike | None = None,
    labels: Sequence[str] | Mapping[str, str] | None = None,
    name: str = "chain",
    spec: LoadSpec | None = None,
) -> Chain:
    """Build a chain from a copy of `data`.

    `weights`, `chi2` and `loglike` each take an array or the name of a column.
    """
    if chi2 is not None and loglike is not None:
        raise OptionError("loglike", "expected chi2 or loglike, not both")
    axes, columns, notes = _extract_columns(data)
    if names is not None:
        columns = rename_columns(columns, names)
    if labels is not None and not isinstance(labels, Mapping):
        labels = dict(
            zip(columns, _check_per_column_list("labels", labels, len(columns)), strict=True)
        )
    index_names = getattr(getattr(data, "index", None), "names", ())
    for level in {"chain", "walker"}.intersection(index_names).difference(columns):
        columns[level] = np.unique(data.index.get_level_values(level), return_inverse=True)[1]
    if weights is None and "weights" in index_names:
        weights = data.index.get_level_values("weights")  # anesthetic stores them in the index

    def register_column(role: str, value: str | ArrayLike | None) -> str | None:
        if value is None or isinstance(value, str):
            return value
        values = _to_array(value, role)
        if values.shape != axes.shape or values.dtype.kind not in "fiub":
            raise OptionError(
                role,
                f"expected a numeric array of shape {axes.shape}, "
                f"got shape {values.shape} of {values.dtype}",
            )
        while role in columns:
            role += "_"
        columns[role] = values
        return role

    roles = {
        "weights": register_column("weights", weights),
        "likelihood_column": register_column("chi2", chi2) or register_column("loglike", loglike),
        "likelihood": "chi2" if chi2 is not None else None if loglike is None else "loglike",
    }
    spec = (spec or LoadSpec()).with_values({key: value for key, value in roles.items() if value})
    copies = {key: np.array(values) for key, values in columns.items()}
    chain = build_array_chain(None, axes, copies, "arrays", spec, notes, name, labels)
    return override_sampling(chain, spec.sampling)


def build_array_chain(
    request: ReadRequest | None,
    axes: SampleAxes,
    columns: Mapping[str, NDArray[Any]],
    format_name: str,
    spec: LoadSpec,
    notes: Sequence[str] = (),
    name: str | None = None,
    labels: Mapping[str, str] | None = None,
) -> Chain:
    if not columns:
        raise PostermError(f"{request.path if request else name} has no numeric columns")
    check_column_count(len(columns), str(request.path if request else name))
    values = list(columns.values())
    axes, layout = axes.detect_step_axis(values), None
    if len(axes.shape) == 2:
        chain_count, step_count = axes.shape[:: -1 if axes.is_ensemble else 1]
        chain_noun = "walkers" if axes.is_ensemble else "chains"
        notes = [
            *notes,
            f"Took the first two axes as {chain_count:,} {chain_noun} of {step_count:,} steps.",
        ]
        subchains = tile_subchains(
            [str(n + 1) for n in range(chain_count)], [step_count] * chain_count
        )
        layout = RowLayout(
            SamplingMethod.ENSEMBLE if axes.is_ensemble else SamplingMethod.MCMC, subchains
        )
    return build_table_chain(
        request,
        list(columns),
        lambda index: axes.flatten_samples(values[index]),
        values[0].size,
        format=format_name,
        spec=spec,
        name=name,
        labels=[labels.get(key) for key in columns] if labels else None,
        notes=notes,
        layout=layout,
    )


def split_array(array: NDArray[Any]) -> tuple[SampleAxes, dict[str, NDArray[Any]]]:
    """Return the sample axes and columns of `array`, named by field or `x[0]`, `x[1]`, ..."""
    axes = SampleAxes.from_array(array)
    return axes, axes.split_columns("x", array)


def split_named_arrays(
    arrays: Mapping[str, NDArray[Any]],
) -> tuple[SampleAxes, dict[str, NDArray[Any]], list[str]]:
    """Return the sample axes, the columns, and the names of arrays that do not match the axes."""
    numeric = {
        name: array for name, array in arrays.items() if array.ndim and array.dtype.kind in "fiubV"
    }
    if not numeric:
        return SampleAxes((0,)), {}, []
    axes = SampleAxes.from_named_arrays(numeric)
    columns: dict[str, NDArray[Any]] = {}
    for name, array in numeric.items():
        if axes.matches_shape(array):
            columns |= axes.split_columns(name, array)
    return axes, columns, [name for name, array in numeric.items() if not axes.matches_shape(array)]


def rename_columns(
    columns: dict[str, NDArray[Any]], names: Sequence[str]
) -> dict[str, NDArray[Any]]:
    renamed = dict(
        zip(_check_per_column_list("names", names, len(columns)), columns.values(), strict=True)
    )
    if len(renamed) < len(columns):
        raise OptionError("names", f"expected {len(columns)} distinct names, got {len(renamed)}")
    return renamed


def _extract_columns(data: Any) -> tuple[SampleAxes, dict[str, NDArray[Any]], list[str]]:
    # Data frames of pandas, Polars, Arrow and Astropy, without importing any of them.
    keys = data if isinstance(data, Mapping) else getattr(data, "column_names", None)
    keys = getattr(data, "columns", None) if keys is None else keys
    if keys is None:
        return *split_array(_to_array(data, "data")), []
    arrays = {_get_column_name(key): _to_array(data[key], str(key)) for key in keys}
    if len(arrays) < len(keys):
        raise PostermError(f"data: expected {len(keys)} distinct column names, got {len(arrays)}")
    axes, columns, mismatched_names = split_named_arrays(arrays)
    if mismatched_names:
        raise PostermError(
            f"column {mismatched_names[0]}: expected the sample shape {axes.shape}, "
            f"got shape {arrays[mismatched_names[0]].shape}"
        )
    text_names = [name for name, array in arrays.items() if array.dtype.kind not in "fiubV"]
    return (
        axes,
        columns,
        [f"Left out columns of text: {format_name_list(text_names)}."] if text_names else [],
    )


def _get_column_name(key: Any) -> str:
    key = key[0] if isinstance(key, tuple) and key else key  # anesthetic's (name, label)
    return f"x[{key}]" if isinstance(key, int | np.integer) else str(key)


def _to_array(values: Any, source_name: str) -> NDArray[Any]:
    try:
        array = np.asanyarray(values)
    except ValueError as error:
        raise PostermError(
            f"{source_name}: expected an array, got rows of unequal length"
        ) from error
    if isinstance(array, np.ma.MaskedArray) and array.dtype.kind in "fiub":
        return np.where(np.ma.getmaskarray(array), np.nan, array.data)
    if array.dtype == object:
        with suppress(TypeError, ValueError):
            return np.asarray(array, dtype=np.float64)
    return np.asarray(array)


def _check_per_column_list(option_name: str, items: Sequence[str], column_count: int) -> list[str]:
    if isinstance(items, str) or len(items) != column_count:
        actual = repr(items) if isinstance(items, str) else len(items)
        raise OptionError(
            option_name, f"expected a list of {column_count} items, one per column, got {actual}"
        )
    return [str(item) for item in items]
