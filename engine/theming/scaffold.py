"""Editable copies of the built-in themes, for `posterm config init`."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from posterm.engine.errors import PostermError
from posterm.engine.options.parsers import parse_path
from posterm.engine.theming.config_schema import list_builtin_themes
from posterm.engine.theming.paths import (
    BUILTIN_THEMES_DIRECTORY,
    LOCATION_FILE_NAME,
    get_default_config_directory,
)
from posterm.engine.util.atomic_write import write_atomically, write_text

_CONFIG_HEADER = """\
# Your settings for posterm and the superplot_* commands. Delete this file to undo them.
#
# What follows is a copy of the {theme} theme. Only the values that you change take effect.
# Remove the next line to apply all of them.
copy_of: {theme}

# The default theme: a name or a directory.
# theme: journal

# Key bindings of the browser, by the action names in its help.
# keys:
#   export: s

# Overrides for a terminal that misreports its capabilities.
# browser:
#   colours: auto       # truecolor, 256, 16 or none
#   glyphs: auto        # braille, blocks or ascii
#   background: auto    # dark or light

"""
_MPLSTYLE_HEADER = """\
# matplotlib settings for every plot. These are the {theme} theme's: to change one, remove its #.
# A style sheet in this directory named after a plot kind, such as triangle.mplstyle, overrides it.

"""


def write_config_files(directory: Path | None, theme: str) -> dict[Path, bool]:
    """Write the missing config files to `directory`, and make it the active config directory.

    Return, for each file, whether it was created.
    """
    default_directory = get_default_config_directory()
    directory = parse_path(directory or default_directory).absolute()
    is_created = {}
    try:
        for name, text in _generate_files(theme):
            path = directory / name
            is_created[path] = not os.path.lexists(path)
            if is_created[path]:
                path.parent.mkdir(parents=True, exist_ok=True)
                write_text(path, text)
        if directory == default_directory.absolute():
            (default_directory / LOCATION_FILE_NAME).unlink(missing_ok=True)
        else:
            default_directory.mkdir(parents=True, exist_ok=True)
            with write_atomically(default_directory / LOCATION_FILE_NAME) as temporary_path:
                temporary_path.write_bytes(os.fsencode(directory) + b"\n")
    except OSError as error:
        raise PostermError(
            f"cannot write {error.filename or directory}: {error.strerror}"
        ) from None
    return is_created


def _generate_files(theme: str) -> Iterator[tuple[Path, str]]:
    """Yield (relative path, text) pairs: `theme` at the top level, the others under themes/."""
    for name in sorted(list_builtin_themes(), key=lambda name: name != theme):
        for path in [
            BUILTIN_THEMES_DIRECTORY / name / "config.yml",
            *sorted(BUILTIN_THEMES_DIRECTORY.glob(f"{name}/styles/*")),
        ]:
            text, relative_path = (
                path.read_text(encoding="utf-8"),
                path.relative_to(BUILTIN_THEMES_DIRECTORY / name),
            )
            if name != theme:
                yield "themes" / Path(name) / relative_path, text
            elif path.suffix == ".yml":
                yield relative_path, _CONFIG_HEADER.format(theme=theme) + text
            else:
                yield (
                    relative_path,
                    _MPLSTYLE_HEADER.format(theme=theme) + re.sub(r"(?m)^(?=\w)", "#", text),
                )
