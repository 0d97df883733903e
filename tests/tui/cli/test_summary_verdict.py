import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest

from posterm.engine import load, table
from posterm.engine.tables import FORMATS
from posterm.tui.cli.commands.superplot import run_superplot_summary


def write_run(path, offset=0.0, chain_count=4):
    x, y = np.random.default_rng(0).normal(size=(2, 2000))
    indices = np.repeat(np.arange(chain_count), 2000 // chain_count)
    columns = np.column_stack([indices, x + offset * indices, y, x**2 + y**2])
    np.savetxt(path, columns, delimiter=",", header="chain,x,y,chi2", comments="")
    return path


@pytest.fixture
def failing_run(tmp_path):
    return write_run(tmp_path / "failing.csv", offset=5)


@pytest.mark.parametrize("mode_flag", ["", "--best 2", "--correlations"])
@pytest.mark.parametrize("table_format", FORMATS)
def test_summary_reports_failing_verdict(run_posterm, failing_run, table_format, mode_flag):
    result = run_posterm(f"summary {failing_run} --format {table_format} {mode_flag}")
    assert result.stderr.count("Not converged: R̂ = 2.") == 1
    if table_format == "latex":
        assert result.stdout.startswith("% Not converged: R-hat = 2.")
    elif table_format == "json":
        data = json.loads(result.stdout)
        assert data.get("chain", data)["convergence"]["converged"] is False
    elif table_format != "csv":
        assert "\nNot converged: R̂ = 2." in result.stdout
    elif not mode_flag:
        assert next(csv.DictReader(io.StringIO(result.stdout)))["verdict"].startswith("Not conv")


@pytest.mark.parametrize("chain_count", [1, 4])
def test_summary_omits_verdict_unless_failing(run_posterm, chain_count):
    result = run_posterm(
        f"summary {write_run('run.csv', chain_count=chain_count)} --format markdown"
    )
    assert "R̂" not in result.stderr + result.stdout


def test_verdict_names_only_failing_run(run_posterm, failing_run):
    result = run_posterm(f"summary {write_run('passing.csv')} {failing_run} --format latex")
    assert "note: failing: Not converged" in result.stderr
    assert result.stdout.startswith("% failing: Not converged")
    assert "passing:" not in result.stderr + result.stdout


def test_verdict_covers_defined_variable(run_posterm):
    x, noise = np.random.default_rng(0).normal(size=(2, 2000))
    indices = np.repeat(np.arange(4), 500)
    columns = np.column_stack([indices, x, x + 0.001 * (noise + 5 * indices)])
    np.savetxt("run.csv", columns, delimiter=",", header="chain,x,y", comments="")
    assert " for d, " in run_posterm("summary run.csv --define d=y-x --format csv").stderr


def test_superplot_summary_reports_failing_verdict(run_posterm, failing_run):
    assert (
        run_posterm(f"-d {failing_run}", program=run_superplot_summary).stderr.count(
            "Not converged"
        )
        == 1
    )


def test_browse_overview_reports_failing_verdict_once(run_posterm, failing_run):
    assert run_posterm(str(failing_run)).stderr.count("Not converged") == 1


@pytest.mark.parametrize(
    ("name", "markdown"),
    [("> *a*", r"\> \*a\*"), ("1. b", r"1\. b"), ("    - c", r"\- c"), ("<i>d", r"\<i>d")],
)
def test_markdown_verdict_escapes_chain_name(failing_run, name, markdown):
    chain = load(failing_run)
    assert f"\n\n{markdown}: Not converged" in table([replace(chain, name=name), chain], "markdown")


def test_latex_verdict_keeps_chain_name_in_comment(failing_run):
    chain = load(failing_run)
    text = table([replace(chain, name="a\n\\input{b}\r"), chain], "latex")
    assert "\\input" not in text
    assert all(line.startswith("% ") for line in text.partition("\\begingroup")[0].splitlines())


def test_withheld_posterior_is_reported_once(run_posterm):
    result = run_posterm(f"summary {write_run('run.csv')} --add-chi2=(x-9)**2*9 --format latex")
    assert result.stderr.count("is unreliable") == 1
    assert result.stdout.startswith("% No posterior: reweighting")
