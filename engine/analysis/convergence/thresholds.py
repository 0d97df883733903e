"""Convergence thresholds, corrected for the number of variables that are tested.

benchmarks/convergence.py measures their false-alarm and detection rates.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

# Vehtari et al. (2021) for chains; emcee's documentation for ensembles.
MAX_R_HAT = 1.01
MIN_ESS = 400
MIN_AUTOCORRELATION_TIMES = 50
# Stationary walkers of length 50 τ have R̂ up to about 1.02; only more indicates stuck walkers.
MAX_WALKER_R_HAT = 1.05

_FAMILY_ERROR_RATE = 0.02  # of the R̂ tests of all variables together
_UNCORRECTED_VARIABLE_COUNT = 4
_GELMAN_RUBIN_MARGIN = 3.5  # a Gaussian matrix's norm exceeds its bound by this with p < 0.003


@dataclass(frozen=True)
class ConvergenceThresholds:
    """One set per run, so that a variable has the same result in every command."""

    variable_count: int

    @property
    def significance_level(self) -> float:
        """The Bonferroni-corrected threshold on the p-value of one variable's R̂."""
        return _FAMILY_ERROR_RATE / max(self.variable_count, 1)

    @property
    def min_ess(self) -> float:
        """A fit to the minimum of `variable_count` estimates of a true ESS of 600."""
        return MIN_ESS * math.pow(self._multiplicity, -0.1)

    @property
    def dependence_margin(self) -> float:
        """The significance, in standard errors, at which an ensemble's walkers are dependent."""
        return 2 * math.pow(self._multiplicity, 0.2)

    @property
    def _multiplicity(self) -> float:
        return max(self.variable_count / _UNCORRECTED_VARIABLE_COUNT, 1)


def compute_max_gelman_rubin(dimension_count: int, chain_weights: Sequence[float]) -> float:
    """Return the maximum R − 1 of stationary chains that have `MIN_ESS` in every direction."""
    if 2 * dimension_count > MIN_ESS:
        return math.inf  # so few samples do not determine the covariance matrix
    degrees_of_freedom = len(chain_weights) - 1
    max_norm = math.sqrt(dimension_count) + math.sqrt(degrees_of_freedom) + _GELMAN_RUBIN_MARGIN
    min_chain_ess = (MIN_ESS - dimension_count) * min(chain_weights) / sum(chain_weights)
    return max_norm**2 / degrees_of_freedom / min_chain_ess
