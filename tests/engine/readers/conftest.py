import numpy as np
import pytest

from posterm.engine.options.load_spec import LoadSpec
from posterm.engine.readers import read_runs


@pytest.fixture(scope="session")
def read_single_run():
    """A function of (*paths, **load_options) that returns the only Chain that they open."""

    def read_chain(*paths, **options):
        (chain,) = read_runs(paths, LoadSpec(**options))
        return chain

    return read_chain


@pytest.fixture(scope="session")
def format_fortran_rows():
    """A function that formats rows as Fortran's E descriptor, which omits E in a long exponent."""

    def format_number(value, digits, exponent_digits):
        mantissa, exponent = f"{abs(value):.{digits - 1}e}".split("e")
        power = int(exponent) + (value != 0)
        suffix = f"E{power:+0{exponent_digits + 1}d}"
        if len(suffix) > exponent_digits + 2:
            suffix = suffix[1:]
        return f"{'-' * bool(value < 0)}0.{mantissa.replace('.', '')}{suffix}"

    def format_rows(rows, width=28, digits=18, exponent_digits=2):
        lines = (
            "".join(format_number(value, digits, exponent_digits).rjust(width) for value in row)
            for row in rows
        )
        return "".join(f"{line}\n" for line in lines)

    return format_rows


@pytest.fixture(scope="session")
def nested_rows():
    """Rows of weight, χ², x, y for an ideal nested run with 50 live points on a unit Gaussian."""
    steps = np.arange(1, 601)
    chi2 = 100 * np.exp(-steps / 50)
    weights = np.exp(-chi2 / 2 - steps / 50)
    angles = np.random.default_rng(1).uniform(0, 2 * np.pi, len(steps))
    x, y = np.sqrt(chi2) * np.cos(angles), np.sqrt(chi2) * np.sin(angles)
    rows = np.column_stack([weights / weights.sum(), chi2 + 7, x, y])
    rows.flags.writeable = False
    return rows


@pytest.fixture(scope="session")
def make_markov_rows():
    """A function that returns rows of count, −ln P, x, y for an AR(1) chain with ρ = 0.9."""

    def make_rows(count=200, seed=0):
        rng = np.random.default_rng(seed)
        points = rng.normal(size=(count, 2))
        for i in range(1, count):
            points[i] = 0.9 * points[i - 1] + np.sqrt(0.19) * points[i]
        return np.column_stack([rng.integers(1, 5, count), (points**2).sum(1) / 2, points])

    return make_rows
