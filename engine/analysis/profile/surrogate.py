"""The surrogate method's results for a chain, or its reasons for withholding them."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import numpy as np

from posterm.engine.analysis.cache import get_or_compute
from posterm.engine.analysis.profile.envelope import EnvelopeRows
from posterm.engine.analysis.profile.fit import FIT_KEY, ChainFit, get_fit
from posterm.engine.analysis.profile.objective import get_objective
from posterm.engine.analysis.profile.status import PendingError
from posterm.engine.analysis.settings import DEFAULT_SETTINGS, EstimatorSettings
from posterm.engine.analysis.variable_samples import VariableSamples
from posterm.engine.model.chain import Chain
from posterm.engine.stats.profile.dependence import MAX_FREE_COLUMNS
from posterm.engine.stats.profile.profile_1d import Profile1D
from posterm.engine.stats.surrogate.failure import MAX_RMS, Failure, Rejection
from posterm.engine.util.array_types import Range

if TYPE_CHECKING:  # loaded late, since most chains need no fit
    from posterm.engine.analysis.profile.tracing import ProfileTracer
    from posterm.engine.stats.profile.profile_2d import Profile2D

_MIN_CHI2_DECIMALS = 4
_MAX_MINIMUM_CONFLICT = 0.5
_REASONS = {
    Failure.NO_PARAMETERS: "no free parameter varies",
    Failure.TOO_MANY_PARAMETERS: f"χ² is not fitted in over {MAX_FREE_COLUMNS} free parameters",
    Failure.TOO_FEW_ROWS: "a minimum has too few rows to fit χ² in {parameters}",
    Failure.DISCRETE_PARAMETER: "χ² cannot be fitted along a discrete or coarse parameter",
    Failure.POOR_FIT: f"a fit of χ² in {{parameters}} has an rms error of {{rms:.2f}} > {MAX_RMS}",
    Failure.BIASED_FIT: "the fit of χ² has a systematic error near the minimum",
    Failure.ROWS_BELOW_FIT: "some rows are better than the fit of χ² allows",
    Failure.HALVES_DISAGREE: "fits of χ² to two halves of the rows disagree",
    Failure.OUTSIDE_SAMPLES: "the fitted region extends beyond the samples",
    Failure.OPTIMUM_OUTSIDE_SAMPLES: "the fitted minimum lies beyond the samples",
    Failure.UNMODELLED_CUT: "the fit of χ² cannot follow the cut or veto on the rows",
    Failure.NOT_SMOOTH: "the variable is not a smooth function of the free parameters",
    Failure.UNRESOLVED: "the fitted region is too thin to resolve",
}


@dataclass(frozen=True)
class _Optimum:
    reason: str | None = None  # why it is withheld
    min_chi2: float | None = None
    values: tuple[float | None, ...] | None = None


class SurrogateProfile:
    """The profile of `plotted`, which is up to two variables. `chain` must have a likelihood.

    Its results raise PendingError if `settings` defers them.
    """

    def __init__(
        self, chain: Chain, settings: EstimatorSettings, plotted: Sequence[VariableSamples] = ()
    ) -> None:
        self._chain, self._plotted = chain, plotted
        self._deferred_tasks = settings.deferred_tasks

    @property
    def failure_reason(self) -> str | None:
        return self._get_result("optimum", self._compute_optimum).reason

    @property
    def min_chi2(self) -> float | None:
        return self._get_result("optimum", self._compute_optimum).min_chi2

    @property
    def optimum(self) -> tuple[float | None, ...] | None:
        return self._get_result("optimum", self._compute_optimum).values

    def explain_failures(self, thresholds: Sequence[float]) -> tuple[str | None, ...]:
        """Return the reason to withhold the region of each Δχ² threshold, or None."""
        key = "failures", tuple(thresholds)
        return self._get_result(key, lambda: self._check_thresholds(thresholds))

    def build_profile_1d(self) -> Profile1D:
        from posterm.engine.analysis.profile.resampling import resample_curve

        return resample_curve(self._create_tracer().curve, *self._plotted)

    def build_profile_2d(self, spans: tuple[Range, Range] | None) -> Profile2D:
        from posterm.engine.analysis.profile.resampling import resample_plane

        tracer = self._create_tracer()
        return resample_plane(
            tracer.plane, self._plotted, spans, is_transposed=tracer.is_transposed
        )

    def _get_result[T](self, name: Hashable, compute: Callable[[], T]) -> T:
        chain = self._chain
        key = "surrogate", name, tuple(samples.cache_key for samples in self._plotted)
        if (result := chain.cache.get(key)) is not None:
            return cast(T, result)
        fit: ChainFit | None = chain.cache.get(FIT_KEY)
        if self._deferred_tasks is None or (fit and isinstance(fit.result, Rejection)):
            return get_or_compute(chain, key, compute)
        self._deferred_tasks.append(lambda: get_or_compute(chain, key, compute))
        raise PendingError

    def _create_tracer(self) -> ProfileTracer:
        from posterm.engine.analysis.profile.tracing import ProfileTracer

        variables = [samples.variable for samples in self._plotted]
        return ProfileTracer(self._chain, get_fit(self._chain), variables)

    def _explain_invalid_optimum(self) -> str | None:
        if isinstance(result := get_fit(self._chain).result, Rejection):
            return self._format_reason(result.failure, rms=result.rms)
        surrogate = self._create_tracer().surrogate
        if surrogate.failure:
            return self._format_reason(surrogate.failure)
        # Dense rows that stop short of the fitted minimum show a bound that the fit crosses.
        variables = [samples.variable for samples in self._plotted]
        rows = EnvelopeRows(self._chain, DEFAULT_SETTINGS, variables)
        minimum = float(get_objective(self._chain).chi2.min()) + surrogate.min_chi2
        if rows.min_chi2 - minimum > _MAX_MINIMUM_CONFLICT and rows.is_minimum_reliable:
            return self._format_reason(Failure.OPTIMUM_OUTSIDE_SAMPLES)
        return None

    def _compute_optimum(self) -> _Optimum:
        if reason := self._explain_invalid_optimum():
            return _Optimum(reason)
        from posterm.engine.analysis.profile.resampling import AxisMap

        tracer, values = self._create_tracer(), []
        for samples, value in zip(self._plotted, tracer.optimum, strict=True):
            plotted = AxisMap(samples).to_plotted(np.array([value], dtype=np.float64))[0]
            values.append(samples.fixed_value if np.isnan(plotted) else float(plotted))
        best_row_chi2 = float(get_objective(self._chain).chi2.min())
        min_chi2 = round(best_row_chi2 + tracer.surrogate.min_chi2, _MIN_CHI2_DECIMALS)
        if -tracer.surrogate.min_chi2_error < min_chi2 <= 0 <= best_row_chi2:
            min_chi2 = 0.0  # a negative χ² has no p-value, and this one is negative only by error
        return _Optimum(None, min_chi2, tuple(values))

    def _check_thresholds(self, thresholds: Sequence[float]) -> tuple[str | None, ...]:
        if reason := self._explain_invalid_optimum():
            return (reason,) * len(thresholds)
        tracer = self._create_tracer()
        if not all(tracer.coordinates) or any(samples.mass_function for samples in self._plotted):
            return (self._format_reason(Failure.NOT_SMOOTH),) * len(thresholds)
        failures = tracer.find_failures(thresholds)
        return tuple(failure and self._format_reason(failure) for failure in failures)

    def _format_reason(self, failure: Failure, rms: float | None = None) -> str:
        count = len(get_fit(self._chain).parameters)
        parameters = f"{count} free parameter{'s' * (count != 1)}"
        return _REASONS[failure].format(parameters=parameters, rms=rms)
