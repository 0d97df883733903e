"""Marks and axes that several pages of the report share."""

from collections.abc import Mapping

import numpy as np

from posterm.engine.model.scene import (
    Axis,
    Band,
    Curve,
    Legend,
    LegendEntry,
    Mark,
    MarkRole,
    StyleKey,
)
from posterm.engine.plots.axes import compute_covering_range, compute_finite_range
from posterm.engine.sfh.spec import METHODS
from posterm.engine.util.array_types import FloatArray

METHOD_TITLES = {"posterior": "Posterior", "nnls": "NNLS", "de": "Differential evolution"}
TRUTH_STYLE = StyleKey(MarkRole.CURVE)
REFERENCE_STYLE = StyleKey(MarkRole.REFERENCE)


def make_style_key(
    method: str, role: MarkRole = MarkRole.POSTERIOR, level: int = 0, level_count: int = 1
) -> StyleKey:
    """Return a style key whose colour index is that of `method` on every page."""
    return StyleKey(role, METHODS.index(method), level, level_count)


def make_axis(label: str, *values: FloatArray, margin: float = 0.04) -> Axis:
    return Axis(label, *compute_covering_range(map(compute_finite_range, values), margin))


def make_legend(entries: Mapping[str, Mark], position: str = "best") -> Legend:
    return Legend(tuple(LegendEntry(*entry) for entry in entries.items()), position=position)


def compute_central_quantiles(rows: FloatArray) -> FloatArray:
    """Return the 2.5%, 50% and 97.5% quantiles of each column of `rows`."""
    return np.asarray(np.quantile(rows, [0.025, 0.5, 0.975], axis=0))


def make_envelope_marks(
    method: str, x: FloatArray, quantiles: FloatArray, role: MarkRole = MarkRole.POSTERIOR
) -> list[Mark]:
    """Return a band and a median curve for the result of `compute_central_quantiles`."""
    low, median, high = quantiles
    return [
        Band(make_style_key(method, level=1, level_count=2), x, low, high),
        Curve(make_style_key(method, role), x, median),
    ]


def make_histogram(method: str, values: FloatArray, edges: FloatArray) -> Band:
    """Return a stepped Band of the bin counts of `values`."""
    counts = np.repeat(np.histogram(values, edges)[0], 2).astype(np.float64)
    return Band(make_style_key(method), np.repeat(edges, 2)[1:-1], np.zeros_like(counts), counts)


def make_count_axis(histogram: Band, label: str) -> Axis:
    return Axis(label, 0, 1.08 * float(histogram.upper.max()), integer_ticks=True)


def thin_rows(rows: FloatArray, max_count: int) -> FloatArray:
    """Return at most `max_count` evenly spaced rows."""
    return rows[:: -(-len(rows) // max_count)]
