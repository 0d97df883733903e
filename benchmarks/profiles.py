"""Compare posterm's profile likelihoods with exact ones, on targets sampled in three ways.

Widths and areas are estimate / exact. The exit status is 1 if a result that posterm gives is
outside its tolerance, or if too few smooth cases get a 1σ interval.
"""

import argparse
import getpass
import hashlib
import json
import multiprocessing
import os
import sys
import tempfile
import time
import zlib
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from profile_exact import LEVELS, compute_exact_profile, compute_width
from profile_held_out import HELD_OUT_TARGETS
from profile_samplers import SAMPLER_NAMES, Run, sample_all
from profile_targets import DEVELOPMENT_TARGETS

import posterm

TARGET_SETS = {"development": DEVELOPMENT_TARGETS, "held-out": HELD_OUT_TARGETS}
TARGETS = {target.name: target for targets in TARGET_SETS.values() for target in targets}
# Per quantity: the value of an exact result, and the tolerance.
TOLERANCES = {
    "1σ width": (1, 0.08),
    "2σ width": (1, 0.08),
    "68% area": (1, 0.10),
    "minimum": (0, 0.5),
}
MIN_SMOOTH_FRACTION = 0.85
CACHE_DIRECTORY = Path(tempfile.gettempdir()) / f"posterm-profile-benchmark-{getpass.getuser()}"


@dataclass(frozen=True)
class Result:
    """One requested number. `value` is a ratio to the exact one, or the minimum's difference."""

    target: str
    sampler: str
    quantity: str
    subject: str
    value: float | None  # None if withheld
    method: str | None
    caveat: str | None = None
    endpoint_error: float | None = None  # as a fraction of the exact width

    @property
    def is_inaccurate(self):
        expected, tolerance = TOLERANCES[self.quantity]
        return self.value is not None and not abs(self.value - expected) <= tolerance


