import numpy as np
import pytest
from matplotlib.path import Path

from posterm.engine.model.chain import FIRST_VARIABLE_INDEX, Variable


@pytest.fixture(scope="session")
def mask_enclosed_points():
    """A function of (paths, x, y) that masks the points inside `paths`, by the even-odd rule."""

    def mask_points(paths, x, y):
        points = np.column_stack([x, y])
        centre, scale = np.median(points, axis=0), np.ptp(np.concatenate(paths), axis=0)
        path_masks = [
            Path((p - centre) / scale).contains_points((points - centre) / scale) for p in paths
        ]
        return np.sum(path_masks, axis=0) % 2 == 1

    return mask_points


@pytest.fixture(scope="session")
def make_declared_chain(make_chain):
    """A factory of chains with one variable, "x". Keyword arguments are fields of Variable."""

    def build_chain(values, chi2=None, **declarations):
        variables = (Variable("x", "x", FIRST_VARIABLE_INDEX, **declarations),)
        return make_chain({"x": values}, variables=variables, chi2=chi2)

    return build_chain


@pytest.fixture
def rng():
    return np.random.default_rng(7)
