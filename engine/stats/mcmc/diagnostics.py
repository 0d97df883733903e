"""Rank-normalised split R̂ and effective sample sizes (Vehtari et al. 2021), and R − 1."""

import math
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import accumulate, groupby, pairwise
from statistics import NormalDist

import numpy as np

from posterm.engine.stats.mcmc.autocorrelation import ChainBlock, ChainVariances
from posterm.engine.util.array_types import BoolArray, FloatArray, IntArray

_MIN_STEP_COUNT = 4
_TAIL_PROBABILITIES = (0.05, 0.95)
# Longer series are ranked by a histogram, unless one cell exceeds this fraction of the steps.
_MAX_SORTED_SIZE = 100_000
_MAX_CELL_FRACTION = 0.002
# Repeats are expanded up to this many steps (or two per row), and thinned uniformly beyond that.
_MAX_EXPANDED_STEPS = 1 << 21
_BLOCK_ROWS = 1 << 14  # temporaries of this size fit the CPU cache


class StepIndex:
    """The row index of every Markov step, with each chain split into two halves.

    `chains` are ranges of rows; those too short to split are omitted. `repeats` is the number of
    steps per row. `dependence_margin` is in standard errors; see `compute_ess`.
    """

    def __init__(
        self,
        chains: Sequence[slice],
        repeats: FloatArray | None = None,
        *,
        ensemble: bool = False,
        dependence_margin: float = 2,
    ) -> None:
        self.dependence_margin = dependence_margin
        chain_steps = [
            np.arange(chain.start, chain.stop)
            for chain in chains
            if chain.stop - chain.start >= _MIN_STEP_COUNT
        ]
        self.stride = 1
        if repeats is not None:
            max_steps = max(_MAX_EXPANDED_STEPS, 2 * sum(map(len, chain_steps)))
            self.stride = math.ceil(sum(repeats[chain].sum() for chain in chains) / max_steps) or 1
            chain_steps = [
                np.repeat(indices, self._thin_repeats(repeats[indices])) for indices in chain_steps
            ]
        chain_steps = [indices for indices in chain_steps if len(indices) >= _MIN_STEP_COUNT]
        self.ensemble = ensemble and len(chain_steps) > 1
        if self.ensemble:
            min_length = min(map(len, chain_steps))
            chain_steps = [indices[:min_length] for indices in chain_steps]
        self.lengths = [len(indices) for indices in chain_steps]
        self.size = sum(self.lengths)
        self._rows: IntArray | slice = np.concatenate(chain_steps) if chain_steps else slice(0)
        if (
            repeats is None
            and chain_steps
            and chain_steps[-1][-1] - chain_steps[0][0] == self.size - 1
        ):
            self._rows = slice(chain_steps[0][0], chain_steps[0][0] + self.size)

    def _thin_repeats(self, repeats: FloatArray) -> IntArray:
        return np.diff(np.rint(np.cumsum(repeats) / self.stride), prepend=0).astype(np.intp)

    def take_values(self, column: FloatArray) -> FloatArray:
        """Return the value of `column` at each step, with the chains concatenated."""
        return column[self._rows]

    def split_chains(self, series: ChainBlock) -> list[ChainBlock]:
        """Return the half-chains of `series`, without the middle step of an odd-length chain."""
        blocks, start = [], 0
        for length, group in groupby(self.lengths):
            stop = start + length * len(list(group))
            chains = series[start:stop].reshape(-1, length)
            if length % 2:
                chains = np.delete(chains, length // 2, axis=1)
            blocks.append(chains.reshape(-1, length // 2))
            start = stop
        return blocks

    def select_steps(self, mask: BoolArray) -> tuple[StepIndex, IntArray]:
        """Return the steps where `mask` is true, and their indices in a series of all steps."""
        stops = np.cumsum(self.lengths)
        chain_steps = [
            stop - length + np.flatnonzero(mask[stop - length : stop])
            for stop, length in zip(stops, self.lengths, strict=True)
        ]
        chain_steps = [indices for indices in chain_steps if len(indices) >= _MIN_STEP_COUNT]
        if self.ensemble:  # walkers must have equal lengths, so steps are repeated uniformly
            length = self.lengths[0]
            chain_steps = [
                indices[np.arange(length) * len(indices) // length] for indices in chain_steps
            ]
        bounds = accumulate(map(len, chain_steps), initial=0)
        selected = StepIndex(
            [slice(start, stop) for start, stop in pairwise(bounds)],
            ensemble=self.ensemble,
            dependence_margin=self.dependence_margin,
        )
        selected.stride = self.stride
        return selected, np.concatenate(chain_steps) if chain_steps else np.empty(0, np.intp)

    def find_middle_steps(self) -> IntArray:
        """Return the indices of the steps that belong to neither half of their chain."""
        lengths = np.array(self.lengths)
        indices: IntArray = (np.cumsum(lengths) - 1 - lengths // 2)[lengths % 2 == 1]
        return indices

    def compute_ess(self, series: ChainBlock, variances: ChainVariances | None = None) -> float:
        """Return the ESS of `series`, reusing its split-chain `variances` if given."""
        variances = variances or ChainVariances(self.split_chains(series))
        ess = variances.compute_ess()
        if not self.ensemble:
            return ess
        # The ensemble mean is a single Markov chain, so its ESS reflects any dependence between
        # walkers. That estimate is much noisier, so it is used only if significantly lower.
        ensemble_mean = ChainVariances(
            [series.reshape(len(self.lengths), -1).mean(axis=0, keepdims=True)]
        )
        if ensemble_mean.pooled_variance == 0:
            return ess
        mean_ess = ensemble_mean.compute_ess()
        ensemble_ess = mean_ess * variances.pooled_variance / ensemble_mean.pooled_variance
        margin = self.dependence_margin * math.sqrt(12 / mean_ess)
        return ensemble_ess if ensemble_ess * (1 + margin) < ess else ess


class RankDiagnostics:
    """Rank-based diagnostics of `series`, whose values must be finite."""

    def __init__(self, steps: StepIndex, series: FloatArray) -> None:
        self._steps = steps
        self._codes, self._cells, self._distinct_values, self._all_counts = _encode_ranks(series)
        self._counts = self._all_counts.copy()
        middle_codes = self._codes[steps.find_middle_steps()]
        np.subtract.at(self._counts, np.searchsorted(self._cells, middle_codes), 1)

    @cached_property
    def _bulk(self) -> tuple[ChainBlock, ChainVariances]:
        series = self._map_to_steps(_compute_normal_scores(self._counts))
        return series, ChainVariances(self._steps.split_chains(series))

    @cached_property
    def _folded(self) -> ChainVariances:
        cumulative_counts = np.cumsum(self._counts)
        middle_ranks = [(cumulative_counts[-1] - 1) // 2, cumulative_counts[-1] // 2]
        middle = np.searchsorted(cumulative_counts, middle_ranks, side="right")
        distances = np.abs(self._distinct_values - self._distinct_values[middle].mean())
        order = np.argsort(distances, kind="stable")  # a stable sort merges the two sorted runs
        folded = np.empty(len(order), np.intp)
        folded[order] = np.cumsum(np.diff(distances[order], prepend=distances[order[0]]) > 0)
        scores = _compute_normal_scores(np.bincount(folded, self._counts).astype(np.intp))[folded]
        return ChainVariances(self._steps.split_chains(self._map_to_steps(scores)))

    def compute_r_hat(self) -> float:
        """Return the larger of the rank-normalised and the folded split R̂."""
        return max(self._bulk[1].compute_r_hat(), self._folded.compute_r_hat())

    def compute_p_value(self, min_r_hat: float, min_ess: float) -> float:
        """Return the p-value of R̂ under stationarity; an R̂ below `min_r_hat` is not tested."""
        tested = [
            variances
            for variances in (self._bulk[1], self._folded)
            if variances.compute_r_hat() >= min_r_hat
        ]
        return min([1.0, *(2 * variances.compute_p_value(min_ess) for variances in tested)])

    def compute_bulk_ess(self) -> float:
        """Return the ESS of the rank-normalised series."""
        return self._steps.compute_ess(*self._bulk)

    def compute_tail_ess(self) -> float:
        """Return the smaller ESS of the indicators of the 5% and 95% quantiles."""
        ranks = [math.floor(tail * (self._steps.size - 1)) for tail in _TAIL_PROBABILITIES]
        cells = self._cells[np.searchsorted(np.cumsum(self._all_counts), ranks, side="right")]
        return min(
            self._steps.compute_ess((self._codes <= cell).astype(np.float32)) for cell in cells
        )

    def compute_shape_ess(self) -> float:
        """Return the ESS of sin(4πF), with F the empirical CDF.

        It applies to fine structure in the density, which decorrelates faster than the mean.
        """
        probabilities = (np.cumsum(self._counts) - self._counts / 2) / self._counts.sum()
        blocks = self._steps.split_chains(self._map_to_steps(np.sin(4 * np.pi * probabilities)))
        # Centre each chain: chains that disagree still each resolve a part of the density.
        centred = [block - block.mean(axis=1, keepdims=True) for block in blocks]
        return ChainVariances(centred).compute_ess()

    def _map_to_steps(self, code_values: FloatArray) -> ChainBlock:
        table = np.zeros(self._cells[-1] + 1, np.float32)
        table[self._cells] = code_values
        return table.take(self._codes)


def _encode_ranks(series: FloatArray) -> tuple[IntArray, IntArray, FloatArray, IntArray]:
    """Return an order-preserving code per step, and the distinct codes, values and counts."""
    if len(series) > _MAX_SORTED_SIZE:
        sample = np.sort(series[:: len(series) // 1000])
        low, centre, high = sample[[len(sample) // 4, len(sample) // 2, -len(sample) // 4]]
        if high > low:
            codes = _compute_cell_codes(series, centre, high - low)
            counts = np.bincount(codes)
            if counts.max() < _MAX_CELL_FRACTION * len(series):
                cells = np.flatnonzero(counts)
                return codes, cells, cells.astype(np.float64), counts[cells]
    distinct_values, codes, counts = np.unique(series, return_inverse=True, return_counts=True)
    return codes, np.arange(len(distinct_values)), distinct_values, counts


def _compute_cell_codes(series: FloatArray, centre: float, scale: float) -> IntArray:
    """Bin `series` by leading float32 bits: cells are fine near `centre` and cover any tail."""
    codes = np.empty(len(series), np.intp)
    for start in range(0, len(series), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        with np.errstate(over="ignore"):
            offsets = ((series[rows] - centre) / scale).astype(np.float32)
        bits = ((np.abs(offsets) + 1).view(np.int32) - np.float32(1).view(np.int32)) >> 11
        codes[rows] = bits * (1 - 2 * (offsets < 0).view(np.int8))
    codes -= codes.min()
    return codes


def _compute_normal_scores(counts: IntArray) -> FloatArray:
    """Return Blom's score Φ⁻¹((r − 3/8) / (n + 1/4)) for ascending tie groups of size `counts`."""
    cumulative_counts = np.cumsum(counts)
    probabilities = (cumulative_counts - (counts - 1) / 2 - 3 / 8) / (cumulative_counts[-1] + 1 / 4)
    return np.asarray(np.interp(probabilities, *_tabulate_normal_cdf()))


@cache
def _tabulate_normal_cdf() -> tuple[FloatArray, FloatArray]:
    """Return (Φ(z), z) for interpolation, since `NormalDist.inv_cdf` is not vectorised."""
    z = np.linspace(-6.5, 6.5, 2601)
    return np.array(list(map(NormalDist().cdf, z.tolist()))), z


def select_weighted_chains(weights: FloatArray, chains: Sequence[slice]) -> list[slice]:
    """Return the `chains` that have enough rows of non-zero weight to enter R − 1."""
    return [chain for chain in chains if np.count_nonzero(weights[chain]) >= _MIN_STEP_COUNT]


def compute_gelman_rubin(
    columns: Sequence[FloatArray], weights: FloatArray, chains: Sequence[slice]
) -> float | None:
    """Return R − 1, the maximum over directions of var(chain means) / mean(chain variances).

    See Brooks and Gelman (1998). Return None if a column has a non-finite value, since the maximum
    is then unknown.
    """
    chains = select_weighted_chains(weights, chains)
    if len(chains) < 2 or not columns:
        return None
    origin = np.array([[column[weights.argmax()]] for column in columns])
    with np.errstate(all="ignore"):
        moments = [_compute_chain_moments(columns, origin, weights, chain) for chain in chains]
        totals, means, covariances = (np.array(part) for part in zip(*moments, strict=True))
        within_covariance = covariances.mean(axis=0)
        usable = within_covariance.diagonal() > 0
    if not usable.any() or not np.isfinite(within_covariance).all():
        return None
    scale = np.sqrt(within_covariance.diagonal()[usable])
    offsets = (means[:, usable] - totals @ means[:, usable] / totals.sum()) / scale
    eigenvalues, eigenvectors = np.linalg.eigh(
        within_covariance[np.ix_(usable, usable)] / np.outer(scale, scale)
    )
    is_independent = eigenvalues > 1e-10  # a linearly dependent column adds no direction
    whitened = offsets @ eigenvectors[:, is_independent] / np.sqrt(eigenvalues[is_independent])
    return float(np.linalg.norm(whitened, 2) ** 2 / (len(chains) - 1))


def _compute_chain_moments(
    columns: Sequence[FloatArray], origin: FloatArray, weights: FloatArray, chain: slice
) -> tuple[float, FloatArray, FloatArray]:
    """Return the total weight of `chain`, its mean relative to `origin`, and its covariance."""
    total = float(weights[chain].sum())
    mean, second_moment = np.zeros(len(columns)), np.zeros((len(columns), len(columns)))
    for start in range(chain.start, chain.stop, _BLOCK_ROWS):
        rows = slice(start, min(start + _BLOCK_ROWS, chain.stop))
        sqrt_weights = np.sqrt(weights[rows] / total)
        block = np.array([column[rows] for column in columns]) - origin
        block[:, sqrt_weights == 0] = 0
        block *= sqrt_weights
        mean += np.einsum("ij,j->i", block, sqrt_weights)
        second_moment += block @ block.T
    return total, mean, second_moment - np.outer(mean, mean)
