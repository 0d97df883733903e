"""Entry points of the installed programs. Each configures its process, then imports its command."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from typing import TextIO

from posterm.engine.util.process_tuning import tune_command_process
from posterm.tui.cli import EXIT_INTERRUPTED


def posterm() -> None:
    with _configure_process():
        from posterm.tui.cli.main import cli

        cli()


def superplot_command() -> None:
    with _configure_process():
        from posterm.tui.cli.commands.superplot import run_superplot_command

        run_superplot_command()


def superplot_create_home_dir() -> None:
    with _configure_process():
        from posterm.tui.cli.commands.superplot import run_superplot_create_home_dir

        run_superplot_create_home_dir()


def superplot_gui() -> None:
    with _configure_process():
        from posterm.tui.cli.commands.superplot import run_superplot_gui

        run_superplot_gui()


def superplot_summary() -> None:
    with _configure_process():
        from posterm.tui.cli.commands.superplot import run_superplot_summary

        run_superplot_summary()


@contextmanager
def _configure_process() -> Iterator[None]:
    """Set up the output streams and the tuning, and exit without a traceback on Ctrl-C."""
    sys.stdout, sys.stderr = _configure_stream(sys.stdout), _configure_stream(sys.stderr)
    with tune_command_process():
        try:
            yield
        except KeyboardInterrupt:
            sys.exit(EXIT_INTERRUPTED)


def _configure_stream(stream: TextIO | None) -> TextIO:
    """Return a stream that accepts any text in place of `stream`."""
    if stream is None:  # some job launchers close the standard streams
        return os.fdopen(os.open(os.devnull, os.O_WRONLY), "w", errors="replace")
    if stream.encoding != "utf-8":
        from posterm.tui.terminal.streams import TransliteratingStream

        return TransliteratingStream(stream)
    if isinstance(stream, TextIOWrapper):
        stream.reconfigure(errors="replace")
    return stream
