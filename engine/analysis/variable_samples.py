"""One variable's samples, and the statistics that do not depend on the estimator settings."""

import math
from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np

from posterm.engine.analysis.cache import chain_cached_property, get_or_compute
from posterm.engine.analysis.convergence.variable import estimate_density_ess
from posterm.engine.analysis.row_selection import (
    WeightedRows,
    select_valid_weighted_rows,
    select_weighted_rows,
)
from posterm.engine.formatting.numbers import format_fraction
from posterm.engine.model.chain import Chain, Variable
from posterm.engine.stats import weighted
from posterm.engine.stats.bounds import Support
from posterm.engine.stats.discrete import MassFunction, find_mass_function
from posterm.engine.stats.quantile_histogram import HISTOGRAM_CELL_COUNT, SampleHistogram
from posterm.engine.stats.support_detection import find_reweighted_support, find_support
from posterm.engine.util.array_types import FloatArray, Range

MIN_POSTERIOR_ESS = 25  # a smaller effective sample size gives no density or credible interval
_MAX_MAGNITUDE = 1e300  # samplers write larger values for "undefined"; their differences overflow
_MIN_BINNABLE_RANGE = 1 / _MAX_MAGNITUDE  # the density of a narrower range would overflow
_CONSTANT_TOLERANCE_ULPS = 8  # rounding error that is allowed in a constant column


def explain_low_ess(ess: float) -> str | None:
    """Return the reason that `ess` is too small for a posterior, or None if it is sufficient."""
    if ess >= MIN_POSTERIOR_ESS:
        return None
    return f"too few effective samples ({ess:.3g}) for a posterior"


def _transform_bound_to_log(bound: float | None) -> float | None:
    return math.log10(bound) if bound is not None and bound > 0 else None


def _find_constant(values: FloatArray) -> float | None:
    """Return the common value of `values`, ignoring NaN, or None if they differ."""
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    is_constant = high - low <= _CONSTANT_TOLERANCE_ULPS * math.ulp(high)
    return low + (high - low) / 2 if is_constant else None


