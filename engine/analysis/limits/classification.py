"""Classification of a continuous posterior as two-sided, one-sided or unconstrained."""

from dataclasses import dataclass

import numpy as np

from posterm.engine.analysis.cache import get_or_compute
from posterm.engine.analysis.limits.inherited_bounds import (
    find_inherited_bounds,
    has_bounded_variables,
)
from posterm.engine.analysis.variable_samples import VariableSamples
from posterm.engine.stats.bounds import UNBOUNDED, Support
from posterm.engine.stats.limit_kind import BoundaryDensity, LimitKind
from posterm.engine.stats.support_detection import find_pile_up

_MIN_TAIL_ESS = 200  # fewer independent samples do not resolve the tail's density at a bound
_NARROW_LEVEL = 0.5  # at this level, only a bound near the peak truncates the interval
_WIDE_LEVEL = 0.9973  # an inherited bound is searched for only if it would matter at this level


@dataclass(frozen=True)
class BoundaryAnalysis:
    support: Support  # the bounds that a one-sided limit may start from
    declared_support: Support  # from the files or the user, for this variable or a multiple of it
    boundary_density: BoundaryDensity


def classify_limit(samples: VariableSamples, level: float) -> LimitKind:
    """Return the kind of limit to report at `level`.

    With a small ESS the result is two-sided unless a declared bound lies near the peak.
    """
    boundary = analyse_boundaries(samples)
    kind, declared = boundary.boundary_density.classify_limit(level), boundary.declared_support
    if samples.ess >= _MIN_TAIL_ESS:
        return kind
    uses_undeclared_bound = (
        declared.lower is None and kind in (LimitKind.UPPER, LimitKind.UNCONSTRAINED)
    ) or (declared.upper is None and kind in (LimitKind.LOWER, LimitKind.UNCONSTRAINED))
    is_near_peak = (
        boundary.boundary_density.classify_limit(_NARROW_LEVEL) is not LimitKind.TWO_SIDED
    )
    return kind if is_near_peak and not uses_undeclared_bound else LimitKind.TWO_SIDED


def analyse_boundaries(samples: VariableSamples) -> BoundaryAnalysis:
    """Return the bounds of `samples`, and the posterior density at them."""
    key = "boundary analysis", samples.cache_key
    return get_or_compute(samples.chain, key, lambda: _measure_boundaries(samples))


def _measure_boundaries(samples: VariableSamples) -> BoundaryAnalysis:
    histogram, declared, support = samples.histogram, samples.declared_support, samples.support
    pile_up = find_pile_up(histogram)
    can_inherit = declared == UNBOUNDED and not samples.log and has_bounded_variables(samples.chain)
    if support == pile_up == UNBOUNDED and not can_inherit:
        return BoundaryAnalysis(support, declared, BoundaryDensity())
    probabilities = BoundaryDensity.select_probabilities(samples.ess)
    is_interior = (probabilities > 0) & (probabilities < 1)
    unique_probabilities = sorted(set(probabilities[is_interior].tolist()))
    quantiles = np.where(probabilities == 0, *histogram.extent)
    quantiles[is_interior] = np.interp(
        probabilities[is_interior],
        unique_probabilities,
        histogram.compute_quantiles(unique_probabilities),
    )
    if declared.periodic:
        return BoundaryAnalysis(
            support, declared, BoundaryDensity.from_quantiles(probabilities, quantiles, support)
        )

    # Other columns are read only if a bound at an extreme of the samples would matter.
    if can_inherit:
        density_at_extremes = BoundaryDensity.from_quantiles(
            probabilities, quantiles, Support(*histogram.extent)
        )
        if density_at_extremes.has_significant_bound(_WIDE_LEVEL):
            declared = find_inherited_bounds(samples.chain, samples.values)
        if declared != UNBOUNDED:
            support = samples.detect_support(declared)
    if pile_up != UNBOUNDED:
        kind = BoundaryDensity.from_quantiles(probabilities, quantiles, pile_up).classify_limit(
            _NARROW_LEVEL
        )
        if kind is LimitKind.UPPER and support.lower is None:
            support = Support(pile_up.lower, support.upper)
        elif kind is LimitKind.LOWER and support.upper is None:
            support = Support(support.lower, pile_up.upper)
    return BoundaryAnalysis(
        support, declared, BoundaryDensity.from_quantiles(probabilities, quantiles, support)
    )
