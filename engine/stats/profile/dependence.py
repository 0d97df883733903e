"""Detection of a table's free columns: those that are not functions of earlier columns.

Each column is regressed on the columns before it. A small residual alone does not show that it
is derived, since a free parameter can lie in a narrow valley. But χ² then rises across the valley,
with the square of the residual, whereas it does not depend on the error of a fit.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum, auto
from itertools import islice

import numpy as np

from posterm.engine.util.array_types import BoolArray, FloatArray, IntArray

MAX_FREE_COLUMNS = 60

_CANDIDATE_ROW_COUNT, _ROW_COUNT, _MIN_ROW_COUNT = 6000, 840, 13
_MIN_CURVE_ROWS = 150  # with fewer, a curved model often has the least held-out error by chance
_MAX_DELTA_CHI2 = 50  # above the best row; burn-in would make unrelated columns look correlated
_MAX_MISSING_FRACTION = 0.05  # a free parameter has a value wherever χ² has one
_BATCH_SIZE = 34  # columns tested together
_MAX_DERIVED_BATCHES = 6  # consecutive batches with no free column end the search
_MAX_TERMS_PER_ROW = 0.8
_RIDGE, _SOLVER_BLOCK_SIZE = 1e-12, 32
_POLYNOMIAL_WIDTHS = {2: 32, 3: 8, 4: 5, 7: 3}  # by degree: how many leading columns are fitted
_MAX_ERROR_RATIO = 0.7  # a model replaces a simpler one only if it lowers the error this much
# Held-out errors, relative to the column's mean absolute deviation.
_EXACT_ERROR, _TINY_ERROR, _SMALL_ERROR, _MODERATE_ERROR = 1e-6, 1e-3, 0.03, 0.35
# The rise of χ² with a squared residual, as a fraction of its rise along a typical free direction.
_MIN_FREE_RESPONSE = 0.25
_MAX_PULL = 3.5


class _Verdict(IntEnum):
    DERIVED = auto()
    UNLIKELY = auto()
    DOUBTFUL = auto()
    FREE = auto()


@dataclass(frozen=True, eq=False)
class _Column:
    index: int
    values: FloatArray  # in the selected rows


@dataclass(frozen=True, eq=False)
class _Fit:
    """The best regression of each column on the columns before it."""

    errors: FloatArray
    linear_errors: FloatArray
    residuals: FloatArray  # by column, then row


def find_varying_columns(columns: Iterable[FloatArray], chi2: FloatArray) -> tuple[int, ...]:
    """Return the indices of the `columns` that vary among the rows with finite `chi2`."""
    is_finite = np.isfinite(chi2)
    rows = _sample_rows(is_finite)
    indices = (
        index
        for index, values in enumerate(columns)
        if _is_varying(values[rows]) or _is_varying(values[is_finite])
    )
    return tuple(islice(indices, MAX_FREE_COLUMNS + 1))


def find_free_columns(
    columns: Iterable[FloatArray],
    chi2: FloatArray,
    minus2_log_posterior: FloatArray | None = None,
    *,
    free_columns_first: bool = False,
) -> tuple[tuple[int, ...], ...]:
    """Return the indices of the free `columns`, and larger sets if some are in doubt.

    `columns` is consumed only as far as needed, at most until more than `MAX_FREE_COLUMNS` are
    free. If `free_columns_first` is true, the first derived column ends the set.
    """
    rows = _select_rows(chi2)
    if len(rows) < _MIN_ROW_COUNT:
        return (find_varying_columns(columns, chi2),)
    scores = np.array([s[rows] for s in (chi2, minus2_log_posterior) if s is not None])
    scores = scores[np.isfinite(scores).all(axis=1)]
    candidates = _iter_candidates(columns, rows, scores[0])
    free: list[_Column] = []
    verdicts: dict[int, _Verdict] = {}
    derived_batch_count = 0
    while len(free) <= MAX_FREE_COLUMNS and derived_batch_count < _MAX_DERIVED_BATCHES:
        if not (batch := list(islice(candidates, _BATCH_SIZE))):
            break
        with np.errstate(all="ignore"):
            results = _classify_columns(np.array([c.values for c in (*free, *batch)]), scores)
        verdicts |= zip((column.index for column in batch), results[len(free) :], strict=True)
        new_free = [column for column in batch if verdicts[column.index] is _Verdict.FREE]
        free += new_free
        derived_batch_count = 0 if new_free else derived_batch_count + 1
        if free_columns_first and (len(verdicts) > len(free) + 1 or _Verdict.DERIVED in results):
            break
    return tuple(dict.fromkeys(_list_index_sets(verdicts, free_columns_first)))


def _list_index_sets(
    verdicts: dict[int, _Verdict], free_columns_first: bool
) -> list[tuple[int, ...]]:
    """Return the columns that are free, then those that may be.

    The smallest set is first: a missing parameter makes a fit of χ² fail, unlike a redundant one.
    """
    # Where most columns are rough functions, some of those pass for free, and a fit that varies
    # them independently would profile over models that do not exist.
    counts = Counter(verdicts.values())
    rough_count = counts[_Verdict.DOUBTFUL] + counts[_Verdict.UNLIKELY]
    if not free_columns_first and rough_count <= counts[_Verdict.FREE]:
        return [
            tuple(index for index, verdict in verdicts.items() if verdict >= min_verdict)
            for min_verdict in (_Verdict.FREE, _Verdict.DOUBTFUL, _Verdict.UNLIKELY)
        ]
    stops = [*(index for index in verdicts if verdicts[index] < _Verdict.FREE), math.inf]
    stop_count = 1 + any(i == stops[0] and v > _Verdict.DERIVED for i, v in verdicts.items())
    return [tuple(index for index in verdicts if index < stop) for stop in stops[:stop_count]]


def _sample_rows(mask: BoolArray) -> IntArray:
    """Return some rows of `mask`, in order. A constant stride could alias with a grid's axes."""
    rows = np.flatnonzero(mask)
    if len(rows) <= _CANDIDATE_ROW_COUNT:
        return rows
    counter = np.arange(_CANDIDATE_ROW_COUNT)
    jitter = counter**2 * math.sqrt(2) % 1
    return rows[((counter + jitter) * (len(rows) / _CANDIDATE_ROW_COUNT)).astype(int)]


