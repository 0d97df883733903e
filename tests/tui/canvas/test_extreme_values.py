"""Property test: any Scene renders to exactly the requested size."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from posterm.engine.model import scene as model
from posterm.engine.options.plot_spec import LEGEND_POSITIONS
from posterm.engine.theming import load_theme
from posterm.tui.canvas import RenderSettings, paint_scene

floats = st.one_of(st.floats(-0.2, 1.2), st.floats(-0.2, 1.2), st.floats())
texts = st.sampled_from(
    [
        "",
        "x",
        r"$m_{\tilde{\mu}_R}$ (GeV)",
        "質量 😀",
        "\x1b[31m[b]",
        "one\ntwo",
        "long " * 40,
        "$\\frac$",
    ]
)
style_keys = st.builds(
    model.StyleKey,
    st.sampled_from(model.MarkRole),
    st.none() | st.integers(0, 9),
    st.integers(0, 1),
    st.just(2),
)


def make_array_strategy(*shape):
    size = int(np.prod(shape))
    return st.lists(floats, min_size=size, max_size=size).map(
        lambda values: np.reshape(values, shape)
    )


def make_mark_strategy(point_count):
    vector, pair = make_array_strategy(point_count), st.tuples(floats, floats)
    return st.one_of(
        st.builds(model.Curve, style_keys, vector, vector),
        st.builds(model.Curve, style_keys, vector.map(np.sort), vector),
        st.builds(model.Band, style_keys, vector, vector, vector),
        st.builds(
            model.Region,
            style_keys,
            st.tuples(make_array_strategy(point_count, 2), make_array_strategy(3, 2)),
            st.booleans(),
        ),
        st.builds(
            model.Image, style_keys, pair, pair, make_array_strategy(point_count, 2), st.booleans()
        ),
        st.builds(model.Points, style_keys, vector, vector, st.none() | vector),
        st.builds(model.Marker, style_keys, floats, floats),
        st.builds(model.Interval, style_keys, floats, floats, floats, st.booleans()),
        st.builds(model.Rule, style_keys, floats, st.booleans()),
    )


marks = st.one_of(*map(make_mark_strategy, (0, 1, 2, 6)))
limits = st.sampled_from([(0, 1), (0, 1), (0.5, 0.5 + 1e-13), (0, 5e-45)]) | st.tuples(
    floats, floats
)
axes = st.builds(
    lambda label, bounds, **fields: model.Axis(label, *bounds, **fields),
    texts,
    limits,
    max_ticks=st.none() | st.integers(2, 30),
    categories=st.just(()) | st.tuples(texts, texts),
    integer_ticks=st.booleans(),
    has_ticks=st.booleans(),
    has_labels=st.booleans(),
)
grid_indices = st.sampled_from([0, 0, 0, 1, 2, 9])
panels = st.builds(
    model.Panel,
    axes,
    axes,
    st.tuples(marks, marks),
    st.none() | axes,
    texts,
    texts,
    grid_indices,
    grid_indices,
)
entries = st.lists(st.builds(model.LegendEntry, texts, marks), max_size=3).map(tuple)
scenes = st.builds(
    model.Scene,
    st.just("test"),
    st.lists(panels, min_size=1, max_size=3).map(tuple),
    st.builds(model.Legend, entries, texts, st.sampled_from(LEGEND_POSITIONS)),
    texts,
    shared_axes=st.booleans(),
)
render_settings_strategy = st.builds(
    RenderSettings,
    st.just(load_theme("journal")),
    st.booleans(),
    st.sampled_from(["truecolor", "256", "16", "none"]),
    st.sampled_from(["braille", "blocks", "ascii"]),
)
sizes = st.lists(st.tuples(st.integers(1, 130), st.integers(1, 45)), min_size=3, max_size=3)


@settings(max_examples=100)
@given(scenes, sizes, render_settings_strategy, st.tuples(st.integers(0, 2), floats, floats))
def test_rendered_scene_has_exact_size_with_printable_text(
    scene, sizes, render_settings, crosshair
):
    for width, height in sizes:
        rendered_scene = paint_scene(scene, width, height, render_settings, crosshair)
        rows = ["".join(segment.text for segment in line) for line in rendered_scene.lines]
        assert [cell_len(row) for row in rows] == [width] * height
        assert all(row.isprintable() for row in rows)
        assert render_settings.glyphs != "ascii" or rendered_scene.to_text().isascii()
        assert (
            render_settings.colours != "none"
            or rendered_scene.to_ansi() == rendered_scene.to_text()
        )