class VariableSamples:
    """The samples of a variable or of its log10.

    Per-row arrays are freed with this object; derived results stay in `Chain.cache`.
    A value is valid if it is finite, below 1e300 in magnitude and, with `log`, positive.
    """

    def __init__(self, chain: Chain, variable: Variable, log: bool) -> None:
        self.chain, self.variable, self.log = chain, variable, log
        self.cache_key: Hashable = variable.index, log

    @cached_property
    def declared_support(self) -> Support:
        lower, upper = self.variable.lower, self.variable.upper
        if not self.log:
            return Support(lower, upper, self.variable.periodic)
        return Support(_transform_bound_to_log(lower), _transform_bound_to_log(upper))

    @cached_property
    def _values_and_validity(self) -> tuple[FloatArray, bool]:
        values = np.ascontiguousarray(self.chain.column(self.variable), dtype=np.float64)
        if self.log:
            values = np.log10(values, out=np.full(len(values), np.nan), where=values > 0)
        max_magnitude = float(np.maximum(values.max(initial=0), -values.min(initial=0)))
        if not (is_all_valid := max_magnitude < _MAX_MAGNITUDE):
            values = np.where(np.abs(values) < _MAX_MAGNITUDE, values, np.nan)
        return self.declared_support.wrap_values(values), is_all_valid

    @property
    def values(self) -> FloatArray:
        """The value in every row: NaN where invalid, and wrapped into the period of an angle."""
        return self._values_and_validity[0]

    @property
    def is_all_valid(self) -> bool:
        return self._values_and_validity[1]

    @cached_property
    def weighted_rows(self) -> WeightedRows | None:
        if self.is_all_valid:
            return select_weighted_rows(self.chain)
        return select_valid_weighted_rows(self.chain, ~np.isnan(self.values))

    @cached_property
    def weighted_values(self) -> tuple[FloatArray, FloatArray]:
        """The values and the weights of `weighted_rows`, which must not be None."""
        assert self.weighted_rows is not None
        return self.weighted_rows.select_values(self.values), self.weighted_rows.weights

    @cached_property
    def weights(self) -> FloatArray | None:
        """The weight of every row: renormalised, and zero where the value is invalid."""
        if self.weighted_rows is None:
            return None
        if self.is_all_valid:
            return self.chain.weights
        weights = np.zeros(self.chain.row_count)
        weights[self.weighted_rows.mask] = self.weighted_rows.weights
        return weights

    @chain_cached_property
    def kish_ess(self) -> float:
        """Kish's effective sample size of the valid rows, 1 / Σw²."""
        if self.is_all_valid:
            return self.chain.effective_samples or 0.0
        return 0.0 if self.weighted_rows is None else self.weighted_rows.kish_ess

    @chain_cached_property
    def markov_ess(self) -> float | None:
        """The effective sample size with autocorrelation; None if the rows are independent."""
        ess = estimate_density_ess(self.chain, self.variable)
        return None if ess is None else min(ess, self.kish_ess)

    @property
    def ess(self) -> float:
        """The effective sample size that every threshold is compared with."""
        return self.markov_ess or self.kish_ess

    @chain_cached_property
    def extent(self) -> Range | None:
        """The minimum and maximum valid value in the rows that `--where` does not reject."""
        values = self.values if self.chain.cut_mask is None else self.values[~self.chain.cut_mask]
        low = float(np.fmin.reduce(values, initial=np.nan))
        return None if math.isnan(low) else (low, float(np.fmax.reduce(values)))

    @chain_cached_property
    def fixed_value(self) -> float | None:
        if self.kish_ess < MIN_POSTERIOR_ESS:  # so few weighted rows may be equal by chance
            return None if self.extent is None else _find_constant(np.array(self.extent))
        values = self.weighted_values[0]
        if _find_constant(values[:: len(values) // 8]) is None:
            return None
        return _find_constant(values)

    @chain_cached_property
    def no_posterior_reason(self) -> str | None:
        """The reason that there is no density and no credible interval, if there is none."""
        if self.chain.weights is None:
            return self.chain.withheld_reason or "the chain has no posterior weights"
        if self.weighted_rows is None:
            return self.no_values_message
        return self.fixed_message or self.underflow_message or explain_low_ess(self.ess)

    @chain_cached_property
    def mass_function(self) -> MassFunction | None:
        """The probability of each value, if the variable is discrete and has a posterior."""
        if self.no_posterior_reason or self.declared_support.periodic:
            return None
        if not self.log:
            return find_mass_function(*self.weighted_values)
        linear_masses = VariableSamples(self.chain, self.variable, log=False).mass_function
        return None if linear_masses is None else linear_masses.take_log10()

    @property
    def no_values_message(self) -> str:
        return f"{self.variable.name} has no {'positive' if self.log else 'finite'} values"

    @property
    def fixed_message(self) -> str | None:
        return None if self.fixed_value is None else f"{self.variable.name} is fixed"

    @chain_cached_property
    def underflow_message(self) -> str | None:
        """Set for values near underflow, which have moments and quantiles but no finite density."""
        if np.ptp(self.values[:: self.chain.row_count // 8 + 1]) >= _MIN_BINNABLE_RANGE:
            return None
        if self.extent is None or not 0 < self.extent[1] - self.extent[0] < _MIN_BINNABLE_RANGE:
            return None
        return f"the values of {self.variable.name} are too small to bin; rescale it with --define"

    @chain_cached_property
    def notes(self) -> tuple[str, ...]:
        """A note on the invalid rows that the statistics exclude, if there are any."""
        if self.is_all_valid:
            return ()
        invalid_mask = np.isnan(self.values)
        if self.chain.cut_mask is not None:
            invalid_mask &= ~self.chain.cut_mask
        if self.chain.weights is not None:
            fraction = float(self.chain.weights.sum(where=invalid_mask))
            amount = f"{format_fraction(fraction)} of the weight"
        else:
            fraction = np.count_nonzero(invalid_mask) / max(self.chain.sample_count, 1)
            amount = f"{format_fraction(fraction)} of the rows"
        requirement = "positive" if self.log else "finite"
        note = f"{self.variable.name}: values that are not {requirement} are left out ({amount})"
        return (note,) if fraction else ()

    @chain_cached_property
    def best_fit(self) -> float | None:
        return None if self.chain.best_row is None else self.get_value(self.chain.best_row)

    def get_value(self, row: int) -> float | None:
        """Return the value in `row`, or None if it is invalid."""
        return None if math.isnan(value := self.values[row]) else float(value)

    @chain_cached_property
    def _centred_period(self) -> Range | None:
        """The period that is centred on the circular mean."""
        if (period := self.declared_support.period) is None:
            return None
        centre = weighted.compute_circular_mean(*self.weighted_values, period)
        half_length = (period[1] - period[0]) / 2
        return centre - half_length, centre + half_length

    @cached_property
    def unwrapped_samples(self) -> tuple[FloatArray, FloatArray]:
        """`weighted_values`, with the branch cut of an angle opposite its circular mean."""
        values, weights = self.weighted_values
        return self.unwrap_values(values), weights

    def unwrap_values(self, values: FloatArray) -> FloatArray:
        period = self._centred_period
        return values if period is None else Support(*period, True).wrap_values(values)

    @chain_cached_property
    def moments(self) -> tuple[float, float] | tuple[None, None]:
        """The mean (the circular mean of an angle) and the standard deviation about it."""
        if self.weighted_rows is None:
            return None, None
        if self.fixed_value is not None:
            return self.fixed_value, 0.0
        mean, std = weighted.compute_mean_and_std(*self.unwrapped_samples)
        if self._centred_period is None:
            return mean, std
        circular_mean = sum(self._centred_period) / 2
        return circular_mean, math.hypot(std, mean - circular_mean)

    def compute_quantiles(self, probabilities: Sequence[float] | FloatArray) -> FloatArray:
        """Return the exact quantiles of `unwrapped_samples`, or NaN if there are no weights."""

        def compute_uncached() -> FloatArray:
            if self.weighted_rows is None or self.fixed_value is not None:
                value = np.nan if self.weighted_rows is None else self.fixed_value
                return np.full(len(probabilities), value, dtype=np.float64)
            bulk_range = (
                (0, 1)
                if self.underflow_message
                else self._centred_period or self.histogram.display_range
            )
            return weighted.compute_quantiles(*self.unwrapped_samples, probabilities, bulk_range)

        key = "quantiles", self.cache_key, tuple(probabilities)
        return get_or_compute(self.chain, key, compute_uncached).copy()

    @cached_property
    def histogram(self) -> SampleHistogram:
        def build_without_samples() -> SampleHistogram:
            return SampleHistogram(*self.weighted_values).with_samples(np.empty(0), np.empty(0))

        # A short chain's histogram is cheap to rebuild, and thousands would fill the cache.
        if self.chain.row_count < HISTOGRAM_CELL_COUNT * 4:
            return SampleHistogram(*self.weighted_values)
        histogram = get_or_compute(self.chain, ("histogram", self.cache_key), build_without_samples)
        return histogram.with_samples(*self.weighted_values)

    @chain_cached_property
    def posterior_range(self) -> Range | None:
        if self.no_posterior_reason:
            return None
        if self.mass_function is not None:
            return self.mass_function.display_range
        return self.declared_support.period or self.histogram.display_range

    @chain_cached_property
    def support(self) -> Support:
        """The declared bounds, and those that are detected in the samples."""
        if self.no_posterior_reason:
            return self.declared_support
        return self.detect_support(self.declared_support)

    def detect_support(self, declared_support: Support) -> Support:
        """Return the bounds of `declared_support` that hold, and the edges before reweighting."""
        if (original_weights := self.chain.original_weights) is None:
            return find_support(self.histogram, declared_support, self.markov_ess)
        mask = (original_weights > 0) & ~np.isnan(self.values)
        weights = original_weights[mask]
        original_histogram = SampleHistogram(self.values[mask], weights / weights.sum())
        return find_reweighted_support(
            self.histogram, original_histogram, declared_support, self.markov_ess
        )
