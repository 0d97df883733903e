"""Reading a discovered run, and recording the file state that a RunWatcher resumes from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from posterm.engine.errors import AmbiguityError, format_name_list
from posterm.engine.formatting.labels import replace_unprintable
from posterm.engine.model.chain import Chain
from posterm.engine.model.source import Source
from posterm.engine.readers import registry
from posterm.engine.readers.base import ReadRequest
from posterm.engine.readers.detection.sampling import override_sampling
from posterm.engine.readers.discovery import DiscoveredRun
from posterm.engine.readers.text.file import TextFile
from posterm.engine.readers.text.file_signature import FileSignature, get_file_signature
from posterm.engine.util.array_types import FloatArray


@dataclass(frozen=True)
class TrackedColumnReader:
    """A `Chain.read_column` that carries the signatures and parser state of its source files."""

    read_column: Callable[[int], FloatArray]
    signatures: Mapping[Path, FileSignature | None]
    text_files: dict[Path, TextFile]

    def __call__(self, index: int) -> FloatArray:
        return self.read_column(index)


def read_tracked_run(discovered: DiscoveredRun, request: ReadRequest) -> Chain:
    # Recorded before the read, so that a concurrent write is detected as a change.
    directories = {path.parent for path in request.files}
    signatures = {path: get_file_signature(path) for path in (*request.files, *directories)}
    try:
        chain = registry.load_reader(discovered.reader_name).read_chain(request)
    except AmbiguityError as error:
        error.paths = discovered.user_paths
        raise
    chain = override_sampling(chain, request.spec.sampling)
    files = tuple(dict.fromkeys((*request.files, *chain.files, *request.text_files)))
    signatures = {path: get_file_signature(path) for path in files} | signatures
    notes = chain.notes
    if request.spec.temperature and chain.format not in registry.TEMPERED_FORMATS:
        notes += (f"--temperature was not applied: it has no effect on {chain.format} files.",)
    sample_files = {path.absolute() for path in request.files}
    user_paths = {path.absolute() for path in discovered.user_paths}
    if len(sample_files) > 1 and sample_files != user_paths:
        notes = (f"Read {format_name_list(path.name for path in request.files)}.", *notes)
    return replace(
        chain,
        read_column=TrackedColumnReader(chain.read_column, signatures, request.text_files),
        notes=tuple(map(replace_unprintable, notes)),
        files=files,
        source=Source(discovered.user_paths, request.spec),
    )
