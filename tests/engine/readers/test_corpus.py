"""End-to-end tests on real sampler output, against reference values from other tools."""

import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from posterm.engine.options.load_spec import LoadSpec
from posterm.engine.readers import read_runs
from posterm.tui.cli.main import cli

EXPECTED_PATH = Path(__file__).resolve().parents[4] / "shared" / "chains" / "expected.json"
ENTRIES = json.loads(EXPECTED_PATH.read_text()) if EXPECTED_PATH.is_file() else []
ENTRIES_BY_CASE = {entry["case"]: entry for entry in reversed(ENTRIES)}

SINGLE_FILE_PATHS = {"cmdstan/logistic/logistic_output_1.csv"}
SCAN_PATHS = {"gambit/diver_invalid_rows/results_run2.hdf5", "cmdstan/not_mcmc/rosenbrock_mle.csv"}
TEMPERED_PATHS = {"cosmomc/just_started/EUmock_10bin_bfpk15_w0wa"}
PARAMETER_SCALES = {("montepython", "x0"): 0.01}


def run_command(*arguments):
    result = CliRunner().invoke(
        cli, [str(argument) for argument in arguments], catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return result.stdout


def find_variable_index(entry, key, names):
    """Return the index in `names` of `key`, a variable name or a column index in the file."""
    if key in names:
        return names.index(key)
    has_weights_first = entry["open"].endswith((".txt", "separate.dat"))
    return int(key) - (2 if has_weights_first and "dead-birth" not in entry["open"] else 0)


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry["open"])
def test_summary_matches_reference_values(shared, entry):
    path = shared / "chains" / entry["open"]
    flags = ["--single-file"] if entry["open"] in SINGLE_FILE_PATHS else []
    summary = json.loads(run_command("summary", path, "--burn-in", "0", "--format", "json", *flags))
    chain, variables = summary["chain"], summary["variables"]
    assert (chain["format"], chain["samples"]) == (entry["format"], entry["rows"])
    for key in ("min_chi2", "log_evidence"):
        expected = entry.get(key)
        assert chain[key] == (None if expected is None else pytest.approx(expected, rel=1e-9))

    names = [variable["name"] for variable in variables]
    for key, moments in entry["variables"].items():
        variable = variables[find_variable_index(entry, key, names)]
        scale = PARAMETER_SCALES.get((entry["format"], key), 1)
        tolerance = entry.get("tolerance_in_std", 1e-6) * moments["std"] * scale
        if entry["open"] in SCAN_PATHS:
            assert variable["mean"] is None
            assert variable["best_fit"] == pytest.approx(
                entry.get("best_fit", {}).get(key, moments["mean"])
            )
        elif entry["open"] not in TEMPERED_PATHS:
            assert variable["mean"] == pytest.approx(moments["mean"] * scale, abs=tolerance)
            assert variable["std"] == pytest.approx(moments["std"] * scale, abs=tolerance)


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry["open"])
def test_raw_chain_matches_reference_values(shared, entry):
    spec = LoadSpec(single_file=entry["open"] in SINGLE_FILE_PATHS)
    (chain,) = read_runs([shared / "chains" / entry["open"]], spec)
    if expected_minimum := entry.get("min_minus2_log_posterior"):
        assert chain.minus2_log_posterior.min() == pytest.approx(expected_minimum, rel=1e-9)
    if entry["open"] in SCAN_PATHS | TEMPERED_PATHS:
        for key, moments in entry["variables"].items():
            mean = np.average(chain.column(key), weights=chain.repeats)
            assert mean == pytest.approx(moments["mean"], rel=1e-9)


@pytest.mark.parametrize("entry", ENTRIES_BY_CASE.values(), ids=list(ENTRIES_BY_CASE))
def test_preview_and_plot_succeed(shared, entry, tmp_path):
    path = shared / "chains" / entry["open"]
    assert len(run_command("preview", path, "-x", "2", "--size", "80x24").splitlines()) > 10
    run_command("plot", path, "-x", "2", "-o", tmp_path / "figure.pdf")
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")
