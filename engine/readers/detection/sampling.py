"""Classifying rows as a scan, a Markov chain or independent draws, from their values only."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from posterm.engine.model.chain import Chain, SamplingMethod, tile_subchains
from posterm.engine.readers.detection.conventions import LOG_ZERO
from posterm.engine.readers.detection.density_relation import compute_ranks
from posterm.engine.readers.detection.weight_patterns import (
    are_counts,
    compute_median,
    count_distinct,
)
from posterm.engine.stats.mcmc.burn_in import estimate_transients, is_plateau
from posterm.engine.util.array_types import FloatArray, IntArray

_MIN_ROWS, _MAX_ROWS = 40, 20_000
_REFERENCE_LAG = 20
_SIGNIFICANCE_SIGMAS, _MIN_AUTOCORRELATION = (
    5 * math.sqrt(2),
    0.05,
)  # 5σ for a difference of two lags
_MIN_WALKER_STEPS, _MIN_TRANSIENT_ROWS = 4, 10
_MAX_CHAINS, _MIN_LOG_RATIO = 2000, 13.0
_MIN_SCAN_CHI2_RANGE = 5
_MIN_GRID_POINTS, _MIN_AXIS_POINTS = 9, 3
_MIN_GRID_COVERAGE = 0.5  # a grid may be unfinished, or lack its vetoed points


@np.errstate(all="ignore")  # non-finite values fail every comparison, as they should
def detect_sampling_method(
    parameters: Sequence[FloatArray], chi2: FloatArray | None, is_weighted: bool
) -> tuple[SamplingMethod, int]:
    """Return the sampling method that the row order implies, and the interleaved walker count.

    `is_weighted` is true if the rows have unequal weights.
    """
    columns = [*parameters, *(() if chi2 is None else (chi2,))]
    if is_grid(parameters, chi2):
        return SamplingMethod.DRAWS if is_weighted else SamplingMethod.SCAN, 1
    if any(map(is_sort_key, columns)):
        return SamplingMethod.DRAWS, 1
    if stride := _find_markov_stride(columns):
        return SamplingMethod.MCMC if stride == 1 else SamplingMethod.ENSEMBLE, stride
    # Thinning removes a chain's autocorrelation, but not its burn-in.
    initial_segments = (values[:_MAX_ROWS] for values in columns if not _is_monotonic(values))
    if not is_weighted and any(map(_has_transient, initial_segments)):
        return SamplingMethod.MCMC, 1
    return SamplingMethod.DRAWS, 1


def _has_transient(values: FloatArray) -> bool:
    (transient_length,) = estimate_transients([values], margin=0)
    return transient_length >= _MIN_TRANSIENT_ROWS and not is_plateau(values, transient_length)


@np.errstate(all="ignore")
def count_concatenated_chains(columns: Sequence[FloatArray]) -> int:
    """Return the number of concatenated Markov chains of equal length, from the jumps at joins.

    Within one chain, the tail probability p of a step length is uniform, so −ln p is exponential
    with mean 1. For n joins with mean m, the log-likelihood ratio is n (m − 1 − ln m).
    """
    row_count = len(columns[0]) if columns else 0
    if row_count < 2 * _MIN_ROWS:
        return 1
    sampled_rows = np.arange(1, row_count, row_count // _MAX_ROWS + 1)
    scales = [np.abs(values[sampled_rows] - values[sampled_rows - 1]).mean() for values in columns]

    def measure_step_lengths(rows: IntArray) -> FloatArray:
        steps = [
            np.abs(values[rows] - values[rows - 1]) / scale
            for values, scale in zip(columns, scales, strict=True)
        ]
        return np.asarray(np.nan_to_num(steps, posinf=0).sum(axis=0))

    reference_steps = np.sort(measure_step_lengths(sampled_rows))
    log_ratios = {1: _MIN_LOG_RATIO}
    for chain_count in range(2, min(row_count // _MIN_ROWS, _MAX_CHAINS) + 1):
        if row_count % chain_count == 0:
            steps = measure_step_lengths(np.arange(1, chain_count) * (row_count // chain_count))
            larger_counts = len(reference_steps) + 1 - np.searchsorted(reference_steps, steps)
            # Beyond the 99th percentile, the tail is extrapolated as an exponential.
            extrapolated = math.log(100) * steps / reference_steps[len(reference_steps) * 99 // 100]
            extrapolated = np.where(extrapolated > math.log(100), extrapolated, 0).clip(max=20)
            surprisals = np.maximum(np.log(len(reference_steps) / larger_counts), extrapolated)
            mean = max(float(surprisals.mean()), 1)
            log_ratios[chain_count] = (chain_count - 1) * (mean - 1 - math.log(mean))
    return max(log_ratios, key=log_ratios.__getitem__)


@np.errstate(all="ignore")
def is_uniform_scan(parameters: Sequence[FloatArray], chi2: FloatArray) -> bool:
    """Return whether a parameter is uniform or log-uniform although `chi2` constrains it."""
    rows = np.flatnonzero(chi2 < LOG_ZERO)
    rows = rows[:: len(rows) // _MAX_ROWS + 1]
    for values in parameters if len(rows) >= 2 * _MIN_ROWS else ():
        order = rows[np.argsort(values[rows])]
        if any(map(_is_uniform, (values[order], np.log(values[order])))):
            deciles = np.array_split(chi2[order], 10)
            medians = [compute_median(decile) for decile in deciles]
            scatter = np.mean(
                [compute_median(np.abs(decile - compute_median(decile))) for decile in deciles]
            )
            standard_error = (
                3 * scatter / math.sqrt(len(deciles[0]))
            )  # of a difference of two medians
            if np.ptp(medians) > _MIN_SCAN_CHI2_RANGE + 5 * standard_error:
                return True
    return False


def _is_uniform(ordered: FloatArray) -> bool:
    """Apply a Kolmogorov–Smirnov test for uniformity between the first and last of `ordered`."""
    fractions = (ordered - ordered[0]) / (ordered[-1] - ordered[0])
    distance = np.abs(fractions - np.linspace(0, 1, len(ordered))).max()
    return bool(distance < min(2 / math.sqrt(len(ordered)), 0.1))


def is_sort_key(values: FloatArray) -> bool:
    """Return whether `values` are monotonic and, unlike timestamps, unevenly spaced."""
    values = values[:: len(values) // _MAX_ROWS + 1]
    values = values[np.abs(values) < LOG_ZERO]
    if not _is_monotonic(values) or np.count_nonzero(np.diff(values)) < _MIN_ROWS // 2:
        return False
    linear_values = np.linspace(values[0], values[-1], len(values))
    return bool(np.abs(values - linear_values).max() > 0.1 * np.ptp(values))


def _find_markov_stride(columns: Sequence[FloatArray]) -> int | None:
    """Return the row stride of a walker: 1 for one Markov chain, None for independent rows.

    The variogram is lower at one step than at other lags. An autocorrelation would also respond
    to the trend in a sorted table or a nested run, whereas this variogram ratio does not.
    """
    series = [values[-_MAX_ROWS:] for values in columns]
    series = [compute_ranks(values) for values in series if not _is_monotonic(values)]
    if not series or (row_count := len(series[0])) < _MIN_ROWS:
        return None
    max_ratio = math.exp(-max(_MIN_AUTOCORRELATION, _SIGNIFICANCE_SIGMAS / math.sqrt(row_count)))

    def has_variogram_dip(
        columns: Sequence[FloatArray], lag: int, reference_lags: Sequence[int]
    ) -> bool:
        return any(
            0
            < _measure_variogram(values, lag)
            < max_ratio
            * min(_measure_variogram(values, reference_lag) for reference_lag in reference_lags)
            for values in columns
        )

    # A column with few distinct values may be periodic for other reasons.
    continuous_series = [ranks for ranks in series if count_distinct(ranks) > 10]
    for lag in _list_candidate_strides(continuous_series) if continuous_series else ():
        if has_variogram_dip(continuous_series, lag, (1, lag - 1, lag + 1)):
            return lag
    return 1 if has_variogram_dip(series, 1, (min(_REFERENCE_LAG, row_count // 4),)) else None


def _is_monotonic(values: FloatArray) -> bool:
    is_increase, is_decrease = values[1:] > values[:-1], values[1:] < values[:-1]
    return min(int(is_increase.sum()), int(is_decrease.sum())) <= 0.002 * len(values)


def _measure_variogram(values: FloatArray, lag: int) -> float:
    return float(np.square(values[lag:] - values[:-lag]).mean())


def _list_candidate_strides(series: Sequence[FloatArray]) -> list[int]:
    """Return the first lag at which the autocovariance of the differences peaks, if any."""
    differences = np.diff(np.array(series), axis=1)
    fft_size = 1 << (2 * differences.shape[1]).bit_length()
    power = np.square(np.abs(np.fft.rfft(differences, fft_size))).sum(axis=0)
    autocovariance = np.fft.irfft(power, fft_size)[
        2 : differences.shape[1] // _MIN_WALKER_STEPS + 2
    ]
    return (
        [2 + int(np.argmax(autocovariance >= 0.8 * autocovariance.max()))]
        if autocovariance.max() > 0
        else []
    )


def measure_step_size(samples: FloatArray, axis: int) -> float:
    """Return the mean squared rank difference between neighbours along `axis` of `samples`."""
    ranks = compute_ranks(samples.ravel()).reshape(samples.shape)
    return float(np.square(np.diff(ranks, axis=axis)).mean())


def is_grid(columns: Sequence[FloatArray], chi2: FloatArray | None) -> bool:
    """Return whether a subset of `columns` enumerates a Cartesian product without repeats."""
    row_count = len(columns[0]) if columns else 0
    if row_count < _MIN_GRID_POINTS:
        return False
    axes, has_other_columns = [], False
    for values in columns:
        head = values[:_MAX_ROWS]
        if 2 * (count_distinct(head) - 1) < len(head):
            axes.append(np.unique(values, return_inverse=True))
        elif _is_evenly_spaced(head) and not (len(columns) > 1 and are_counts(head)):
            return chi2 is not None and _are_smooth_series([*columns, chi2])
        else:
            has_other_columns = True
    # Chain and step numbers, whatever their names, also form a grid.
    axes = [
        (levels, codes)
        for levels, codes in sorted(axes, key=lambda axis: len(axis[0]))
        if len(levels) > 1 and not (has_other_columns and _is_consecutive_numbering(levels))
    ]
    cell_indices, cell_count = np.zeros(row_count, np.int64), 1
    for levels, codes in axes:
        cell_indices, cell_count = cell_indices * len(levels) + codes, cell_count * len(levels)
        if cell_count * _MIN_GRID_COVERAGE > row_count:
            return False
        if cell_count >= row_count and np.bincount(cell_indices).max() == 1:
            return len(levels) >= _MIN_AXIS_POINTS
    return False


def _is_consecutive_numbering(levels: FloatArray) -> bool:
    return levels[0] in (0, 1) and bool((np.diff(levels) == 1).all())


def _is_evenly_spaced(values: FloatArray) -> bool:
    """Test for equal steps on a linear or logarithmic scale, with a tolerance for rounding."""
    if not np.isfinite(values).all():
        return False
    for scaled in (values, np.log(values)) if (values > 0).all() else (values,):
        steps = np.diff(scaled)
        if (step := compute_median(steps)) and np.abs(steps / step - 1).max() < 0.2:
            return True
    return False


def _are_smooth_series(columns: Sequence[FloatArray]) -> bool:
    """Return whether all `columns` vary smoothly by row, unlike samples with a timestamp."""
    directions = [np.sign(np.diff(compute_ranks(values[:_MAX_ROWS]))) for values in columns]
    return all((signs[1:] * signs[:-1] < 0).mean() < 0.15 for signs in directions)


def is_optimiser_trace(chi2: FloatArray) -> bool:
    """Return whether `chi2` converges to its minimum; a posterior keeps a scatter of order 1."""
    chi2 = chi2[chi2 < LOG_ZERO]
    if len(chi2) < _MIN_ROWS or _is_monotonic(chi2):
        return False
    delta_chi2, window_size = chi2 - chi2.min(), len(chi2) // 8
    final_excess = delta_chi2[-window_size:]
    is_moving = int(np.count_nonzero(np.diff(final_excess))) > window_size // 4
    return (
        is_moving
        and compute_median(final_excess) < 0.05
        and compute_median(delta_chi2[:window_size]) > 1
    )


def override_sampling(chain: Chain, requested: str) -> Chain:
    """Return `chain` with the `requested` value of --sampling applied."""
    is_markov = chain.sampling in (SamplingMethod.MCMC, SamplingMethod.ENSEMBLE)
    if requested in ("auto", chain.sampling) or (requested == SamplingMethod.MCMC and is_markov):
        return chain
    chain = replace(chain, sampling=SamplingMethod(requested), subchains=(), repeats=None)
    if requested == SamplingMethod.SCAN:
        return replace(chain, raw_weights=None, evidence=None)
    sample_count = chain.row_count - chain.minimiser_row_count
    weights = chain.raw_weights
    if weights is None:
        weights = (np.arange(chain.row_count) < sample_count).astype(np.float64)
    if requested == SamplingMethod.MCMC:
        repeats = weights if are_counts(weights) else None
        chain = replace(chain, subchains=tile_subchains(["1"], [sample_count]), repeats=repeats)
    return replace(chain, raw_weights=weights)