def get_cache_path(target, suffix):
    """Return a path that changes with the source code of the targets and the samplers."""
    sources = sorted(Path(__file__).parent.glob("profile_*.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    return CACHE_DIRECTORY / digest[:12] / f"{target.name}-{suffix}"


def write_atomically(path, write):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        write(file)
    Path(file.name).replace(path)


def load_exact_profile(target):
    path = get_cache_path(target, "exact.json")
    if not path.exists():
        content = json.dumps(compute_exact_profile(target)).encode()
        write_atomically(path, lambda file: file.write(content))
    return json.loads(path.read_bytes())


def load_run(target, sampler, seed):
    paths = {name: get_cache_path(target, f"{name}-{seed}.npz") for name in SAMPLER_NAMES}
    if not paths[sampler].exists():
        rng = np.random.default_rng([zlib.crc32(target.name.encode()), seed])
        for name, run in sample_all(target, rng).items():
            write_atomically(paths[name], partial(np.savez, **vars(run)))
    with np.load(paths[sampler]) as arrays:
        return Run(**arrays)


def compute_endpoint_error(segments, exact_segments):
    """Return the largest distance from an endpoint to the nearest one of the other interval."""
    distances = np.abs(np.subtract.outer(np.ravel(segments), np.ravel(exact_segments)))
    largest = max(distances.min(axis=0).max(), distances.min(axis=1).max())
    return largest / compute_width(exact_segments)


def compute_path_area(paths):
    """Return the area inside closed `paths`, in which holes have the opposite orientation."""
    return (
        abs(sum(x @ np.roll(y, -1) - y @ np.roll(x, -1) for x, y in map(np.transpose, paths))) / 2
    )


def measure_intervals(summary, exact, create_result):
    for name, exact_intervals in exact["intervals"].items():
        variable = summary[name]
        intervals = [interval.pieces for interval in variable.confidence] or [(), ()]
        for quantity, segments, exact_segments in zip(
            ("1σ width", "2σ width"), intervals, exact_intervals, strict=True
        ):
            ratio = error = None
            if segments:
                ratio = compute_width(segments) / compute_width(exact_segments)
                error = compute_endpoint_error(segments, exact_segments)
            method, caveat = variable.profile_method, variable.profile_caveat
            yield create_result(quantity, name, ratio, method, caveat, error)


def measure_areas(chain, exact, options, create_result):
    for x, y, exact_area in exact["areas"]:
        scene = posterm.build(chain, kind="profile-contours", x=x, y=y, **options)
        [data] = scene.panels[0].numbers
        paths = [
            path
            for region in data.regions
            if data.profile_method and np.isclose(region.level, LEVELS[0])
            for path in region.paths
        ]
        ratio = compute_path_area(paths) / exact_area if paths else None
        caveat = " ".join(note for note in scene.notes if note not in chain.notes)
        yield create_result("68% area", f"{x}, {y}", ratio, data.profile_method, caveat)


def measure_minimum(summary, exact, create_result):
    if summary.profile_min_chi2 is None:
        return create_result("minimum", "χ²", None, None, summary.profile_caveat)
    method = "samples" if summary.surrogate_min_chi2 is None else "surrogate"
    return create_result("minimum", "χ²", summary.profile_min_chi2 - exact["min_chi2"], method)


def measure_target(name, seed, method):
    """Return the results of every sampler, and the largest CPU time that posterm took on a run."""
    target = TARGETS[name]
    exact = load_exact_profile(target)
    options = {"profile_method": method, "levels": LEVELS}
    results, durations = [], []
    for sampler in SAMPLER_NAMES:
        run = load_run(target, sampler, seed)
        create_result = partial(Result, name, sampler)
        start_time = time.process_time()
        chain = posterm.load(
            target.compute_columns(run.points),
            chi2=run.chi2,
            weights=run.weights,
            bounds={parameter: target.box[parameter] for parameter in target.declared_bounds},
        )
        summary = posterm.summarise(chain, vars=target.variables, **options)
        results += measure_intervals(summary, exact, create_result)
        results.append(measure_minimum(summary, exact, create_result))
        results += measure_areas(chain, exact, options, create_result)
        durations.append(time.process_time() - start_time)
    return results, max(durations)


def format_quantity(results, quantity):
    """Return the count given / requested, and the range of the given values."""
    requested = [result.value for result in results if result.quantity == quantity]
    given = [value for value in requested if value is not None]
    text = f"{len(given)}/{len(requested)}"
    if not given:
        return text
    lowest, highest = (f"{value:z.2f}".replace("-", "−") for value in (min(given), max(given)))
    return f"{text}: {lowest}" if lowest == highest else f"{text}: {lowest} to {highest}"


def print_row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def print_results(title, results, duration):
    methods = sorted({result.method for result in results if result.value is not None})
    errors = [result.endpoint_error for result in results if result.endpoint_error is not None]
    print_row(
        title,
        ", ".join(methods) or "withheld",
        *(format_quantity(results, quantity) for quantity in TOLERANCES),
        f"{max(errors):.2f}" if errors else "–",
        f"{duration:.1f}",
    )


def describe_result(result):
    return f"- {result.target}, {result.sampler}, {result.quantity} of {result.subject}"


def report_set(title, names, measurements, show_withheld):
    """Print the table and totals of one set, and return whether it meets every requirement."""
    print(f"\n## {title.capitalize()} set\n")
    header = ("Target", "Method", *TOLERANCES, "Endpoint error / width", "CPU time, s")
    print_row(*header)
    print("|---" * len(header) + "|")
    results, durations = [], []
    for name, (target_results, duration) in zip(names, measurements, strict=True):
        print_results(name + ("" if TARGETS[name].is_smooth else " †"), target_results, duration)
        results += target_results
        durations.append(duration)
    print_results("All", results, max(durations))
    is_given = [
        result.value is not None
        for result in results
        if result.quantity == "1σ width" and TARGETS[result.target].is_smooth
    ]
    print("\n† Not smooth. Cells are given/requested, then the range. Time is the slowest run's.\n")
    if is_given:
        fraction = f"{sum(is_given)} of {len(is_given)} ({np.mean(is_given):.0%})"
        print(f"Smooth cases with a 1σ interval: {fraction}; required {MIN_SMOOTH_FRACTION:.0%}.")
    inaccurate = [result for result in results if result.is_inaccurate]
    given_count = sum(result.value is not None for result in results)
    print(f"Outside the tolerance: {len(inaccurate)} of {given_count} given results.")
    for result in inaccurate:
        print(f"{describe_result(result)}: {result.value:.3f} ({result.method})")
    if show_withheld:
        print("\nWithheld:")
        for result in results:
            if result.value is None:
                print(f"{describe_result(result)}: {result.caveat}")
    return not inaccurate and sum(is_given) >= MIN_SMOOTH_FRACTION * len(is_given)


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=[*TARGET_SETS, "all"], default="all", help="target set")
    parser.add_argument(
        "--only", action="append", choices=TARGETS, metavar="NAME", help="one target; repeatable"
    )
    parser.add_argument("--seed", type=int, default=0, help="seed of the samplers")
    parser.add_argument("--method", choices=["auto", "samples"], default="auto")
    parser.add_argument("--workers", type=int, default=os.process_cpu_count(), help="process count")
    parser.add_argument("--show-withheld", action="store_true", help="list the reasons")
    arguments = parser.parse_args()
    if arguments.workers < 1 or arguments.seed < 0:
        parser.error("--workers must be at least 1, and --seed at least 0")
    names_by_set = {
        title: [target.name for target in targets if target.name in (arguments.only or TARGETS)]
        for title, targets in TARGET_SETS.items()
        if arguments.set in (title, "all")
    }
    if not any(names_by_set.values()):
        parser.error(f"--only names no target of --set {arguments.set}")
    return arguments, {title: names for title, names in names_by_set.items() if names}


def main():
    arguments, names_by_set = parse_arguments()
    measure = partial(measure_target, seed=arguments.seed, method=arguments.method)
    with tempfile.TemporaryDirectory() as directory:
        # Workers use one thread, and neither the user's config nor posterm's cached fits.
        os.environ.update(
            OPENBLAS_NUM_THREADS="1", POSTERM_CACHE=directory, POSTERM_CONFIG=directory
        )
        context = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(arguments.workers, context) as executor:
            has_passed = [
                report_set(title, names, executor.map(measure, names), arguments.show_withheld)
                for title, names in names_by_set.items()
            ]
    return 0 if all(has_passed) else 1


if __name__ == "__main__":
    sys.exit(main())
