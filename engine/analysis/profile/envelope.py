"""The rows from which the samples' envelope is built, and the inputs of its checks."""

from collections.abc import Hashable, Sequence

import numpy as np

from posterm.engine.analysis.cache import get_or_compute
from posterm.engine.analysis.profile.objective import get_objective
from posterm.engine.analysis.row_selection import mask_distinct_rows
from posterm.engine.analysis.settings import EstimatorSettings
from posterm.engine.model.chain import Chain, SamplingMethod, Variable
from posterm.engine.stats.profile.reliability.envelope_samples import EnvelopeSamples
from posterm.engine.stats.wilks import compute_delta_chi2
from posterm.engine.util.array_types import FloatArray

_MIN_PROFILE_DELTA_CHI2 = 9.0  # a profile always covers three standard deviations
_DELTA_CHI2_MARGIN = 2.8  # beyond the widest contour
# Distinct samples required inside the 1σ region, by dimension count. A sampler that converges
# on the maximum needs fewer than a Markov chain, whose best fit is itself uncertain.
_MIN_SAMPLES_OPTIMISER = {1: 30, 2: 200}
_MIN_SAMPLES_MCMC = {1: 100, 2: 500}


class EnvelopeRows:
    """The Δχ² of each row in the profile of `plotted`. `chain` must have a likelihood."""

    def __init__(
        self, chain: Chain, settings: EstimatorSettings, plotted: Sequence[Variable] = ()
    ) -> None:
        assert chain.chi2 is not None
        self._chain, self._chi2, self.has_constraints = chain, chain.chi2, False
        self._key: Hashable = None
        if settings.profile_method != "samples":  # the paper's definition has no constraint terms
            objective = get_objective(chain, plotted)
            if objective.has_constraints:
                self._chi2, self.has_constraints = objective.chi2, True
                self._key = frozenset(variable.index for variable in objective.excluded_priors)
        self._max_delta_chi2 = max(
            _MIN_PROFILE_DELTA_CHI2,
            compute_delta_chi2(max(settings.levels), 2) + _DELTA_CHI2_MARGIN,
        )

    @property
    def best_row(self) -> int:
        key = "best row", self._key
        return get_or_compute(self._chain, key, lambda: int(self._chi2.argmin()))

    @property
    def min_chi2(self) -> float:
        return float(self._chi2[self.best_row])

    @property
    def delta_chi2(self) -> FloatArray:
        key = "delta chi2", self._key
        return get_or_compute(self._chain, key, lambda: self._chi2 - self.min_chi2)

    @property
    def near_optimum(self) -> EnvelopeSamples:
        """The distinct rows that the profile covers, by ascending Δχ²."""
        key = "near-optimum rows", self._key, self._max_delta_chi2
        return get_or_compute(self._chain, key, self._select_near_optimum_rows)

    def _select_near_optimum_rows(self) -> EnvelopeSamples:
        chain, delta_chi2 = self._chain, self.delta_chi2
        is_near = delta_chi2 <= self._max_delta_chi2
        rows = np.flatnonzero(is_near & mask_distinct_rows(chain, delta_chi2))
        rows = rows[np.argsort(delta_chi2[rows])]
        return EnvelopeSamples(
            delta_chi2=delta_chi2[rows],
            rows=rows,
            row_count=chain.row_count,
            max_delta_chi2=float(delta_chi2.max(where=delta_chi2 < np.inf, initial=0)),
            is_scan=chain.sampling is SamplingMethod.SCAN,
            is_markov=chain.sampling in (SamplingMethod.MCMC, SamplingMethod.ENSEMBLE),
        )

    @property
    def is_minimum_reliable(self) -> bool:
        from posterm.engine.stats.profile.reliability.minimum_error import is_minimum_reliable

        key = "reliable minimum", self._key, self._max_delta_chi2
        return get_or_compute(self._chain, key, lambda: is_minimum_reliable(self.near_optimum))

    def explain_sparsity(self, dimension_count: int) -> str | None:
        """Return the warning of the "samples" method, if few samples lie near the best fit."""
        max_delta_chi2 = compute_delta_chi2(0.6827, dimension_count)
        count = int(self.near_optimum.delta_chi2.searchsorted(max_delta_chi2, "right"))
        is_optimiser = self._chain.sampling in (SamplingMethod.NESTED, SamplingMethod.SCAN)
        min_counts = _MIN_SAMPLES_OPTIMISER if is_optimiser else _MIN_SAMPLES_MCMC
        if count >= min_counts[dimension_count]:
            return None
        subject = "1 sample has" if count == 1 else f"{count} samples have"
        return (
            f"only {subject} Δχ² < {max_delta_chi2:.2g}: too few for a reliable profile likelihood"
        )
