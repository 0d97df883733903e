"""Measure the L1 error of posterm's and GetDist's default densities on known distributions.

Neither tool is given ranges.
"""

import argparse
import contextlib
import io
import logging
import zlib

import numpy as np
from accuracy_targets import HELD_OUT_TARGETS, TUNING_TARGETS
from scipy.interpolate import RegularGridInterpolator
from scipy.stats import gmean

from posterm.engine.stats.credible import trace_credible_regions
from posterm.engine.stats.density.kde import estimate_density_1d, estimate_density_2d

SAMPLE_SIZES = (1_000, 10_000, 100_000)
LEVELS = (0.68, 0.95)
REFERENCE_ROW_COUNT = 40_000


def create_rng(*key):
    return np.random.default_rng(zlib.crc32(repr(key).encode()))


def estimate_with_posterm(points, weights):
    if len(points) == 1:
        density = estimate_density_1d(points[0], weights)
        return [density.x], density.values
    density = estimate_density_2d(*points, weights)
    # The outer cells extend half a cell beyond their centres.
    x = np.r_[density.x_range[0], density.x, density.x_range[1]]
    y = np.r_[density.y_range[0], density.y, density.y_range[1]]
    return [x, y], np.pad(density.values, 1, mode="edge")


def estimate_with_getdist(points, weights):
    from getdist import MCSamples

    names = ["x", "y"][: len(points)]
    with contextlib.redirect_stdout(io.StringIO()):
        samples = MCSamples(
            samples=points.T, weights=weights / weights.mean(), names=names, sampler="uncorrelated"
        )
    if len(points) == 1:
        density = samples.get1DDensity("x").normalize()
        return [density.x], density.P
    density = samples.get2DDensity("x", "y", normalized=True)
    return [density.x, density.y], density.P.T


def compute_l1_error(axes, values, reference, true_density):
    """Return ∫|f − p| = 2 ∫(p − f)₊ + ∫f − 1, estimating the first integral from draws of p."""
    estimate = RegularGridInterpolator(axes, values, bounds_error=False, fill_value=0)(reference.T)
    total = values
    for axis in reversed(axes):
        total = np.trapezoid(total, axis)
    return 2 * np.maximum(1 - estimate / true_density, 0).mean() + total - 1


def compute_mean_errors(name, target, estimator, seeds):
    """Return the mean L1 error over `seeds` at each sample size, unweighted and then weighted."""
    reference = target.draw(create_rng(name), REFERENCE_ROW_COUNT)
    true_density = target.pdf(reference)

    def compute_error(row_count, weighted, seed):
        sample = target.draw_sample(
            create_rng(name, row_count, weighted, seed), row_count, weighted
        )
        return compute_l1_error(*estimator(*sample), reference, true_density)

    cases = [(row_count, weighted) for weighted in (False, True) for row_count in SAMPLE_SIZES]
    return np.array([np.mean([compute_error(*case, seed) for seed in seeds]) for case in cases])


def compute_coverage(name, target, seeds):
    """Return the true probability inside each contour of 10,000 samples, one row per seed."""
    from matplotlib.path import Path

    reference = target.draw(create_rng(name), REFERENCE_ROW_COUNT).T
    coverage = []
    for seed in seeds:
        points, weights = target.draw_sample(create_rng(name, "coverage", seed), 10_000, False)
        regions = trace_credible_regions(
            estimate_density_2d(*points, weights), *points, weights, LEVELS
        )
        crossings = [
            sum(Path(path).contains_points(reference) for path in paths) for paths in regions
        ]
        coverage.append([np.mean(count % 2) for count in crossings])
    return np.array(coverage)


def print_table(title, dimensions, targets, seeds):
    """Print the errors of both tools on `targets`, and their ratios."""
    print(f"\n{title}, {dimensions}D: L1 at 10,000 rows; then posterm / GetDist")
    print(f"at {SAMPLE_SIZES} rows, unweighted and weighted, and its geometric mean", end="")
    print("; coverage" if dimensions == 2 else "")
    ratios, max_coverage_error = [], 0.0
    for name, target in targets.items():
        posterm_errors = compute_mean_errors(name, target, estimate_with_posterm, seeds)
        getdist_errors = compute_mean_errors(name, target, estimate_with_getdist, seeds)
        ratios.append(posterm_errors / getdist_errors)
        row = f"{name:26}{posterm_errors[1]:.3f} {getdist_errors[1]:.3f}  | "
        row += " ".join(f"{ratio:.2f}" for ratio in ratios[-1]) + f" | {gmean(ratios[-1]):.2f}"
        if dimensions == 2:
            coverage = compute_coverage(name, target, seeds)
            max_coverage_error = max(max_coverage_error, np.abs(coverage - LEVELS).max())
            row += " | " + " ".join(f"{probability:.3f}" for probability in coverage.mean(axis=0))
        print(row, flush=True)
    mean_ratio, max_ratio = gmean(ratios, axis=None), gmean(ratios, axis=1).max()
    print(f"geometric mean {mean_ratio:.2f}")
    print(f"maximum by target {max_ratio:.2f}; maximum by entry {np.max(ratios):.2f}")
    if dimensions == 2:
        print(f"maximum coverage error over seeds {max_coverage_error:.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="number of seeds per table entry")
    seeds = range(100, 100 + parser.parse_args().seeds)  # tuning used seeds below 100
    logging.disable(logging.WARNING)
    for dimensions in (1, 2):
        for title, targets in (("Tuned on", TUNING_TARGETS), ("Held out", HELD_OUT_TARGETS)):
            print_table(title, dimensions, targets[dimensions], seeds)


if __name__ == "__main__":
    main()
