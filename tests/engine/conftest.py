import numpy as np
import pytest

from posterm.engine.model.scene import (
    Axis,
    Curve,
    Legend,
    LegendEntry,
    MarkRole,
    Panel,
    Scene,
    StyleKey,
)


@pytest.fixture(scope="session")
def make_scene():
    """make_scene(marks, x=Axis(...), legend=["text"]) returns a one-panel Scene."""

    def build_scene(*marks, legend=(), position="best", kind="1d", **fields):
        sample = Curve(StyleKey(MarkRole.POSTERIOR), np.zeros(0), np.zeros(0))
        entries = tuple(LegendEntry(text, sample) for text in legend)
        panel = Panel(**({"x": Axis("x", 0, 1), "y": Axis("y", 0, 1), "marks": marks} | fields))
        return Scene(kind, (panel,), Legend(entries, position=position))

    return build_scene


@pytest.fixture(scope="module")
def fitted_chain(make_chain):
    """Draws of a unit Gaussian in 6 dimensions, whose best row is far from χ² = 10 at 0."""
    z = np.random.default_rng(2).normal(size=(6, 500))
    columns = dict(zip("abcdef", z, strict=True))
    return make_chain(columns, name="fitted", chi2=10 + (z**2).sum(axis=0))


@pytest.fixture(scope="module")
def sparse_chain(make_chain):
    """Two of 20 parameters, so that χ² cannot be fitted and the envelope is unreliable."""
    z = np.random.default_rng(1).normal(size=(20, 3000))
    return make_chain({"a": z[0], "b": z[1]}, name="sparse", chi2=10 + (z**2).sum(axis=0))
