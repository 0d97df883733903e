import numpy as np
import pytest
from scipy import stats

from posterm.engine.stats.bounds import UNBOUNDED, Support
from posterm.engine.stats.quantile_histogram import SampleHistogram
from posterm.engine.stats.support_detection import find_support


def detect_support(distribution, declared=UNBOUNDED, row_count=10_000, seed=0):
    values = distribution.rvs(row_count, random_state=seed)
    return find_support(SampleHistogram(values, np.full(row_count, 1 / row_count)), declared)


@pytest.mark.parametrize("row_count", [1_000, 30_000])
@pytest.mark.parametrize(
    ("distribution", "lower", "upper"),
    [
        (stats.norm(), None, None),
        (stats.t(3), None, None),
        (stats.gamma(4), None, None),
        (stats.halfnorm(), 0, None),
        (stats.expon(), 0, None),
        (stats.uniform(), 0, 1),
    ],
)
def test_find_support_detects_steps_but_not_tails(distribution, lower, upper, row_count):
    for seed in range(10):
        support = detect_support(distribution, row_count=row_count, seed=seed)
        assert (support.lower, support.upper) == pytest.approx((lower, upper), abs=0.01)


def test_find_support_detects_truncated_thin_tail():
    assert detect_support(stats.truncnorm(-9, 2.3), row_count=30_000).upper == pytest.approx(
        2.3, abs=0.01
    )


def test_find_support_keeps_declared_bounds():
    assert detect_support(stats.halfnorm(), Support(0, 50)) == Support(0, 50)


def test_find_support_prefers_cut_inside_declared_range():
    assert detect_support(stats.halfnorm(), Support(-5, 50)).lower == pytest.approx(0, abs=0.01)


def test_find_support_drops_violated_bound():
    assert detect_support(stats.norm(), Support(0, None)) == UNBOUNDED


def test_find_support_detects_nothing_with_twenty_samples():
    assert detect_support(stats.uniform(), row_count=20) == UNBOUNDED
