"""Seeded input chains for the benchmarks. Existing files are reused."""

import gzip
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
from scipy.signal import lfilter

_BLOCK_SIZE = 50_000


def write_nested_chain(root: Path, row_count: int, parameter_count: int, seed: int = 0) -> Path:
    """Write `root`.txt in MultiNest format and `root`.paramnames; return the path of the first.

    The run is exact nested sampling of a five-dimensional Gaussian. The parameters are nonlinear,
    skewed, bounded and correlated functions of those five variables.
    """
    path = root.with_name(f"{root.name}.txt")
    write_paramnames(root, parameter_count)
    if path.exists():
        return path
    rng = np.random.default_rng(seed)
    log_volume = -np.linspace(0, 16, row_count)
    radius = 9 * np.exp(log_volume / 5)
    weights = np.exp(log_volume - radius**2 / 2)
    weights /= weights.sum()
    mixing = rng.normal(size=(5, parameter_count)) / 2 + np.eye(5, parameter_count)
    temporary_path = path.with_suffix(".part")
    with temporary_path.open("w") as file:
        for start in range(0, row_count, _BLOCK_SIZE):
            block = slice(start, start + _BLOCK_SIZE)
            points = rng.normal(size=(len(radius[block]), 5))
            points *= (radius[block] / np.linalg.norm(points, axis=1))[:, None]
            values = points @ mixing
            values[:, 1::4] += 0.3 * values[:, :1] ** 2
            values[:, 2::4] = np.exp(values[:, 2::4] / 3)
            values[:, 3::8] = np.abs(values[:, 3::8])
            table = np.column_stack([weights[block], radius[block] ** 2, values])
            np.savetxt(file, table, fmt="%20.12E", delimiter="")
    return temporary_path.rename(path)


def write_paramnames(root: Path, parameter_count: int) -> None:
    """Write `root`.paramnames, which GetDist requires."""
    path = root.with_name(f"{root.name}.paramnames")
    if not path.exists():
        path.write_text("".join(f"p{i} p_{{{i}}}\n" for i in range(parameter_count)))


def write_mcmc_run(
    directory: Path, format_name: str, chain_count: int, step_count: int, parameter_count: int
) -> Path:
    """Write AR(1) chains in one of `FORMAT_WRITERS`, and return their subdirectory."""
    directory /= f"{format_name}-{chain_count}x{step_count}x{parameter_count}"
    if not directory.exists():
        noise = np.random.default_rng(1).normal(size=(chain_count, step_count, parameter_count))
        draws = lfilter([0.6], [1, -0.8], noise, axis=1)
        chi2 = np.square(draws[..., :4]).sum(axis=-1)
        draws[..., 1::3] += 0.4 * draws[..., :1] ** 2
        draws[..., 2::5] = np.abs(draws[..., 2::5])
        temporary_path = directory.with_suffix(".part")
        temporary_path.mkdir(parents=True, exist_ok=True)
        FORMAT_WRITERS[format_name](temporary_path, draws, chi2)
        temporary_path.rename(directory)
    return directory


def _build_names(draws: np.ndarray, prefix: str = "p", first_index: int = 0) -> list[str]:
    return [f"{prefix}{i + first_index}" for i in range(draws.shape[-1])]


def _write_cobaya(directory: Path, draws: np.ndarray, chi2: np.ndarray) -> None:
    names = ["weight", "minuslogpost", *_build_names(draws), "minuslogprior", "chi2"]
    for chain_number, (values, chain_chi2) in enumerate(zip(draws, chi2, strict=True), start=1):
        repeats = np.random.default_rng(chain_number).geometric(0.3, len(chain_chi2))
        table = np.column_stack([repeats, chain_chi2 / 2, values, 0 * chain_chi2, chain_chi2])
        np.savetxt(directory / f"run.{chain_number}.txt", table, "%15.8g", header=" ".join(names))


def _write_stan(directory: Path, draws: np.ndarray, chi2: np.ndarray) -> None:
    names = ",".join(["lp__", *_build_names(draws, "theta.", 1)])
    header = f"# stan_version_major = 2\n# model = toy_model\n# method = sample (Default)\n{names}"
    for chain_number, (values, chain_chi2) in enumerate(zip(draws, chi2, strict=True), start=1):
        table, footer = np.column_stack([-chain_chi2 / 2, values]), "#  Elapsed Time: 1 seconds"
        np.savetxt(
            directory / f"fit_{chain_number}.csv",
            table,
            "%.6g",
            ",",
            header=header,
            footer=footer,
            comments="",
        )


def _write_csv(directory: Path, draws: np.ndarray, _: np.ndarray, gzipped: bool = False) -> None:
    path = directory / ("run.csv" + ".gz" * gzipped)
    with gzip.open(path, "wb", 1) if gzipped else path.open("wb") as file:
        header = ",".join(_build_names(draws))
        np.savetxt(file, np.concatenate(draws), "%.17g", ",", header=header, comments="")


def _write_emcee(directory: Path, draws: np.ndarray, chi2: np.ndarray) -> None:
    walker_count, step_count, parameter_count = draws.shape
    with h5py.File(directory / "run.h5", "w") as file:
        group = file.create_group("mcmc")
        group.attrs.update(
            nwalkers=walker_count, ndim=parameter_count, iteration=step_count, has_blobs=False
        )
        group.create_dataset("chain", data=draws.swapaxes(0, 1), chunks=True)
        group.create_dataset("log_prob", data=-chi2.T / 2, chunks=True)
        group["accepted"] = np.full(walker_count, step_count / 2)


def _write_arviz(directory: Path, draws: np.ndarray, chi2: np.ndarray) -> None:
    with h5py.File(directory / "run.nc", "w") as file:
        for group, name, values in (("posterior", "theta", draws), ("sample_stats", "lp", -chi2)):
            dataset = file.create_dataset(f"{group}/{name}", data=values, compression="gzip")
            for axis, dimension in enumerate(("chain", "draw", "theta_dim_0")[: values.ndim]):
                scale = file.create_dataset(f"{group}/{dimension}", data=range(values.shape[axis]))
                scale.make_scale(dimension)
                dataset.dims[axis].attach_scale(scale)


FORMAT_WRITERS: dict[str, Callable[[Path, np.ndarray, np.ndarray], None]] = {
    "cobaya": _write_cobaya,
    "stan": _write_stan,
    "emcee": _write_emcee,
    "arviz": _write_arviz,
    "csv": _write_csv,
    "csv-gzipped": lambda *arguments: _write_csv(*arguments, gzipped=True),
    "npy": lambda directory, draws, _: np.save(directory / "run.npy", np.concatenate(draws)),
}
