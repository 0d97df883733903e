"""Small runs in each sampler's format, all of the same samples."""

import json
import os
import re
from dataclasses import replace

import h5py
import numpy as np
import pytest

from posterm.engine.options.load_spec import LoadSpec
from posterm.engine.readers import read_runs


class RunWriter:
    """Writes runs into `directory`. Each format's `write_` method returns the path to open."""

    row_count = 24
    a, b = np.random.default_rng(1).normal([[1], [5]], 0.5, (2, row_count)).round(6)
    loglike = (-2 * (a - 1) ** 2 - 2 * (b - 5) ** 2 - 3).round(6)
    log_prior = (-0.5 * a**2 - 1).round(6)
    log_posterior = loglike + log_prior
    counts = np.arange(row_count) % 3 + 1.0

    def __init__(self, directory):
        self.directory = directory
        self.writers = {
            "arviz": self.write_arviz,
            "bilby_hdf5": self.write_bilby_hdf5,
            "bilby_json": self.write_bilby_json,
            "cmdstan": self.write_cmdstan,
            "cobaya": self.write_cobaya,
            "cosmosis": self.write_cosmosis,
            "emcee": self.write_emcee,
            "gambit_ascii": self.write_gambit_ascii,
            "gambit_hdf5": self.write_gambit_hdf5,
            "jags_coda": self.write_jags_coda,
            "montepython": self.write_montepython,
            "nautilus": self.write_nautilus,
            "npy": self.write_npy,
            "npz": self.write_npz,
            "ultranest": self.write_ultranest,
        }

    def read_chain(self, *paths, **options):
        self.backdate_files()
        (chain,) = read_runs(list(paths), LoadSpec(**options))
        # The note that lists the files is independent of the format, and is tested elsewhere.
        notes = [note for note in chain.notes if not re.fullmatch(r"Read \S+(, \S+)*", note)]
        return replace(chain, notes=tuple(notes))

    def backdate_files(self):
        """Set old mtimes, since the HDF5 reader retries on errors in recently modified files."""
        for path in self.directory.rglob("*"):
            if path.stat().st_mtime > 1e9:
                os.utime(path, (1e9, 1e9))

    def write_text(self, name, text):
        path = self.directory / name
        path.parent.mkdir(exist_ok=True, parents=True)
        path.write_text(text)
        return path

    @staticmethod
    def format_rows(*columns, separator=" "):
        rows = zip(*np.broadcast_arrays(*columns), strict=True)
        return "".join(separator.join(f"{value:.9e}" for value in row) + "\n" for row in rows)

    def write_cobaya(self, root="run", temperature=1, sampler="mcmc", prior="{min: -4, max: 4}"):
        header = "# weight minuslogpost a b minuslogprior minuslogprior__0 chi2 chi2__toy\n"
        minus_prior, chi2 = -self.log_prior, -2 * self.loglike
        tempered = -self.log_posterior / temperature
        body = self.format_rows(
            self.counts, tempered, self.a, self.b, *[minus_prior] * 2, chi2, chi2
        )
        lines = body.splitlines(keepends=True)
        self.write_text(f"{root}.1.txt", header + "".join(lines[:10]))
        self.write_text(f"{root}.2.txt", header + "".join(lines[10:]))
        self.write_text(
            f"{root}.updated.yaml",
            "likelihood:\n  toy:\n    external: !!python/name:os.abort ''\n"
            f"params:\n  a:\n    prior: {prior}\n    latex: \\alpha\n    periodic: true\n"
            "  fixed: 1.5\n  b:\n    derived: 'lambda a: 2 * a'\n    min: 1e-5\n"
            f"sampler:\n  {sampler}:\n    temperature: {temperature}\n",
        )
        return self.directory / root

    def write_montepython(self):
        self.write_text(
            "log.param",
            "import os; os.abort()\n"
            "data.parameters['h'] = [0, None, None, 0, 1, 'derived']\n"
            "data.parameters['fixed'] = [1, 0, 2, 0, 1, 'nuisance']\n"
            "#data.parameters['unused'] = [1, 0, 2, 1, 1, 'nuisance']\n"
            "data.parameters['omega_b'] = [1, -1.0, -1, 0.1, 0.01, 'cosmo']  # comment\n",
        )
        self.write_text("2020-01-01_9_.paramnames", "omega_b \t 10^{-2}\\omega{}_{b } \nh \t h \n")
        lines = self.format_rows(self.counts, -self.loglike, self.a, self.b).splitlines(
            keepends=True
        )
        lines.insert(5, "# After 5 accepted steps: update jumping factor\n")
        self.write_text("2020-01-01_9__1.txt", "".join(lines[:13]))
        self.write_text("2020-01-01_9__2.txt", "".join(lines[13:]))
        return self.directory / "2020-01-01_9_"

    def write_cosmosis(
        self,
        sampler="emcee",
        sampler_columns=None,
        footer="#complete=1\n",
        name="out.txt",
        dump_count=1,
    ):
        sampler_columns = sampler_columns or {"prior": self.log_prior, "post": self.log_posterior}
        header = (
            "#" + "\t".join(["cosmo--a", "COSMO--B", *sampler_columns]) + f"\n#sampler={sampler}\n"
        )
        header += "#n_varied=1\n#walkers=4\n## START_OF_VALUES_INI\n## [cosmo]\n## a = -4 1 4\n"
        header += "## END_OF_VALUES_INI\n## START_OF_PRIORS_INI\n## [cosmo]\n## a = uniform -3 9\n"
        body = self.format_rows(self.a, self.b, *sampler_columns.values(), separator="\t")
        return self.write_text(name, header + "## END_OF_PRIORS_INI\n" + body * dump_count + footer)

    def write_cmdstan(
        self, name="fit_1.csv", warmup_rows=0, method="sample", model="toy", has_footer=True
    ):
        header = f"# stan_version_major = 2\n# model = {model}\n# method = {method} (Default)\n"
        header += f"#   num_warmup = {2 * warmup_rows}\n"
        header += f"#   save_warmup = {str(warmup_rows > 0).lower()}\n"
        header += "#   thin = 2\n#   max_depth = 7 (Default)\n"
        header += "lp__,accept_stat__,treedepth__,divergent__,a,m.2.1,log_lik.1,log_lik.2\n"
        index = np.arange(self.row_count)
        sampler_columns = (self.log_posterior, 1, index % 8, index == 20)
        body = self.format_rows(
            *sampler_columns, self.a, self.b, self.loglike - 1, 1, separator=","
        )
        lines = body.splitlines(keepends=True)
        if method == "sample":
            lines.insert(warmup_rows, "# Adaptation terminated\n# Step size = 0.9\n")
        footer = "# \n#  Elapsed Time: 0.1 seconds (Warm-up)\n" if has_footer else ""
        return self.write_text(name, header + "".join(lines) + footer)

    def write_jags_coda(self):
        steps = np.arange(1001, 1013)
        for chain, rows in enumerate((slice(0, 12), slice(12, 24)), start=1):
            self.write_text(
                f"CODAchain{chain}.txt",
                self.format_rows(steps, -2 * self.loglike[rows])
                + self.format_rows(steps, self.a[rows])
                + self.format_rows(steps[::2], self.b[rows][::2]),
            )
        return self.write_text("CODAindex.txt", "deviance 1 12\na 13 24\nb[1,2] 25 30\n")

    def write_ultranest(self, names=("a", "b")):
        body = self.format_rows(self.counts / self.counts.sum(), self.loglike, self.a, self.b)
        header = " ".join(names) + "\n"
        self.write_text("fit/chains/weighted_post.txt", f"weight logl {header}{body}")
        self.write_text("fit/chains/weighted_post_untransformed.txt", f"weight logl {header}{body}")
        self.write_text(
            "fit/chains/equal_weighted_post.txt", header + self.format_rows(self.a, self.b)
        )
        results = {"paramnames": names, "logz": -9.5, "logzerr": 0.25}
        self.write_text("fit/info/results.json", json.dumps(results))
        return self.directory / "fit"

    def make_gambit_outputs(self):
        is_valid = np.arange(self.row_count) != 3
        return {
            "#Toy_parameters @Toy::primary_parameters::a": self.a,
            "#mass @Bit::get_mass::b": np.where(np.arange(self.row_count) == 5, np.nan, self.b),
            "LogLike": np.where(is_valid, self.loglike, np.nan),
            "MPIrank": np.zeros(self.row_count),
            "pointID": np.arange(self.row_count) + 1.0,
        }

    def write_gambit_hdf5(self, **extra_outputs):
        path = self.directory / "scan.hdf5"
        with h5py.File(path, "w") as file:
            for name, values in (self.make_gambit_outputs() | extra_outputs).items():
                file.create_dataset(f"toy/{name}", data=np.nan_to_num(values), maxshape=(None,))
                file.create_dataset(f"toy/{name}_isvalid", data=~np.isnan(values), maxshape=(None,))
            file["metadata/Parameters::Toy::a::range"] = ["[-4, 4]"]
            file["metadata/KeyValue::likelihood::model_invalid_for_lnlike_below"] = ["-5e5"]
        return path

    def write_gambit_ascii(self, outputs=None, name="scan.dat", rank=""):
        outputs = outputs or self.make_gambit_outputs()
        info = "".join(f"Column {n}: {key}\n" for n, key in enumerate(outputs, start=1))
        self.write_text(f"{name}_info{rank}", info)
        return self.write_text(
            name + rank, self.format_rows(*outputs.values()).replace("nan", "none")
        )

    def write_emcee(self, blobs=None, group="mcmc", log_prob=None):
        """Write six steps of four walkers, in datasets allocated for ten steps."""
        log_prob = self.log_posterior if log_prob is None else log_prob
        arrays = {"chain": np.stack([self.a, self.b], axis=1), "log_prob": log_prob, "blobs": blobs}
        path = self.directory / "walkers.h5"
        with h5py.File(path, "a") as file:
            file.create_group(group).attrs.update(nwalkers=4, ndim=2, iteration=6)
            for name, values in arrays.items():
                if values is not None:
                    dtype = np.dtype((values.dtype, values.shape[1:]))
                    shape = (10, 4, 2) if name == "chain" else (10, 4)
                    dataset = file[group].create_dataset(
                        name, shape, values.dtype if name == "chain" else dtype, chunks=True
                    )
                    dataset[:6] = values.reshape(6, 4, *values.shape[1:])
        return path

    def write_arviz(self, posterior=None, statistics=None, **attributes):
        """Write two chains of twelve draws."""
        groups = {
            "posterior": posterior or {"a": self.a, "v": np.stack([self.b, -self.b], axis=1)},
            "prior": {"a": self.b},
            "sample_stats": statistics or {"lp": self.log_posterior, "diverging": self.a > 1.5},
            "log_likelihood": {"y": np.stack([self.loglike / 4] * 2, 1), "z": self.loglike / 2},
        }
        path = self.directory / "fit.nc"
        with h5py.File(path, "w") as file:
            for group_name, variables in groups.items():
                group = file.create_group(group_name, track_order=True)
                group.attrs.update(attributes)
                axes = {"chain": [0, 1], "draw": range(12), "side": ["left", "right"]}
                scales = [group.create_dataset(name, data=list(v)) for name, v in axes.items()]
                for name, scale in zip(axes, scales, strict=True):
                    scale.make_scale(name)
                for name, values in variables.items():
                    shaped = values.reshape(2, 12, *values.shape[1:])
                    dataset = group.create_dataset(name, data=shaped, compression="gzip")
                    for axis, scale in zip(dataset.dims, scales, strict=False):
                        if dataset.shape[2:] in ((), (2,)) or scale.name.endswith(("n", "w")):
                            axis.attach_scale(scale)
        return path

    def make_bilby_result(self, **overrides):
        prior = {"minimum": -4, "maximum": 4, "boundary": "periodic", "latex_label": "$a$"}
        posterior = {"log_likelihood": self.loglike, "log_prior": self.log_prior}
        return {
            "outdir": "out",
            "sampler": "dynesty",
            "log_evidence": -9.5,
            "log_evidence_err": 0.25,
            "log_noise_evidence": float("nan"),
            "use_ratio": None,
            "priors": {"z": {"__prior__": True, "__module__": "os", "kwargs": prior}},
            "search_parameter_keys": ["z"],
            "parameter_labels_with_unit": ["$a$ [s]"],
            "posterior": {"b": self.b, **posterior, "z": self.a},
        } | overrides

    def write_bilby_json(self, **overrides):
        result = self.make_bilby_result(**overrides)
        content = {name: values.tolist() for name, values in result["posterior"].items()}
        content |= {
            "model": ["text"] * self.row_count,
            "snr": [{"__complex__": True}] * self.row_count,
        }
        result["posterior"] = {"__dataframe__": True, "content": content}
        return self.write_text("toy_result.json", json.dumps(result))

    def write_bilby_hdf5(self, **overrides):
        result = self.make_bilby_result(**overrides)
        path = self.directory / "toy_result.hdf5"
        with h5py.File(path, "w") as file:
            for name, values in result.pop("posterior").items():
                file[f"posterior/{name}"] = values
            for name, value in (result | {"priors": json.dumps(result["priors"])}).items():
                file[name] = "__none__" if value is None else value
        return path

    def write_nautilus(self, discard=False):
        """Write twelve shells of two points, each with half the volume of the previous one."""
        path = self.directory / "checkpoint.hdf5"
        with h5py.File(path, "w") as file:
            group = file.create_group("sampler")
            group.attrs.update(explored=True, _discard_exploration=discard, shell_end_exp=[1] * 12)
            group.attrs.update(shell_n=[2 - discard] * 12, shell_log_v=-np.log(2) * np.arange(12))
            for shell, rows in enumerate(np.arange(self.row_count).reshape(12, 2)):
                group[f"points_{shell}"] = np.stack([self.a[rows], self.b[rows]], axis=1) / 10
                group[f"log_l_{shell}"] = self.loglike[rows]
                group[f"blobs_{shell}"] = np.rec.fromarrays([self.a[rows]], names="a")
        return path

    def write_npy(self):
        np.save(self.directory / "samples.npy", np.stack([self.a, self.b], axis=1))
        return self.directory / "samples.npy"

    def write_npz(self):
        np.savez_compressed(self.directory / "samples.npz", a=self.a, b=self.b, weight=self.counts)
        return self.directory / "samples.npz"


@pytest.fixture
def runs(tmp_path):
    return RunWriter(tmp_path)
