"""Check marks by the colours of the rendered pixels."""

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from posterm.engine.errors import PostermError
from posterm.engine.model.scene import (
    Axis,
    Band,
    Curve,
    Image,
    Interval,
    Marker,
    MarkRole,
    Points,
    Region,
    Rule,
    Scene,
    StyleKey,
)
from posterm.engine.options.plot_spec import PlotSpec
from posterm.engine.render.figure import draw_axes, draw_figure

STYLE_KEY = StyleKey(MarkRole.POSTERIOR)
SQUARE = np.array([[-1.0, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]])


def sample_colours(scene, *points):
    figure = draw_figure(scene, PlotSpec())
    figure.set_dpi(150)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1, :, :3].astype(int)
    return [pixels[int(y), int(x)] for x, y in figure.axes[0].transData.transform(points)]


def detect_marks(scene, *points):
    return [bool(colour.min() < 240) for colour in sample_colours(scene, *points)]


def make_array(*values):
    return np.array(values, dtype=float)


@pytest.mark.parametrize(
    ("mark", "covered_point", "empty_point"),
    [
        (
            Curve(
                STYLE_KEY, make_array(0, 0.3, 0.5, 0.7, 1), make_array(0.5, 0.5, np.nan, 0.5, 0.5)
            ),
            (0.2, 0.5),
            (0.5, 0.5),
        ),
        (
            Band(STYLE_KEY, make_array(0.2, 0.4), make_array(0.5, 0.5), make_array(np.inf, np.inf)),
            (0.3, 0.95),
            (0.3, 0.4),
        ),
        (
            Band(
                STYLE_KEY,
                make_array(0, 0.3, 0.5, 0.7, 1),
                make_array(0, 0, np.nan, 0, 0),
                np.ones(5),
            ),
            (0.8, 0.5),
            (0.5, 0.5),
        ),
        (Region(STYLE_KEY, (0.5 + 0.4 * SQUARE, 0.5 + 0.1 * SQUARE[::-1])), (0.2, 0.2), (0.5, 0.5)),
        (Region(STYLE_KEY, (0.5 + 0.3 * SQUARE,), filled=False), (0.2, 0.5), (0.5, 0.5)),
        (
            Image(STYLE_KEY, (0, 1), (0, 1), np.array([[np.nan, 1], [np.nan, np.nan]])),
            (0.2, 0.8),
            (0.8, 0.2),
        ),
        (
            Points(StyleKey(MarkRole.SAMPLES), make_array(0.2), make_array(0.8)),
            (0.2, 0.8),
            (0.8, 0.2),
        ),
        (Marker(StyleKey(MarkRole.BEST_FIT), 0.2, 0.8), (0.2, 0.8), (0.8, 0.2)),
        (Interval(STYLE_KEY, 0.2, 0.4, 0.8), (0.3, 0.8), (0.5, 0.8)),
        (Interval(STYLE_KEY, 0.2, 0.4, 0.8, vertical=True), (0.8, 0.3), (0.3, 0.8)),
        (Rule(STYLE_KEY, 0.3), (0.3, 0.9), (0.9, 0.3)),
        (Rule(STYLE_KEY, 0.3, vertical=False), (0.9, 0.3), (0.3, 0.9)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_mark_is_drawn_at_data_coordinates(make_scene, mark, covered_point, empty_point):
    assert detect_marks(make_scene(mark, z=Axis("z", 0, 1)), covered_point, empty_point) == [
        True,
        False,
    ]


def test_simplified_outline_keeps_shape_at_extreme_scales(make_scene):
    angles = np.linspace(0, 2 * np.pi, 5000)
    circle = np.column_stack([2459000.5 + 1e-5 * np.cos(angles), 1e-45 * np.sin(angles)])
    axes = {"x": Axis("", 2459000.49998, 2459000.50002), "y": Axis("", -2e-45, 2e-45)}
    scene = make_scene(Region(STYLE_KEY, (circle,)), **axes)
    assert detect_marks(scene, (2459000.5, 0.95e-45), (2459000.5, 1.05e-45)) == [True, False]
    x, y = draw_figure(scene, PlotSpec()).axes[0].patches[0].get_path().vertices.T
    assert len(x) < 500
    radii = np.hypot(((x[1:] + x[:-1]) / 2 - 2459000.5) / 1e-5, (y[1:] + y[:-1]) / 2e-45)
    assert radii == pytest.approx(1, abs=0.002)


def test_dense_scatter_draws_later_points_on_top(make_scene):
    x, y = np.random.default_rng(0).uniform(0.3, 0.7, (2, 200_000))
    points = Points(StyleKey(MarkRole.SAMPLES), x, y, np.repeat([0.0, 1.0], 100_000))
    [(red, green, blue)] = sample_colours(make_scene(points, z=Axis("z", 0, 1)), (0.5, 0.5))
    assert min(red, green) > 200 > blue  # the yellow at the top of the colour bar


@pytest.mark.parametrize(("x", "is_clipped"), [(0.5, True), (1.0, False)])
def test_marker_is_unclipped_only_on_frame(make_scene, x, is_clipped):
    [artist] = (
        draw_figure(make_scene(Marker(StyleKey(MarkRole.BEST_FIT), x, 0.5)), PlotSpec())
        .axes[0]
        .lines
    )
    assert artist.get_clip_on() is is_clipped


def test_draw_axes_changes_only_target_axes(make_scene):
    figure = Figure()
    left_ax, right_ax = figure.subplots(1, 2)
    scene = make_scene(Rule(STYLE_KEY, 3), x=Axis("mass", 2, 5), z=Axis("z", 0, 1), legend=["one"])
    assert draw_axes(scene, PlotSpec(), left_ax) is figure
    assert (left_ax.get_xlabel(), left_ax.get_xlim(), len(left_ax.lines)) == ("mass", (2, 5), 1)
    assert [text.get_text() for text in left_ax.get_legend().get_texts()] == ["one"]
    assert figure.axes[2].get_ylabel() == "z"
    assert not right_ax.lines
    with pytest.raises(PostermError, match="needs its own figure"):
        draw_axes(Scene("triangle", scene.panels * 2), PlotSpec(), right_ax)


@pytest.mark.parametrize(("z_max", "expected_extend"), [(1.0, "neither"), (5.0, "max")])
def test_colour_bar_extends_for_points_out_of_range(make_scene, z_max, expected_extend):
    x = np.array([0.2, 0.8])
    scene = make_scene(
        Points(StyleKey(MarkRole.SAMPLES), x, x, np.array([0.5, z_max])), z=Axis("z", 0, 1)
    )
    assert (
        draw_figure(scene, PlotSpec()).axes[0].collections[0].cmap.colorbar_extend
        == expected_extend
    )
