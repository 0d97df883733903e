"""The surrogate of a chain's objective: its inputs, and its caching in memory and on disk."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import compress, islice
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np

from posterm.engine.analysis.cache import get_or_compute
from posterm.engine.analysis.profile.free_parameters import list_free_parameter_sets
from posterm.engine.analysis.profile.objective import get_objective
from posterm.engine.analysis.row_selection import mask_distinct_rows
from posterm.engine.analysis.variable_samples import VariableSamples
from posterm.engine.model.chain import Chain, SamplingMethod, Variable, VariableRole
from posterm.engine.stats.bounds import Support
from posterm.engine.stats.profile.dependence import MAX_FREE_COLUMNS
from posterm.engine.stats.surrogate.failure import Failure, Rejection
from posterm.engine.stats.surrogate.rows import (
    FitInput,
    compute_delta_chi2_limit,
    count_distinct,
    count_required_rows,
    count_row_budget,
    mask_usable_rows,
    select_mode_rows,
    thin_rows,
)
from posterm.engine.util.array_types import BoolArray, FloatArray, IntArray

if TYPE_CHECKING:  # loaded late, since most chains need no fit
    from posterm.engine.stats.surrogate.model import Surrogate

FIT_KEY = "surrogate fit"
_FORMAT_VERSION = 2  # increment when a change to `stats.surrogate` alters a record or a result
_MIN_DISK_CACHE_PARAMETERS = 5  # a smaller fit takes about as long as a cache lookup
_MODE_CAPACITY = 2  # rows are read for this many modes of full size
_VETO_DELTA_CHI2 = 1000.0  # a likelihood can mark a forbidden point by a huge χ²
_MAX_EXCLUDED_ROWS = 20_000
_MAX_HIDDEN_FIT_ELEMENTS = 12_000_000  # about twice the size of the design matrix
# A parameter with fewer distinct values is not treated as continuous.
_MIN_DISTINCT_VALUES, _MIN_GRID_VALUES = 20, 5
_MAX_PROBE_ROWS = 200
_MAX_DISCRETE_COMBINATIONS = 12
_FIT_LOCK = Lock()  # threads that miss the cache together must not each run the fit


@dataclass(frozen=True, eq=False)
class ChainFit:
    parameters: tuple[Variable, ...]
    result: "Surrogate | Rejection"  # noqa: UP037 (`dataclass` would try to resolve it)
    rows: IntArray = field(default_factory=lambda: np.empty(0, np.intp))  # those of `FitInput`
    continuous_parameters: tuple[Variable, ...] = ()  # the surrogate's coordinates
    disk_key: str | None = None  # None if results are not cached on disk
    is_multimodal: bool = False

    def load_or_compute[T](
        self, name: str, inputs: Sequence[FloatArray], compute: Callable[[], T]
    ) -> T:
        """Return the result of `compute`, which depends only on this fit, `name` and `inputs`."""
        return _load_or_compute(self.disk_key and self.disk_key + name, inputs, compute)


def get_fit(chain: Chain) -> ChainFit:
    """Return the fit to the first set of free parameters that passes its checks."""

    def fit_parameter_sets() -> ChainFit:
        fits = []
        for parameters in list_free_parameter_sets(chain):
            fits.append(fit := _fit_parameters(chain, parameters))
            if not isinstance(fit.result, Rejection):
                return fit
        return _fit_posterior_sample(chain, fits[-1]) or fits[0]

    if (fit := chain.cache.get(FIT_KEY)) is not None:
        assert isinstance(fit, ChainFit)
        return fit
    with _FIT_LOCK:
        return get_or_compute(chain, FIT_KEY, fit_parameter_sets)


def list_free_parameters(chain: Chain) -> tuple[Variable, ...]:
    """Return the free parameters. If detection is ambiguous, the fit decides."""
    first, *others = list_free_parameter_sets(chain)
    return get_fit(chain).parameters if others else first


def describe_hidden_parameters(chain: Chain) -> str | None:
    """Return a note if the surrogate allows for parameters that the chain does not store."""
    result = get_fit(chain).result
    if isinstance(result, Rejection) or not (count := round(result.modes[0].hidden_count)):
        return None
    return (
        f"χ² scatters as if about {count} Gaussian parameter{'s' * (count > 1)} were not stored; "
        "profiles are minimised over them too."
    )


def get_fitted_support(chain: Chain, variable: Variable) -> Support:
    """Return the bounds of `variable`. An angle's period is centred on the best row."""
    samples = VariableSamples(chain, variable, log=False)
    if (period := samples.declared_support.period) is None or samples.best_fit is None:
        return samples.declared_support
    half_length = (period[1] - period[0]) / 2
    return Support(samples.best_fit - half_length, samples.best_fit + half_length, periodic=True)


