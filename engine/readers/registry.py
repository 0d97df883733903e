"""The table of readers, in format detection order."""

from importlib import import_module
from typing import cast

from posterm.engine.errors import OptionError
from posterm.engine.readers.base import FileProbe, Reader, RunFiles, make_single_file_run

# Maps each module in `formats` to the name suffixes of that format's sidecar files.
READERS: dict[str, tuple[str, ...]] = {
    "arviz": (),
    "bilby": (),
    "nautilus": (),
    "emcee": (),
    "gambit-hdf5": (),
    "npy": (),
    "cmdstan": ("_config.json",),
    "cobaya": (".updated.yaml", ".input.yaml", ".checkpoint"),
    "cosmosis": (),
    "montepython": ("log.param",),
    "jags-coda": ("index.txt",),
    "ultranest": (),
    "gambit-ascii": ("_metadata",),
    # The formats with the weakest signatures are tested last.
    "polychord": (".stats", ".resume", "_prior.txt", ".prior_info"),
    "cosmomc": (".paramnames", ".ranges", ".inputparams", ".likelihoods", ".properties.ini"),
    "superbayes": (".info",),
    "multinest": ("stats.dat", "summary.txt", "resume.dat", "live.points"),
    "table": (),
}
TEMPERED_FORMATS = ("cobaya", "cosmomc", "montepython")
# Not tested against a text table, to save the time of importing them.
_NON_TABLE_FORMATS = ("arviz", "bilby", "nautilus", "emcee", "gambit-hdf5", "npy")


def load_reader(name: str) -> Reader:
    if name not in READERS:
        raise OptionError("reader", f"expected one of {', '.join(sorted(READERS))}, got {name!r}")
    return cast(Reader, import_module(f"{__package__}.formats.{name.replace('-', '_')}"))


def detect_format(probe: FileProbe) -> str | None:
    """Return the name of the first reader that recognises `probe`, or None."""
    names = [
        name for name in READERS if name not in _NON_TABLE_FORMATS or probe.table_format is None
    ]
    return next((name for name in names if load_reader(name).recognises_file(probe)), None)


def find_run_files(reader_name: str, probe: FileProbe) -> RunFiles:
    run: RunFiles = getattr(load_reader(reader_name), "find_run_files", make_single_file_run)(probe)
    return run


def strip_sidecar_suffix(file_name: str) -> str | None:
    """Return `file_name` without its longest sidecar suffix, or None if it has none."""
    matches = [
        suffix for suffixes in READERS.values() for suffix in suffixes if file_name.endswith(suffix)
    ]
    return file_name.removesuffix(max(matches, key=len)) if matches else None
