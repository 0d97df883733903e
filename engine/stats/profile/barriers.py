"""Detection of statistically significant gaps between the modes of a 1D profile likelihood.

At a given Δχ² level, a gap is the interval between two consecutive samples below that level. It is
a barrier if such samples are much denser on both sides. The test is unbinned, so it detects a
barrier of any width.
"""

import math

import numpy as np

from posterm.engine.util.array_types import FloatArray, IntArray, Range

_LEVELS = (1.0, 2.0, 4.0, 6.0, 9.0)  # of Δχ²
_SIGNIFICANCE = 14.0  # −ln of the false-alarm probability, before correction for the gap count
_MIN_BARRIER_SAMPLES = 8  # independent samples inside a barrier
_MAX_SAMPLES = 4096  # larger sets are thinned to this size for the search
_MAX_TESTS = 64  # intervals searched; each significant gap costs a pass over the rows
_MAX_GAPS = 100  # by each measure of length: only the longest gaps can be significant
_FLANK_SIZES = 2 ** np.arange(1, 13)  # in samples


def estimate_correlation_time(*columns: FloatArray) -> float:
    """Return the rows per independent sample, for the least autocorrelated of `columns`.

    A column that crosses its median at rate r has a lag-1 correlation ρ = cos(πr) on a Gaussian
    scale, so τ = (1 + ρ) / (1 − ρ) = cot²(πr / 2).
    """
    stride = max(len(columns[0]) // _MAX_SAMPLES, 1)
    crossing_rate = 0.0
    for column in columns:
        current, following = column[:-1:stride], column[1::stride]
        usable = np.isfinite(current) & np.isfinite(following)
        if usable.any():
            current, following = current[usable], following[usable]
            median = np.sort(current)[len(current) // 2]
            crossings = (current < median) != (following < median)
            crossing_rate = max(crossing_rate, float(crossings.mean()))
    return math.tan(math.pi / 2 * min(max(crossing_rate, 1e-6), 0.5)) ** -2


def find_barrier_rows(
    values: FloatArray, delta_chi2: FloatArray, near_optimum: tuple[FloatArray, FloatArray]
) -> IntArray:
    """Return the row at the peak of each barrier, by ascending value.

    See `compute_profile_1d` for `near_optimum`.
    """
    correlation_time = estimate_correlation_time(values, delta_chi2)
    stride = max(len(values) // (4 * _MAX_SAMPLES), 1)
    population = np.sort(values[::stride][delta_chi2[::stride] < np.inf])
    levels = [_SublevelSet(near_optimum, level, population, correlation_time) for level in _LEVELS]

    # A flank must not extend across a barrier, or every gap in a sparse interval would be
    # significant. The most significant gap is accepted first, and each side is then searched
    # separately.
    peak_rows: list[int] = []
    spans = [(-math.inf, math.inf)]
    for _ in range(_MAX_TESTS):
        if not spans:
            break
        span = spans.pop()
        candidates = [(*level.find_best_gap(span), level) for level in levels]
        significance, gap, level = max(candidates, key=lambda candidate: candidate[0])
        if significance <= 0:
            continue
        rows = np.flatnonzero((values > gap[0]) & (values < gap[1]))
        rows = rows[delta_chi2[rows] < np.inf]
        if len(rows) >= _MIN_BARRIER_SAMPLES * correlation_time:
            peak_row = _find_peak_row(rows[np.argsort(values[rows])], delta_chi2)
            if delta_chi2[peak_row] > level.max_delta_chi2:  # otherwise the gap is due to thinning
                peak_rows.append(peak_row)
        spans += [(span[0], gap[0]), (gap[1], span[1])]
    return np.array(sorted(peak_rows, key=values.__getitem__), dtype=np.intp)


class _SublevelSet:
    """The distinct values of the samples with Δχ² ≤ `max_delta_chi2`, thinned if numerous."""

    def __init__(
        self,
        near_optimum: tuple[FloatArray, FloatArray],
        max_delta_chi2: float,
        population: FloatArray,
        correlation_time: float,
    ) -> None:
        accepted = near_optimum[0][: near_optimum[1].searchsorted(max_delta_chi2, "right")]
        thinning = max(len(accepted) // _MAX_SAMPLES, 1)
        self.max_delta_chi2 = max_delta_chi2
        self._values = np.unique(accepted[::thinning])
        self._population = population  # sorted values of all samples, for ranks
        self._independent_fraction = min(thinning / correlation_time, 1.0)

    def find_best_gap(self, span: Range) -> tuple[float, Range]:
        """Return the maximum significance above the threshold within `span`, and its gap."""
        x = self._values[(self._values >= span[0]) & (self._values <= span[1])]
        ranks = self._population.searchsorted(x).astype(float)
        gap_indices = np.flatnonzero(np.diff(ranks) > 2)
        if len(gap_indices) > _MAX_GAPS:
            lengths = np.stack(
                [x[gap_indices + 1] / 2 - x[gap_indices] / 2, np.diff(ranks)[gap_indices]]
            )
            gap_indices = gap_indices[np.argpartition(-lengths, _MAX_GAPS)[:, :_MAX_GAPS].ravel()]
        if not len(gap_indices):
            return 0.0, span
        significance = np.minimum(
            *(_measure_flank(x, ranks, gap_indices, direction) for direction in (-1, 1))
        )
        significance *= self._independent_fraction
        significance -= _SIGNIFICANCE + np.log(
            np.minimum(gap_indices + 1, len(x) - 1 - gap_indices)
        )
        best = gap_indices[significance.argmax()]
        return float(significance.max()), (float(x[best]), float(x[best + 1]))


def _measure_flank(
    x: FloatArray, ranks: FloatArray, gap_indices: IntArray, direction: int
) -> FloatArray:
    """Return −ln P(the samples in `direction` all miss the gap), for each of `gap_indices`.

    n samples uniform over a flank and the gap all miss the gap with probability
    (1 + gap / flank)^−n. Lengths are measured both in `x` and in `ranks`.
    """
    flank_start = gap_indices + (direction > 0)
    flank_end = np.clip(flank_start + direction * _FLANK_SIZES[:, None], 0, len(x) - 1)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        ratio = np.fmax(
            (x[gap_indices + 1] - x[gap_indices]) / np.abs(x[flank_end] - x[flank_start]),
            (ranks[gap_indices + 1] - ranks[gap_indices] - 1)
            / (np.abs(ranks[flank_end] - ranks[flank_start]) + 1),
        )
        significance: FloatArray = np.where(
            flank_end == flank_start, 0, np.abs(flank_end - flank_start) * np.log1p(ratio)
        )
    return significance.max(axis=0)


def _find_peak_row(rows: IntArray, delta_chi2: FloatArray) -> int:
    """Return the row with the largest minimum Δχ² among overlapping quarters of sorted `rows`."""
    blocks = np.array_split(rows, 8)
    best_rows = np.array([block[delta_chi2[block].argmin()] for block in blocks])
    pair_best_rows = np.where(
        delta_chi2[best_rows[:-1]] < delta_chi2[best_rows[1:]], best_rows[:-1], best_rows[1:]
    )
    return int(pair_best_rows[delta_chi2[pair_best_rows].argmax()])
