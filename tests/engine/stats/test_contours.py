import numpy as np
import pytest

from posterm.engine.stats.contours import trace_cell_outlines, trace_contours

AXIS = np.linspace(-2, 2, 81)
RADIUS = np.hypot(AXIS[:, None], AXIS)


def compute_signed_areas(paths):
    """Return the sorted areas of `paths`, positive for an anticlockwise path."""
    assert all((path[0] == path[-1]).all() for path in paths)
    return sorted((p[:-1, 0] @ p[1:, 1] - p[1:, 0] @ p[:-1, 1]) / 2 for p in paths)


def test_trace_contours_orients_holes_clockwise():
    ring = trace_contours(AXIS, AXIS, -abs(RADIUS - 1), -0.5)
    assert compute_signed_areas(ring) == pytest.approx([-np.pi / 4, 2.25 * np.pi], rel=0.005)


def test_trace_contours_closes_along_grid_edge():
    values = np.broadcast_to(AXIS[:, None], RADIUS.shape)
    assert compute_signed_areas(trace_contours(AXIS, AXIS, values, 1.01)) == pytest.approx(
        [0.99 * 4]
    )


def test_trace_contours_excludes_nan():
    values = np.where(RADIUS < 1, 1.0, np.nan)
    assert compute_signed_areas(trace_contours(AXIS, AXIS, values, 0)) == pytest.approx(
        [np.pi], rel=0.03
    )


def test_trace_contours_includes_plateau_only_at_threshold():
    assert compute_signed_areas(
        trace_contours(AXIS, AXIS, np.ones_like(RADIUS), 1)
    ) == pytest.approx([16])
    assert trace_contours(AXIS, AXIS, np.ones_like(RADIUS), 2) == ()


def test_trace_contours_handles_extreme_axis_scales():
    paths = trace_contours(AXIS * 1e-27, AXIS * 1e3, -RADIUS * 1e-40, -1e-40)
    assert compute_signed_areas(paths)[0] * 1e24 == pytest.approx(np.pi, rel=0.005)


def test_trace_cell_outlines_matches_cell_area():
    mask = np.random.default_rng(0).random((9, 7)) < 0.5
    paths = trace_cell_outlines(np.arange(10.0), 2 * np.arange(8.0), mask)
    assert sum(compute_signed_areas(paths)) == pytest.approx(2 * mask.sum())
