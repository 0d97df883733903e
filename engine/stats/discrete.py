"""Detection of discrete variables, and their probability mass functions."""

import math
from dataclasses import dataclass

import numpy as np

from posterm.engine.stats.binning import bin_weights, compute_cell_centres, iterate_row_blocks
from posterm.engine.stats.density.results import Density1D
from posterm.engine.util.array_types import BoolArray, FloatArray, Range

_PROBE_SIZE = 256  # rows tested first, to reject a continuous variable without a full pass
_MAX_INTEGER_VALUES = 1000
_MAX_INTEGER_RANGE = 100_000  # the widest range that is counted with bincount
# Limit on 1 / Σp². Above it, no integer has enough probability to invalidate a continuous interval.
_MAX_EFFECTIVE_VALUES = 40
_MAX_CATEGORY_COUNT = 12  # distinct values of a variable that is not a count
_MIN_VISITS = 3  # per distinct value, on average
_MAX_BINS = 400
_DISPLAY_TAIL_PROBABILITY = 0.001  # not plotted at each end, if there are many values
_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class MassFunction:
    """The probability of each value of a discrete variable."""

    values: FloatArray  # at least two, ascending
    probabilities: FloatArray  # positive, summing to one

    @property
    def pairs(self) -> tuple[tuple[float, float], ...]:
        return tuple(zip(self.values.tolist(), self.probabilities.tolist(), strict=True))

    @property
    def step(self) -> float:
        """The minimum distance between two values."""
        return float(np.diff(self.values).min())

    @property
    def is_integer(self) -> bool:
        return _are_integers(self.values)

    @property
    def is_lattice(self) -> bool:
        """Whether all distances between values are multiples of `step`."""
        multiples = np.diff(self.values) / self.step
        return bool(np.allclose(multiples, np.rint(multiples), rtol=1e-3))

    @property
    def mode(self) -> float:
        return float(self.values[self.probabilities.argmax()])

    @property
    def display_range(self) -> Range:
        """The range to plot, with a margin for the bar at each end."""
        lower, upper = float(self.values[0]), float(self.values[-1])
        if len(self.values) > _MAX_CATEGORY_COUNT:
            ((lower, upper),) = self.find_equal_tails(1 - 2 * _DISPLAY_TAIL_PROBABILITY)
        return lower - 0.7 * self.step, upper + 0.7 * self.step

    @property
    def bin_layout(self) -> tuple[Range, int]:
        """The range and count of uniform bins: one value per bin, up to about `_MAX_BINS`."""
        first, length = float(self.values[0]), float(self.values[-1] - self.values[0])
        steps_per_bin = math.ceil(length / self.step / _MAX_BINS)
        bin_count = int((length / self.step + 0.5) / steps_per_bin) + 1
        lower = first - self.step / 2
        return (lower, lower + bin_count * steps_per_bin * self.step), bin_count

    @property
    def has_centred_bins(self) -> bool:
        """Whether `bin_layout` has few bins, and each value lies at the centre of one."""
        return self.is_lattice and self.bin_layout[1] <= _MAX_EFFECTIVE_VALUES

    def build_histogram(self) -> Density1D:
        span, bin_count = self.bin_layout
        mass = bin_weights([self.values], self.probabilities, [span], [bin_count])
        density = mass * bin_count / (span[1] - span[0])
        return Density1D(compute_cell_centres(span, bin_count), density, smooth=False)

    def take_log10(self) -> MassFunction | None:
        """Return the mass function of log10 of the positive values, or None if fewer than two."""
        positive = self.values > 0
        if np.count_nonzero(positive) < 2:
            return None
        probabilities = self.probabilities[positive]
        return MassFunction(np.log10(self.values[positive]), probabilities / probabilities.sum())

    def sum_probabilities(self, intervals: tuple[Range, ...]) -> float:
        """Return the total probability of the closed `intervals`."""
        return sum(
            float(self.probabilities[(self.values >= lower) & (self.values <= upper)].sum())
            for lower, upper in intervals
        )

    def find_equal_tails(self, level: float) -> tuple[Range, ...]:
        """Return the closed interval that excludes at most (1 − `level`) / 2 on each side."""
        tail = (1 - level) / 2
        targets = [tail + _TOLERANCE * tail, 1 - tail - _TOLERANCE * tail]
        first, last = np.searchsorted(self.probabilities.cumsum()[:-1], targets)
        return ((float(self.values[first]), float(self.values[last])),)

    def find_most_probable(self, level: float) -> tuple[Range, ...]:
        """Return the smallest set of values with probability ≥ `level`, as closed intervals."""
        order = np.argsort(-self.probabilities, kind="stable")
        count = np.searchsorted(self.probabilities[order].cumsum(), level - _TOLERANCE) + 1
        return self.group_values(self.values[order[:count]])

    def group_values(self, selected: FloatArray) -> tuple[Range, ...]:
        """Return the `selected` values as closed intervals that contain no other value."""
        values = np.union1d(self.values, selected)
        mask: BoolArray = np.isin(values, selected)
        runs = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
        return tuple((float(values[start]), float(values[stop - 1])) for start, stop in runs)


