"""Quantiles and ranges of weighted samples from a refinable histogram, without sorting."""

import math
from collections.abc import Sequence
from copy import copy
from functools import cached_property

import numpy as np

from posterm.engine.stats.binning import bin_weights, compute_cell_indices, iterate_row_blocks
from posterm.engine.stats.bounds import Support
from posterm.engine.util.array_types import FloatArray, Range

HISTOGRAM_CELL_COUNT = 4096
_NEGLIGIBLE_WEIGHT = 1e-6  # relative to a typical weight; lighter rows do not affect any range
_MIN_CELL_SEPARATION = 8  # between two quantiles; closer ones trigger a refinement
_NOISE_SEGMENT_COUNT = 9  # segments of equal weight, in which the duplication factor is measured
_MAX_DUPLICATION_FACTOR = 50.0
_MIN_RANGE_WIDTH = 1e-300  # the narrowest range that can be divided into cells
_MAX_REFINEMENT_DEPTH = 200  # each level gains a factor of HISTOGRAM_CELL_COUNT in resolution


class _RefinableHistogram:
    """A histogram over `extent` that is refined recursively where quantiles are close together."""

    def __init__(self, mass: FloatArray, extent: Range, mass_below: float = 0) -> None:
        self.mass, self.extent = mass, extent
        self.cell_width = (extent[1] - extent[0]) / HISTOGRAM_CELL_COUNT
        self._cumulative_mass = mass_below + np.concatenate([[0.0], mass.cumsum()])
        self._refinements: dict[tuple[int, int], _RefinableHistogram | float] = {}

    def invert_cdf(
        self, root: SampleHistogram, target_masses: FloatArray, depth: int = 0
    ) -> FloatArray:
        """Return the values at which the cumulative weight equals the ascending `target_masses`.

        `root` supplies the samples for any refinement.
        """
        cells = np.clip(
            np.searchsorted(self._cumulative_mass, target_masses) - 1, 0, HISTOGRAM_CELL_COUNT - 1
        )
        residual_masses = target_masses - self._cumulative_mass[cells]
        fractions = np.clip(residual_masses / np.maximum(self.mass[cells], 1e-300), 0, 1)
        positions: FloatArray = self.extent[0] + (cells + fractions) * self.cell_width
        is_resolved = np.diff(cells) >= _MIN_CELL_SEPARATION
        if is_resolved.all() or depth == _MAX_REFINEMENT_DEPTH:
            return positions
        for group in np.split(np.arange(len(cells)), np.flatnonzero(is_resolved) + 1):
            if len(group) > 1:
                refinement = self._get_refinement(root, int(cells[group[0]]), int(cells[group[-1]]))
                if isinstance(refinement, _RefinableHistogram):
                    positions[group] = refinement.invert_cdf(root, target_masses[group], depth + 1)
                else:
                    positions[group] = refinement
        return positions

    def _get_refinement(
        self, root: SampleHistogram, first: int, last: int
    ) -> _RefinableHistogram | float:
        """Return the cached refinement of cells `first` to `last`, building it if necessary."""
        peak_cell = int(self.mass.argmax())
        if peak_cell - 2 <= first and last <= peak_cell + 2 and self.mass[peak_cell] > 0.2:
            # Many queries fall near the peak cell, so they share one refinement.
            start = max(peak_cell - 2, 0)
            occupied = np.flatnonzero(self.mass[start : peak_cell + 3]) + start
            first, last = int(occupied[0]), int(occupied[-1])
        if (first, last) not in self._refinements:
            self._refinements[first, last] = self._build_refinement(
                root.values, root.weights, first, last
            )
        return self._refinements[first, last]

    def _build_refinement(
        self, values: FloatArray, weights: FloatArray, first: int, last: int
    ) -> _RefinableHistogram | float:
        """Return a histogram of cells `first` to `last`, or their only value."""
        margin = max(1e-6 * self.cell_width, math.ulp(max(map(abs, self.extent))) * (first > 0))
        lower = max(self.extent[0] + first * self.cell_width - margin, self.extent[0])
        upper = min(self.extent[0] + (last + 1) * self.cell_width + margin, self.extent[1])
        if self.mass.max() > 0.999 or self.mass[first : last + 1].max() == self.mass.sum():
            # Shrink to the exact range of the samples: refining by a fixed factor would never
            # isolate a point mass or exclude an extreme outlier.
            inside = (values >= lower) & (values <= upper) & (weights > 0)
            lower = float(values.min(where=inside, initial=upper))
            upper = float(values.max(where=inside, initial=lower))
        if upper - lower < _MIN_RANGE_WIDTH:
            return lower
        mass, mass_below = np.zeros(HISTOGRAM_CELL_COUNT), 0.0
        for block in iterate_row_blocks(len(values)):
            block_values, block_weights = values[block], weights[block]
            is_below = block_values < lower
            mass_below += np.einsum("i,i", block_weights, is_below) if is_below.any() else 0
            in_range = np.flatnonzero((block_values <= upper) ^ is_below)
            mass += bin_weights(
                [block_values[in_range]],
                block_weights[in_range],
                [(lower, upper)],
                [HISTOGRAM_CELL_COUNT],
            )
        return _RefinableHistogram(mass, (lower, upper), mass_below)


