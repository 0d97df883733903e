import numpy as np
import pytest
from numpy.testing import assert_allclose

from posterm.engine.stats.surrogate.plane_grid import PlaneGrid, interpolate_nodes
from posterm.engine.stats.surrogate.region import find_edges, find_region

POINTS = np.random.default_rng(0).normal(size=(6000, 4))
NO_BOUNDS = np.full((2, 4), np.nan)


def compute_chi2(points):
    return np.square(points).sum(axis=1)


def test_gaussian_region_has_soft_edges_beyond_every_row():
    region = find_region(POINTS, compute_chi2(POINTS), NO_BOUNDS)
    assert not region.edges.is_hard.any()
    assert not region.mask_outside(POINTS).any()
    assert region.mask_outside(np.array([[6.0, 0, 0, 0], [3.4, 3.4, 3.4, 3.4]])).all()


def test_edge_is_hard_at_abrupt_end_and_at_near_declared_bound():
    points, bounds = POINTS[(POINTS[:, 0] > -0.5) & (POINTS[:, 1] < 1)], NO_BOUNDS.copy()
    bounds[1, 1:3] = 1, 20
    edges = find_edges(points, compute_chi2(points), bounds)
    assert np.argwhere(edges.is_hard).tolist() == [[0, 0], [1, 1]]
    assert edges.limits[edges.is_hard].tolist() == [points[:, 0].min(), 1]


def test_edge_from_limit_on_chi2_is_soft():
    points = np.random.default_rng(1).uniform(-2, 2, (3000, 1))
    assert not find_edges(points, compute_chi2(points), NO_BOUNDS[:, :1]).is_hard.any()


def test_region_ends_at_oblique_bound():
    normal = np.array([0.6, 0.8, 0, 0])
    points = POINTS[POINTS @ normal < 0.5]
    mean, std = points.mean(axis=0), points.std(axis=0)
    region = find_region((points - mean) / std, compute_chi2(points), NO_BOUNDS)
    probes = np.outer([-2, 0.4, 0.7], normal)
    assert region.mask_outside((probes - mean) / std).tolist() == [False, False, True]


@pytest.mark.parametrize("is_transposed", [False, True])
def test_grid_follows_parabola_and_inverts_its_nodes(is_transposed):
    positions = np.column_stack([POINTS[:, 0], POINTS[:, 0] ** 2 + 0.05 * POINTS[:, 1]])
    positions = positions[:, ::-1] if is_transposed else positions
    limits = np.array([positions.min(axis=0), positions.max(axis=0)])
    grid = PlaneGrid.from_rows(positions, limits)
    assert grid.is_transposed is is_transposed
    assert_allclose(grid.centre_line, [1, 0, 0], atol=0.005)
    assert np.isfinite(grid.compute_fractions(*positions.T)).all()
    fractions = grid.compute_fractions(*np.moveaxis(grid.list_nodes(5), -1, 0))
    assert_allclose(fractions, np.indices((5, 5)) / 4, atol=1e-9)
    assert np.isnan(grid.compute_fractions(np.array([2.0]), np.array([2.0]))[1])


def test_interpolation_is_exact_for_bilinear_function_and_propagates_nan():
    def compute_values(u, v):
        return 1 + 2 * u - v + 3 * u * v

    along, across = np.array([[0, 0.3, 1, np.nan], [1, 0.55, 0.1, 0.5]])
    result = interpolate_nodes(compute_values(*np.indices((5, 5)) / 4), along, across)
    assert_allclose(result, compute_values(along, across))


@pytest.mark.parametrize(("upper_bound", "is_hard"), [(np.nan, True), (1.8, True), (4, False)])
def test_abrupt_end_short_of_declared_bound_is_soft(upper_bound, is_hard):
    rng = np.random.default_rng(0)
    points = rng.uniform(-np.sqrt(3), np.sqrt(3), (5000, 1))
    edges = find_edges(points, rng.chisquare(5, 5000), np.array([[np.nan], [upper_bound]]))
    assert edges.is_hard[:, 0].tolist() == [True, is_hard]
