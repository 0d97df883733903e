"""Monte Carlo errors of a variable's point estimates and intervals, which cap printed digits."""

import math

import numpy as np

from posterm.engine.analysis.cache import get_or_compute
from posterm.engine.analysis.convergence.variable import diagnose_variable
from posterm.engine.analysis.estimates import EstimateName, MarginalEstimates
from posterm.engine.analysis.intervals import Intervals
from posterm.engine.analysis.profile.selection import select_minimum
from posterm.engine.analysis.profile.status import ProfileMethod
from posterm.engine.analysis.quantile_errors import count_bulk_samples
from posterm.engine.analysis.row_selection import find_best_rows
from posterm.engine.analysis.variable_samples import VariableSamples
from posterm.engine.util.array_types import Range

_BEST_ROW_COUNT = 6
_SURROGATE_OPTIMUM_ERROR = 0.03  # in standard deviations; it does not depend on the best rows
_FULL_RANGE_WIDTH = 6  # in standard deviations, for a scan
_MODE_ERROR_EXPONENT = -1 / 3  # the mode's error is about the peak's half-width × ESS**exponent


def estimate_error(marginal: MarginalEstimates, name: EstimateName) -> float:
    """Return the Monte Carlo standard error of the estimate `name`, or 0 if none applies."""
    if name == "best_fit" and (error := estimate_surrogate_error(marginal)):
        return error
    if not (std := marginal.std):
        return 0.0
    samples = marginal.samples
    match name:
        case "best_fit":
            return min(_estimate_best_fit_error(samples), std)
        case "median":
            return marginal.quantile_estimates[0.5].error
        case "mode":
            return _estimate_mode_error(marginal)
        case "std":
            return std / math.sqrt(2 * count_bulk_samples(samples))
        case "mean":
            if not samples.log and (result := diagnose_variable(samples.chain, samples.variable)):
                return result.mcse_mean
            return std / math.sqrt(count_bulk_samples(samples))


def estimate_surrogate_error(marginal: MarginalEstimates) -> float:
    """Return the error of the surrogate's optimum, or 0 if the best fit is that of a row."""
    if select_minimum(marginal.chain, marginal.settings).method is not ProfileMethod.SURROGATE:
        return 0.0
    if marginal.std:
        return _SURROGATE_OPTIMUM_ERROR * marginal.std
    lower, upper = marginal.full_range or (0, 0)
    return _SURROGATE_OPTIMUM_ERROR * (upper - lower) / _FULL_RANGE_WIDTH


def estimate_endpoint_errors(marginal: MarginalEstimates, region: Intervals) -> Range:
    """Return the errors of the lower and of the upper endpoints of the credible `region`."""
    if marginal.settings.interval != "hdi":
        lower, upper = marginal.get_equal_tail_endpoints(region.level)
        return lower.error, upper.error
    # As for the quantiles of a Gaussian whose central interval is the widest segment.
    half_width = max((high - low for low, high in region.pieces), default=0) / 2
    error = 1.5 * half_width / math.sqrt(count_bulk_samples(marginal.samples))
    return error, error


def _estimate_mode_error(marginal: MarginalEstimates) -> float:
    if (density := marginal.full_density) is None:
        return 0.0
    half_width = 1 / (math.sqrt(2 * math.pi) * float(density.values.max() or math.inf))
    return half_width * math.pow(count_bulk_samples(marginal.samples), _MODE_ERROR_EXPONENT)


def _estimate_best_fit_error(samples: VariableSamples) -> float:
    """Return the median distance from the best row to the next best, which a rerun may prefer."""
    chain = samples.chain
    if chain.best_row is None or chain.best_row >= chain.row_count - chain.minimiser_row_count:
        return 0.0
    rows = get_or_compute(chain, "best rows", lambda: find_best_rows(chain, _BEST_ROW_COUNT))
    distances = np.abs(samples.values[rows[1:]] - samples.values[rows[0]])
    distances = np.sort(distances[~np.isnan(distances)])
    return float(distances[len(distances) // 2]) if len(distances) else 0.0
