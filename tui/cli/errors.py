"""Conversion of exceptions to a one-line message and an exit status."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from posterm.engine.errors import OptionError, PostermError
from posterm.engine.options.base import format_flag
from posterm.tui.cli import EXIT_INTERRUPTED

EXIT_FAILURE = 1
EXIT_USAGE = 2


class CliError(click.ClickException):
    """An error that click prints as one line before it exits with `exit_code`."""

    def __init__(self, message: str, exit_code: int) -> None:
        super().__init__(message)
        self.exit_code = exit_code  # type: ignore[misc]

    def show(self, file: Any = None) -> None:
        from posterm.engine.formatting.labels import replace_unprintable

        click.echo(f"posterm: {replace_unprintable(self.message)}", err=True)


@contextmanager
def convert_errors(format_option: Callable[[str], str] = format_flag) -> Iterator[None]:
    """Re-raise expected errors as CliError. `format_option` maps an option's name to its flag."""
    try:
        yield
    except OptionError as error:
        raise CliError(f"{format_option(error.option)}: {error.reason}", EXIT_USAGE) from error
    except PostermError as error:
        raise CliError(str(error), EXIT_FAILURE) from error
    except click.exceptions.NoArgsIsHelpError:
        raise
    except click.UsageError as error:
        hint = f" See '{error.ctx.command_path} --help'." if error.ctx else ""
        raise CliError(error.format_message() + hint, EXIT_USAGE) from error
    except BrokenPipeError:
        raise  # click exits silently when a reader such as `head` closes the pipe
    except OSError as error:
        prefix = f"{error.filename}: " if error.filename else ""
        raise CliError(f"{prefix}{error.strerror or error}", EXIT_FAILURE) from error
    except MemoryError as error:
        raise CliError("out of memory", EXIT_FAILURE) from error
    except KeyboardInterrupt as error:
        raise CliError("interrupted", EXIT_INTERRUPTED) from error
