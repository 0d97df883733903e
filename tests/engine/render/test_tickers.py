"""Check that ticks follow edits to a Figure, and that every tick label states its value."""

import json
import pickle
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from posterm.engine import build, load
from posterm.engine.formatting.ticks import compute_ticks
from posterm.engine.model.scene import Axis, Image, MarkRole, StyleKey
from posterm.engine.options.plot_spec import PlotSpec
from posterm.engine.render.encode import encode_pickle
from posterm.engine.render.figure import draw_axes, draw_figure, render_scene
from posterm.engine.render.tickers import match_locator

AXES = {
    "unscaled": Axis("a", 0, 4000),
    "power": Axis("a", 1e-44, 5e-44),
    "offset": Axis("a", 2459000.49997, 2459000.50003),
    "long_offset": Axis("a", 1126259462.405, 1126259462.425),
    "last_tick": Axis("a", 0, 1.3, last_tick=1),
    "odd_multiples": Axis("a", 0.9, 3.1, max_ticks=2),
}
NEW_LIMITS = [(0.31, 0.37), (-2, 5), (40, 41), (1, 0)]  # as fractions of the original range


def strip_tex(text):
    return re.sub(r"\\mathdefault|[$ {}]", "", text).replace("−", "-")


def parse_scale(text):
    """Return the factor and the offset that the offset text of an axis states."""
    match = re.fullmatch(r"(?:(?:\\times10\^|1e)(-?\d+))?([+-].*)?", strip_tex(text))
    offset = re.sub(r"^([+-])10\^", r"\g<1>1e", match[2] or "0").replace(r"\times10^", "e")
    return 10.0 ** int(match[1] or 0), float(offset)


def read_ticks(axis):
    """Return the offset text of the drawn `axis`, and its visible (value, label) pairs."""
    lower, upper = sorted(axis.get_view_interval())
    pairs = [
        (tick.get_loc(), tick.label1.get_text())
        for tick in axis.get_major_ticks()
        if tick.get_visible() and lower <= tick.get_loc() <= upper
    ]
    return axis.get_offset_text().get_text(), pairs


def assert_labels_match_values(scale, pairs):
    assert 2 <= len(pairs) <= 9
    factor, offset = parse_scale(scale)
    values = [value for value, _ in pairs]
    label_values = [float(strip_tex(label)) * factor + offset for _, label in pairs]
    assert label_values == pytest.approx(values, rel=0, abs=1e-3 * np.ptp(values))


def rasterise_figure(figure):
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())


def scale_limits(axis, fractions):
    return [axis.lower + fraction * (axis.upper - axis.lower) for fraction in fractions]


@pytest.fixture(scope="module")
def triangle_scene():
    a, b, c = np.random.default_rng(0).normal(size=(3, 500))
    return build(load({"a": a, "b": 3e-44 + 4e-45 * b, "c": c}), vars="a,b,c", kde=False)


@pytest.mark.parametrize("source", ["figure", "axes", "pickle"])
@pytest.mark.parametrize("name", AXES)
def test_ticks_follow_new_limits(make_scene, name, source):
    axis = AXES[name]
    scene = make_scene(x=axis, y=axis, z=axis)
    if source == "axes":
        figure = draw_axes(scene, PlotSpec(), Figure().subplots())
    elif source == "pickle":
        figure = pickle.loads(encode_pickle([scene], PlotSpec()))
    else:
        figure = draw_figure(scene, PlotSpec())
    ax, colour_bar_ax = figure.axes
    for fractions in [(0, 1), *NEW_LIMITS]:
        limits = scale_limits(axis, fractions)
        ax.set(xlim=limits, ylim=limits, xlabel="new", ylabel="new")
        colour_bar_ax.set(ylim=limits, ylabel="new")
        figure.draw_without_rendering()
        for mpl_axis in (ax.xaxis, ax.yaxis, colour_bar_ax.yaxis):
            assert_labels_match_values(*read_ticks(mpl_axis))


def test_new_power_of_ten_is_inside_figure(make_scene):
    figure = draw_figure(make_scene(z=Axis("z", 0, 1)), PlotSpec())
    ax, colour_bar_ax = figure.axes
    ax.set(xlim=(0, 1e-20), ylim=(0, 1e20))
    colour_bar_ax.set_ylim(0, 1e9)
    figure.draw_without_rendering()
    for axis in (ax.xaxis, ax.yaxis, colour_bar_ax.yaxis):
        assert_labels_match_values(*read_ticks(axis))
        box = axis.get_offset_text().get_window_extent()
        assert box.width > 0
        assert figure.bbox.contains(*box.min)
        assert figure.bbox.contains(*box.max)


def test_log_scale_removes_power_of_ten(make_scene):
    figure = draw_figure(make_scene(x=AXES["power"]), PlotSpec())
    figure.axes[0].set_xscale("log")
    figure.draw_without_rendering()
    assert figure.axes[0].xaxis.get_offset_text().get_text() == ""


def test_colour_bar_follows_image_limits(make_scene):
    image = Image(StyleKey(MarkRole.POSTERIOR), (0, 1), (0, 1), np.full((2, 2), 2e-44))
    figure = draw_figure(make_scene(image, z=AXES["power"]), PlotSpec())
    figure.axes[0].images[0].set_clim(0, 9e-43)
    figure.draw_without_rendering()
    assert figure.axes[1].get_ylim() == (0, 9e-43)
    assert_labels_match_values(*read_ticks(figure.axes[1].yaxis))


def test_category_ticks_stay_fixed(make_scene):
    figure = draw_figure(make_scene(x=Axis("", -0.5, 2.5, categories=("a", "b", "c"))), PlotSpec())
    figure.axes[0].set_xlim(0.5, 9)
    figure.draw_without_rendering()
    assert read_ticks(figure.axes[0].xaxis) == ("", [(1, "b"), (2, "c")])


