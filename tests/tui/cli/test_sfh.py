import json

import numpy as np
import pytest
from click.testing import CliRunner
from pypdf import PdfReader

from posterm.engine.analysis.convergence.run import diagnose_run
from posterm.engine.loading import load_sources
from posterm.engine.model.source import Source
from posterm.tui.cli.main import cli

FAST_FLAGS = ["--draws", 300, "--nnls-runs", 50, "--de-runs", 1, "--de-generations", 20]


def run_sfh(*args):
    return CliRunner().invoke(cli, ["sfh", *map(str, args)], catch_exceptions=False)


@pytest.fixture
def input_paths(tmp_path):
    wavelength = np.linspace(4000, 7000, 400)
    flux = 2 + np.sin(wavelength[:, None] / [90, 200, 330])
    np.savez(tmp_path / "ssp.npz", wavelength=wavelength, flux=flux, age_gyr=[1, 4, 12])
    data = np.random.default_rng(0).normal(flux @ [1, 0, 3], 0.05) * 1e-17
    data[100:130] = np.nan
    table = np.column_stack([wavelength, data, np.full(400, 5e-19)])
    np.savetxt(tmp_path / "galaxy.csv", table, delimiter=",", header="wave,flux,error", comments="")
    return tmp_path / "galaxy.csv", tmp_path / "ssp.npz"


def test_simulate_writes_chains_and_report_marked_synthetic(tmp_path):
    result = run_sfh("simulate", "-o", tmp_path, *FAST_FLAGS)
    assert result.exit_code == 0
    assert "54 synthetic templates" in result.stdout
    assert "R̂" in result.stdout
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["templates"]["synthetic"]
    pages = PdfReader(tmp_path / "report.pdf").pages
    assert len(pages) == 10
    assert all("synthetic" in page.extract_text() for page in pages)

    names = ["posterior", "nnls", "de"]
    chains = load_sources([Source(tuple(tmp_path / f"{name}.csv" for name in names))])
    assert [chain.name for chain in chains] == names
    for chain in chains:
        means = [
            chain.weights @ chain.column(variable) for variable in chain.select_variables("beta")
        ]
        np.testing.assert_allclose(means, summary["methods"][chain.name]["beta"]["mean"], rtol=1e-6)
        assert chain.find_variable("synthetic_templates")
        assert (chain.chi2 is not None) == (chain.name == "posterior")
    assert len(chains[0].subchains) == 64
    assert diagnose_run(chains[0]).converged


def test_fit_recovers_weights_in_any_flux_units(tmp_path, input_paths):
    spectrum, templates = input_paths
    result = run_sfh("fit", spectrum, "--templates", templates, "-o", tmp_path / "a/b", *FAST_FLAGS)
    assert "30 bad pixels" in result.stderr
    assert "synthetic" not in result.output
    summary = json.loads((tmp_path / "a/b/summary.json").read_text())
    beta = np.array(summary["methods"]["posterior"]["beta"]["mean"])
    masses = beta * summary["flux_scale"] / summary["templates"]["column_scale"]
    np.testing.assert_allclose(masses / 1e-17, [1, 0, 3], atol=0.015)


def test_simulate_is_reproducible_with_one_method(tmp_path, input_paths):
    outputs = []
    for directory in (tmp_path / "a", tmp_path / "b"):
        run_sfh(
            "simulate",
            "--templates",
            input_paths[1],
            "--methods",
            "de",
            "-o",
            directory,
            *FAST_FLAGS,
        )
        outputs.append({path.name: path.read_bytes() for path in directory.iterdir()})
    assert outputs[0].keys() == {"de.csv", "summary.json", "report.pdf"}
    assert outputs[0] == outputs[1]


def test_errors_are_one_line(tmp_path, input_paths):
    spectrum, templates = input_paths
    named_as_output = tmp_path / "nnls.csv"
    named_as_output.write_bytes(spectrum.read_bytes())
    for args, status, message in [
        (["simulate", "--methods", "nls"], 2, "did you mean nnls"),
        (["simulate", "--noise", "0"], 2, "--noise"),
        (["fit", spectrum], 2, "--templates"),
        (["fit", spectrum, "--templates", spectrum], 1, "cannot read templates"),
        (["fit", named_as_output, "--templates", templates], 1, "one of the inputs"),
    ]:
        result = run_sfh(*args, "-o", tmp_path)
        assert (result.exit_code, result.stderr.count("\n")) == (status, 1)
        assert message in result.stderr


def test_differential_evolution_reports_median_shortfall(tmp_path, input_paths):
    options = ["--methods", "de", "--de-runs", 3, "--de-generations", 2]
    result = run_sfh("simulate", "--templates", input_paths[1], "-o", tmp_path, *options)
    de_summary = json.loads((tmp_path / "summary.json").read_text())["methods"]["de"]
    assert 0 < de_summary["median_fractional_shortfall"] < de_summary["worst_fractional_shortfall"]
    assert "in the median fit" in result.stdout
    assert "e+" not in result.stdout
