"""The surrogate of χ² in one mode: two fits to separate rows, each tested on the other's."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from posterm.engine.stats.regression.greedy import RegressionRows, mask_first_half, start_sparse_fit
from posterm.engine.stats.regression.polynomial import NestedPolynomial
from posterm.engine.stats.surrogate.failure import MAX_RMS, Failure, Rejection
from posterm.engine.stats.surrogate.model_search import HalfFits, fit_halves
from posterm.engine.stats.surrogate.region import SampledRegion, find_region
from posterm.engine.stats.surrogate.residuals import (
    compute_weights,
    fit_residual_line,
    has_local_structure,
)
from posterm.engine.stats.surrogate.rows import mask_near_rows
from posterm.engine.stats.surrogate.scaling import Scaling
from posterm.engine.util.array_types import FloatArray, IntArray

_SKETCH_SIZE = 32
_TERM_TOLERANCE = 1e-3  # of χ²
_STRUCTURE_ROW_COUNT = 1500
_CALIBRATION_FRACTION, _MAX_CALIBRATION_SLOPE = 0.1, 0.2
_MIN_CALIBRATION_ROWS = 200


class Prediction(NamedTuple):
    chi2: FloatArray  # (half, point)
    error_ratio: FloatArray  # √leverage: the error of the fit, relative to that at a typical row


@dataclass(frozen=True, eq=False)
class Mode:
    """χ² is measured from the chain's best row, and parameters are standardised by `scaling`."""

    rows: IntArray  # of the fitted matrix
    scaling: Scaling
    points: FloatArray
    chi2: FloatArray
    residuals: FloatArray  # each from the fit that did not see the row
    rms: float  # of the residuals near the minimum
    overall_rms: float
    region: SampledRegion
    fits: tuple[NestedPolynomial, ...]  # of each half, with the sketch of its leverage
    hidden_count: float = 0  # of parameters that are not stored, and over which χ² is minimised
    removed_terms: tuple[NestedPolynomial, ...] = ()  # are subtracted from the fits

    @property
    def is_quadratic(self) -> bool:
        return all(function.degree <= 2 for function in (*self.fits, *self.removed_terms))

    def predict(self, points: FloatArray) -> Prediction:
        outputs = np.array([fit.evaluate(points) for fit in self.fits])
        chi2 = outputs[:, :, 0] - sum(term.evaluate(points)[:, 0] for term in self.removed_terms)
        return Prediction(chi2, np.sqrt(np.square(outputs[:, :, 1:]).mean(axis=(0, 2))))

    def compute_gradients(self, points: FloatArray) -> FloatArray:
        """Return the gradients of the mean of the two fits."""
        first, second = (fit.compute_gradients(points) for fit in self.fits)
        return (first + second) / 2 - sum(t.compute_gradients(points) for t in self.removed_terms)

    def estimate_hessians(self, points: FloatArray) -> FloatArray:
        """Return the Hessians of one fit, which are close enough for Newton's method."""
        hessians = self.fits[0].compute_hessians(points)
        for term in self.removed_terms:
            hessians -= term.compute_hessians(points)
        return hessians

    def without_term(self, values: FloatArray) -> Mode:
        """Return the mode less a constraint term, which has `values` in the mode's rows."""
        rows = RegressionRows(self.points, values, np.ones(len(values)))
        function = start_sparse_fit(rows, _TERM_TOLERANCE).run_rounds().to_function()
        return replace(self, chi2=self.chi2 - values, removed_terms=(*self.removed_terms, function))


def fit_mode(
    rows: IntArray, values: FloatArray, chi2: FloatArray, bounds: FloatArray
) -> Mode | Rejection:
    """Return the surrogate of `rows`, unless held-out rows reject it.

    See `FitInput` for the other parameters.
    """
    values, chi2 = values[rows], chi2[rows]
    weights = compute_weights(chi2)
    is_first = mask_first_half(len(rows))
    result = fit_halves(RegressionRows(values, chi2, weights), is_first)
    if not isinstance(result, HalfFits):
        return Rejection(Failure.POOR_FIT, result)
    points = result.scaling.standardise(values)
    fits = tuple(fit.to_function(_SKETCH_SIZE) for fit in result.fits)
    residuals = chi2.copy()
    for fit, is_held_out in zip(fits, (~is_first, is_first), strict=True):
        residuals[is_held_out] -= fit.evaluate(points[is_held_out])[:, 0]
    rms = math.sqrt(np.mean(residuals[mask_near_rows(chi2)] ** 2))
    if not rms <= MAX_RMS:
        return Rejection(Failure.POOR_FIT, rms)
    overall_rms = max(rms, math.sqrt(np.average(residuals**2, weights=weights**2)))
    # Terms that the fit lacks shift and tilt it near the minimum, as the best rows show.
    predictions = chi2 - residuals
    row_count = max(_MIN_CALIBRATION_ROWS, int(_CALIBRATION_FRACTION * len(rows)))
    offset, slope = fit_residual_line(predictions, residuals, rms, row_count).coefficients
    residuals -= offset + slope * predictions
    region = find_region(points, chi2, result.scaling.standardise(bounds))
    best_rows = np.argsort(predictions)[:_STRUCTURE_ROW_COUNT]
    if abs(slope) > _MAX_CALIBRATION_SLOPE or has_local_structure(
        points[best_rows] @ region.whitener, residuals[best_rows], is_first[best_rows]
    ):
        return Rejection(Failure.BIASED_FIT)
    return Mode(
        rows=rows,
        scaling=result.scaling,
        points=points,
        chi2=chi2,
        residuals=residuals,
        rms=rms,
        overall_rms=overall_rms,
        region=region,
        fits=tuple(fit.rescale(1 + slope, offset) for fit in fits),
    )