class SampleHistogram(_RefinableHistogram):
    """A fine histogram of the rows with non-negligible weight, and statistics derived from it."""

    nbytes = 64 * HISTOGRAM_CELL_COUNT  # excludes the samples; allows for a few refinements

    def __init__(self, values: FloatArray, weights: FloatArray) -> None:
        self.values, self.weights = values, weights
        weight_sum = float(weights.sum())
        squared_weight_sum = float(np.einsum("i,i", weights, weights))
        self.kish_size = weight_sum**2 / squared_weight_sum  # Kish's effective sample size
        min_weight = _NEGLIGIBLE_WEIGHT * squared_weight_sum / weight_sum
        extent = _compute_extent(values, weights, min_weight)
        super().__init__(bin_weights([values], weights, [extent], [HISTOGRAM_CELL_COUNT]), extent)

    def with_samples(self, values: FloatArray, weights: FloatArray) -> SampleHistogram:
        """Return a shallow copy that refers to other sample arrays.

        Pass empty arrays to cache the histogram without its samples, and the original data to use
        it again.
        """
        clone = copy(self)
        clone.values, clone.weights = values, weights
        return clone

    @staticmethod
    def from_support(
        support: Support,
        values: FloatArray,
        weights: FloatArray,
        cached: SampleHistogram | None = None,
    ) -> SampleHistogram:
        """Return the histogram of `values` wrapped into `support`; `cached` if it matches."""
        values = support.wrap_values(values)
        if cached is not None and cached.values is values and cached.weights is weights:
            return cached
        return SampleHistogram(values, weights)

    def compute_quantiles(self, probabilities: Sequence[float]) -> list[float]:
        """Return quantiles at ascending `probabilities`, accurate relative to their spacing."""
        target_masses = np.array(probabilities) * self._cumulative_mass[-1]
        if (step := self.lattice_step) is None:
            positions = self.invert_cdf(self, target_masses)
        else:
            offsets = self.invert_cdf(self, target_masses, _MAX_REFINEMENT_DEPTH) - self.extent[0]
            positions = self.extent[0] + np.rint(offsets / step) * step
        return [float(position) for position in np.maximum.accumulate(positions)]

    def find_peak(self) -> tuple[float, float | None]:
        """Return the position of the maximum, and its interquartile width or None.

        The width is given only for an isolated spike that lies within one or two cells.
        """
        cell = int(self.mass.argmax())
        start = self._cumulative_mass[max(cell - 1, 0)]
        stop = self._cumulative_mass[min(cell + 2, HISTOGRAM_CELL_COUNT)]
        other_masses = np.delete(self.mass, slice(max(cell - 1, 0), cell + 2))
        if other_masses.max() > self.mass[cell] / 8:
            return self.extent[0] + (cell + 0.5) * self.cell_width, None
        low, middle, high = self.invert_cdf(self, np.linspace(start, stop, 5)[1:-1]).tolist()
        return middle, high - low

    def compute_cdf(self, positions: FloatArray) -> FloatArray:
        """Return the cumulative weight below each of `positions`."""
        cells = (positions - self.extent[0]) / self.cell_width
        return np.asarray(
            np.interp(cells, np.arange(HISTOGRAM_CELL_COUNT + 1), self._cumulative_mass)
        )

    def compute_trimmed_range(self, tail_fraction: float) -> Range:
        """Return `extent` with up to `tail_fraction` of the mass trimmed from each end."""
        target_masses = np.array([tail_fraction, 1 - tail_fraction]) * self._cumulative_mass[-1]
        first, last = np.searchsorted(self._cumulative_mass, target_masses)
        if last - first < HISTOGRAM_CELL_COUNT // 64:
            lower, upper = self.compute_quantiles([tail_fraction, 1 - tail_fraction])
            if lower < upper:
                return lower, upper
        lower, upper = self.extent
        return lower + int(first - 1) * self.cell_width, upper - int(
            HISTOGRAM_CELL_COUNT - last
        ) * self.cell_width

    def find_widest_gap(self) -> Range:
        """Return the widest interval within `extent` that has no weight."""
        occupied = np.flatnonzero(self.mass > _NEGLIGIBLE_WEIGHT / self.kish_size)
        gap_index = int(np.diff(occupied, append=occupied[-1]).argmax())
        start, stop = occupied[gap_index] + 1, occupied[min(gap_index + 1, len(occupied) - 1)]
        return self.extent[0] + start * self.cell_width, self.extent[0] + stop * self.cell_width

    @cached_property
    def lattice_step(self) -> float | None:
        """The spacing of the values if they repeat on a uniform lattice, as integers do."""
        occupied = np.flatnonzero(self.mass)
        if len(occupied) < 2 or self.kish_size < 2 * len(occupied) or np.diff(occupied).min() < 2:
            return None
        in_peak_cell = (
            compute_cell_indices(self.values, self.extent, HISTOGRAM_CELL_COUNT)
            == self.mass.argmax()
        )
        peak_values = self.values[
            in_peak_cell & (self.weights > _NEGLIGIBLE_WEIGHT / self.kish_size)
        ]
        if np.ptp(peak_values) > 64 * math.ulp(peak_values[0]):
            return None  # a narrow continuous peak, far from the other rows
        offsets = self.weights * (np.clip(self.values, *self.extent) - self.extent[0])
        cell_means = bin_weights([self.values], offsets, [self.extent], [HISTOGRAM_CELL_COUNT])[
            occupied
        ]
        cell_means /= self.mass[occupied]
        steps = cell_means / np.diff(cell_means).min()
        if np.abs(steps - np.rint(steps)).max() > 0.02:
            return None
        return (self.extent[1] - self.extent[0]) / float(np.rint(steps[-1]))

    @cached_property
    def duplication_factor(self) -> float:
        """The variance of the cell masses relative to that expected for independent rows.

        It is estimated from second differences. Duplicate rows raise it, as produced by rejected
        MCMC proposals and by resampling.
        """
        probabilities = np.linspace(0, self._cumulative_mass[-1], _NOISE_SEGMENT_COUNT + 1)[:-1]
        starts = np.minimum(
            np.searchsorted(self._cumulative_mass, probabilities), HISTOGRAM_CELL_COUNT - 3
        )
        is_wide = np.diff(starts, append=HISTOGRAM_CELL_COUNT) >= 32
        if is_wide.sum() < 3 or self.lattice_step is not None:
            return 1.0
        noise = np.add.reduceat(np.diff(self.mass, 2) ** 2, starts)[is_wide] / 6
        ratio = float(np.sort(noise)[len(noise) // 2]) * _NOISE_SEGMENT_COUNT * self.kish_size
        return min(ratio, _MAX_DUPLICATION_FACTOR) if ratio > 1.4 else 1.0

    @cached_property
    def display_range(self) -> Range:
        """The range to plot: nearly all of the weight, without the far end of a long tail."""
        tail_low, low, high, tail_high = self.compute_quantiles([0.001, 0.02, 0.98, 0.999])
        if high - low <= max(64 * math.ulp(high), _MIN_RANGE_WIDTH):
            return self.extent
        width = high - low
        lower = max(tail_low - 0.1 * width, low - width, self.extent[0])
        upper = min(tail_high + 0.1 * width, high + width, self.extent[1])
        return lower, upper


def _compute_extent(values: FloatArray, weights: FloatArray, min_weight: float) -> Range:
    """Return the range of the `values` whose weight exceeds `min_weight`."""
    lower, upper = np.inf, -np.inf
    for rows in iterate_row_blocks(len(values)):
        block = values[rows]
        if weights[rows].min() <= min_weight:
            block = block[weights[rows] > min_weight]
        if len(block):
            lower, upper = min(lower, float(block.min())), max(upper, float(block.max()))
    # Widen the range of values that are constant up to rounding error.
    if upper - lower <= max(64 * math.ulp(lower), _MIN_RANGE_WIDTH):
        margin = 1e-6 * abs(lower) or 1e-6
        return lower - margin, upper + margin
    return lower, upper
