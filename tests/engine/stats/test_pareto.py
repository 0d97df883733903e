import numpy as np
import pytest
from arviz_stats.base import array_stats

from posterm.engine.stats.pareto import compute_shape_threshold, estimate_pareto_shape


@pytest.mark.parametrize("relative_efficiency", [1.0, 0.1])
@pytest.mark.parametrize("size", [100, 4000])
@pytest.mark.parametrize("factor", [-0.5, 0.15, 0.45])
def test_pareto_shape_matches_arviz(factor, size, relative_efficiency):
    log_weights = factor * np.random.default_rng(0).normal(size=(1, size)) ** 2
    expected = array_stats.pareto_khat(log_weights, r_eff=relative_efficiency, log_weights=True)
    shape = estimate_pareto_shape(np.exp(log_weights[0]), relative_efficiency)
    assert shape == pytest.approx(float(expected), abs=1e-6)


def test_pareto_shape_recovers_true_shape():
    weights = np.random.default_rng(0).random(1_000_000) ** -0.6
    assert estimate_pareto_shape(weights) == pytest.approx(0.6, abs=0.06)


@pytest.mark.parametrize("weights", [np.ones(1000), np.eye(1, 1000)[0], np.arange(10.0)])
def test_pareto_shape_is_none_for_tied_or_short_tail(weights):
    assert estimate_pareto_shape(weights) is None


def test_shape_threshold_is_lower_for_few_draws():
    assert [compute_shape_threshold(size) for size in (100, 10**4)] == [0.5, 0.7]
