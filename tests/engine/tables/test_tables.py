import csv
import io
import json
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import ndtri

from posterm.engine.analysis import estimates
from posterm.engine.analysis.summary import summarise, summarise_chains
from posterm.engine.errors import OptionError, PostermError
from posterm.engine.model.chain import (
    Evidence,
    SamplingMethod,
    Variable,
    VariableRole,
    tile_subchains,
)
from posterm.engine.options.plot_spec import PlotSpec
from posterm.engine.stats.density import kde
from posterm.engine.tables import (
    FORMATS,
    columns,
    format_best_rows,
    format_correlations,
    format_summaries,
)

ROW_COUNT = 4000
SPECIAL_CHARACTER_LABEL = "=1+1 | [50%] & <b>_x_ \x1b[31m $\\input{x}$"


@pytest.fixture(scope="module")
def chain(make_chain):
    rng = np.random.default_rng(0)
    a, b, c = (rng.permutation(ndtri((np.arange(ROW_COUNT) + 0.5) / ROW_COUNT)) for _ in range(3))
    values = {
        "mass": 125 + 0.5 * a,
        "sigma": 5e-45 + 1e-45 * (0.6 * a + 0.8 * b),
        "r": 0.018 * np.abs(c),
        "flat": rng.random(ROW_COUNT),
        "k": np.full(ROW_COUNT, 0.1),
        "@odd": np.full(ROW_COUNT, np.nan),
        "lp__": -(a**2),
    }
    labels = ["$m_h$ (GeV)", r"$\sigma_p$", "$r$", "flat", "k", SPECIAL_CHARACTER_LABEL, "lp__"]
    variables = tuple(
        Variable(
            name, label, i, VariableRole.BOOKKEEPING if name == "lp__" else VariableRole.SAMPLED
        )
        for i, (name, label) in enumerate(zip(values, labels, strict=True), 2)
    )
    fields = {"name": "run_1", "sampling": SamplingMethod.NESTED, "evidence": Evidence(-10.0, 0.2)}
    return make_chain(values, variables=variables, chi2=7 + a**2 + b**2, **fields)


@pytest.fixture(scope="module")
def second_chain(make_chain):
    mass = np.random.default_rng(1).normal(120, 2, ROW_COUNT)
    return make_chain({"mass": mass, "extra": mass}, name="b&c", evidence=Evidence(-14.0, 0.1))


def find_line(text, prefix):
    return next(line for line in text.splitlines() if line.startswith(prefix))


def test_json_is_strict_and_complete(chain):
    text = format_summaries([summarise(chain, PlotSpec(dof=2))], "json")
    data = json.loads(text, parse_constant=pytest.fail)
    assert data["chain"]["samples"] == ROW_COUNT
    assert data["chain"]["p_value"] == pytest.approx(np.exp(-7 / 2))
    assert (data["chain"]["log_evidence"], data["chain"]["best_point"]) == (-10, "likelihood")
    mass, _, r, _, _, all_nan, _ = data["variables"]
    assert mass.keys() >= {"index", "name", "label", "best_fit", "mode", "ess_bulk", "ess_tail"}
    interval = mass["credible"][0]
    assert [interval[key] for key in ("level", "lower", "upper")] == pytest.approx(
        [0.6827, 124.5, 125.5], abs=1e-3
    )
    np.testing.assert_allclose(mass["confidence"][1]["intervals"], [[124, 126]], atol=0.01)
    assert r["credible"][0]["lower"] > 0
    assert (r["limit"]["kind"], r["limit"]["lower"]) == ("upper", None)
    assert (all_nan["mean"], all_nan["credible"], all_nan["label"], mass["r_hat"]) == (
        None,
        [],
        SPECIAL_CHARACTER_LABEL,
        None,
    )


def test_csv_has_full_precision_and_escapes_formulas(chain, second_chain):
    summaries = summarise_chains([chain, second_chain])
    rows = list(csv.DictReader(io.StringIO(format_summaries(summaries, "csv"))))
    assert [row["chain"] for row in rows] == ["run_1"] * 7 + ["b&c"] * 2
    assert float(rows[1]["mean"]) == summaries[0]["sigma"].mean
    assert float(rows[1]["upper_95.4"]) == summaries[0]["sigma"].credible[1].upper
    assert (rows[5]["name"], rows[5]["label"][:5], rows[5]["mean"]) == ("'@odd", "'=1+1", "")


@pytest.mark.parametrize("width", [50, 80, 200])
def test_terminal_table_fits_width(chain, width):
    text = format_summaries([summarise(chain)], "table", width)
    assert max(map(len, text.splitlines())) <= width
    assert "125.00 ± 0.50" in find_line(text, "mass")
    assert "< 0.036 (95.4%)" in find_line(text, "r ")
    assert "unconstrained" in find_line(text, "flat")
    assert "0.1 (fixed)" in find_line(text, "k ")
    assert ("[124.50, 125.50]" in text) == (width == 200)
    assert "\x1b" not in text
    assert "lp__" not in text


def test_bookkeeping_variable_is_listed_if_requested(chain):
    assert find_line(format_summaries([summarise(chain, PlotSpec(vars="lp__"))]), "lp__")


