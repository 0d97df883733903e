"""Optimisations that depend on matplotlib's internals. They do not change any output.

Only the commands and the export subprocesses enable them. Library calls must not, because
they share matplotlib with the calling program.
"""

from importlib import import_module
from typing import Any

TESTED_VERSIONS = ((3, 11),)  # (major, minor); with any other matplotlib this module does nothing

_is_enabled = False


def enable_private_api() -> None:
    """Enable the optimisations for the rest of the process.

    Call it before `matplotlib.figure` is imported: it skips the generation of every Artist
    subclass's docstrings, which takes a third of the import time.
    """
    global _is_enabled
    import matplotlib as mpl

    if mpl.__version_info__[:2] not in TESTED_VERSIONS:
        return
    artist: Any = import_module("matplotlib.artist")
    artist.kwdoc = lambda artist_class: ""
    artist.Artist._update_set_signature_and_docstring = classmethod(lambda artist_class: None)
    _is_enabled = True


def replace_mathtext_parser(renderer: Any, parser: object) -> None:
    """Make the PDF `renderer` use `parser`, if enabled.

    Each page has a new renderer, which would parse again every label that the layout has parsed.
    """
    if _is_enabled:
        renderer._text2path.mathtext_parser = parser
