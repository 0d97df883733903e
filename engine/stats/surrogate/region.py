"""The region of parameter space that the samples cover, in standardised coordinates."""

from dataclasses import dataclass

import numpy as np

from posterm.engine.stats.bounds import UNBOUNDED
from posterm.engine.stats.profile.barriers import estimate_correlation_time
from posterm.engine.stats.quantile_histogram import SampleHistogram
from posterm.engine.stats.regression.greedy import mask_first_half
from posterm.engine.stats.support_detection import find_support
from posterm.engine.util.array_types import BoolArray, FloatArray

EDGE_TOLERANCE = 1e-7  # in σ
_MAX_BOUND_GAP = 0.25  # in σ: a declared bound this close to the samples is their edge
_EDGE_ROW_FRACTION = 0.02
# Rows at a bound have a range of χ². Those at an edge that a limit on χ² made have the highest.
_MIN_EDGE_CHI2_RANGE = 3.0
# The region extends beyond the samples by the distance that this fraction of them covers. That is
# about 1σ in a Gaussian tail, and almost nothing at a bound, even one that is not detected.
_MARGIN_ROW_FRACTION, _MAX_MARGIN = 0.01, 0.75

_MIN_FACET_STARTS = 16
# The sharpness of the soft maximum in each iteration, for every start and then for the likely ones.
_COARSE_SHARPNESS, _FINE_SHARPNESS = np.geomspace(1, 8, 25), np.geomspace(6, 200, 35)
_MAX_FACET_DISTANCE = 3.0  # in σ; a Gaussian sample extends further
_MAX_FACET_MARGIN = 0.2  # in σ; a wider margin shows a tail, and not a bound
_MAX_FACE_COSINE = 0.98  # closer directions are the same facet


@dataclass(frozen=True, eq=False)
class Edges:
    """The range of each column. A hard edge is a bound; a soft one is just past the samples."""

    limits: FloatArray  # (lower or upper, column)
    is_hard: BoolArray  # likewise

    def select_column(self, index: int) -> Edges:
        return Edges(self.limits[:, [index]], self.is_hard[:, [index]])

    def mask_outside(self, points: FloatArray) -> BoolArray:
        """Return which `points` are past a hard edge, or on or past a soft one."""
        lower, upper = self.limits + np.where(self.is_hard, -1, 1) * [
            [EDGE_TOLERANCE],
            [-EDGE_TOLERANCE],
        ]
        mask: BoolArray = ((points < lower) | (points > upper)).any(axis=-1)
        return mask


@dataclass(frozen=True, eq=False)
class SampledRegion:
    """The intersection of the samples' box, their ellipsoid and their oblique bounds."""

    edges: Edges
    covariance: FloatArray
    whitener: FloatArray  # `points @ whitener` has unit covariance
    radius: float  # in Mahalanobis distance
    facet_normals: FloatArray  # (dimension, facet)
    facet_offsets: FloatArray

    def measure_lengths(self, vectors: FloatArray) -> FloatArray:
        """Return the Mahalanobis length of each row of `vectors`."""
        lengths: FloatArray = np.linalg.norm(vectors @ self.whitener, axis=1)
        return lengths

    def mask_outside(self, points: FloatArray) -> BoolArray:
        """Return which `points` are past a bound or a facet, or where the samples merely end."""
        mask: BoolArray = (
            self.edges.mask_outside(points)
            | (points @ self.facet_normals > self.facet_offsets).any(axis=1)
            | (self.measure_lengths(points) > self.radius)
        )
        return mask


def compute_whitener(covariance: FloatArray) -> FloatArray:
    return np.linalg.inv(np.linalg.cholesky(covariance + 1e-13 * np.eye(len(covariance)))).T


