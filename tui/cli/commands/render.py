"""`posterm render`: renders the figures of saved recipes."""

from functools import partial
from pathlib import Path

import click

from posterm.engine.errors import PostermError
from posterm.engine.export.recipe import Recipe
from posterm.engine.render.private_api import enable_private_api
from posterm.engine.util.atomic_write import resolve_destination
from posterm.engine.util.overwrite import check_outputs
from posterm.tui.cli.flags import PATH_TYPE, add_force_flag
from posterm.tui.cli.output import print_notes, print_path, report_batch_errors


@click.command("render")
@click.argument("paths", nargs=-1, required=True, type=PATH_TYPE, metavar="RECIPE...")
@click.option("--scheduler", metavar="ADDRESS", help="Render on this Dask cluster.")
@add_force_flag
def command(paths: tuple[Path, ...], scheduler: str | None, force: bool) -> None:
    """Render the figures of saved recipes, in parallel.

    \b
    Examples:
      posterm render figure.yml
      posterm render figures/*.yml --scheduler tcp://node1:8786
    """
    from posterm.engine.export.parallel.pool import run_tasks
    from posterm.engine.export.parallel.tasks import read_recipe_with_output, render_recipe
    from posterm.engine.export.signatures import is_plot_output

    paths = tuple(dict.fromkeys(paths))
    errors: dict[Path, str | None] = dict.fromkeys(paths)
    recipes: dict[Path, Recipe] = {}
    recipe_path_by_output: dict[Path, Path] = {}
    for path in paths:
        try:
            recipe = read_recipe_with_output(path)
            assert recipe.output is not None
            if (
                other_path := recipe_path_by_output.setdefault(
                    resolve_destination(recipe.output), path
                )
            ) != path:
                raise PostermError(f"output {recipe.output} is also the output of {other_path}")
            recipes[path] = recipe
        except PostermError as error:
            errors[path] = str(error).removeprefix(f"{path}: ")
    output_paths = {path: recipe.output for path, recipe in recipes.items() if recipe.output}
    chain_paths = [
        path for recipe in recipes.values() for source in recipe.sources for path in source.paths
    ]
    check_outputs(
        list(output_paths.values()), is_plot_output, inputs=[*paths, *chain_paths], force=force
    )
    enable_private_api()
    task_paths = list(recipes)
    tasks = [
        partial(render_recipe, recipe.with_absolute_paths(), force=force)
        for recipe in recipes.values()
    ]
    for result in run_tasks(tasks, scheduler=scheduler):
        path = task_paths[result.index]
        errors[path] = result.error
        if not result.error:
            print_notes(result.value or ())
            print_path(output_paths[path])
    report_batch_errors([str(path) for path in paths], list(errors.values()))
