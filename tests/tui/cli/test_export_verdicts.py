"""A failing convergence verdict reaches standard error from every command that saves a figure."""

from pathlib import Path

import numpy as np
import pytest

from posterm.tui.cli.commands import superplot


@pytest.fixture(autouse=True)
def write_disagreeing_chains(run_posterm):
    Path("run.paramnames").write_text("a a\nb b\nc* c\n")
    for number in (1, 2):
        a, b = np.random.default_rng(number).normal(size=(2, 1000))
        table = [np.ones(1000), (a**2 + b**2) / 2, a + 5 * number, b, b + 20 * number]
        np.savetxt(f"run_{number}.txt", np.column_stack(table))
    Path("r.yml").write_text("posterm_recipe: 1\nchains: [run]\nplot: {x: b}\n")


@pytest.mark.parametrize(
    "line",
    [
        "plot run -x b --text f.txt",
        "plot run --each variable -o all.pdf --text f.txt",
        "plot run --each variable -o plots --text f.txt",
        "render r.yml",
    ],
)
def test_export_prints_failing_verdict_once(run_posterm, line):
    assert run_posterm(line).stderr.count("Not converged") == 1
    if "--text" in line:
        assert Path("f.txt").read_text(encoding="utf-8").count("Not converged") == 1


def test_superplot_command_prints_failing_verdict(run_posterm):
    result = run_posterm("run_1.txt --xindex=3", program=superplot.run_superplot_command)
    assert result.stderr.count("Not converged") == 1
