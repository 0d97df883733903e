import numpy as np
import pytest

import posterm


@pytest.fixture(scope="session")
def draw_gaussian():
    """draw_gaussian(size) returns (points, χ²): unit variances, and every correlation 0.5."""

    def draw_points(dimension_count, row_count=3000, seed=0):
        normals = np.random.default_rng(seed).normal(size=(row_count, dimension_count))
        mixing = np.linalg.cholesky(0.5 + 0.5 * np.eye(dimension_count))
        return normals @ mixing.T, np.square(normals).sum(axis=1)

    return draw_points


@pytest.fixture(scope="session")
def load_points():
    """load_points(points, chi2, **options) returns an in-memory chain of x0, x1 and so on."""

    def load_chain(points, chi2, **options):
        columns = {f"x{index}": column for index, column in enumerate(points.T)}
        return posterm.load(columns, chi2=chi2, **options)

    return load_chain


@pytest.fixture(scope="session")
def write_points():
    """write_points(path, points, chi2) writes a CSV file of x0, x1 and so on, then chi2."""

    def write_csv(path, points, chi2):
        header = ",".join([*(f"x{index}" for index in range(points.shape[1])), "chi2"])
        np.savetxt(path, np.column_stack([points, chi2]), "%.9g", ",", header=header, comments="")
        return path

    return write_csv


@pytest.fixture(scope="session")
def build_contours():
    """build_contours(chain, x, y) returns the numbers of a plot of the confidence regions."""

    def build_numbers(chain, x="x0", y="x1", **options):
        (panel,) = posterm.build(chain, kind="profile-contours", x=x, y=y, **options).panels
        (numbers,) = panel.numbers
        return numbers

    return build_numbers


@pytest.fixture(scope="session")
def measure_area():
    """measure_area(region) returns the total area of a contour's paths, which must not nest."""

    def sum_path_areas(region):
        return sum(
            abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
            for x, y in map(np.transpose, region.paths)
        )

    return sum_path_areas


@pytest.fixture(scope="session")
def write_cobaya():
    """write_cobaya(directory) writes a six-parameter Cobaya run with two Gaussian priors.

    χ² = (a − 1)² + 4 (b − a − cal)² + Σ cᵢ², and the priors of a and cal are unit Gaussians.
    """

    def write_run(directory):
        normals = np.random.default_rng(0).normal(size=(6, 3000))
        a, cal = 0.5 + normals[0] / np.sqrt(2), normals[1]
        b = a + cal + normals[2] / 2
        chi2 = (a - 1) ** 2 + np.square(normals[2:]).sum(axis=0)
        minus_log_prior = (a**2 + cal**2) / 2 + 7
        columns = {"weight": np.ones(len(a)), "minuslogpost": chi2 / 2 + minus_log_prior}
        columns |= {"a": a, "cal": cal, "b": b} | {f"c{i}": normals[3 + i] for i in range(3)}
        columns |= dict.fromkeys(["minuslogprior", "minuslogprior__0"], minus_log_prior)
        columns |= dict.fromkeys(["chi2", "chi2__toy"], chi2)
        table = np.column_stack(list(columns.values()))
        np.savetxt(directory / "run.1.txt", table, "%.9g", header=" ".join(columns))
        priors = dict.fromkeys(["a", "cal"], "{dist: norm, loc: 0, scale: 1}")
        priors |= dict.fromkeys(["b", "c0", "c1", "c2"], "{min: -20, max: 20}")
        (directory / "run.updated.yaml").write_text(
            "sampler: {mcmc: {}}\nparams:\n"
            + "".join(f"  {name}: {{prior: {prior}}}\n" for name, prior in priors.items())
        )
        return directory / "run"

    return write_run