def test_triangle_panels_share_limits(triangle_scene):
    figure = pickle.loads(encode_pickle([triangle_scene], PlotSpec()))
    axes = {
        (panel.row, panel.column): ax
        for panel, ax in zip(triangle_scene.panels, figure.axes, strict=True)
    }
    diagonal_limits = axes[2, 2].get_ylim()
    axes[1, 1].set_xlim(0, 2e-43)
    axes[2, 1].set_ylim(10, 30)
    figure.draw_without_rendering()
    assert (axes[2, 1].get_xlim(), axes[2, 0].get_ylim()) == ((0, 2e-43), (10, 30))
    assert axes[2, 2].get_ylim() == diagonal_limits
    assert_labels_match_values(*read_ticks(axes[2, 1].xaxis))
    assert_labels_match_values(*read_ticks(axes[2, 0].yaxis))
    assert list(axes[1, 1].get_xticks()) == list(axes[2, 1].get_xticks())
    assert not axes[1, 1].get_xticklabels()
    assert not axes[1, 1].xaxis.get_offset_text().get_visible()


def test_pickle_is_editable_without_posterm(make_scene):
    script = """
import json, pickle, sys
sys.modules["posterm"] = None
figure = pickle.load(sys.stdin.buffer)
ax = figure.axes[0]
ax.set(xlim=(0, 2e-43), ylim=(5, 50), xlabel="new")
figure.draw_without_rendering()
print(json.dumps([
    (
        axis.get_offset_text().get_text(),
        [(tick.get_loc(), tick.label1.get_text()) for tick in axis.get_major_ticks()],
    )
    for axis in (ax.xaxis, ax.yaxis)
]))
"""
    scene = make_scene(x=AXES["power"], y=AXES["last_tick"], z=AXES["offset"], legend=["one"])
    content = encode_pickle([scene], PlotSpec())
    result = subprocess.run(
        [sys.executable, "-c", script], input=content, stdout=subprocess.PIPE, check=True
    )
    (x_scale, x_pairs), (y_scale, y_pairs) = json.loads(result.stdout)
    assert_labels_match_values(x_scale, x_pairs)
    assert_labels_match_values(y_scale, y_pairs)
    assert x_pairs[-1][0] > 1e-43
    assert y_pairs[-1][0] > 30


def test_pickle_references_only_matplotlib_and_its_dependencies(triangle_scene):
    packages = set()

    class RecordingUnpickler(pickle.Unpickler):
        def find_class(self, module, name):
            packages.add(module.partition(".")[0])
            return super().find_class(module, name)

    RecordingUnpickler(BytesIO(encode_pickle([triangle_scene], PlotSpec()))).load()
    assert packages - sys.stdlib_module_names - {"cycler", "numpy"} == {"matplotlib"}


@pytest.mark.parametrize("theme", ["journal", "superplot", "slides"])
@pytest.mark.parametrize("case", ["triangle", "shared_categories", "last_tick", "odd_multiples"])
def test_editable_figure_matches_fixed_figure(make_scene, case, theme):
    if case == "triangle":
        scene = build(load("demo:"), vars="m_0,m_half,g", kde=False)
    elif case == "shared_categories":
        scene = make_scene(y=Axis("y", -0.5, 1.5, categories=("a", "b")))
        [panel] = scene.panels
        neighbour = replace(panel, column=1, y=replace(panel.y, has_labels=False))
        scene = replace(scene, panels=(panel, neighbour), shared_axes=True)
    else:
        scene = make_scene(x=AXES[case], y=AXES[case], z=AXES[case])
    spec = PlotSpec(theme=theme)
    with render_scene(scene, spec) as figure:
        expected = rasterise_figure(figure)
    assert np.array_equal(rasterise_figure(draw_figure(scene, spec)), expected)


@pytest.mark.parametrize("case", ["unscaled", "last_tick", "odd_multiples"])
def test_set_xticks_shows_every_value(make_scene, case):
    figure = draw_figure(make_scene(x=AXES[case]), PlotSpec())
    values = np.linspace(AXES[case].lower, AXES[case].upper, 5).tolist()
    figure.axes[0].set_xticks(values)
    rasterise_figure(figure)
    assert [value for value, _ in read_ticks(figure.axes[0].xaxis)[1]] == values


@settings(max_examples=300)
@given(st.integers(-(10**6), 10**6), st.integers(1, 10**4), st.integers(-50, 50), st.integers(2, 9))
def test_match_locator_reproduces_ticks(start, span, exponent, max_count):
    axis = Axis("", float(f"{start}e{exponent}"), float(f"{start + span}e{exponent}"))
    expected = compute_ticks(axis, max_count).values
    match = match_locator(expected, axis)
    values = match.locator.tick_values(*scale_limits(axis, match.window or (0, 1)))
    tolerance = 1e-6 * (axis.upper - axis.lower)
    actual = [
        value for value in values if axis.lower - tolerance <= value <= axis.upper + tolerance
    ]
    assert actual == pytest.approx(expected, rel=0, abs=tolerance)


@pytest.mark.skipif(not shutil.which("latex"), reason="LaTeX is not installed")
def test_usetex_figure_keeps_power_of_ten(make_scene):
    scene = make_scene(x=Axis("", -1e-44, 1e-44, max_ticks=3), y=Axis("", 0, 1, has_ticks=False))
    figure = draw_figure(scene, PlotSpec(usetex=True))
    figure.savefig(BytesIO(), format="pdf")
    assert_labels_match_values(*read_ticks(figure.axes[0].xaxis))
