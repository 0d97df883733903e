"""Output in encodings other than UTF-8."""

import io
import json
import os
import subprocess
import sys

import numpy as np
import pytest

from posterm.tui.terminal.streams import TransliteratingStream, transliterate_screen
from posterm.tui.terminal.transliteration import transliterate

C_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.mark.parametrize(
    ("text", "encoding", "expected"),
    [
        ("780 +230 −390", "ascii", "780 +230 -390"),
        ("1.2×10⁻²³ ± 4", "ascii", "1.2x10^-23 +/- 4"),
        ("1.2×10⁻²³ ± 4", "latin-1", "1.2×10^-23 ± 4"),
        ("R̂ ≤ 1.01, ESS ≥ 9", "latin-1", "Rhat <= 1.01, ESS >= 9"),
        ("Δχ² of m₀, ϕ", "ascii", "Delta chi^2 of m_0, phi"),
        ("x²3", "ascii", "x^(2)3"),
        ("質", "ascii", r"\u8cea"),
    ],
)
def test_transliterate_replaces_unencodable_characters(text, encoding, expected):
    assert transliterate(text, encoding) == expected


def test_stream_keeps_columns_aligned():
    target = io.TextIOWrapper(io.BytesIO(), "ascii")
    stream = TransliteratingStream(target)
    stream.write("name  limit      R̂\n────  ─────  ─────\nΩ     1 ± 2  1.001\nb     −3      10.5\n")
    assert target.buffer.getvalue().decode().splitlines() == [
        "name   limit     Rhat",
        "-----  -------  -----",
        "Omega  1 +/- 2  1.001",
        "b      -3        10.5",
    ]


def test_transliterate_screen_keeps_line_width():
    assert transliterate_screen("│1 ± 2     │\n│−3   │", "ascii") == "|1 +/- 2   |\n|-3   |"


@pytest.mark.parametrize(
    "environment", [C_LOCALE, {"PYTHONIOENCODING": "ascii"}, {"PYTHONIOENCODING": "latin-1"}]
)
def test_commands_transliterate_output_in_non_utf8_locale(tmp_path, environment):
    def run_posterm(*args):
        command = [sys.executable, "-m", "posterm", *args]
        return subprocess.run(
            command, env=os.environ | environment, cwd=tmp_path, capture_output=True
        )

    draws = np.random.default_rng(0).normal([-390, 0], 5, size=(4000, 2))
    np.savetxt(
        tmp_path / "a.csv", draws, delimiter=",", header="Ω,b", comments="", encoding="utf-8"
    )
    table = run_posterm("summary", "a.csv").stdout.decode("latin-1")
    assert "-390" in table
    assert "Omega" in table
    assert "?" not in table
    summary = json.loads(run_posterm("summary", "a.csv", "--format", "json").stdout)
    assert summary["variables"][0]["name"] == "Ω"

    printed_path = run_posterm("plot", "a.csv", "-x", "2", "--text", "a.txt").stdout.strip()
    assert (tmp_path / os.fsdecode(printed_path)).is_file()
    assert "−390" in (tmp_path / "a.txt").read_text(encoding="utf-8")
