"""The posterior and profile-likelihood estimates of a pair of variables, computed lazily."""

from collections.abc import Hashable
from functools import cached_property

import numpy as np

from posterm.engine.analysis.cache import chain_cached_property, get_or_compute
from posterm.engine.analysis.intervals import Contour
from posterm.engine.analysis.marginal import Marginal
from posterm.engine.analysis.profile.envelope import EnvelopeRows
from posterm.engine.analysis.profile.selection import (
    create_surrogate_profile,
    select_joint_optimum,
    select_method,
)
from posterm.engine.analysis.profile.status import ProfileMethod, ProfileStatus
from posterm.engine.analysis.row_selection import (
    WeightedRows,
    get_fit_scores,
    select_valid_weighted_rows,
    select_weighted_rows,
)
from posterm.engine.analysis.settings import DEFAULT_SETTINGS, EstimatorSettings, VariableRef
from posterm.engine.analysis.variable_samples import explain_low_ess
from posterm.engine.model.chain import Chain
from posterm.engine.stats.credible import trace_credible_regions
from posterm.engine.stats.density.histogram import compute_histogram_2d
from posterm.engine.stats.density.kde import estimate_density_2d
from posterm.engine.stats.density.mixed import MAX_STRIPS, estimate_mixed_density
from posterm.engine.stats.density.results import Density2D
from posterm.engine.stats.profile.profile_2d import Profile2D, compute_profile_2d
from posterm.engine.stats.wilks import compute_delta_chi2
from posterm.engine.util.array_types import FloatArray, Range

type _Spans = tuple[Range | None, Range | None]  # of x and y; None covers the entire posterior


def create_joint(
    chain: Chain,
    x_ref: VariableRef,
    y_ref: VariableRef,
    settings: EstimatorSettings = DEFAULT_SETTINGS,
) -> Joint:
    return Joint(Marginal(chain, x_ref, settings), Marginal(chain, y_ref, settings))


