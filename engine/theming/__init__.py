"""Themes and the user's configuration: loading, validation and style resolution."""

from posterm.engine.theming.loader import list_theme_names, load_theme
from posterm.engine.theming.theme import Style, Theme

__all__ = ["Style", "Theme", "list_theme_names", "load_theme"]
