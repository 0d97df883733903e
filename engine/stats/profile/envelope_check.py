"""Checks of whether the samples' envelope is close enough to the true profile likelihood.

Each compares an estimate of the typical error (see `reliability`) with a limit that leaves room for
its scatter. `benchmarks/envelope_check.py` measures how often a check passes wrongly. None can
detect a mode that no row approaches.
"""

import numpy as np

from posterm.engine.stats.bounds import Support
from posterm.engine.stats.profile.profile_1d import Profile1D
from posterm.engine.stats.profile.profile_2d import Profile2D
from posterm.engine.stats.profile.reliability.envelope_samples import EnvelopeSamples
from posterm.engine.stats.profile.reliability.lattice_error import (
    estimate_lattice_area_error,
    estimate_lattice_width_error,
    is_lattice_variable,
)
from posterm.engine.stats.profile.reliability.minimum_error import is_minimum_reliable
from posterm.engine.stats.profile.reliability.scatter_error import (
    compute_path_area,
    estimate_scatter_area_error,
    estimate_scatter_width_error,
    is_open_endpoint,
)
from posterm.engine.util.array_types import FloatArray

__all__ = ["EnvelopeSamples", "is_contour_reliable", "is_interval_reliable", "is_minimum_reliable"]

# The errors on a grid are nearly deterministic, so their limits are closer to the tolerances.
_MAX_SCATTER_WIDTH_ERROR, _MAX_LATTICE_WIDTH_ERROR = 0.034, 0.055
_MAX_SCATTER_AREA_ERROR, _MAX_LATTICE_AREA_ERROR = 0.062, 0.08


def is_interval_reliable(
    samples: EnvelopeSamples,
    values: FloatArray,
    profile: Profile1D,
    threshold: float,
    support: Support,
) -> bool:
    """Return whether the total width of `profile`'s intervals at `threshold` is within 8%.

    `values` matches `samples.rows`, and may hold NaN. `support` is the declared bounds.
    """
    if not _can_reach_threshold(samples, threshold):
        return False
    segments = profile.find_intervals(threshold)
    if not segments:
        return False
    if is_lattice_variable(samples, values, threshold):
        error = estimate_lattice_width_error(samples, values, profile, threshold)
        return error <= _MAX_LATTICE_WIDTH_ERROR
    is_whole_range = len(segments) == 1 and all(
        is_open_endpoint(profile, endpoint, threshold) for endpoint in segments[0]
    )
    if is_whole_range and _is_prior_range(samples, support):
        return False
    error = estimate_scatter_width_error(samples, values, profile, threshold, support)
    return error <= _MAX_SCATTER_WIDTH_ERROR


def is_contour_reliable(
    samples: EnvelopeSamples,
    x: FloatArray,
    y: FloatArray,
    profile: Profile2D,
    threshold: float,
    supports: tuple[Support, Support],
) -> bool:
    """Return whether the area of `profile`'s region at `threshold` is within 10%.

    `x` and `y` match `samples.rows`, and may hold NaN. `profile` must cover all of those rows.
    """
    if not _can_reach_threshold(samples, threshold):
        return False
    paths = profile.trace_region(threshold)
    area = sum(map(compute_path_area, paths))
    if not 0 < area < np.inf:
        return False
    if not profile.smoothing_width:  # the cells are the nodes of a grid
        error = estimate_lattice_area_error(samples, (x, y), profile, threshold, area)
        return error <= _MAX_LATTICE_AREA_ERROR
    is_inside = profile.envelope**2 <= threshold
    for axis, support in enumerate(supports):
        if is_inside.any(axis=1 - axis).all() and _is_prior_range(samples, support):
            return False
    error = estimate_scatter_area_error(samples, (x, y), profile, threshold, paths)
    return error <= _MAX_SCATTER_AREA_ERROR


def _can_reach_threshold(samples: EnvelopeSamples, threshold: float) -> bool:
    return samples.max_delta_chi2 > threshold and is_minimum_reliable(samples)


def _is_prior_range(samples: EnvelopeSamples, support: Support) -> bool:
    """Return whether a variable's whole range shows only its prior, and not a scan or a period."""
    return not (samples.is_scan or samples.is_raster or support.periodic)