def find_edges(points: FloatArray, chi2: FloatArray, bounds: FloatArray) -> Edges:
    """Return the edges of each column of `points`, given (2, column) `bounds` that may be NaN."""
    limits = np.array([points.min(axis=0), points.max(axis=0)])
    soft_limits = np.array([-_extend_maxima(-points), _extend_maxima(points)])
    is_declared = np.abs(bounds - limits) < np.maximum(np.abs(soft_limits - limits), _MAX_BOUND_GAP)
    is_hard = is_declared.copy()
    weights = np.full(len(points), 1 / len(points))
    edge_count = int(_EDGE_ROW_FRACTION * len(points)) + 1
    # Samples that end well short of a declared bound are only sparse there.
    for index in np.flatnonzero(np.isnan(bounds).any(axis=0)):
        column = np.ascontiguousarray(points[:, index])
        effective_size = len(column) / estimate_correlation_time(column)
        support = find_support(SampleHistogram(column, weights), UNBOUNDED, effective_size)
        for side, (bound, sign) in enumerate([(support.lower, 1), (support.upper, -1)]):
            if bound is not None and np.isnan(bounds[side, index]):
                edge_rows = np.argpartition(sign * column, edge_count)[:edge_count]
                is_hard[side, index] |= chi2[edge_rows].min() < chi2.max() - _MIN_EDGE_CHI2_RANGE
    declared_limits = np.array([np.fmin(bounds[0], limits[0]), np.fmax(bounds[1], limits[1])])
    limits = np.select([is_declared, is_hard], [declared_limits, limits], soft_limits)
    return Edges(limits, is_hard)


def _extend_maxima(values: FloatArray) -> FloatArray:
    """Return the maximum of each column of `values`, plus a margin that is wider in a thin tail."""
    rank = -1 - int(_MARGIN_ROW_FRACTION * len(values))
    maxima, quantiles = values.max(axis=0), np.partition(values, rank, axis=0)[rank]
    extended: FloatArray = maxima + np.minimum(maxima - quantiles, _MAX_MARGIN)
    return extended


def find_region(points: FloatArray, chi2: FloatArray, bounds: FloatArray) -> SampledRegion:
    """Return the region of the standardised `points`; see `find_edges` for `bounds`."""
    edges = find_edges(points, chi2, bounds)
    covariance = points.T @ points / len(points)
    whitener = compute_whitener(covariance)
    whitened = points @ whitener
    face_normals = np.linalg.inv(whitener)  # of the box, in whitened coordinates
    face_normals = np.concatenate([-face_normals, face_normals], axis=1)
    # Half of the rows propose the facets, so that the others can expose those due to chance.
    proposing = whitened[mask_first_half(len(points))]
    normals = _find_facet_normals(proposing, face_normals, edges.is_hard.ravel())
    projections = whitened @ normals
    offsets = _extend_maxima(projections)
    is_abrupt = offsets - projections.max(axis=0) < _MAX_FACET_MARGIN
    normals, offsets = normals[:, is_abrupt], offsets[is_abrupt]
    radius = float(_extend_maxima(np.linalg.norm(whitened, axis=1)))
    return SampledRegion(edges, covariance, whitener, radius, whitener @ normals, offsets)


def _find_facet_normals(whitened: FloatArray, faces: FloatArray, is_hard: BoolArray) -> FloatArray:
    """Return unit directions, other than hard `faces`, in which the samples end soonest.

    An oblique bound, such as w0 + wa < 0, is one. The polynomial continues smoothly across it, so
    no other check can detect that a minimum lies beyond it.
    """
    extra_shape = len(faces), max(_MIN_FACET_STARTS - faces.shape[1], 0)
    starts = np.hstack([faces, np.random.default_rng(0).normal(size=extra_shape)])
    normals = _descend_extents(whitened, starts, _COARSE_SHARPNESS)
    is_face = (normals.T @ faces[:, is_hard] > _MAX_FACE_COSINE).any(axis=1)
    is_repeat = np.tril(normals.T @ normals > _MAX_FACE_COSINE, -1).any(axis=1)
    is_close = (whitened @ normals).max(axis=0) < _MAX_FACET_DISTANCE
    return _descend_extents(whitened, normals[:, is_close & ~is_face & ~is_repeat], _FINE_SHARPNESS)


def _descend_extents(whitened: FloatArray, starts: FloatArray, schedule: FloatArray) -> FloatArray:
    """Minimise ln Σ exp(sharpness × projection) / sharpness over directions, by descent."""
    normals = (starts / np.linalg.norm(starts, axis=0)).T.astype(np.float32)
    rows = whitened.astype(np.float32)
    for sharpness in schedule.tolist():
        exponents = (sharpness * normals) @ rows.T
        exponents -= exponents.max(axis=1, keepdims=True)
        weights = np.exp(np.maximum(exponents, -30, out=exponents), out=exponents)
        gradients = weights @ rows / weights.sum(axis=1, keepdims=True)
        gradients -= normals * (gradients * normals).sum(axis=1, keepdims=True)
        normals -= gradients / sharpness
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    return np.asarray(normals.T, dtype=np.float64)
