import gc
import logging
import subprocess
import sys
import warnings

import matplotlib as mpl

from posterm.engine import load, save

# Prints whether matplotlib is unpatched, after saving a triangle with mathtext at several sizes.
SCRIPT = """
import sys
from posterm.engine.render import private_api

assert "matplotlib" not in sys.modules
mode = sys.argv[1]
if mode == "untested_version":
    private_api.TESTED_VERSIONS = ()
if mode != "disabled":
    private_api.enable_private_api()

from posterm.engine import figure, load, save

chain = load("demo:")
figure(chain, x="g", kde=False)
save(chain, f"{mode}.pdf", vars="m_0,m_half", kde=False)

from matplotlib.lines import Line2D

print("linewidth" in (Line2D.set.__doc__ or ""))
"""


def test_private_api_is_opt_in_and_does_not_change_output(tmp_path):
    is_unpatched = {
        mode: subprocess.check_output([sys.executable, "-c", SCRIPT, mode], cwd=tmp_path).strip()
        for mode in ("enabled", "disabled", "untested_version")
    }
    assert is_unpatched == {"enabled": b"False", "disabled": b"True", "untested_version": b"True"}
    assert len({(tmp_path / f"{mode}.pdf").read_bytes() for mode in is_unpatched}) == 1


def test_save_leaves_process_state_unchanged(tmp_path, monkeypatch):
    def get_process_state():
        levels = [logging.getLogger(name).level for name in ("matplotlib", "fontTools")]
        return dict(mpl.rcParams.copy().items()), list(warnings.filters), levels

    chain = load("demo:")
    save(chain, tmp_path / "imports.pdf", x="g")  # imports may add warning filters
    gc_calls = []
    for name in ("disable", "collect", "freeze"):
        monkeypatch.setattr(gc, name, lambda *arguments, name=name: gc_calls.append(name))
    expected = get_process_state()
    save(chain, tmp_path / "figure.pdf", x="g", theme="superplot")
    assert get_process_state() == expected
    assert not gc_calls
