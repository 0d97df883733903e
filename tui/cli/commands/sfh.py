"""`posterm sfh`: recovers a star-formation history from a spectrum, by three methods."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from posterm.engine.sfh.spec import SfhSpec
from posterm.engine.util.progress import ProgressCallback
from posterm.tui.cli.flags import (
    PATH_TYPE,
    GroupedCommand,
    add_force_flag,
    add_option_flags,
    build_spec,
    get_explicit_options,
)
from posterm.tui.cli.output import print_notes, show_progress

if TYPE_CHECKING:
    from posterm.engine.sfh.problem import FitProblem

_STAGE_MESSAGES = {
    "posterior": "sampling the posterior",
    "nnls": "refitting by NNLS",
    "de": "refitting by differential evolution",
    "report": "drawing the report",
}
_TEMPLATES_HELP = (
    "An .npz library, or MILES FITS files: a directory, a quoted glob or one per flag."
)


@click.group("sfh")
def command() -> None:
    """Fit a spectrum with stellar templates, by three methods.

    \b
    Examples:
      posterm sfh simulate -o toy
      posterm sfh fit galaxy.txt --templates emiles.npz -o galaxy
      posterm toy/posterior.csv toy/nnls.csv toy/de.csv
    """


def _add_sfh_flags[Function: Callable[..., Any]](*, is_fit: bool) -> Callable[[Function], Function]:
    excluded_options = {"burst", "noise"} if is_fit else {"flux_scale"}

    def decorate(function: Function) -> Function:
        function = add_option_flags(SfhSpec, SfhSpec.get_options().keys() - excluded_options)(
            function
        )
        function = add_force_flag(function)
        function = click.option(
            "--templates",
            type=PATH_TYPE,
            metavar="FILE",
            multiple=True,
            required=is_fit,
            help=_TEMPLATES_HELP + ("" if is_fit else " The default is a synthetic library."),
        )(function)
        return click.option(
            "-o", "--output", type=PATH_TYPE, metavar="DIR", required=True, help="Output directory."
        )(function)

    return decorate


@command.command("simulate", cls=GroupedCommand)
@_add_sfh_flags(is_fit=False)
def run_simulation(output: Path, templates: Sequence[Path], force: bool, **flags: Any) -> None:
    """Compare the methods on a noisy spectrum of known bursts.

    \b
    Examples:
      posterm sfh simulate -o toy
      posterm sfh simulate --methods posterior,nnls --noise 0.05 -o quick
      posterm sfh simulate --templates emiles.npz --burst 0.5=0.2 --burst 10=0.8 -o mine
    """
    sfh_spec = SfhSpec(**get_explicit_options(SfhSpec, flags))
    from posterm.engine.sfh.problem import simulate_problem
    from posterm.engine.sfh.synthetic import build_synthetic_library
    from posterm.engine.sfh.templates import find_template_files, read_library

    if sfh_spec.metallicity is not None and not templates:
        raise click.UsageError("--metallicity requires --templates.")
    library = (
        read_library(templates, sfh_spec.metallicity) if templates else build_synthetic_library()
    )
    _run_and_report(
        simulate_problem(library, sfh_spec), sfh_spec, output, find_template_files(templates), force
    )


@command.command("fit", cls=GroupedCommand)
@click.argument("spectrum", type=PATH_TYPE)
@_add_sfh_flags(is_fit=True)
def fit_spectrum(
    spectrum: Path, output: Path, templates: Sequence[Path], force: bool, **flags: Any
) -> None:
    """Fit an observed spectrum.

    SPECTRUM is a table of wavelength (Å, rest frame), flux and error.

    \b
    Examples:
      posterm sfh fit galaxy.txt --templates emiles.npz -o galaxy
      posterm sfh fit galaxy.txt --templates miles/ --methods posterior -o galaxy
    """
    sfh_spec = SfhSpec(**get_explicit_options(SfhSpec, flags))
    from posterm.engine.sfh.spectrum import build_observed_problem, read_spectrum
    from posterm.engine.sfh.templates import find_template_files, read_library

    table, library = read_spectrum(spectrum), read_library(templates, sfh_spec.metallicity)
    problem = build_observed_problem(table, spectrum.name, library, sfh_spec.flux_scale)
    _run_and_report(problem, sfh_spec, output, [spectrum, *find_template_files(templates)], force)


def _run_and_report(
    problem: FitProblem,
    sfh_spec: SfhSpec,
    output_directory: Path,
    inputs: Sequence[Path],
    force: bool,
) -> None:
    from posterm.engine.formatting.labels import replace_unprintable
    from posterm.engine.render.private_api import enable_private_api
    from posterm.engine.sfh.experiment import run_experiment
    from posterm.engine.sfh.outputs import prepare_output_directory, write_outputs
    from posterm.engine.sfh.summary import format_comparison, summarise_experiment
    from posterm.engine.util.cpu_count import get_worker_count

    plot_spec = build_spec({}).with_values(figure_size=None)
    print_notes(prepare_output_directory(output_directory, sfh_spec.methods, inputs, force=force))
    with ExitStack() as progress_stack:
        callback_by_stage: dict[str, ProgressCallback] = {}

        def report_progress(stage: str, fraction: float) -> None:
            if stage not in callback_by_stage:
                progress_stack.close()
                click.echo(_STAGE_MESSAGES[stage], err=True)
                callback_by_stage[stage] = progress_stack.enter_context(show_progress(" "))
            callback_by_stage[stage](fraction)

        experiment = run_experiment(problem, sfh_spec, get_worker_count(), report_progress)
        summary = summarise_experiment(experiment)
        report_progress("report", 0)
        enable_private_api()
        written_paths = write_outputs(
            experiment,
            summary,
            output_directory,
            plot_spec,
            lambda fraction: report_progress("report", fraction),
        )
    print_notes(experiment.notes)
    click.echo(
        "\n".join(map(replace_unprintable, format_comparison(experiment, summary).splitlines()))
    )
    file_names = ", ".join(path.name for path in written_paths)
    click.echo(replace_unprintable(f"wrote {file_names} in {output_directory}"), err=True)
