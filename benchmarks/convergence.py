"""False-alarm and detection rates of the convergence verdict, on simulated Gaussian chains.

The exit status is 1 if stationary runs fail more than 5% of the time at any variable count.
"""

import argparse
import sys
import zlib
from collections.abc import Callable
from itertools import product

import numpy as np
from scipy.signal import lfilter

from posterm.engine.analysis.convergence.run import diagnose_run
from posterm.engine.analysis.convergence.variable import diagnose_variable
from posterm.engine.model.chain import (
    FIRST_VARIABLE_INDEX,
    Chain,
    SamplingMethod,
    Variable,
    tile_subchains,
)
from posterm.engine.util.array_types import FloatArray

AUTOCORRELATION_TIME = 6
RUN_COUNTS = {1: 200, 10: 60, 100: 20, 1000: 4}  # for each variable count, in each configuration
# ESS 600 is closest to the thresholds, so its rates need the most runs.
MARGINAL_RUN_COUNTS = RUN_COUNTS | {1000: 30}
CHAIN_COUNTS = (1, 2, 4, 8)
WALKER_COUNTS = (8, 16)
MAX_FALSE_ALARM_RATE = 0.05

type FaultInjector = Callable[
    [FloatArray, np.random.Generator], None
]  # modifies a (chain, step) array


def simulate_draws(rng: np.random.Generator, shape: tuple[int, ...], tau: float) -> FloatArray:
    """Return stationary unit-variance AR(1) series (last axis) with autocorrelation time `tau`."""
    rho = (tau - 1) / (tau + 1)
    noise = rng.normal(size=shape)
    noise[..., 1:] *= np.sqrt(1 - rho**2)
    return np.asarray(lfilter([1], [1, -rho], noise))


def build_chain(draws: FloatArray, sampling: SamplingMethod = SamplingMethod.MCMC) -> Chain:
    """`draws` is indexed by variable, chain and step."""
    variable_count, chain_count, step_count = draws.shape
    return Chain(
        name="simulated",
        format="arrays",
        sampling=sampling,
        row_count=chain_count * step_count,
        variables=tuple(
            Variable(f"x{i}", "", FIRST_VARIABLE_INDEX + i) for i in range(variable_count)
        ),
        read_column=lambda index: draws[index].ravel(),
        raw_weights=np.ones(chain_count * step_count),
        subchains=tile_subchains(list(map(str, range(chain_count))), [step_count] * chain_count),
    )


def make_shift_fault(offset: float) -> FaultInjector:
    def apply_fault(draws: FloatArray, _: np.random.Generator) -> None:
        draws[0] += offset

    return apply_fault


def scale_chain(draws: FloatArray, _: np.random.Generator) -> None:
    draws[0] *= 2


def add_drift(draws: FloatArray, _: np.random.Generator) -> None:
    draws += np.linspace(0, 1, draws.shape[1])


def freeze_chain(draws: FloatArray, _: np.random.Generator) -> None:
    middle = draws.shape[1] // 2
    draws[0, middle:] = draws[0, middle]


def make_low_ess_fault(ess: float) -> FaultInjector:
    def apply_fault(draws: FloatArray, rng: np.random.Generator) -> None:
        draws[:] = simulate_draws(rng, draws.shape, draws.size / ess)

    return apply_fault


FAULTS: dict[str, FaultInjector] = {
    "One chain shifted by 1σ": make_shift_fault(1),
    "One chain shifted by 0.5σ": make_shift_fault(0.5),
    "One chain twice as wide": scale_chain,
    "Every chain drifts by 1σ": add_drift,
    "One chain stuck for half its length": freeze_chain,
    "ESS 100": make_low_ess_fault(100),
    "ESS 200": make_low_ess_fault(200),
}


def simulate_run(
    rng: np.random.Generator,
    variable_count: int,
    chain_count: int,
    ess: int,
    sampling: SamplingMethod = SamplingMethod.MCMC,
    fault: FaultInjector | None = None,
) -> Chain:
    """Return a simulated run. `fault` affects only the first variable."""
    shape = variable_count, chain_count, ess * AUTOCORRELATION_TIME // chain_count
    draws = simulate_draws(rng, shape, AUTOCORRELATION_TIME)
    if fault:
        fault(draws[0], rng)
    return build_chain(draws, sampling)


def has_failed(chain: Chain) -> bool:
    """Return whether the verdict fails with every variable checked, as in `posterm summary`."""
    return diagnose_run(chain, chain.variables).converged is False


def has_failed_uncorrected(chain: Chain) -> bool:
    """Return whether any variable has R̂ ≥ 1.01 or ESS < 400, regardless of the variable count."""
    results = (diagnose_variable(chain, variable) for variable in chain.variables)
    return any(r is not None and ((r.r_hat or 1) >= 1.01 or r.ess < 400) for r in results)


def create_generator(*key: object) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(repr(key).encode()))


def measure_false_alarm_rates(
    variable_count: int,
    configurations: list[tuple[int, int]],
    sampling: SamplingMethod,
    run_count: int,
) -> FloatArray:
    """Return the corrected and uncorrected rates over (chain count, ESS) `configurations`."""
    outcomes = []
    for (chain_count, ess), index in product(configurations, range(run_count)):
        rng = create_generator(variable_count, chain_count, ess, index)
        chain = simulate_run(rng, variable_count, chain_count, ess, sampling)
        outcomes.append((has_failed(chain), has_failed_uncorrected(chain)))
    return np.asarray(np.mean(outcomes, axis=0))


def measure_detection_rate(fault_name: str, variable_count: int, run_count: int) -> float:
    """Return the fraction of runs of 4 chains and ESS 1,000 in which the faulty variable fails."""
    detection_count = 0
    for index in range(run_count):
        rng = create_generator(fault_name, index)
        draws = simulate_draws(rng, (4, 250 * AUTOCORRELATION_TIME), AUTOCORRELATION_TIME)
        FAULTS[fault_name](draws, rng)
        # The other variables affect only the thresholds, by their count, so they are not simulated.
        chain = build_chain(np.broadcast_to(draws, (variable_count, *draws.shape)))
        result = diagnose_variable(chain, chain.variables[0])
        detection_count += result is not None and not result.converged
    return detection_count / run_count


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=int, default=1, help="multiply the run counts by this")
    scale = parser.parse_args().scale
    groups = {
        f"ESS {ess:,}": ([(count, ess) for count in CHAIN_COUNTS], SamplingMethod.MCMC)
        for ess in (600, 1000, 4000)
    }
    groups["Ensemble, 100 τ"] = (
        [(count, 100 * count) for count in WALKER_COUNTS],
        SamplingMethod.ENSEMBLE,
    )
    max_rate = 0.0
    print_row("False alarms (uncorrected) by variable count", *RUN_COUNTS)
    for name, (configurations, sampling) in groups.items():
        run_counts = MARGINAL_RUN_COUNTS if name == "ESS 600" else RUN_COUNTS
        rates = [
            measure_false_alarm_rates(count, configurations, sampling, run_count * scale)
            for count, run_count in run_counts.items()
        ]
        max_rate = max(max_rate, *(rate[0] for rate in rates))
        print_row(
            name, *(f"{corrected:.1%} ({uncorrected:.0%})" for corrected, uncorrected in rates)
        )
    print_row("Detections by variable count", *RUN_COUNTS)
    for name in FAULTS:
        print_row(
            name, *(f"{measure_detection_rate(name, n, 200 * scale):.0%}" for n in RUN_COUNTS)
        )
    return int(max_rate > MAX_FALSE_ALARM_RATE)


if __name__ == "__main__":
    sys.exit(main())
