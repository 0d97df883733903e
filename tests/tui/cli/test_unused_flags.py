import os
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from posterm.tui.cli.commands.preview import command


@pytest.fixture
def run_preview(tmp_path):
    path = tmp_path / "draws.csv"
    draws = np.random.default_rng(0).normal(size=(300, 2))
    np.savetxt(path, draws, delimiter=",", header="a,b", comments="")

    def get_unused_flag_notes(*flags):
        result = CliRunner().invoke(command, [str(path), "--vars", "a,b", *flags])
        assert result.exit_code == 0
        return [line for line in result.stderr.splitlines() if "no effect" in line]

    return get_unused_flag_notes


def test_preview_reports_flags_without_effect(run_preview):
    assert run_preview("--x-limits", "0,1", "--log-y", "--x-label", "A", "--dpi", "50") == [
        "note: --log-y has no effect on this triangle plot",
        "note: --x-limits has no effect on this triangle plot",
        "note: --x-label has no effect on this triangle plot",
        "note: --dpi has no effect on a preview",
    ]


def test_preview_does_not_report_theme_and_config_values(run_preview):
    config = Path(os.environ["POSTERM_CONFIG"]) / "config.yml"
    config.write_text("plot_options: {tau: 2, x_label: A, dpi: 50}")
    assert not run_preview("--theme", "superplot")