class Joint:
    """Cheap to construct: results are stored in `Chain.cache`, and shared by equal instances."""

    def __init__(self, x: Marginal, y: Marginal) -> None:
        self.x, self.y = x, y
        self.chain = x.chain
        self.settings = x.settings
        self.cache_key: Hashable = x.cache_key, y.samples.cache_key

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.x.notes + self.y.notes))

    # Posterior

    @cached_property
    def _weighted_rows(self) -> WeightedRows | None:
        if self.x.samples.is_all_valid and self.y.samples.is_all_valid:
            return select_weighted_rows(self.chain)
        valid_mask = ~(np.isnan(self.x.values) | np.isnan(self.y.values))
        return select_valid_weighted_rows(self.chain, valid_mask)

    @cached_property
    def _weighted_values(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The x values, the y values and the weights of the rows in the joint posterior."""
        rows = self._weighted_rows
        assert rows is not None
        if rows is self.x.samples.weighted_rows:
            return (
                self.x.samples.weighted_values[0],
                self.y.samples.weighted_values[0],
                rows.weights,
            )
        return rows.select_values(self.x.values), rows.select_values(self.y.values), rows.weights

    @chain_cached_property
    def no_posterior_reason(self) -> str | None:
        """The reason that there is no joint density, if there is none."""
        if reason := self.x.no_posterior_reason or self.y.no_posterior_reason:
            return reason
        if self._weighted_rows is None:
            return f"no row has both {self.x.variable.name} and {self.y.variable.name}"
        if self._weighted_rows is self.x.samples.weighted_rows:
            return None
        for marginal, values in zip((self.x, self.y), self._weighted_values, strict=False):
            if values.min() == values.max():
                return f"{marginal.variable.name} is fixed in the rows that have both variables"
        efficiency = min(
            samples.ess / samples.kish_ess for samples in (self.x.samples, self.y.samples)
        )
        return explain_low_ess(self._weighted_rows.kish_ess * efficiency)

    @property
    def density(self) -> Density2D | None:
        return self._get_density((self.x.bin_range, self.y.bin_range))

    def _get_density(self, spans: _Spans) -> Density2D | None:
        x, y = self.x.samples, self.y.samples
        key = "density", x.cache_key, y.cache_key, self.settings.density_key, spans
        return get_or_compute(self.chain, key, lambda: self._estimate_density(spans))

    def _estimate_density(self, spans: _Spans) -> Density2D | None:
        settings, x, y = self.settings, self.x.samples, self.y.samples
        if self.no_posterior_reason:
            return None
        declared_supports, histograms = (
            (x.declared_support, y.declared_support),
            (x.histogram, y.histogram),
        )
        markov_ess = min(filter(None, (x.markov_ess, y.markov_ess)), default=None)
        # Smoothing would put probability between the values of a discrete variable.
        x_layout = x.mass_function.bin_layout if x.mass_function else None
        y_layout = y.mass_function.bin_layout if y.mass_function else None
        if settings.kde and (mixed_density := self._estimate_mixed_density(spans)):
            return mixed_density
        if not settings.kde or x_layout or y_layout:
            return compute_histogram_2d(
                *self._weighted_values,
                bins=settings.bins,
                supports=declared_supports,
                spans=spans,
                histograms=histograms,
                effective_size=markov_ess,
                bin_layouts=(x_layout, y_layout),
            )
        is_reweighted = self.chain.original_weights is not None
        return estimate_density_2d(
            *self._weighted_values,
            bandwidth=settings.bandwidth,
            supports=(x.support, y.support) if is_reweighted else declared_supports,
            detect_bounds=not is_reweighted,
            spans=spans,
            histograms=histograms,
            effective_size=markov_ess,
        )

    def _estimate_mixed_density(self, spans: _Spans) -> Density2D | None:
        """Return None unless exactly one variable is discrete, with few values."""
        x_masses, y_masses = self.x.samples.mass_function, self.y.samples.mass_function
        masses = x_masses or y_masses
        if masses is None or (x_masses and y_masses) or masses.bin_layout[1] > MAX_STRIPS:
            return None
        x, y, weights = self._weighted_values
        continuous_samples = self.y.samples if x_masses else self.x.samples
        span = spans[1 if x_masses else 0] or continuous_samples.posterior_range
        assert span is not None  # the variable has a posterior
        density = estimate_mixed_density(
            x if x_masses else y,
            y if x_masses else x,
            weights,
            bin_layout=masses.bin_layout,
            support=continuous_samples.support,
            span=span,
            bandwidth=self.settings.bandwidth,
            efficiency=continuous_samples.ess / continuous_samples.kish_ess,
        )
        return density if x_masses else Density2D(density.y, density.x, density.values.T, False)

    @chain_cached_property
    def credible(self) -> tuple[Contour, ...]:
        """The highest-density region at each level; empty if there is no posterior."""
        if (density := self._get_density((None, None))) is None:
            return ()
        levels = self.settings.levels
        x_has_gaps, y_has_gaps = (
            masses is not None and masses.has_centred_bins
            for masses in (self.x.samples.mass_function, self.y.samples.mass_function)
        )
        paths = trace_credible_regions(
            density, *self._weighted_values, levels, gaps=(x_has_gaps, y_has_gaps)
        )
        return tuple(map(Contour, levels, paths, strict=False))

    @chain_cached_property
    def modes(self) -> tuple[tuple[float, float], ...]:
        density = self._get_density((None, None))
        return () if density is None else density.modes

    # Profile likelihood

    @property
    def no_profile_reason(self) -> str | None:
        return self.x.no_profile_reason or self.y.no_profile_reason

    @property
    def optimum(self) -> tuple[float | None, ...]:
        """The x and y of the best-fit marker."""
        return select_joint_optimum([self.x.samples, self.y.samples], self.settings)[1]

    @cached_property
    def _envelope_rows(self) -> EnvelopeRows:
        return EnvelopeRows(self.chain, self.settings, [self.x.variable, self.y.variable])

    @cached_property
    def profile_status(self) -> ProfileStatus:
        if reason := self.no_profile_reason:
            return ProfileStatus(None, (False,) * len(self.settings.levels), reason)
        plotted = [self.x.samples, self.y.samples]
        return select_method(
            plotted, self.settings, self._is_envelope_reliable, self._measure_areas
        )

    def _is_envelope_reliable(self, threshold: float) -> bool:
        from posterm.engine.stats.profile.envelope_check import is_contour_reliable

        near_optimum = self._envelope_rows.near_optimum
        return is_contour_reliable(
            near_optimum,
            self.x.values[near_optimum.rows],
            self.y.values[near_optimum.rows],
            self._get_envelope(None),
            threshold,
            (self.x.samples.declared_support, self.y.samples.declared_support),
        )

    def _measure_areas(self, threshold: float) -> tuple[float, ...]:
        profiles = self._get_surrogate_map(None), self._get_envelope(None)
        return tuple(profile.measure_area(threshold) for profile in profiles)

    @property
    def profile_caveat(self) -> str | None:
        """The reason that a profile which can be drawn has a withheld or unreliable level."""
        if self.no_profile_reason:
            return None
        discrete_caveat = self.x.discrete_caveat or self.y.discrete_caveat
        if self.settings.profile_method == "samples":
            return discrete_caveat or self._envelope_rows.explain_sparsity(2)
        return self.profile_status.reason or discrete_caveat

    @property
    def profile(self) -> Profile2D | None:
        """The map to draw: the envelope, unless the method is the surrogate."""
        x_range, y_range = self.x.view_range, self.y.view_range
        if self.no_profile_reason or x_range is None or y_range is None:
            return None
        has_bin_limits = self.x.bin_range or self.y.bin_range
        return self._get_profile((x_range, y_range) if has_bin_limits else None)

    def _get_profile(self, spans: tuple[Range, Range] | None) -> Profile2D:
        """Return the profile over `spans` or, if that is None, wherever it is known."""
        if self.profile_status.method is not ProfileMethod.SURROGATE:
            return self._get_envelope(spans)
        return self._get_surrogate_map(spans)

    def _get_surrogate_map(self, spans: tuple[Range, Range] | None) -> Profile2D:
        surrogate = create_surrogate_profile(
            self.chain, self.settings, [self.x.samples, self.y.samples]
        )
        key = "surrogate map", self.cache_key, spans
        return get_or_compute(self.chain, key, lambda: surrogate.build_profile_2d(spans))

    def _get_envelope(self, spans: tuple[Range, Range] | None) -> Profile2D:
        def compute_envelope() -> Profile2D:
            x_range, y_range = spans or (self.x.full_range, self.y.full_range)
            assert x_range is not None
            assert y_range is not None
            return compute_profile_2d(
                self.x.values,
                self.y.values,
                self._envelope_rows.delta_chi2,
                self._envelope_rows.near_optimum.rows,
                (x_range, y_range),
                self.settings.bins,
            )

        return get_or_compute(self.chain, ("envelope", self.cache_key, spans), compute_envelope)

    @property
    def confidence(self) -> tuple[Contour, ...]:
        """The confidence region at each level, by Wilks' theorem.

        It is empty if every level is withheld. A single withheld level has no paths.
        """
        return () if self.profile_status.method is None else self.drawn_confidence

    @cached_property
    def drawn_confidence(self) -> tuple[Contour, ...]:
        """`confidence` or, if every level is withheld, the envelope's uncalibrated contours."""
        if self.no_profile_reason:
            return ()
        status = self.profile_status
        return tuple(
            Contour(level, self._trace_region(level) if passed or not status.method else ())
            for level, passed in zip(self.settings.levels, status.passed, strict=True)
        )

    def _trace_region(self, level: float) -> tuple[FloatArray, ...]:
        threshold = compute_delta_chi2(level, 2)
        key = "confidence", self.cache_key, level, self.profile_status.method
        return get_or_compute(
            self.chain, key, lambda: self._get_profile(None).trace_region(threshold)
        )

    def find_best_row(self, x_range: Range, y_range: Range) -> int | None:
        """Return the row in the box with the best likelihood, else posterior density or weight."""
        chain, x, y = self.chain, self.x.values, self.y.values
        rows = np.flatnonzero((x >= x_range[0]) & (x <= x_range[1]))
        rows = rows[(y[rows] >= y_range[0]) & (y[rows] <= y_range[1])]
        if chain.cut_mask is not None:
            rows = rows[~chain.cut_mask[rows]]
        if (scores := get_fit_scores(chain)) is not None:
            rows = rows[np.isfinite(scores[rows])]
            return int(rows[scores[rows].argmin()]) if len(rows) else None
        if not len(rows):
            return None
        return int(rows[0 if chain.weights is None else chain.weights[rows].argmax()])
