"""`posterm config`: creating and locating the user's settings and themes."""

from pathlib import Path

import click

from posterm.engine.theming.paths import BASE_THEME, get_config_directory
from posterm.engine.theming.scaffold import write_config_files


@click.group("config")
def command() -> None:
    """Create or locate your settings and themes.

    \b
    Examples:
      posterm config init
      posterm config init my-settings
      posterm config path
    """


@command.command("init")
@click.argument("directory", metavar="[DIR]", required=False, type=click.Path(path_type=Path))
def run_init(directory: Path | None) -> None:
    """Write editable config files to DIR, and make it the active config directory.

    Without DIR, the default config directory is used. Existing files are not overwritten.
    """
    init_config_directory(directory)


@command.command("path")
def print_config_path() -> None:
    """Print the active config directory."""
    click.echo(click.format_filename(get_config_directory()))


def init_config_directory(directory: Path | None, theme: str = BASE_THEME) -> None:
    """Write the config files and print their paths. `theme` is copied to the top level."""
    for path, is_new in write_config_files(directory, theme).items():
        click.echo(f"{'wrote' if is_new else 'kept '} {click.format_filename(path)}")
