"""Reading chain files into Chains. `registry` selects the module in `formats` for each file."""

from collections.abc import Sequence
from pathlib import Path

from posterm.engine.errors import PostermError
from posterm.engine.model.chain import Chain
from posterm.engine.options.load_spec import LoadSpec
from posterm.engine.readers import registry
from posterm.engine.readers.base import FileProbe, ReadRequest
from posterm.engine.readers.discovery import find_runs
from posterm.engine.readers.tracked_read import read_tracked_run
from posterm.engine.util.progress import ProgressCallback

__all__ = ["is_chain_file", "read_runs"]


def read_runs(
    paths: Sequence[Path], spec: LoadSpec, progress: ProgressCallback | None = None
) -> list[Chain]:
    """Return one Chain for each run that `paths` refer to, with no transforms applied."""
    chains: list[Chain] = []

    def report_progress(fraction: float) -> None:
        if progress:
            progress((len(chains) + fraction) / len(runs))

    try:
        runs = find_runs([Path(path) for path in paths], spec)
        for discovered in runs:
            request = ReadRequest(discovered.run, spec, report_progress)
            chains.append(read_tracked_run(discovered, request))
    except OSError as error:
        path = error.filename or paths[0]
        raise PostermError(f"cannot read {path}: {error.strerror or error}") from error
    return chains


def is_chain_file(path: Path) -> bool:
    """Return whether `path` is a file that a reader recognises."""
    try:
        return path.is_file() and registry.detect_format(FileProbe(path)) is not None
    except PostermError, OSError:
        return False