def read_fitted_values(chain: Chain, variable: Variable, rows: IntArray) -> FloatArray:
    """Return `variable` in `rows`, with NaN for non-finite values."""
    values = chain.column(variable)[rows]
    values = np.where(np.abs(values) < 1e300, values, np.nan)
    return get_fitted_support(chain, variable).wrap_values(values) if len(rows) else values


def get_bounds(chain: Chain, variable: Variable) -> FloatArray:
    """Return the lower and upper bound of `read_fitted_values`, with NaN for none."""
    support = get_fitted_support(chain, variable)
    return np.array([support.lower, support.upper], dtype=np.float64)


def _fit_parameters(chain: Chain, parameters: tuple[Variable, ...]) -> ChainFit:
    size = len(parameters)
    if size > MAX_FREE_COLUMNS:
        return ChainFit(parameters, Rejection(Failure.TOO_MANY_PARAMETERS))
    if not size:
        return ChainFit(parameters, Rejection(Failure.NO_PARAMETERS))
    too_few_rows = ChainFit(parameters, Rejection(Failure.TOO_FEW_ROWS))
    if chain.row_count < count_required_rows(size):
        return too_few_rows
    rows, data = _read_fit_input(chain, parameters)
    if len(rows) < count_required_rows(1):
        return too_few_rows
    is_continuous, groups = _group_discrete_values(data.values, chain.sampling)
    if groups is None:
        return ChainFit(parameters, Rejection(Failure.DISCRETE_PARAMETER))
    data = data if is_continuous.all() else data.select_columns(is_continuous)
    if not (mode_rows := select_mode_rows(data, groups)):
        return too_few_rows

    from posterm.engine.stats.surrogate.model_search import screen_rows

    smallest = min(mode_rows, key=len)
    if (error := screen_rows(data.values[smallest], data.chi2[smallest])) is not None:
        return ChainFit(
            parameters, Rejection(Failure.POOR_FIT, error), is_multimodal=len(mode_rows) > 1
        )

    from posterm.engine.stats.surrogate.model import fit_surrogate

    disk_key = None
    if chain.files and chain.source.spec.cache and size >= _MIN_DISK_CACHE_PARAMETERS:
        from posterm.engine.util.record_cache import compute_key

        inputs = groups, data.values, data.chi2, data.bounds, data.excluded_values
        disk_key = compute_key(f"surrogate {_FORMAT_VERSION}", inputs)
    result = _load_or_compute(disk_key, (), lambda: fit_surrogate(data, mode_rows))
    return ChainFit(
        parameters,
        result,
        rows,
        tuple(compress(parameters, is_continuous)),
        disk_key,
        len(mode_rows) > 1,
    )


