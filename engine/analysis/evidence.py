"""Bayes factors between runs, from the evidences that their samplers reported."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from posterm.engine.model.chain import Chain

# Jeffreys' scale as it is used in cosmology: the minimum ln B of each grade.
_JEFFREYS_SCALE = ((5, "strong"), (2.5, "moderate"), (1, "weak"), (0, "inconclusive"))


@dataclass(frozen=True)
class BayesFactor:
    """The comparison of two runs. The field names are JSON keys."""

    favoured: str
    other: str
    log_factor: float  # ln Z(favoured) − ln Z(other)
    error: float | None  # the errors of the two ln Z in quadrature

    @property
    def text(self) -> str:
        value = format_log_evidence(self.log_factor, self.error)
        if self.log_factor <= 2 * (self.error or 0):
            strength = "within its error"
        else:
            strength = next(name for minimum, name in _JEFFREYS_SCALE if self.log_factor >= minimum)
        return f"ln B = {value} for {self.favoured} over {self.other} ({strength})"


def compute_bayes_factors(chains: Sequence[Chain]) -> list[BayesFactor]:
    """Compare the run of highest evidence with every other run that has an evidence."""
    runs = [(chain.name, chain.evidence) for chain in chains if chain.evidence]
    runs.sort(key=lambda run: -run[1].log_z)
    factors = []
    for name, evidence in runs[1:]:
        best_name, best_evidence = runs[0]
        error = None
        if best_evidence.error is not None and evidence.error is not None:
            error = math.hypot(best_evidence.error, evidence.error)
        factors.append(BayesFactor(best_name, name, best_evidence.log_z - evidence.log_z, error))
    return factors


def format_log_evidence(value: float, error: float | None) -> str:
    """Return ln Z or ln B to the second digit of `error`, or to two decimals without an error."""
    if not error or not math.isfinite(error):
        return f"{value:.2f}".replace("-", "−")
    decimals = max(0, 1 - math.floor(math.log10(abs(error))))
    return f"{value:.{decimals}f} ± {error:.{decimals}f}".replace("-", "−")
