"""Correction of the patches of a 2D profile that the samples inside them reject.

The excess of a sample is its Δχ² minus the profile at its position. Where the profile is correct,
the excess has the same distribution as elsewhere at that Δχ². A patch in which all of many samples
have a large excess was therefore interpolated incorrectly.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from posterm.engine.util.array_types import FloatArray

type Float32Grid = NDArray[np.float32]

_SIGNIFICANCE = 18.0  # −ln of the false-alarm probability of one patch
_MAX_EVIDENCE = 1.5  # from one sample, so that a rejection needs more than 12
_MIN_EXCESS = 1.0  # of Δχ²; less may be the slope across a cell
_BAND_EDGES = (1.0, 2.3, 4.0, 6.2)  # of Δχ²: each band has its own distribution of excesses
_MAX_ROUNDS = 12  # each at least halves the highest significance
# The slope in √Δχ² per cell, and the width, of the edge of a raised patch.
_TAPER_SLOPE, _TAPER_CELLS = 0.5, 4
_MAX_SIDE = 32  # cells; a patch's sides are powers of two
_MAX_ASPECT = 4  # a thinner patch would cut slits far from the samples that reject it


def raise_rejected_patches(
    envelope: FloatArray,
    cell_minima: FloatArray,
    short_envelope: FloatArray,
    min_chi2: FloatArray,
    counts: FloatArray,
    samples: tuple[FloatArray, FloatArray],
    max_delta_chi2: float,
) -> FloatArray:
    """Return `envelope`, a grid of √Δχ², with each rejected patch raised to its best sample.

    `cell_minima` is an upper bound on `envelope` in each sampled cell, and `short_envelope` is the
    opening with the short radius alone. `min_chi2` and `counts` are each cell's minimum Δχ² and
    number of independent samples. `samples` is (envelope Δχ², sample Δχ²) for a subset of the
    samples. Only cells up to `max_delta_chi2` are tested.
    """
    excesses = _sort_excesses(*samples, max_delta_chi2)
    all_patches = patches = _score_patches(envelope**2, min_chi2, counts, excesses, max_delta_chi2)
    if not patches:
        return envelope
    # Raise the most significant patches first and exclude their samples, which would otherwise also
    # reject every overlapping patch that extends into a narrow mode.
    lower_bound = np.zeros(envelope.shape)
    for _ in range(_MAX_ROUNDS):
        max_score = max(float(scores.max()) for scores, _ in patches)
        np.maximum(
            lower_bound,
            _compute_lower_bound(patches, max_score / 2, envelope.shape),
            out=lower_bound,
        )
        counts = np.where(lower_bound > 0, 0, counts)
        patches = _score_patches(
            np.maximum(envelope, lower_bound) ** 2, min_chi2, counts, excesses, max_delta_chi2
        )
        if not patches:
            break
    # Between raised patches the excluded samples count again, so that no thin strip remains.
    interior = slice(_TAPER_CELLS, -_TAPER_CELLS)
    dilated = -_erode_grid(-np.pad(lower_bound, _TAPER_CELLS), 0)
    enclosed = _erode_grid(dilated, 0)[interior, interior]
    lower_bound = np.maximum(
        lower_bound, np.minimum(enclosed, _compute_lower_bound(all_patches, 0, envelope.shape))
    )
    # Tapered edges separate the contours of different levels. They are limited by `short_envelope`,
    # which keeps a narrow mode connected.
    raised = np.where(lower_bound > envelope, np.minimum(lower_bound, np.sqrt(max_delta_chi2)), 0)
    taper_limit = np.where(short_envelope < envelope + _TAPER_SLOPE, envelope, short_envelope)
    taper = np.minimum(-_erode_grid(-raised, _TAPER_SLOPE), _erode_grid(taper_limit, _TAPER_SLOPE))
    return _fill_empty_basins(np.maximum(np.maximum(envelope, lower_bound), taper), cell_minima)


def _score_patches(
    profile: FloatArray,
    min_chi2: FloatArray,
    counts: FloatArray,
    excesses: list[FloatArray],
    max_delta_chi2: float,
) -> list[tuple[Float32Grid, Float32Grid]]:
    """Return each patch's significance and minimum Δχ², for the sizes with a rejected patch."""
    tested = (profile <= max_delta_chi2) & (counts > 0)
    evidence = np.full(profile.shape, _MAX_EVIDENCE)
    evidence[tested] = _compute_evidence(profile[tested], min_chi2[tested], excesses)
    grids = np.stack([evidence, np.where(tested, counts, 0), np.minimum(min_chi2, 1e30)])
    scored = (
        (patch[0] * patch[1], patch[2]) for patch in _iterate_patches(grids.astype(np.float32))
    )
    return [
        (scores, patch_minima) for scores, patch_minima in scored if scores.max() > _SIGNIFICANCE
    ]


