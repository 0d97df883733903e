"""Measure how often the envelope's reliability check passes, and how often it passes wrongly.

The check's constants were chosen on `--set tuning`. `--set held-out` has other targets and seeds.
"""

import argparse
import zlib
from collections import defaultdict
from dataclasses import dataclass

import envelope_runs as runs
import numpy as np

from posterm.engine.stats.bounds import Support
from posterm.engine.stats.profile.envelope_check import (
    EnvelopeSamples,
    is_contour_reliable,
    is_interval_reliable,
    is_minimum_reliable,
)
from posterm.engine.stats.profile.profile_1d import compute_profile_1d
from posterm.engine.stats.profile.profile_2d import compute_profile_2d

SHAPES = {"tuning": runs.TUNING_SHAPES, "held-out": runs.HELD_OUT_SHAPES}
DIMENSIONS = (1, 2, 2, 3, 3, 4, 4, 5, 6, 8, 12)
# name: (function, kind of chain, dimensions)
SAMPLERS = {
    "independent": (runs.run_independent, "draws", DIMENSIONS),
    "Metropolis": (runs.run_metropolis, "markov", DIMENSIONS),
    "slow Metropolis": (runs.run_slow_metropolis, "markov", (2, 3, 5, 10)),
    "ensemble": (runs.run_ensemble, "markov", (2, 3, 4, 5, 8)),
    "nested": (runs.run_nested, "draws", DIMENSIONS),
    "noisy χ²": (runs.run_independent, "noisy", (1, 2, 2, 3, 4)),
    "random scan": (runs.run_random_scan, "scan", (1, 2, 2, 3, 4, 6)),
    "grid": (runs.run_grid, "scan", (1, 1, 1, 2, 2, 2, 2, 3, 3, 4)),
    "evolution": (runs.run_evolution, "scan", (2, 2, 3, 4, 6, 10)),
    "greedy evolution": (runs.run_greedy_evolution, "scan", (2, 4, 10)),
    "final population": (runs.run_final_population, "scan", (2, 6)),
    "annealing": (runs.run_annealing, "scan", (2, 4, 10)),
    "local optimiser": (runs.run_local_optimiser, "scan", (2, 3, 8)),
}
TOLERANCES = {"minimum": 0.5, "1σ": 0.08, "2σ": 0.08, "68% area": 0.1, "95% area": 0.1}


@dataclass
class Case:
    sampler: str
    shape: str
    dimension: int
    quantity: str
    error: float  # absolute for the minimum, otherwise relative
    samples: EnvelopeSamples
    arguments: tuple = ()  # of the check, after `samples`

    def run_check(self):
        if not is_minimum_reliable(self.samples):
            return False
        if self.quantity == "minimum":
            return True
        check = is_contour_reliable if "area" in self.quantity else is_interval_reliable
        return check(self.samples, *self.arguments)


def compute_span(values, near_values):
    """Return the range of `near_values`, extended to the next of `values` on each side."""
    low, high = near_values.min(), near_values.max()
    below, above = values[values < low], values[values > high]
    return float(below.max() if len(below) else low), float(above.min() if len(above) else high)


def compute_area(paths):
    return sum(path[:-1, 0] @ path[1:, 1] - path[1:, 0] @ path[:-1, 1] for path in paths) / 2


def create_cases(sampler, shape, dimension, rng):
    run_sampler, kind, _ = SAMPLERS[sampler]
    target = runs.Target(shape, dimension)
    points = run_sampler(target, rng, int(10 ** rng.uniform(3, 4.7)))
    chi2 = target.compute_chi2(points)
    if kind == "noisy":
        chi2 += rng.normal(0, 10 ** rng.uniform(-1.3, 0), len(chi2))
    delta_chi2 = chi2 - chi2.min()
    is_distinct = np.append(True, (points[1:] != points[:-1]).any(axis=1))
    rows = np.flatnonzero((delta_chi2 <= 9) & is_distinct)
    rows = rows[np.argsort(delta_chi2[rows])]
    max_delta_chi2 = delta_chi2[np.isfinite(delta_chi2)].max()
    samples = EnvelopeSamples(
        delta_chi2[rows], rows, len(chi2), max_delta_chi2, kind == "scan", kind == "markov"
    )
    labels = sampler, shape.name, dimension
    yield Case(*labels, "minimum", chi2.min(), samples)

    columns = [np.ascontiguousarray(column) for column in points.T[:2]]
    spans = tuple(compute_span(column, column[rows]) for column in columns)
    if any(low == high for low, high in spans):
        return
    is_declared = rng.random() < 0.5
    supports = tuple(
        Support(*bounds) if is_declared else Support() for bounds in (shape.x_range, shape.y_range)
    )
    for axis, column in enumerate(columns):
        near_optimum = column[rows], samples.delta_chi2
        profile = compute_profile_1d(column, delta_chi2, near_optimum, spans[axis])
        for quantity, threshold in (("1σ", 1.0), ("2σ", 4.0)):
            width = sum(high - low for low, high in profile.find_intervals(threshold))
            error = width / runs.compute_true_width(shape, axis, threshold) - 1
            arguments = column[rows], profile, threshold, supports[axis]
            yield Case(*labels, quantity, error, samples, arguments)
    if dimension > 1:
        profile = compute_profile_2d(*columns, delta_chi2, rows, spans)
        for quantity, threshold in (("68% area", 2.30), ("95% area", 6.18)):
            area = compute_area(profile.trace_region(threshold))
            error = area / runs.compute_true_area(shape, threshold) - 1
            arguments = columns[0][rows], columns[1][rows], profile, threshold, supports
            yield Case(*labels, quantity, error, samples, arguments)


def iterate_cases(shapes, seed):
    for shape in shapes:
        for sampler, (_, _, dimensions) in SAMPLERS.items():
            for index, dimension in enumerate(dimensions):
                rng = np.random.default_rng(
                    [zlib.crc32(f"{shape.name} {sampler}".encode()), index, seed]
                )
                yield from create_cases(sampler, shape, dimension, rng)


def print_table(cases):
    """Print one row per quantity, and then one per group of runs, over all widths and areas."""
    by_quantity, by_sampler, by_dimension = (defaultdict(list) for _ in range(3))
    for case in cases:
        result = case.run_check(), abs(case.error) / TOLERANCES[case.quantity]
        by_quantity[case.quantity].append(result)
        if case.quantity == "minimum":
            continue
        by_sampler[case.sampler].append(result)
        if case.sampler in ("independent", "Metropolis", "nested"):
            if case.dimension >= 6:
                by_dimension["posterior, 6 to 12 parameters"].append(result)
            elif case.dimension <= 3 and case.samples.row_count >= 10_000:
                by_dimension["posterior, 1 to 3, ≥ 10⁴ rows"].append(result)
    print(f"{'':30}  cases  accurate  passed  wrongly  worst error / tolerance")
    for name, results in (by_quantity | by_sampler | by_dimension).items():
        passed, errors = np.array(results).T
        passed_errors = errors[passed > 0]
        print(
            f"{name:30} {len(errors):6} {(errors <= 1).sum():9} {len(passed_errors):7}"
            f" {(passed_errors > 1).sum():8}  {passed_errors.max(initial=0):.2f}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=SHAPES, default="held-out", help="the targets to run")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print_table(iterate_cases(SHAPES[arguments.set], arguments.seed))


if __name__ == "__main__":
    main()
