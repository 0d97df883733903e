import io
import shutil

import pytest
from pypdf import PdfReader

from posterm.engine.errors import PostermError
from posterm.engine.model.scene import Axis
from posterm.engine.options.plot_spec import PlotSpec
from posterm.engine.render.encode import encode_image
from posterm.engine.render.figure import draw_figure, render_scene
from posterm.engine.render.tex import measure_tex

needs_latex = pytest.mark.skipif(not shutil.which("latex"), reason="LaTeX is not installed")


def render_pdf_page(scene, **options):
    pdf = encode_image([scene], PlotSpec(**options), "pdf", lambda fraction: None)
    return PdfReader(io.BytesIO(pdf)).pages[0]


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        (r"$x \le 50%$", r"$x \leq 50\%$"),
        (r"$\bm{v}_\textrm{max}$", r"$\boldsymbol{v}_\text{max}$"),
        ("costs $5", r"costs \$5"),
        ("bell\x07", "bell\ufffd"),
    ],
)
def test_label_is_converted_to_mathtext(make_scene, label, expected):
    assert draw_figure(make_scene(x=Axis(label, 0, 1)), PlotSpec()).axes[0].get_xlabel() == expected


@pytest.mark.parametrize(
    "invalid_label", ["$a_b_c$", r"$\nonsense{q}$", "${x$", "$" + "{" * 200 + "$"]
)
def test_invalid_maths_falls_back_for_that_label_only(make_scene, invalid_label):
    scene = make_scene(x=Axis(invalid_label, 0, 1), y=Axis(r"$\beta$", 0, 1))
    ax = draw_figure(scene, PlotSpec()).axes[0]
    assert "$" not in ax.get_xlabel().replace(r"\$", "")
    assert ax.get_ylabel() == r"$\beta$"
    assert "β" in render_pdf_page(scene).extract_text()


def test_font_messages_are_suppressed(make_scene, recwarn, caplog):
    scene = make_scene(x=Axis("質量", -1, 1), y=Axis("a_b<c", 0, 1))
    assert "a_b<c" in render_pdf_page(scene, theme="superplot").extract_text()
    assert not recwarn.list
    assert not caplog.records


@pytest.mark.parametrize("label", [r"$\input{secret}$", r"$^^5cinput{secret}$", r"$\def\x{\x}\x$"])
def test_usetex_rejects_non_typesetting_commands(make_scene, label):
    with pytest.raises(PostermError, match="cannot typeset the label") as error_info:
        render_pdf_page(make_scene(legend=[label]), usetex=True)
    assert label in str(error_info.value)


def test_usetex_reports_missing_latex(make_scene, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(PostermError, match="needs LaTeX"):
        render_pdf_page(make_scene(), usetex=True)


@needs_latex
def test_usetex_typesets_labels_and_names_invalid_one(make_scene):
    empty_axis = Axis("", 0, 1, has_ticks=False)
    page = render_pdf_page(
        make_scene(x=empty_axis, y=empty_axis, title=r"50% $\stackrel{a}{=}$"), usetex=True
    )
    fonts = page["/Resources"]["/Font"].values()
    assert {font.get_object()["/Subtype"] for font in fonts} == {"/Type1"}
    with pytest.raises(
        PostermError, match=r"^LaTeX cannot typeset the label '\$a_b_c\$': Double sub"
    ):
        render_pdf_page(make_scene(x=empty_axis, y=empty_axis, title="$a_b_c$"), usetex=True)


@needs_latex
def test_usetex_title_is_spaced_and_fits_panel(make_scene):
    empty_axis = Axis("", 0, 1, has_ticks=False)
    title = r"$\sigma$$= \left(5.1^{+20.8}_{-3.9}\right)\times 10^{-10}$ pb"
    spec = PlotSpec(usetex=True, figure_size="1.4x1.4")
    with render_scene(make_scene(x=empty_axis, y=empty_axis, title=title), spec) as figure:
        ax = figure.axes[0]
        assert "${}=" in ax.get_title()
        source, size = ax.get_title(), ax.title.get_fontsize()
        assert measure_tex(source, size, title)[0] <= ax.bbox.width * 72 / figure.dpi
