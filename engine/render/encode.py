"""Encoding of Scenes as PDF, PNG, SVG or pickle bytes. Images are reproducible byte for byte."""

import io
import pickle
from collections.abc import Sequence

from matplotlib.figure import Figure

from posterm.engine.errors import OptionError, PostermError
from posterm.engine.model.scene import Scene
from posterm.engine.options.plot_spec import PlotSpec
from posterm.engine.render.figure import draw_figure, render_scene
from posterm.engine.util.process_tuning import collect_deferred_garbage
from posterm.engine.util.progress import ProgressCallback

MAX_PIXELS = 200_000_000

# Dates are omitted, so that the same input gives the same file.
_METADATA: dict[str, dict[str, str | None]] = {
    "pdf": {"Creator": "posterm", "CreationDate": None},
    "svg": {"Creator": "posterm", "Date": None},
    "png": {"Software": "posterm"},
}


def encode_image(
    scenes: Sequence[Scene], spec: PlotSpec, image_format: str, progress: ProgressCallback
) -> bytes:
    """Encode `scenes` as the pages of a PDF, or the first of them as a PNG or SVG."""
    buffer = io.BytesIO()
    try:
        if image_format == "pdf":
            _write_pdf(buffer, scenes, spec, progress)
        else:
            _write_single_image(buffer, scenes[0], spec, image_format, progress)
    except (RuntimeError, LookupError, OSError) as error:
        if not spec.usetex:
            raise
        reason = str(error).partition("\n")[0]
        raise PostermError(f"--usetex failed: {reason}") from None
    return buffer.getvalue()


def encode_pickle(scenes: Sequence[Scene], spec: PlotSpec) -> bytes:
    """Pickle one Figure, or a list of Figures if there are several `scenes`."""
    figures = [draw_figure(scene, spec) for scene in scenes]
    return pickle.dumps(figures if len(figures) > 1 else figures[0])


def _write_pdf(
    buffer: io.BytesIO, scenes: Sequence[Scene], spec: PlotSpec, progress: ProgressCallback
) -> None:
    from posterm.engine.render.pdf_backend import PdfDocument

    document = PdfDocument(buffer, _METADATA["pdf"])
    for index, scene in enumerate(scenes):
        with render_scene(scene, spec) as figure:
            progress((index + 0.4) / len(scenes))
            if any(artist.get_rasterized() for ax in figure.axes for artist in ax.get_children()):
                _check_pixel_count(figure, spec.dpi)
            document.add_page(figure, spec.dpi)
            if index == len(scenes) - 1:
                document.close()  # embeds the fonts, so it needs the theme's rcParams
                return
        del figure
        collect_deferred_garbage()  # a Figure has reference cycles


def _write_single_image(
    buffer: io.BytesIO, scene: Scene, spec: PlotSpec, image_format: str, progress: ProgressCallback
) -> None:
    with render_scene(scene, spec) as figure:
        progress(0.4)
        _check_pixel_count(figure, spec.dpi)
        figure.savefig(buffer, format=image_format, dpi=spec.dpi, metadata=_METADATA[image_format])


def _check_pixel_count(figure: Figure, dpi: int) -> None:
    width, height = figure.get_size_inches() * dpi
    if width * height > MAX_PIXELS:
        raise OptionError(
            "dpi",
            f"{width:.0f} by {height:.0f} pixels is too many (expected at most {MAX_PIXELS:,}); "
            "use a lower value",
        )
