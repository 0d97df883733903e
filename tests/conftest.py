from pathlib import Path

import hypothesis
import numpy as np
import pytest

from posterm.engine.model.chain import FIRST_VARIABLE_INDEX, Chain, SamplingMethod, Variable

SHARED = Path(__file__).resolve().parents[2] / "shared"

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=30,
    deadline=None,
    database=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolate_user_directories(tmp_path_factory, monkeypatch):
    """Point the config and cache directories at empty temporary ones."""
    monkeypatch.setenv("POSTERM_CONFIG", str(tmp_path_factory.mktemp("config")))
    monkeypatch.setenv("POSTERM_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the reference data directory ../shared is absent")
    return SHARED


@pytest.fixture(scope="session")
def make_chain():
    """make_chain({"a": values}, raw_weights=..., chi2=...) sets any field of a Chain."""

    def build_chain(columns, **fields):
        arrays = [np.asarray(values, dtype=float) for values in columns.values()]
        defaults = {
            "name": "test",
            "format": "arrays",
            "sampling": SamplingMethod.DRAWS,
            "row_count": len(arrays[0]),
            "variables": tuple(
                Variable(n, n, FIRST_VARIABLE_INDEX + i) for i, n in enumerate(columns)
            ),
            "read_column": arrays.__getitem__,
            "raw_weights": np.ones(len(arrays[0])),
        }
        return Chain(**(defaults | fields))

    return build_chain
