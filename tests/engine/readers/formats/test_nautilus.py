import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose

from posterm.engine.errors import PostermError


@pytest.mark.parametrize(
    ("discard", "selection"), [(False, slice(None)), (True, slice(1, None, 2))]
)
def test_nautilus_weights_equal_likelihood_times_volume_per_point(runs, discard, selection):
    chain = runs.read_chain(runs.write_nautilus(discard))
    weights = (np.exp(runs.loglike) * 0.5 ** (np.arange(24) // 2))[selection] / (
        1 if discard else 2
    )
    assert_allclose(chain.weights, weights / weights.sum())
    assert chain.evidence.log_z == pytest.approx(np.log(weights.sum()))
    assert_allclose(chain.column("u[1]"), runs.b[selection] / 10)
    assert_allclose(chain.column("a"), runs.a[selection])
    assert "unit-cube" in chain.notes[0]


def test_nautilus_rejects_missing_shell(runs):
    with h5py.File(path := runs.write_nautilus(), "a") as file:
        del file["sampler/points_10"]
    with pytest.raises(PostermError, match="points_10"):
        runs.read_chain(path)
