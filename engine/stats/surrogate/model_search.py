"""The choice, by held-out error, of the scales and the form in which χ² is fitted."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from posterm.engine.stats.regression.greedy import (
    GreedyFit,
    PolynomialFit,
    RegressionProblem,
    RegressionRows,
    mask_first_half,
)
from posterm.engine.stats.regression.polynomial import Polynomial
from posterm.engine.stats.regression.squares import SquaresFit, find_thinnest_quadric
from posterm.engine.stats.surrogate.failure import MAX_RMS
from posterm.engine.stats.surrogate.region import compute_whitener
from posterm.engine.stats.surrogate.residuals import compute_weights
from posterm.engine.stats.surrogate.scaling import Scaling, mask_log_candidates
from posterm.engine.util.array_types import BoolArray, FloatArray
from posterm.engine.util.cpu_count import get_worker_count

_TOLERANCE = 0.01  # of χ²; a closer fit changes no result
_TRIAL_ROUNDS, _SQUARES_TRIAL_ROUNDS = 2, 3
_MAX_SCREENED_DIMENSIONS, _SCREENED_ROW_COUNT, _MIN_SCREENED_GAIN = 10, 700, 0.12
_PROMISING_ERROR, _HOPELESS_ERROR = 0.15, 0.9  # after the trial rounds
_MAX_ERROR_RATIO = 1.25  # of a scale's quadratic, or of a form's trial, to the best one
_MIN_LOG_FRACTION = 0.05  # of the mean: a parameter that reaches zero is not scale-invariant
_MAX_RUNNER_UP_DIMENSIONS = 16  # above this, completing a second form takes seconds
_MAX_SQUARES = 4
_MAX_RIDGE_THICKNESS = 0.15
_HESSIAN_ROW_COUNT = 400


@dataclass(frozen=True, eq=False)
class _Candidate:
    scaling: Scaling
    start_fit: Callable[[RegressionProblem], GreedyFit]
    trial: GreedyFit  # of the first half


@dataclass(frozen=True, eq=False)
class HalfFits:
    scaling: Scaling
    fits: tuple[PolynomialFit, PolynomialFit]  # trained on the first and on the second half


def fit_halves(rows: RegressionRows, is_first: BoolArray) -> HalfFits | float:
    """Return the best fits to `rows`, or the held-out error if no form can succeed.

    The forms are a polynomial in the parameters, one in whitened parameters and their best
    quadratic, and a sum of squares. Positive parameters are also tried on a logarithmic scale.
    """
    candidates: list[_Candidate] = []
    for scaling, quadratic in _fit_quadratics(rows, is_first):
        candidates += _run_trials(scaling, quadratic)
        if candidates[-1].trial.is_exact:
            break
    candidates.sort(key=lambda candidate: candidate.trial.error)
    best_error = candidates[0].trial.error
    if best_error > _HOPELESS_ERROR:
        return best_error
    finalist_count = 2 if rows.points.shape[1] <= _MAX_RUNNER_UP_DIMENSIONS else 1
    finalists = [
        c for c in candidates[:finalist_count] if c.trial.error <= _MAX_ERROR_RATIO * best_error
    ]

    def fit_half(candidate: _Candidate, is_second: bool) -> PolynomialFit:
        fit = candidate.trial
        return _complete_fit(candidate.start_fit(fit.problem.swap_halves()) if is_second else fit)

    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(get_worker_count()) as pool:
        futures = [[pool.submit(fit_half, c, half) for half in (False, True)] for c in finalists]
        results = [
            HalfFits(candidate.scaling, (first.result(), second.result()))
            for candidate, (first, second) in zip(finalists, futures, strict=True)
        ]
    return min(results, key=lambda result: sum(fit.error for fit in result.fits))


def screen_rows(values: FloatArray, chi2: FloatArray) -> float | None:
    """Return the error on a few rows, if it is large and one round of new terms hardly lowers it.

    In few dimensions one round holds enough terms to show whether χ² is smooth.
    """
    if values.shape[1] > _MAX_SCREENED_DIMENSIONS:
        return None
    stride = len(chi2) // _SCREENED_ROW_COUNT + 1
    rows = RegressionRows(values[::stride], chi2[::stride], compute_weights(chi2)[::stride])
    _, quadratic = _fit_quadratics(rows, mask_first_half(len(rows.targets)))[0]
    if (limit := (1 - _MIN_SCREENED_GAIN) * quadratic.error) < _HOPELESS_ERROR:
        return None
    problem, points = quadratic.problem, quadratic.problem.training.points
    whitener = compute_whitener(np.atleast_2d(np.cov(points.T)))
    squares_fit = SquaresFit(problem, [find_thinnest_quadric(points, whitener)[1]])
    error = min(fit.run_rounds(1).error for fit in (quadratic, squares_fit))
    return error if error > limit else None


def _fit_quadratics(
    rows: RegressionRows, is_first: BoolArray
) -> list[tuple[Scaling, PolynomialFit]]:
    """Return the competitive scales with their quadratic fits, the best first."""
    values = rows.points
    results = []
    for mask in _list_log_masks(values):
        scaling = Scaling.from_values(values, mask)
        scaled_rows = replace(rows, points=scaling.standardise(values))
        problem = RegressionProblem.from_mask(scaled_rows, is_first, _TOLERANCE)
        results.append((scaling, fit := PolynomialFit(problem, np.eye(len(mask)))))
        if fit.is_exact:
            break
    results.sort(key=lambda result: result[1].error)
    return [r for r in results if r[1].error <= _MAX_ERROR_RATIO * results[0][1].error]


def _list_log_masks(values: FloatArray) -> list[BoolArray]:
    """Return the distinct sets of columns to try on a logarithmic scale, starting with none."""
    is_positive = mask_log_candidates(values)
    is_clear_of_zero = is_positive & (values.min(axis=0) > _MIN_LOG_FRACTION * values.mean(axis=0))
    points = np.array(
        [
            Scaling.from_values(values, mask).standardise(values)
            for mask in (np.zeros_like(is_positive), is_positive)
        ]
    )
    skewness, log_skewness = np.abs(np.mean(points * points * points, axis=1))
    spans_decades = is_positive & (2 * log_skewness < skewness)
    masks = (
        np.zeros_like(is_positive),
        is_clear_of_zero,
        is_clear_of_zero | spans_decades,
        spans_decades,
    )
    return list({mask.tobytes(): mask for mask in masks}.values())


def _run_trials(scaling: Scaling, fit: PolynomialFit) -> list[_Candidate]:
    """Run the first rounds of each form, until one is exact. `fit` is the plain quadratic."""
    problem, size = fit.problem, len(scaling.mean)
    if fit.run_rounds(_TRIAL_ROUNDS).error < _PROMISING_ERROR:
        fit.run_rounds()
    candidates = [_Candidate(scaling, partial(PolynomialFit, axes=np.eye(size)), fit)]
    if fit.is_exact:
        return candidates
    points = np.concatenate([problem.training.points, problem.held_out.points])
    whitener = compute_whitener(points.T @ points / len(points))
    start_whitened = partial(_start_whitened_fit, whitener=whitener)
    whitened_fit = start_whitened(problem).run_rounds(_TRIAL_ROUNDS)
    candidates.append(_Candidate(scaling, start_whitened, whitened_fit))
    if whitened_fit.is_exact:
        return candidates
    roots = _find_curved_directions(whitened_fit, whitener)
    candidates.append(_try_squares(scaling, problem, roots))
    # No single term helps a fit to a thin, curved ridge, so its shape must come from the samples.
    if min(candidate.trial.error for candidate in candidates) > MAX_RMS:
        thickness, quadric = find_thinnest_quadric(points, whitener)
        if thickness < _MAX_RIDGE_THICKNESS:
            candidates.append(_try_squares(scaling, problem, [quadric, *roots[1:]]))
    return candidates


def _try_squares(
    scaling: Scaling, problem: RegressionProblem, roots: list[FloatArray]
) -> _Candidate:
    start_fit = partial(SquaresFit, initial_roots=roots)
    return _Candidate(scaling, start_fit, start_fit(problem).run_rounds(_SQUARES_TRIAL_ROUNDS))


def _start_whitened_fit(problem: RegressionProblem, whitener: FloatArray) -> PolynomialFit:
    """Return a fit with the best quadratic as a feature, whose powers describe heavy tails."""
    quadratic = PolynomialFit(problem, whitener).to_function().outer
    return PolynomialFit(problem, whitener, _standardise_outputs(quadratic, problem))


def _find_curved_directions(fit: PolynomialFit, whitener: FloatArray) -> list[FloatArray]:
    """Return the linear functions along which the Hessian of `fit` varies most, the most last."""
    points = fit.problem.training.points
    hessians = fit.to_function().compute_hessians(points[:: len(points) // _HESSIAN_ROW_COUNT + 1])
    inverse = np.linalg.inv(whitener)
    hessians = inverse @ (hessians - hessians.mean(axis=0)) @ inverse.T
    _, vectors = np.linalg.eigh((hessians @ hessians).mean(axis=0))
    return [np.append(0, whitener @ vector) for vector in vectors.T[-_MAX_SQUARES:]]


def _complete_fit(fit: GreedyFit) -> PolynomialFit:
    """Run the remaining rounds. The roots of a sum of squares become a polynomial's features."""
    fit.run_rounds()
    if isinstance(fit, PolynomialFit):
        return fit
    assert isinstance(fit, SquaresFit)
    features = _standardise_outputs(fit.roots, fit.problem)
    return PolynomialFit(fit.problem, fit.roots.axes, features).run_rounds()


def _standardise_outputs(polynomial: Polynomial, problem: RegressionProblem) -> Polynomial:
    """Return `polynomial`, whose first term is constant, with zero mean and unit variance."""
    values = polynomial.evaluate(problem.training.points)
    coefficients = polynomial.coefficients.copy()
    coefficients[:, 0] -= values.mean(axis=0)
    stds = np.maximum(values.std(axis=0), problem.tolerance)
    return replace(polynomial, coefficients=coefficients / stds[:, None])
