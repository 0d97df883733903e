"""The discretisation error of a minimum over a grid scan, from the order of its rows.

In a raster, a step along any direction of the grid is a constant offset of the row index. The
parabola through a row and its two neighbours gives the χ² that lies between the nodes.
"""

import numpy as np

from posterm.engine.util.array_types import FloatArray, IntArray

_MIN_TRIPLES = 3  # of consecutive rows
_MAX_DIMENSION = 6
_MAX_CANDIDATES = 512  # best rows that are searched for the grid's directions
_MAX_PEAK_FRACTION = 0.12  # of rows; local maxima are 1/4 of a random walk and 1/3 of noise
_MAX_ROUGHNESS = 0.5  # of a monotonic sequence: second differences over first differences


class RowLookup:
    """Δχ² by key. A key is a row index, or any integer that increases by 1 with it."""

    def __init__(self, keys: IntArray, delta_chi2: FloatArray) -> None:
        order = np.argsort(keys)
        self.keys, self.delta_chi2 = keys[order], delta_chi2[order]

    def get_delta_chi2(self, keys: IntArray) -> FloatArray:
        """Return NaN for each of `keys` that is absent."""
        indices = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        return np.where(self.keys[indices] == keys, self.delta_chi2[indices], np.nan)


def is_raster_order(lookup: RowLookup) -> bool:
    """Return whether the rows form runs of consecutive indices, along which Δχ² is smooth."""
    is_consecutive, steps = np.diff(lookup.keys) == 1, np.diff(lookup.delta_chi2)
    is_change = (steps != 0) | ~is_consecutive  # a repeated row is no evidence of smoothness
    is_consecutive, steps = is_consecutive[is_change], steps[is_change]
    is_triple = is_consecutive[1:] & is_consecutive[:-1]
    if is_triple.sum() < max(_MIN_TRIPLES, len(is_triple) / 4):
        return False
    before, after = steps[:-1][is_triple], steps[1:][is_triple]
    if (steps >= 0).all() or (steps <= 0).all():  # sorted samples are monotonic, but not smooth
        return bool(
            np.abs(after - before).sum() <= _MAX_ROUGHNESS * np.abs(before + after).sum() / 2
        )
    return bool(np.mean((before > 0) & (after < 0)) <= _MAX_PEAK_FRACTION)


def find_grid_steps(keys: IntArray, lookup: RowLookup) -> list[int]:
    """Return the key offsets of a reduced basis of the grid; `keys` is by ascending Δχ²."""
    best, candidates = keys[0], keys[1:_MAX_CANDIDATES]
    steps: list[int] = []
    for _ in range(_MAX_DIMENSION):
        if not len(candidates):
            break
        step = int(candidates[0] - best)
        steps.append(step)
        # A row with a neighbour at least as good along `step` adds no direction.
        delta_chi2 = lookup.get_delta_chi2(candidates)
        neighbours = lookup.get_delta_chi2(candidates + np.array([[-step], [step]]))
        is_spanned = (neighbours < delta_chi2).any(axis=0) | ((candidates - best) % step == 0) & (
            neighbours == delta_chi2
        ).any(axis=0)
        candidates = candidates[~is_spanned]
    return steps


def estimate_grid_excess(keys: IntArray, step: int, lookup: RowLookup) -> FloatArray:
    """Return the Δχ² of each of `keys` above the minimum along `step`, or NaN if unresolved."""
    offsets = step * np.arange(-2, 3)[:, None]
    far_left, left, centre, right, far_right = lookup.get_delta_chi2(keys + offsets)
    with np.errstate(divide="ignore", invalid="ignore"):
        curvature = left + right - 2 * centre
        excess = np.where(curvature <= 0, 0, (right - left) ** 2 / (8 * curvature))
        # A cusp hides more than a parabola. It raises the curvature of the two nearest nodes only.
        flanks = far_left + centre - 2 * left, far_right + centre - 2 * right
        cusp_excess = (np.minimum(curvature, np.maximum(*flanks)) - np.minimum(*flanks)) / 2
        excess = np.where(cusp_excess > excess, cusp_excess, excess)
        # With one neighbour absent, the row is on the scan's edge, and only a vertex on the other
        # side counts.
        near = np.where(np.isnan(left), right, left) - centre
        far = np.where(np.isnan(left), far_right, far_left) - centre
        slope, curvature = 2 * near - far / 2, far - 2 * near
        edge_excess = np.where(slope >= 0, 0, slope**2 / (2 * curvature))
    excesses: FloatArray = np.where(np.isnan(excess), edge_excess, excess)
    return excesses
