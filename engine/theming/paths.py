"""Locations of the built-in themes and of the user's config directory."""

import os
from pathlib import Path

from posterm import themes
from posterm.engine.options.parsers import parse_path

BUILTIN_THEMES_DIRECTORY = Path(themes.__file__).parent
BASE_THEME = "journal"  # the default theme, which supplies the settings that others omit
LOCATION_FILE_NAME = "location"  # in the default config directory; holds the active one's path


def get_default_config_directory() -> Path:
    if override := os.environ.get("POSTERM_CONFIG"):
        return parse_path(override)
    from platformdirs import user_config_path

    return user_config_path("posterm", appauthor=False)


def get_config_directory() -> Path:
    """Return the directory last passed to `posterm config init` if it exists, else the default."""
    default_directory = get_default_config_directory()
    try:
        directory = Path(
            os.fsdecode((default_directory / LOCATION_FILE_NAME).read_bytes()).rstrip("\n")
        )
    except OSError:
        return default_directory
    return directory if directory.is_absolute() and os.path.isdir(directory) else default_directory  # noqa: PTH112
