"""Wilks' theorem: the Δχ² that bounds a confidence region, and the best fit's p-value."""

import math
from statistics import NormalDist


def compute_delta_chi2(level: float, dimensions: int) -> float:
    """Return the quantile at `level` of the χ² distribution with `dimensions` (1 or 2) d.o.f.

    It is Φ⁻¹((1 − `level`) / 2)² in one dimension and −2 ln(1 − `level`) in two.
    """
    if dimensions == 1:
        return NormalDist().inv_cdf((1 - level) / 2) ** 2
    if dimensions == 2:
        return -2 * math.log1p(-level)
    raise ValueError(f"dimensions must be 1 or 2, got {dimensions}")


def approximate_chi2_quantile(probability: float, dof: float) -> float:
    """Return a quantile of the χ² distribution, by Wilson and Hilferty's cube of a normal."""
    variance = 2 / (9 * dof)
    return dof * max(NormalDist(1 - variance, math.sqrt(variance)).inv_cdf(probability), 0) ** 3


def compute_chi2_p_value(chi2: float, dof: int) -> float | None:
    """Return P(χ² ≥ `chi2`) for `dof` degrees of freedom, or None if `chi2` is negative."""
    from scipy.special import chdtrc

    return float(chdtrc(dof, chi2)) if chi2 >= 0 else None
