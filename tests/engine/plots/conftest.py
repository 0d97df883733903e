import numpy as np
import pytest


@pytest.fixture(scope="session")
def gaussian_chain(make_chain):
    """Uniform samples, importance-weighted so that `a` and `b` are standard normal, with χ²."""
    a, b, c = np.random.default_rng(1).uniform(-5, 5, (3, 200_000))
    chi2 = a**2 + b**2
    columns = {"a": a, "b": b, "c": c, "one": np.full_like(a, 0.1)}
    return make_chain(columns, name="gaussian", raw_weights=np.exp(-chi2 / 2), chi2=chi2)


@pytest.fixture(scope="session")
def select_marks():
    """Return a function that lists a Scene's marks of one type and, optionally, one role."""

    def select_by_type(scene, mark_type, role=None):
        return [
            mark
            for panel in scene.panels
            for mark in panel.marks
            if isinstance(mark, mark_type) and role in (None, mark.style_key.role)
        ]

    return select_by_type