def _select_rows(chi2: FloatArray) -> IntArray:
    """Return rows near the optimum, in order and without repeats."""
    rows = _sample_rows(np.isfinite(chi2))
    if not len(rows):
        return rows
    with np.errstate(over="ignore"):
        deltas = chi2[rows] - chi2[rows].min()
        # The rounding also thins the cluster of rows on which an optimiser converges.
        for keys in (np.rint(deltas * 1e3), deltas):
            distinct = np.unique(keys, return_index=True)[1]
            if len(distinct) >= _ROW_COUNT:
                break
    if len(distinct) < min(_ROW_COUNT, len(rows)) / 20:  # χ² is coarse or flat
        distinct = np.argsort(deltas, kind="stable")
    near_count = np.count_nonzero(deltas[distinct] <= _MAX_DELTA_CHI2)
    rows = np.sort(rows[distinct[: max(near_count, min(_ROW_COUNT, len(distinct) // 2), 50)]])
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), _ROW_COUNT)).astype(int)]


def _iter_candidates(
    columns: Iterable[FloatArray], rows: IntArray, chi2: FloatArray
) -> Iterator[_Column]:
    for index, column in enumerate(columns):
        values = column[rows]
        if (
            np.isfinite(values).mean() >= 1 - _MAX_MISSING_FRACTION
            and _is_varying(values)
            and not _is_row_counter(values, chi2)
        ):
            yield _Column(index, values)


def _is_varying(values: FloatArray) -> bool:
    values = values[np.isfinite(values)]
    if not len(values):
        return False
    low, high = float(values.min()), float(values.max())
    return high - low > 4 * math.ulp(max(-low, high))


def _is_row_counter(values: FloatArray, chi2: FloatArray) -> bool:
    if (values != np.rint(values)).any() or (values[1:] > values[:-1]).mean() < 0.9:
        return False
    # The axis of a one-dimensional scan also increases, but χ² then has few turning points.
    is_rising = chi2[1:] > chi2[:-1]
    turn_count = np.count_nonzero(is_rising[1:] != is_rising[:-1])
    is_scan_axis = 0 < turn_count < len(chi2) / 10 and 0.05 < is_rising.mean() < 0.95
    return not is_scan_axis and len(set(values.tolist())) > len(values) / 2


def _classify_columns(values: FloatArray, scores: FloatArray) -> list[_Verdict]:
    """Return the verdict on each of `values`; `scores` are χ² and −2 ln P."""
    is_complete = np.isfinite(values).all(axis=0)
    values, scores = values[:, is_complete], scores[:, is_complete]
    if values.shape[1] < _MIN_ROW_COUNT:
        return [_Verdict.FREE] * len(values)
    fit = _fit_earlier_columns(values)
    is_derived = fit.errors < _EXACT_ERROR
    is_derived |= _mask_score_terms(values, scores, fit.linear_errors > _SMALL_ERROR / 10)
    verdicts = np.where(is_derived, _Verdict.DERIVED, _Verdict.FREE)
    # Scatter about a plane, which no curved model reduces, indicates correlated free parameters.
    is_curved = fit.errors < _MAX_ERROR_RATIO * fit.linear_errors.clip(max=1)
    is_suspect = (fit.errors < _SMALL_ERROR) | (is_curved & (len(scores[0]) >= _MIN_CURVE_ROWS))
    if is_suspect[~is_derived].any():
        indices = np.flatnonzero(~is_derived)
        responses, uncertainties = _measure_responses(fit.residuals[indices], scores)
        for index, response, uncertainty in zip(indices, responses, uncertainties, strict=True):
            if is_suspect[index]:
                verdicts[index] = _classify_suspect(fit.errors[index], response, uncertainty)
    return list(map(_Verdict, verdicts.tolist()))


def _classify_suspect(error: float, response: float, uncertainty: float) -> _Verdict:
    if response > max(_MIN_FREE_RESPONSE, 3 * uncertainty):
        return _Verdict.FREE
    if response + 2 * uncertainty < _MIN_FREE_RESPONSE:
        if error < _TINY_ERROR:
            return _Verdict.DERIVED
        return _Verdict.UNLIKELY if error < _SMALL_ERROR else _Verdict.DOUBTFUL
    return _Verdict.DOUBTFUL if error < _MODERATE_ERROR else _Verdict.FREE


def _fit_earlier_columns(values: FloatArray) -> _Fit:
    """Regress each of `values`, and its logarithm, on the earlier ones with several models."""
    column_count, row_count = values.shape
    # Consecutive rows are held out, since those of a Markov chain resemble their neighbours.
    is_held_out = np.arange(row_count) * 24 // row_count % 6 == 3
    training_count = row_count - np.count_nonzero(is_held_out)
    order = np.argsort(is_held_out, kind="stable")
    values = values.take(order, axis=1)
    z = _standardise(values)
    magnitudes = np.abs(values)
    logs = _standardise(
        np.log(np.where(magnitudes > 0, magnitudes, magnitudes.max(axis=1)[:, None]))
    )
    targets = np.concatenate([z, logs])
    deviations = np.abs(targets).mean(axis=1)
    errors, residuals = np.full(column_count, np.inf), z.copy()
    linear_errors = None
    term_limit = int(_MAX_TERMS_PER_ROW * training_count)
    for design, term_counts in _iter_models(z, logs, term_limit):
        misfits = _compute_residuals(design, np.tile(term_counts, 2), targets, training_count)
        model_errors = np.abs(misfits[:, training_count:]).mean(axis=1) / deviations
        for part in (slice(column_count), slice(column_count, None)):
            better = np.flatnonzero(model_errors[part] < _MAX_ERROR_RATIO * errors)
            errors[better], residuals[better] = model_errors[part][better], misfits[part][better]
            linear_errors = errors.copy() if linear_errors is None else linear_errors
    assert linear_errors is not None
    return _Fit(errors, linear_errors, residuals[:, np.argsort(order)])


def _iter_models(
    z: FloatArray, logs: FloatArray, max_term_count: int
) -> Iterator[tuple[FloatArray, IntArray]]:
    """Yield design matrices, simplest first, and how many terms precede each column of `z`."""
    column_count, row_count = z.shape
    constant, indices = np.ones((1, row_count)), np.arange(column_count)
    for basis in ([z], [z, logs], [z, logs, z * z, z * z * z]):
        width = min(column_count, max_term_count // len(basis))
        terms = np.stack(basis, axis=1)[:width].reshape(-1, row_count)
        yield np.concatenate([constant, terms]), 1 + len(basis) * np.minimum(indices, width)
    # Whitening in order keeps each column a function of the same earlier ones.
    leading = z[: min(max(_POLYNOMIAL_WIDTHS.values()), row_count // 2, column_count - 1)]
    covariance = leading @ leading.T / row_count + 1e-10 * np.eye(len(leading))
    whitened = np.linalg.inv(np.linalg.cholesky(covariance)) @ leading
    for degree, max_width in _POLYNOMIAL_WIDTHS.items():
        term_counts = np.array([math.comb(i + degree, i) for i in range(max_width + 1)])
        width = min(len(whitened), int((term_counts[1:] <= max_term_count).sum()))
        if width:
            design = _build_monomials(whitened[:width], degree)
            yield design, term_counts[np.minimum(indices, width)]


def _build_monomials(z: FloatArray, max_degree: int) -> FloatArray:
    """Return the monomials of `z`, ordered so that those of its first k columns come first."""
    terms = np.ones((1, z.shape[1]))
    for degree in range(1, max_degree + 1):
        factors, terms = terms, np.empty((math.comb(len(z) + degree, degree), z.shape[1]))
        terms[0] = 1
        for index, values in enumerate(z):
            start, stop = math.comb(index + degree, degree), math.comb(index + 1 + degree, degree)
            np.multiply(factors[: stop - start], values, out=terms[start:stop])
    return terms


def _compute_residuals(
    design: FloatArray, term_counts: IntArray, targets: FloatArray, training_count: int
) -> FloatArray:
    """Return the residual of each of `targets` from the first `term_counts` terms of `design`.

    The leading block of a Cholesky factor is the factor of the leading terms, so one serves all.
    """
    training = design[:, :training_count]
    gram = training @ training.T
    np.fill_diagonal(gram, gram.diagonal() * (1 + _RIDGE) + _RIDGE)
    factor = np.linalg.cholesky(gram)
    projections = _solve_lower_triangular(factor, training @ targets[:, :training_count].T)
    projections *= np.arange(len(design))[:, np.newaxis] < term_counts
    coefficients = _solve_lower_triangular(factor.T[::-1, ::-1].copy(), projections[::-1])[::-1]
    return np.asarray(targets - coefficients.T.copy() @ design)


def _solve_lower_triangular(matrix: FloatArray, right_sides: FloatArray) -> FloatArray:
    """Solve by blocks, since numpy has no triangular solver and scipy is slow to import."""
    solution = right_sides.copy()
    for start in range(0, len(matrix), _SOLVER_BLOCK_SIZE):
        block = slice(start, start + _SOLVER_BLOCK_SIZE)
        remainder = solution[block] - matrix[block, :start] @ solution[:start]
        solution[block] = np.linalg.inv(matrix[block, block]) @ remainder
    return solution


def _mask_score_terms(values: FloatArray, scores: FloatArray, is_tested: BoolArray) -> BoolArray:
    """Return the mask of the columns that sum to χ² or are a copy of −2 ln P."""
    is_term = np.zeros(len(values), dtype=bool)
    indices = np.flatnonzero(is_tested)
    if not 0 < len(indices) < values.shape[1] / 2:
        return is_term
    z = _standardise(values[indices])
    targets = _standardise(scores)
    coefficients = np.linalg.solve(z @ z.T + 1e-9 * np.eye(len(z)), z @ targets.T).T
    # −2 ln P is linear in a free parameter that has an exponential prior, so only a copy counts.
    for target, weights, max_count in zip(targets, coefficients, (len(z), 1), strict=False):
        if (error := (target - weights @ z).std()) < _TINY_ERROR:
            summands = indices[np.abs(weights) > max(_TINY_ERROR, 30 * error)]
            is_term[summands] |= len(summands) <= min(max_count, len(z) - 1)
    return is_term


def _measure_responses(residuals: FloatArray, scores: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the relative rise of `scores` with each squared residual, and its standard error."""
    # The residuals of a fit can have heavy tails, which would hide the response of the others.
    scales = 1.48 * np.median(np.abs(residuals), axis=1, keepdims=True)
    z = (residuals / scales.clip(min=1e-12)).clip(-_MAX_PULL, _MAX_PULL)
    column_count, row_count = z.shape
    design = np.concatenate([z * z, z, np.ones((1, row_count))])
    if row_count < 1.5 * len(design):
        return np.zeros(column_count), np.full(column_count, np.inf)
    inverse = np.linalg.inv(design @ design.T + 1e-6 * np.eye(len(design)))
    deltas = scores - scores.min(axis=1, keepdims=True)
    coefficients = deltas @ design.T @ inverse
    noise = (deltas - coefficients @ design).std(axis=1, keepdims=True)
    curvatures = coefficients[:, :column_count]
    typical = np.maximum(np.quantile(curvatures, 0.75, axis=1, keepdims=True), 0.5)
    responses = curvatures / typical
    errors = noise * np.sqrt(np.abs(inverse.diagonal()[:column_count])) / typical
    best = (responses - errors).argmax(axis=0), np.arange(column_count)
    return responses[best], errors[best]


def _standardise(values: FloatArray) -> FloatArray:
    # The first division prevents an overflow or underflow of the squares.
    values = values / np.abs(values).max(axis=1, keepdims=True).clip(min=np.finfo(float).tiny)
    values -= values.mean(axis=1, keepdims=True)
    return np.asarray(values / values.std(axis=1, keepdims=True).clip(min=1e-17))
