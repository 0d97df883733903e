"""Detection of oblique linear boundaries in a 2D histogram, such as m₁ ≥ m₂ or a + b ≤ 1."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from posterm.engine.stats.binning import iterate_row_blocks
from posterm.engine.stats.density.mesh import HalfPlane
from posterm.engine.stats.support_detection import compute_boundary_threshold
from posterm.engine.util.array_types import BoolArray, FloatArray

_MIN_SAMPLE_SIZE = 400
_MIN_EDGE_LENGTH = 0.12  # as a fraction of the grid size
_MIN_PARALLEL_COSINE = math.cos(math.radians(8))
_TEST_FRACTIONS = (0.05, 0.2)
_BAND_WIDTH = 3.0  # in cells from the boundary


def find_linear_boundaries(
    mass: FloatArray,
    existing: Sequence[HalfPlane],
    get_coordinates: Callable[[slice], Sequence[FloatArray]],
    weights: FloatArray,
    sample_size: float,
) -> list[HalfPlane]:
    """Return the boundaries of `mass` that are not parallel to any in `existing`.

    `get_coordinates(rows)` returns the coordinates of a block of rows, in cells.
    """
    if sample_size < _MIN_SAMPLE_SIZE:
        return []
    min_weight = 1e-3 / sample_size
    occupied = mass > min_weight
    i, j = np.nonzero(occupied)
    cell_masses = mass[i, j]
    detected: list[HalfPlane] = []
    for boundary in _iterate_hull_edges(occupied):
        if any(
            boundary.a * other.a + boundary.b * other.b > _MIN_PARALLEL_COSINE
            for other in [*existing, *detected]
        ):
            continue
        if _is_abrupt(boundary.compute_distance(i + 0.5, j + 0.5), cell_masses, sample_size):
            detected.append(_fit_boundary(boundary, get_coordinates, weights, min_weight))
    return detected


def _iterate_hull_edges(occupied: BoolArray) -> Iterator[HalfPlane]:
    """Yield the long edges of the convex hull of the `occupied` cell centres, longest first.

    The hull is built by Andrew's monotone chain algorithm.
    """
    columns = np.flatnonzero(occupied.any(axis=1))
    min_rows = occupied.argmax(axis=1)[columns]
    max_rows = occupied.shape[1] - 1 - occupied[:, ::-1].argmax(axis=1)[columns]
    edges: list[tuple[complex, complex]] = []
    for i, j in ((columns, min_rows), (columns[::-1], max_rows[::-1])):
        hull: list[complex] = []
        for point in (i + 0.5 + 1j * (j + 0.5)).tolist():
            while (
                len(hull) > 1 and ((hull[-1] - hull[-2]).conjugate() * (point - hull[-1])).imag <= 0
            ):
                hull.pop()
            hull.append(point)
        edges += pairwise(hull)
    for start, stop in sorted(edges, key=lambda edge: -abs(edge[1] - edge[0])):
        if abs(stop - start) >= _MIN_EDGE_LENGTH * max(occupied.shape):
            normal = 1j * (stop - start) / abs(stop - start)
            yield HalfPlane(normal.real, normal.imag, -(normal.conjugate() * start).real)


def _is_abrupt(distances: FloatArray, mass: FloatArray, sample_size: float) -> bool:
    cumulative_mass = np.bincount((4 * np.abs(distances) + 0.5).astype(np.intp), mass).cumsum()
    outer_distance, inner_distance = np.searchsorted(cumulative_mass, _TEST_FRACTIONS) / 4
    max_ratio = compute_boundary_threshold(sample_size / 4)
    # Binning puts the hull about half a cell beyond the samples.
    return bool(
        inner_distance > _BAND_WIDTH and outer_distance - 0.5 < max_ratio * (inner_distance - 0.5)
    )


def _fit_boundary(
    boundary: HalfPlane,
    get_coordinates: Callable[[slice], Sequence[FloatArray]],
    weights: FloatArray,
    min_weight: float,
) -> HalfPlane:
    """Translate and rotate `boundary` to touch the samples, which gives sub-cell accuracy."""
    blocks = []
    for rows in iterate_row_blocks(len(weights)):
        i, j = get_coordinates(rows)
        in_band = (boundary.compute_distance(i, j) < _BAND_WIDTH) & (weights[rows] > min_weight)
        i, j = i[in_band], j[in_band]
        blocks.append([boundary.compute_distance(i, j), boundary.a * j - boundary.b * i])
    distances, positions = np.concatenate(blocks, axis=1)
    if len(distances) < 2:
        return boundary
    middle = float(positions.mean())
    positions -= middle
    # The best line minimises the distance at the midpoint. Bisect its slope by the side on which it
    # touches a sample.
    low, high = -0.2, 0.2
    for _ in range(20):
        slope = (low + high) / 2
        if positions[np.argmin(distances - slope * positions)] > 0:
            high = slope
        else:
            low = slope
    gap = float((distances - slope * positions).min())
    fitted = HalfPlane(
        boundary.a + slope * boundary.b,
        boundary.b - slope * boundary.a,
        boundary.c + slope * middle - gap,
    )
    return fitted.rescale_coordinates((0, 0), (1, 1))
