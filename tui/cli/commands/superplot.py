"""Superplot's four programs, implemented with posterm's commands and options."""

from pathlib import Path
from typing import Any

import click

from posterm.engine.model.source import Source
from posterm.engine.options.load_spec import LoadSpec
from posterm.engine.options.parsers import parse_path
from posterm.engine.theming.loader import load_default_spec
from posterm.engine.theming.paths import get_default_config_directory
from posterm.engine.theming.superplot_options import (
    OPTION_NAMES,
    SUPERPLOT_KINDS,
    translate_options,
)
from posterm.tui.cli import CONTEXT_SETTINGS
from posterm.tui.cli.errors import convert_errors
from posterm.tui.cli.flags import PATH_TYPE, add_force_flag
from posterm.tui.cli.output import load_chains

THEME = "superplot"
_PLOT_DESCRIPTIONS_HELP = "\b\n--plot_description is one of:\n" + "\n".join(
    f"  {description}" for description, _ in SUPERPLOT_KINDS.values()
)


class SuperplotCommand(click.Command):
    """A command whose errors are one line and use Superplot's flag names."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with convert_errors():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with convert_errors(format_option=lambda name: f"--{name}"):
            return super().invoke(ctx)


_add_info_file_flag = click.option(
    "--info_file", "-i", type=PATH_TYPE, help="A .info file of labels."
)
_add_likelihood_flag = click.option(
    "--likelihood",
    type=click.Choice(LoadSpec.get_options()["likelihood"].type.choices),
    help=LoadSpec.get_options()["likelihood"].help,
)


def _build_sources(path: Path, info_file: Path | None, likelihood: str | None) -> list[Source]:
    return [Source((path,), LoadSpec(layout="superplot", info=info_file, likelihood=likelihood))]


@click.command("superplot_gui", cls=SuperplotCommand, context_settings=CONTEXT_SETTINGS)
@click.argument("txt_file", type=PATH_TYPE, required=False)
@_add_info_file_flag
@_add_likelihood_flag
def run_superplot_gui(
    txt_file: Path | None, info_file: Path | None, likelihood: str | None
) -> None:
    """Browse a chain in Superplot's theme: `posterm --theme superplot`."""
    from posterm.tui.cli.commands.browse import launch_browser

    sources = _build_sources(txt_file, info_file, likelihood) if txt_file else []
    launch_browser(sources, lambda: load_default_spec(THEME))


@click.command("superplot_summary", cls=SuperplotCommand, context_settings=CONTEXT_SETTINGS)
@click.option("--data_file", "-d", type=PATH_TYPE, required=True, help="The chain file.")
@_add_info_file_flag
@_add_likelihood_flag
def run_superplot_summary(data_file: Path, info_file: Path | None, likelihood: str | None) -> None:
    """Print a chain's summary: `posterm summary --theme superplot`."""
    from posterm.tui.cli.commands.summary import print_summary

    spec = load_default_spec(THEME)
    print_summary(load_chains(_build_sources(data_file, info_file, likelihood)), spec, "table")


@click.command("superplot_create_home_dir", cls=SuperplotCommand, context_settings=CONTEXT_SETTINGS)
@click.option("--dir", "-d", "directory", type=PATH_TYPE, help="Output directory.")
@add_force_flag
def run_superplot_create_home_dir(directory: Path | None, force: bool) -> None:
    """Write editable config files and style sheets, and an example chain."""
    from posterm.engine.demo import save_demo
    from posterm.tui.cli.commands.config import init_config_directory

    # Write the example first, so that the config is unchanged if overwriting is refused.
    example_paths = save_demo(
        parse_path(directory or get_default_config_directory()).absolute() / "example", force=force
    )
    init_config_directory(directory, theme=THEME)
    for path in example_paths:
        click.echo(f"wrote {path}")


@click.command(
    "superplot_command",
    cls=SuperplotCommand,
    epilog=_PLOT_DESCRIPTIONS_HELP,
    context_settings=CONTEXT_SETTINGS,
)
@click.argument("txt_file", type=PATH_TYPE)
@click.option(
    "--output_file", type=PATH_TYPE, help="Output file. The default is a descriptive name."
)
@_add_info_file_flag
@_add_likelihood_flag
def run_superplot_command(
    txt_file: Path,
    output_file: Path | None,
    info_file: Path | None,
    likelihood: str | None,
    **options: str | None,
) -> None:
    """Save a figure from Superplot's options: `posterm plot --theme superplot`.

    \b
    Examples:
      superplot_command chain.txt --xindex=4 --yindex=5 --logy=True --kde=True
      superplot_command chain.txt --xindex=2 --alpha='[0.05,0.32]' --plot_limits='[0,1000]'
    """
    from posterm.engine.render.private_api import enable_private_api
    from posterm.tui.cli.plot_export import PlotOutputs, save_plot

    spec = load_default_spec(THEME).with_explicit(translate_options(options))
    enable_private_api()
    save_plot(_build_sources(txt_file, info_file, likelihood), (), spec, PlotOutputs(output_file))


def _make_superplot_flag(name: str) -> click.Option:
    # A flag with no value, such as --logx, means True; Superplot requires --logx=True.
    is_switch = name.startswith(("log", "show_", "kde"))
    switch_kwargs: dict[str, Any] = {"is_flag": False, "flag_value": "True"} if is_switch else {}
    metavar = "True|False" if is_switch else "VALUE"
    return click.Option([f"--{name}"], required=name == "xindex", metavar=metavar, **switch_kwargs)


run_superplot_command.params += [_make_superplot_flag(name) for name in OPTION_NAMES]