def _compute_lower_bound(
    patches: list[tuple[Float32Grid, Float32Grid]], min_score: float, shape: tuple[int, ...]
) -> FloatArray:
    """Return, per cell, the largest minimum √Δχ² of the rejected `patches` that cover it."""
    lower_bound = np.zeros(shape)
    for scores, patch_minima in patches:
        if (rejected := scores > max(min_score, _SIGNIFICANCE)).any():
            np.maximum(lower_bound, _cover_cells(patch_minima * rejected, shape), out=lower_bound)
    return np.sqrt(lower_bound)


def _sort_excesses(
    profile: FloatArray, delta_chi2: FloatArray, max_delta_chi2: float
) -> list[FloatArray]:
    """Return the sorted excesses of the samples in each Δχ² band of `profile`."""
    tested = profile <= max_delta_chi2
    bands = np.digitize(profile[tested], _BAND_EDGES)
    excesses = delta_chi2[tested] - profile[tested]
    return [np.sort(excesses[bands == band]) for band in range(len(_BAND_EDGES) + 1)]


def _compute_evidence(
    profile: FloatArray, min_chi2: FloatArray, excesses: list[FloatArray]
) -> FloatArray:
    """Return −ln P(the excess of one sample ≥ the minimum excess in the cell)."""
    bands, min_excess = np.digitize(profile, _BAND_EDGES), min_chi2 - profile
    evidence = np.zeros(len(profile))
    for band, observed in enumerate(excesses):
        cells = (bands == band) & (min_excess >= _MIN_EXCESS)
        larger_count = len(observed) - observed.searchsorted(min_excess[cells])
        evidence[cells] = np.log((len(observed) + 1) / (larger_count + 1))
    return np.minimum(evidence, _MAX_EVIDENCE)


def _iterate_patches(grids: Float32Grid) -> Iterator[Float32Grid]:
    """Yield, for each patch size, `grids` aggregated over the patch that starts at each cell.

    `grids` stacks the minimum evidence, the sample count and the minimum Δχ².
    """
    for width, columns in _iterate_doublings(grids, _MAX_SIDE):
        max_height = min(_MAX_SIDE, _MAX_ASPECT * width)
        for height, patches in _iterate_doublings(columns.swapaxes(1, 2), max_height):
            if width <= _MAX_ASPECT * height:
                yield patches.swapaxes(1, 2)


def _iterate_doublings(grids: Float32Grid, max_side: int) -> Iterator[tuple[int, Float32Grid]]:
    side = 1
    yield side, grids
    while 2 * side <= max_side and side < grids.shape[1]:
        first, second = grids[:, :-side], grids[:, side:]
        grids = np.minimum(first, second)
        np.add(first[1], second[1], out=grids[1])
        side *= 2
        yield side, grids


def _cover_cells(values: Float32Grid, shape: tuple[int, ...]) -> Float32Grid:
    """Return, for each cell of `shape`, the maximum of `values` over the patches that cover it."""
    for size in shape:
        while (step := (size - len(values) + 1) // 2) > 0:
            covered = np.pad(values, ((0, step), (0, 0)))
            np.maximum(covered[step:], values, out=covered[step:])
            values = covered
        values = values.T
    return values


def _fill_empty_basins(envelope: FloatArray, cell_minima: FloatArray) -> FloatArray:
    """Raise `envelope` until each component of every sublevel set contains a sample.

    This is a morphological reconstruction by erosion from `cell_minima`.
    """
    envelope = np.minimum(envelope, cell_minima)
    filled = cell_minima
    while not np.array_equal(lowered := np.maximum(envelope, _erode_grid(filled, 0, 1)), filled):
        filled = lowered
    return filled


def _erode_grid(values: FloatArray, slope: float, radius: int = _TAPER_CELLS) -> FloatArray:
    """Return the erosion of `values` by a cone with `slope` per cell and `radius` cells."""
    for _ in range(radius):
        padded = np.pad(values, 1, constant_values=np.inf) + slope
        neighbours = padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]
        values = np.minimum.reduce([values, *neighbours])
    return values