def find_mass_function(values: FloatArray, weights: FloatArray) -> MassFunction | None:
    """Return the mass function of `values`, given in row order, or None if they are continuous."""
    probe = np.sort(values[:: len(values) // _PROBE_SIZE + 1])
    if np.count_nonzero(np.diff(probe)) >= _MAX_CATEGORY_COUNT and not _are_integers(probe):
        return None
    totals = _sum_weights_by_integer(values, weights) or _sum_weights_by_value(values, weights)
    distinct, mass = totals
    if not 2 <= len(distinct) <= min(_MAX_INTEGER_VALUES, len(values) // _MIN_VISITS):
        return None
    mass_function = MassFunction(distinct, mass / mass.sum())
    if mass_function.is_integer and np.sort(np.diff(distinct))[(len(distinct) - 2) // 2] <= 2:
        is_concentrated = np.square(mass_function.probabilities).sum() * _MAX_EFFECTIVE_VALUES >= 1
        return mass_function if is_concentrated else None
    if len(distinct) > _MAX_CATEGORY_COUNT or _is_rounded(mass_function):
        return None
    # A Markov chain repeats a continuous value when it rejects a proposal, but never revisits one.
    visit_count = 1 + np.count_nonzero(values[1:] != values[:-1])
    return mass_function if visit_count >= _MIN_VISITS * len(distinct) else None


def _sum_weights_by_integer(
    values: FloatArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray] | None:
    """Sum `weights` by value without sorting; None unless `values` are narrow-range integers."""
    min_value = float(values.min())
    bin_count = float(values.max()) - min_value + 1
    if bin_count > _MAX_INTEGER_RANGE or not min_value.is_integer():
        return None
    mass = np.zeros(int(bin_count))
    for rows in iterate_row_blocks(len(values)):
        offsets = values[rows] - min_value
        if not ((indices := offsets.astype(np.intp)) == offsets).all():
            return None
        mass += np.bincount(indices, weights[rows], len(mass))
    return min_value + np.flatnonzero(mass), mass[mass > 0]


def _sum_weights_by_value(values: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the distinct `values` and their total `weights`; empty if there are too many."""
    sorted_values = np.sort(values)
    distinct = sorted_values[np.diff(sorted_values, prepend=-np.inf) > 0] + 0.0  # −0.0 becomes 0.0
    if len(distinct) > _MAX_INTEGER_VALUES:
        return np.empty(0), np.empty(0)
    mass = np.zeros(len(distinct))
    for rows in iterate_row_blocks(len(values)):
        mass += np.bincount(distinct.searchsorted(values[rows]), weights[rows], len(distinct))
    return distinct, mass


def _are_integers(values: FloatArray) -> bool:
    return bool((values == np.rint(values)).all())


def _is_rounded(mass_function: MassFunction) -> bool:
    """Return whether the spacing is that of a last decimal digit or of a float32's last bit."""
    if len(mass_function.values) == 2 or mass_function.probabilities.max() > 0.5:
        return False  # even if rounded, continuous intervals would have zero width
    if not mass_function.is_lattice:
        return False
    exponent = math.log10(mass_function.step)
    resolution = float(np.abs(mass_function.values).max()) * 2.0**-22
    return abs(exponent - round(exponent)) < 1e-4 or mass_function.step <= resolution
