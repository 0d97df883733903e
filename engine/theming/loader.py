"""Loading of themes and defaults by merging the built-in and the user's config files."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any

from posterm.engine.errors import OptionError, PostermError, format_suggestions
from posterm.engine.options.parsers import parse_path
from posterm.engine.options.plot_spec import PlotSpec
from posterm.engine.theming.config_schema import Config, list_builtin_themes, read_config
from posterm.engine.theming.paths import BASE_THEME, BUILTIN_THEMES_DIRECTORY, get_config_directory
from posterm.engine.theming.theme import Theme


def load_config() -> Config:
    return read_config(get_config_directory() / "config.yml")


def load_default_spec(theme: str | None = None) -> PlotSpec:
    """Return the declared defaults, overridden by `theme` and then by the user's config."""
    config = load_config()
    theme = theme or config.theme
    return PlotSpec().with_values(
        {**load_theme(theme).plot_options, **config.plot_options}, theme=theme
    )


def list_theme_names() -> tuple[str, ...]:
    """Return the names of the built-in themes, then those of the user's themes."""
    user_themes = sorted(
        path.name for path in get_config_directory().glob("themes/*") if _is_theme_directory(path)
    )
    return tuple(dict.fromkeys([BASE_THEME, *list_builtin_themes(), *user_themes]))


def load_theme(name_or_directory: str | Path) -> Theme:
    """Load a theme. The base theme supplies every setting that it omits."""
    name = str(name_or_directory)
    user_directory, config = get_config_directory(), load_config()
    directories = [BUILTIN_THEMES_DIRECTORY / BASE_THEME]
    if name in list_theme_names():
        directories += [BUILTIN_THEMES_DIRECTORY / name, user_directory / "themes" / name]
    else:
        directories.append(_resolve_theme_directory(name, config))
    theme_configs = tuple(read_config(directory / "config.yml") for directory in directories)
    # Top-level files in the config directory apply to the default theme of each command.
    if name in (config.theme, "superplot"):
        return _merge_theme(name, (*directories, user_directory), theme_configs, config)
    return _merge_theme(name, tuple(directories), theme_configs, None)


def _is_theme_directory(directory: Path) -> bool:
    return any(os.path.exists(directory / part) for part in ("config.yml", "styles"))  # noqa: PTH110


def _resolve_theme_directory(name: str, config: Config) -> Path:
    """Resolve `name` as a path, relative to the config file if that file sets it."""
    config_path = config.path if name == config.theme else None
    directory = parse_path(name)
    if config_path:
        directory = config_path.parent / directory
    if _is_theme_directory(directory):
        return directory.absolute()
    hint = (
        format_suggestions(name, list_theme_names())
        or f"; the themes are {', '.join(list_theme_names())}"
    )
    reason = f"expected a theme name or a directory with a config.yml, got {name!r}{hint}"
    raise (
        PostermError(f"{config_path}: theme: {reason}")
        if config_path
        else OptionError("theme", reason)
    )


@lru_cache(maxsize=16)
def _merge_theme(
    name: str,
    directories: tuple[Path, ...],
    theme_configs: tuple[Config, ...],
    user_config: Config | None,
) -> Theme:
    schemes: dict[str, dict[str, Any]] = {}
    for config in (*theme_configs, user_config) if user_config else theme_configs:
        for scheme_name, settings in config.schemes.items():
            schemes.setdefault(scheme_name, {}).update(settings)
    options = {key: value for config in theme_configs for key, value in config.plot_options.items()}
    return Theme(
        name,
        schemes,
        options,
        tuple(dict.fromkeys(directory / "styles" for directory in directories)),
    )