def _group_discrete_values(
    values: FloatArray, sampling: SamplingMethod
) -> tuple[BoolArray, IntArray | None]:
    """Return the continuous columns, and the number of each row's combination of the others.

    The numbers are None if the combinations cannot be fitted separately.
    """
    is_scan = sampling is SamplingMethod.SCAN
    # A few rows are enough to show that most columns are continuous.
    counts = np.array(
        [count_distinct(column[:: len(column) // _MAX_PROBE_ROWS + 1]) for column in values.T]
    )
    for index in np.flatnonzero(counts < _MIN_DISTINCT_VALUES):
        counts[index] = count_distinct(values[:, index])
    is_continuous = counts >= (_MIN_GRID_VALUES if is_scan else _MIN_DISTINCT_VALUES)
    if is_continuous.all():
        return is_continuous, np.zeros(len(values), np.intp)
    discrete = values[:, ~is_continuous]
    groups = np.unique(discrete, axis=0, return_inverse=True)[1]
    # A scan's few other values may be a coarse grid, with a lower χ² between its nodes.
    is_label = (counts[~is_continuous] <= 2) | (discrete == discrete.round()).all(axis=0)
    is_usable = is_continuous.any() and groups.max() < _MAX_DISCRETE_COMBINATIONS
    return is_continuous, groups if is_usable and (is_label.all() or not is_scan) else None


def _fit_posterior_sample(chain: Chain, rejected: ChainFit) -> ChainFit | None:
    """Return a fit that allows for hidden parameters, if they can explain `rejected`."""
    parameters, weights = rejected.parameters, chain.weights
    is_poor = isinstance(rejected.result, Rejection) and rejected.result.failure is Failure.POOR_FIT
    if weights is None or not is_poor or rejected.is_multimodal:
        return None
    from posterm.engine.stats.surrogate.hidden import fit_with_hidden_parameters
    from posterm.engine.stats.surrogate.model import find_optimum

    chi2 = get_objective(chain).chi2
    rows = np.flatnonzero(weights > 0)
    rows = rows[:: len(rows) * (len(parameters) + 3) ** 2 // _MAX_HIDDEN_FIT_ELEMENTS + 1]
    values = np.array([read_fitted_values(chain, v, rows) for v in parameters]).T
    if not (np.isfinite(values).all() and np.isfinite(chi2[rows]).all()):
        return None
    bounds = np.array([get_bounds(chain, v) for v in parameters]).T
    mode = fit_with_hidden_parameters(
        values, chi2[rows] - chi2.min(), weights[rows] / weights[rows].sum(), bounds
    )
    return None if mode is None else ChainFit(parameters, find_optimum([mode]), rows, parameters)


def _read_fit_input(chain: Chain, parameters: Sequence[Variable]) -> tuple[IntArray, FitInput]:
    """Return the selected rows of the chain, and their contents."""
    chi2 = get_objective(chain).chi2
    min_chi2 = float(chi2.min())
    is_near = chi2 <= min_chi2 + compute_delta_chi2_limit(len(parameters))
    near_rows = np.flatnonzero(is_near & mask_distinct_rows(chain, chi2))
    rows = thin_rows(near_rows, chi2, _MODE_CAPACITY * count_row_budget(len(parameters)))

    is_excluded = chi2 > min_chi2 + _VETO_DELTA_CHI2
    for subchain in chain.subchains:
        is_excluded[subchain.start : subchain.stop] &= not subchain.excluded
    excluded_rows = _drop_other_models(chain, parameters, rows, np.flatnonzero(is_excluded))
    stride = max(len(near_rows) // len(rows), len(excluded_rows) // _MAX_EXCLUDED_ROWS, 1)
    all_rows = np.concatenate([rows, excluded_rows[::stride]])
    all_values = np.array([read_fitted_values(chain, v, all_rows) for v in parameters]).T
    values, excluded_values = np.split(all_values, [len(rows)])
    is_usable = mask_usable_rows(values)
    rows, bounds = rows[is_usable], np.array([get_bounds(chain, v) for v in parameters]).T
    return rows, FitInput(values[is_usable], chi2[rows] - min_chi2, bounds, excluded_values)


def _drop_other_models(
    chain: Chain, parameters: Sequence[Variable], rows: IntArray, excluded_rows: IntArray
) -> IntArray:
    """Return the `excluded_rows` that share each sampled column that is constant in `rows`.

    A cut such as `sign > 0` then removes another model, and no part of the fitted one.
    """
    others = (v for v in chain.variables if v.role is VariableRole.SAMPLED and v not in parameters)
    for variable in islice(others, MAX_FREE_COLUMNS if len(excluded_rows) else 0):
        column = chain.column(variable)
        if column[rows[0]] == column[rows[-1]] and np.ptp(column[rows]) == 0:
            excluded_rows = excluded_rows[column[excluded_rows] == column[rows[0]]]
    return excluded_rows


def _load_or_compute[T](
    prefix: str | None, inputs: Sequence[FloatArray], compute: Callable[[], T]
) -> T:
    if prefix is None:
        return compute()
    from posterm.engine.analysis.profile.records import RECORD_CLASSES
    from posterm.engine.util.record_cache import compute_key, load_or_compute

    return load_or_compute(compute_key(prefix, inputs), compute, RECORD_CLASSES)
