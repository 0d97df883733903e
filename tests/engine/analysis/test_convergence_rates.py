"""A small seeded run of benchmarks/convergence.py."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from posterm.engine.model.chain import SamplingMethod

BENCHMARK_PATH = Path(__file__).parents[3] / "benchmarks" / "convergence.py"
benchmark = SimpleNamespace(**runpy.run_path(str(BENCHMARK_PATH)))


@pytest.mark.parametrize(("variable_count", "run_count"), [(1, 50), (10, 20), (100, 5)])
def test_false_alarm_rate_is_bounded_for_stationary_chains(variable_count, run_count):
    configurations = [(chain_count, 670) for chain_count in benchmark.CHAIN_COUNTS]
    corrected_rate, uncorrected_rate = benchmark.measure_false_alarm_rates(
        variable_count, configurations, SamplingMethod.MCMC, run_count
    )
    assert corrected_rate <= 0.05
    assert uncorrected_rate > 0.1


def test_false_alarm_rate_is_bounded_for_stationary_ensembles():
    corrected_rate, _ = benchmark.measure_false_alarm_rates(
        50, [(8, 800)], SamplingMethod.ENSEMBLE, 20
    )
    assert corrected_rate <= 0.05


@pytest.mark.parametrize("variable_count", [1, 1000])
@pytest.mark.parametrize(
    "fault",
    [
        "One chain shifted by 1σ",
        "One chain twice as wide",
        "Every chain drifts by 1σ",
        "One chain stuck for half its length",
        "ESS 100",
    ],
)
def test_detection_rate_is_high_for_each_fault(fault, variable_count):
    assert benchmark.measure_detection_rate(fault, variable_count, 20) >= 0.9