@pytest.mark.parametrize("format", ["table", "markdown", "latex"])
def test_table_skips_unused_density_and_profile(chain, monkeypatch, format):
    monkeypatch.delattr(kde, kde.estimate_density_1d.__name__)
    monkeypatch.delattr(estimates, estimates.compute_profile_1d.__name__)
    assert "125.00" in format_summaries([summarise(replace(chain))], format, 80)


def test_terminal_table_shows_r_hat_for_markov_chain(chain):
    markov_chain = replace(
        chain, sampling=SamplingMethod.MCMC, subchains=tile_subchains("ab", [ROW_COUNT // 2] * 2)
    )
    text = format_summaries([summarise(markov_chain, PlotSpec(vars="mass"))], "table", 80)
    assert f"{summarise(markov_chain)['mass'].convergence.r_hat:.3f}" in find_line(text, "mass")


def test_comparison_table_has_one_column_per_chain(chain, second_chain):
    summaries = summarise_chains([chain, second_chain], PlotSpec(vars="mass,extra"))
    text = format_summaries(summaries, "markdown")
    assert find_line(text, "| Parameter") == r"| Parameter | run_1 | b\&c |"
    assert find_line(text, "| extra") == "| extra | – | 120.0 ± 2.0 |"
    assert "ln B = 4.00 ± 0.22 for run_1" in text
    assert json.loads(format_summaries(summaries, "json"))["bayes_factors"][0]["log_factor"] == 4
    with pytest.raises(PostermError, match="did you mean mass"):
        summarise_chains([chain, second_chain], PlotSpec(vars="mas"))


def test_markdown_escapes_labels(chain):
    line = find_line(format_summaries([summarise(chain)], "markdown"), "| =1+1")
    assert r"\| \[50%\] \& \<b>\_x\_" in line


@pytest.mark.parametrize("format", FORMATS)
def test_correlations_and_best_rows_support_every_format(chain, format):
    spec = PlotSpec(vars="mass,sigma")
    expected = np.corrcoef(chain.column("mass"), chain.column("sigma") * 1e45)[0, 1]
    digits = f"{expected:.8f}"[:-2] if format in ("json", "csv") else f"{expected:.2f}"
    assert digits in format_correlations(chain, spec, format)
    assert str(chain.best_row + 1) in format_best_rows(chain, spec, 3, format)


def test_unknown_format_raises_option_error(chain):
    with pytest.raises(OptionError, match=r"expected one of table.*got 'xml'"):
        format_summaries([summarise(chain)], "xml")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_latex_compiles_without_packages(chain, second_chain, make_chain, tmp_path):
    bimodal = np.random.default_rng(0).normal(size=ROW_COUNT) + np.resize([-9, 9], ROW_COUNT)
    multipage_chain = make_chain({f"[{i}]": bimodal * 10.0**-i for i in range(35)})
    tables = [
        format_summaries([summarise(chain, PlotSpec(dof=2))], "latex"),
        format_summaries(summarise_chains([chain, second_chain]), "latex"),
        format_summaries([summarise(multipage_chain, PlotSpec(interval="hdi"))], "latex"),
        format_correlations(chain, PlotSpec(), "latex"),
        format_best_rows(chain, PlotSpec(), 2, "latex"),
    ]
    assert r"$m_h$ (GeV) & $125.00 \pm 0.50$ & $125.00 \pm 1.00$" in tables[0]
    document = [r"\documentclass{article}\begin{document}", *tables, r"\end{document}"]
    (tmp_path / "t.tex").write_text("\n\n".join(document), encoding="ascii")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "t.tex"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout
    assert r"Overfull \vbox" not in process.stdout


def test_latex_merges_level_columns_for_one_sided_limit(chain):
    line = find_line(format_summaries([summarise(chain)], "latex"), "$r$")
    assert r"\multicolumn{2}{c}{$< 0.036\ (95.4\%)$}" in line


def test_single_row_table_has_best_fit_without_interval(make_chain):
    chain = make_chain({"x": [1.25]}, chi2=np.array([3.0]), raw_weights=None)
    text = format_summaries(summarise(chain), "markdown")
    assert "| Parameter | Best fit |" in text
    assert "interval" not in text


def test_terminal_table_stops_computing_confidence_column_that_overflows(make_chain, monkeypatch):
    rng = np.random.default_rng(0)
    z = rng.normal(size=(3, ROW_COUNT))
    trimodal = 0.1 * z[0] + np.resize([-5, 0, 5], ROW_COUNT)
    chain = make_chain({"a": trimodal, "b": z[1], "c": z[2]}, chi2=z[0] ** 2)
    computed_names, build_cell = [], columns._build_confidence_cell

    def record_call(marginal, level_index):
        computed_names.append(marginal.variable.name)
        return build_cell(marginal, level_index)

    monkeypatch.setattr(columns, "_build_confidence_cell", record_call)
    text = format_summaries(summarise(chain, PlotSpec(levels="68%")), "table", 70)
    assert "No room for: 68% confidence." in text
    assert computed_names == ["a"]
