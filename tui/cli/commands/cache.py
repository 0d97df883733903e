"""`posterm cache`: locating and clearing the cache."""

import click

from posterm.engine.util import cache_directory


@click.group("cache")
def command() -> None:
    """Manage the cache of parsed large files and fitted profiles.

    \b
    Examples:
      posterm cache path
      posterm cache clear
    """


@command.command("path")
def print_cache_path() -> None:
    """Print the cache directory.

    \b
    Examples:
      posterm cache path
    """
    click.echo(cache_directory.get_cache_directory())


@command.command("clear")
def clear_cache() -> None:
    """Remove every entry from the cache.

    \b
    Examples:
      posterm cache clear
    """
    file_count, byte_count = cache_directory.clear_cache()
    click.echo(
        f"Removed {file_count} cached file{'s' * (file_count != 1)}, {byte_count / 2**20:,.0f} MB."
    )
