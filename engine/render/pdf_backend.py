"""matplotlib's PDF backend, with mathtext drawn at the extents that the layout measured."""

# matplotlib has no type annotations for this backend.
# mypy: allow-untyped-calls

from io import BytesIO
from types import SimpleNamespace
from typing import Any

from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_pdf import FigureCanvasPdf, Op, PdfFile, RendererPdf
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties

from posterm.engine.render.figure_size import POINTS_PER_INCH
from posterm.engine.render.private_api import replace_mathtext_parser
from posterm.engine.render.text_metrics import measure_mathtext, normalise_font, parse_mathtext


class _ScaledMathtextRenderer(RendererPdf):
    """Typesets mathtext at one reference size and scales it, as `measure_mathtext` does."""

    def get_text_width_height_descent(
        self, s: str, prop: FontProperties, ismath: Any
    ) -> tuple[float, float, float]:
        if ismath is True:
            return measure_mathtext(s, prop)
        width, height, descent = super().get_text_width_height_descent(s, prop, ismath)
        return width, height, descent

    def draw_mathtext(
        self, gc: Any, x: float, y: float, s: str, prop: FontProperties, angle: float
    ) -> None:
        reference_font, scale = normalise_font(prop)
        self.file.output(Op.gsave, scale, 0, 0, scale, x, y, Op.concat_matrix)
        super().draw_mathtext(gc, 0, 0, s, reference_font, angle)
        self.file.output(Op.grestore)


class _PdfPageCanvas(FigureCanvasPdf):
    """A canvas on which `Figure.savefig(file, format="pdf")` appends a page to a `PdfFile`."""

    def print_pdf(self, file: PdfFile, **options: Any) -> None:  # type: ignore[override]
        figure = self.figure
        image_dpi = figure.dpi
        figure.set_dpi(POINTS_PER_INCH)  # savefig restores it
        width, height = figure.get_size_inches()
        file.newPage(width, height)
        pdf_renderer = _ScaledMathtextRenderer(file, image_dpi, height, width)
        replace_mathtext_parser(pdf_renderer, SimpleNamespace(parse=parse_mathtext))
        renderer: Any = MixedModeRenderer(figure, width, height, image_dpi, pdf_renderer)
        figure.draw(renderer)
        pdf_renderer.finalize()
        file.endStream()


class PdfDocument:
    """A multi-page PDF that is written to `buffer`."""

    def __init__(self, buffer: BytesIO, metadata: dict[str, str | None]) -> None:
        self._file: Any = PdfFile(buffer, metadata=metadata)

    def add_page(self, figure: Figure, dpi: int) -> None:
        figure.set_canvas(_PdfPageCanvas(figure))
        figure.savefig(self._file, format="pdf", dpi=dpi)

    def close(self) -> None:
        self._file.finalize()
        self._file.close()
