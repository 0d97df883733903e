import os
from pathlib import Path

import matplotlib as mpl
import pytest

from posterm.engine.errors import PostermError
from posterm.engine.options.plot_spec import PlotSpec
from posterm.engine.render.figure import draw_figure
from posterm.engine.render.mplstyle import load_rc_values
from posterm.engine.theming import load_theme

# The syntax of Superplot's style files, and keys that matplotlib has removed.
SUPERPLOT_STYLE = """
lines.linewidth : 5  # thick
figure.figsize : 6, 5
patch.edgecolor : 'black'
axes.facecolor : EAEAF2
grid.color: "#112233"
text.color: #445566
text.usetex : True
font.family : 'serif'
font.serif : ['Computer Modern Roman']
font.size : 14
savefig.bbox : tight
savefig.frameon : True
axes.color_cycle : b, g
text.latex.unicode : True
"""


@pytest.fixture
def write_style():
    def write_file(name, text):
        path = Path(os.environ["POSTERM_CONFIG"]) / "styles" / f"{name}.mplstyle"
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)

    return write_file


def test_superplot_style_files_load_unchanged(write_style, make_scene):
    write_style("default", SUPERPLOT_STYLE)
    write_style("OneDimChiSq", "font.size : 12")
    write_style("scatter", "font.size : 16")
    write_style("default_old", "anything")
    for kind, size in {"1d": 14, "chi2": 12, "scatter": 16}.items():
        figure = draw_figure(make_scene(kind=kind), PlotSpec(theme="superplot"))
        label = figure.axes[0].xaxis.label
        assert (label.get_fontsize(), label.get_fontname()) == (size, "cmr10")
        assert not label.get_usetex()
        assert list(figure.get_size_inches()) == [6, 5]
        assert mpl.colors.to_hex(figure.axes[0].get_facecolor()) == "#eaeaf2"


@pytest.mark.parametrize(
    ("line", "key", "expected"),
    [
        ("text.color: #445566  # comment", "text.color", "#445566"),
        ("text.color: '#456'", "text.color", "#456"),
        ('text.color: "#44556677"', "text.color", "#44556677"),
        ("font.serif: ['Times', 'cmr10']  # it's a list", "font.serif", ["Times", "cmr10"]),
        ("text.fontsize: 13", "font.size", 13),
        ("font.size: 12\nfont.size: 13", "font.size", 13),
        ("\ufeff# font.size: 12\nfont.size: 13", "font.size", 13),
    ],
)
def test_style_value_syntax_is_accepted(write_style, caplog, line, key, expected):
    write_style("default", line)
    assert load_rc_values(load_theme("journal"), "1d")[key] == expected
    assert not caplog.records


def test_style_file_does_not_execute_code(write_style, make_scene, tmp_path):
    side_effect_path = tmp_path / "side_effect"
    write_style(
        "default", f"figure.hooks: sys:exit\naxes.prop_cycle: open('{side_effect_path}', 'w')"
    )
    assert draw_figure(make_scene(), PlotSpec()).axes
    assert not side_effect_path.exists()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("default", "\nfont.sise: 3", "line 2: 'font.sise': unknown key; did you mean font.size"),
        ("default", "lines.linewidth: wide", "line 1: 'lines.linewidth': .*wide"),
        ("default", "font.size: nan", "'font.size': expected a value from 1 to 200, got nan"),
        ("default", "figure.figsize: 0, 3", "'figure.figsize'"),
        ("1d", "font.size 3", "expected `name: value`"),
        ("trinagle", "", "did you mean triangle"),
    ],
)
def test_style_error_names_file_and_key(write_style, make_scene, name, text, message):
    write_style(name, text)
    with pytest.raises(PostermError, match=rf"{name}\.mplstyle.*{message}"):
        draw_figure(make_scene(), PlotSpec())


def test_draw_figure_is_isolated_from_caller_rc_params(make_scene):
    with mpl.rc_context({"axes.labelcolor": "red"}):
        original_values = dict(mpl.rcParams.items())
        label = draw_figure(make_scene(), PlotSpec(theme="slides")).axes[0].xaxis.label
        assert dict(mpl.rcParams.items()) == original_values
    assert label.get_color() == "black"
