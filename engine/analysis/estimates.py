"""The profile-likelihood estimates of one variable, added to those of its posterior."""

from functools import cached_property
from typing import Literal

import numpy as np

from posterm.engine.analysis.cache import chain_cached_property, get_or_compute
from posterm.engine.analysis.intervals import Intervals
from posterm.engine.analysis.posterior_estimates import PosteriorEstimates
from posterm.engine.analysis.profile.selection import (
    create_surrogate_profile,
    select_method,
    select_optimum,
)
from posterm.engine.analysis.profile.status import ProfileMethod, ProfileStatus
from posterm.engine.analysis.row_selection import explain_missing_likelihood
from posterm.engine.stats.bounds import Support
from posterm.engine.stats.profile.profile_1d import Profile1D, compute_profile_1d
from posterm.engine.stats.wilks import compute_delta_chi2
from posterm.engine.util.array_types import Range

type EstimateName = Literal["best_fit", "mean", "std", "median", "mode"]

_BOUND_SNAP_FRACTION = 0.01  # of an interval's length


class MarginalEstimates(PosteriorEstimates):
    def get_estimate(self, name: EstimateName) -> float | None:
        match name:
            case "best_fit":
                return self.optimum
            case "mean":
                return self.mean
            case "std":
                return self.std
            case "median":
                return self.median
            case "mode":
                return self.mode

    @property
    def best_fit(self) -> float | None:
        """The value in the best row."""
        return self.samples.best_fit

    @property
    def optimum(self) -> float | None:
        """The best-fit value that tables and markers show."""
        return self.fixed_value if self._is_fixed_at_optimum else self._selected_optimum[1]

    @property
    def surrogate_best_fit(self) -> float | None:
        method, value = self._selected_optimum
        return value if method is ProfileMethod.SURROGATE else None

    @property
    def _is_fixed_at_optimum(self) -> bool:
        return self.fixed_value is not None and self.fixed_value == self.best_fit

    @cached_property
    def _selected_optimum(self) -> tuple[ProfileMethod | None, float | None]:
        return select_optimum(self.samples, self.settings)

    @chain_cached_property
    def no_profile_reason(self) -> str | None:
        """The reason that there is no profile likelihood to draw, if there is none."""
        if reason := explain_missing_likelihood(self.chain):
            return self.chain.withheld_reason or reason
        if reason := self.samples.fixed_message:
            return reason
        if self.full_range is None:
            return self.samples.underflow_message or self.samples.no_values_message
        if len(self._near_optimum_samples[0]):
            return None
        return f"{self.samples.no_values_message} near the best fit"

    @cached_property
    def profile_status(self) -> ProfileStatus:
        if reason := self.no_profile_reason:
            return ProfileStatus(None, (False,) * len(self.settings.levels), reason)
        return select_method(
            [self.samples], self.settings, self._is_envelope_reliable, self._measure_widths
        )

    def _is_envelope_reliable(self, threshold: float) -> bool:
        from posterm.engine.stats.profile.envelope_check import is_interval_reliable

        near_optimum = self._envelope_rows.near_optimum
        return is_interval_reliable(
            near_optimum,
            self.values[near_optimum.rows],
            self._envelope,
            threshold,
            self.samples.declared_support,
        )

    def _measure_widths(self, threshold: float) -> tuple[float, ...]:
        profiles = self._surrogate_profile, self._envelope
        return tuple(float(np.diff(p.find_intervals(threshold)).sum()) for p in profiles)

    @property
    def profile_caveat(self) -> str | None:
        """The reason that a profile which can be drawn has a withheld or unreliable level."""
        if self.no_profile_reason:
            return None
        if self.settings.profile_method == "samples":
            return self.discrete_caveat or self._envelope_rows.explain_sparsity(1)
        return self.profile_status.reason or self.discrete_caveat

    @property
    def discrete_caveat(self) -> str | None:
        if self.samples.mass_function is None:
            return None
        return f"{self.variable.name} is discrete, so Wilks' confidence levels do not apply to it"

    @property
    def profile(self) -> Profile1D | None:
        """The curve to draw: the envelope, unless the method is the surrogate."""
        if self.profile_status.method is ProfileMethod.SURROGATE:
            return self._surrogate_profile
        return None if self.no_profile_reason else self._envelope

    @chain_cached_property
    def _surrogate_profile(self) -> Profile1D:
        return create_surrogate_profile(
            self.chain, self.settings, [self.samples]
        ).build_profile_1d()

    @chain_cached_property
    def _envelope(self) -> Profile1D:
        assert self.full_range is not None
        return compute_profile_1d(
            self.values,
            self._envelope_rows.delta_chi2,
            self._near_optimum_samples,
            self.full_range,
            self.settings.bins,
        )

    @property
    def confidence(self) -> tuple[Intervals, ...]:
        """The confidence region at each level, by Wilks' theorem.

        It is empty if every level is withheld. A single withheld level has no segments.
        """
        return () if self.profile_status.method is None else self.drawn_confidence

    @cached_property
    def drawn_confidence(self) -> tuple[Intervals, ...]:
        """`confidence` or, if every level is withheld, the envelope's uncalibrated intervals."""
        if self.no_profile_reason:
            return ()
        status = self.profile_status
        return tuple(
            Intervals(level, self._find_segments(level) if passed or not status.method else ())
            for level, passed in zip(self.settings.levels, status.passed, strict=True)
        )

    def _find_segments(self, level: float) -> tuple[Range, ...]:
        threshold = compute_delta_chi2(level, 1)

        def find_uncached() -> tuple[Range, ...]:
            if masses := self.samples.mass_function:
                values, delta_chi2 = self._near_optimum_samples
                return masses.group_values(values[delta_chi2 <= threshold])
            assert self.profile is not None
            return _find_confidence_segments(self.profile, threshold, self.samples.declared_support)

        key = "confidence", self.cache_key, level, self.profile_status.method
        return get_or_compute(self.chain, key, find_uncached)


def _find_confidence_segments(
    profile: Profile1D, max_delta_chi2: float, support: Support
) -> tuple[Range, ...]:
    """Return the segments within `max_delta_chi2`, snapped to any nearby bound of `support`."""
    segments = np.array(profile.find_intervals(max_delta_chi2)).reshape(-1, 2)
    for index, bound in ((0, support.lower), (-1, support.upper)):
        grid_edge = profile.x[index]
        if len(segments) and bound is not None and segments[index, index] == grid_edge:
            total_length = (segments[:, 1] - segments[:, 0]).sum()
            if abs(bound - grid_edge) <= _BOUND_SNAP_FRACTION * total_length:
                segments[index, index] = bound
    return tuple(map(tuple, segments.tolist()))
