"""Multi-page PDFs whose scenes are built and rendered in parallel, in chunks of pages."""

import io
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched

from posterm.engine.export.job import format_error
from posterm.engine.export.parallel.pool import run_tasks
from posterm.engine.model.scene import Scene
from posterm.engine.options.plot_spec import PlotSpec
from posterm.engine.util.progress import ProgressCallback

# The chunks depend only on the page count, so the output does not depend on the worker count.
# Each chunk embeds its own fonts, which costs about as much as two pages.
_MIN_CHUNK_PAGES = 4
_MAX_CHUNK_PAGES = 32
_TARGET_CHUNK_COUNT = 4


@dataclass(frozen=True)
class PageResult:
    """The error or the notes of one page."""

    error: str | None = None  # if set, the page is omitted
    notes: tuple[str, ...] = ()


def render_multipage_pdf(
    scene_builders: Sequence[Callable[[], Scene]],
    spec: PlotSpec,
    *,
    scheduler: str | None = None,
    max_workers: int | None = None,
    progress: ProgressCallback | None = None,
) -> tuple[bytes, list[PageResult]]:
    """Return a PDF with one page per item of `scene_builders`, in order, and each page's result.

    Failed pages are omitted. The content is empty if every page fails.
    """
    page_count = len(scene_builders)
    chunk_size = min(
        max(_MIN_CHUNK_PAGES, math.ceil(page_count / _TARGET_CHUNK_COUNT)), _MAX_CHUNK_PAGES
    )
    chunks = list(batched(scene_builders, chunk_size, strict=False))
    tasks = [partial(_render_chunk, chunk, spec) for chunk in chunks]
    results = {}
    for task in run_tasks(tasks, scheduler=scheduler, max_workers=max_workers):
        failure = b"", [PageResult(task.error)] * len(chunks[task.index])
        results[task.index] = task.value or failure
        if progress:
            progress(len(results) / len(tasks))
    ordered_results = [results[index] for index in sorted(results)]
    pdfs = [pdf for pdf, _ in ordered_results if pdf]
    content = _merge_pdfs(pdfs) if len(pdfs) > 1 else b"".join(pdfs)
    return content, [page for _, pages in ordered_results for page in pages]


def _render_chunk(
    scene_builders: Sequence[Callable[[], Scene]], spec: PlotSpec
) -> tuple[bytes, list[PageResult]]:
    from posterm.engine.render.encode import encode_image

    def render_pdf(scenes: Sequence[Scene]) -> bytes:
        return encode_image(scenes, spec, "pdf", lambda fraction: None) if scenes else b""

    scenes, pages = {}, []
    for index, build_scene in enumerate(scene_builders):
        try:
            scenes[index] = build_scene()
            pages.append(PageResult(notes=scenes[index].notes))
        except Exception as error:
            pages.append(PageResult(format_error(error)))
    try:
        return render_pdf(list(scenes.values())), pages
    except Exception:  # render the pages one by one, and omit those that fail
        for index, scene in list(scenes.items()):
            try:
                render_pdf([scene])
            except Exception as error:
                pages[index] = PageResult(format_error(error))
                del scenes[index]
        return render_pdf(list(scenes.values())), pages


def _merge_pdfs(pdfs: Sequence[bytes]) -> bytes:
    from pypdf import PdfReader, PdfWriter

    readers = [PdfReader(io.BytesIO(pdf)) for pdf in pdfs]
    writer = PdfWriter()
    writer.metadata = readers[0].metadata
    writer.pdf_header = readers[0].pdf_header
    for reader in readers:
        for page in reader.pages:
            writer.add_page(page)
    buffer = io.BytesIO()
    writer.write(buffer)
    return buffer.getvalue()
