"""Writing an experiment's output: one CSV file per method, summary.json and report.pdf."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from posterm.engine.errors import PostermError
from posterm.engine.export import job
from posterm.engine.model.chain import Chain
from posterm.engine.options.plot_spec import PlotSpec
from posterm.engine.sfh.experiment import Experiment
from posterm.engine.sfh.report import build_report_scenes
from posterm.engine.sfh.signatures import get_column_format, is_sfh_output
from posterm.engine.sfh.spec import METHODS
from posterm.engine.sfh.summary import SummaryRecord
from posterm.engine.tables.writers.json_csv import to_json
from posterm.engine.util.overwrite import check_outputs
from posterm.engine.util.progress import ProgressCallback

SUMMARY_FILE_NAME, REPORT_FILE_NAME = "summary.json", "report.pdf"


def prepare_output_directory(
    output_directory: Path, methods: Sequence[str], inputs: Sequence[Path], *, force: bool = False
) -> list[str]:
    """Create and check `output_directory` before the fits run. Return notes on stale outputs."""
    names = [*(f"{method}.csv" for method in methods), SUMMARY_FILE_NAME, REPORT_FILE_NAME]
    paths = [output_directory / name for name in names]
    try:
        output_directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise PostermError(
            f"cannot create the directory {output_directory}: {error.strerror}"
        ) from error
    check_outputs(paths, is_sfh_output, inputs=inputs, force=force)
    unused_paths = (
        output_directory / f"{method}.csv" for method in METHODS if method not in methods
    )
    return [
        f"{path} is from an earlier run."
        for path in unused_paths
        if path.is_file() and is_sfh_output(path)
    ]


def write_outputs(
    experiment: Experiment,
    summary: SummaryRecord,
    output_directory: Path,
    spec: PlotSpec,
    progress: ProgressCallback | None = None,
) -> list[Path]:
    """Write the data files and then the report, so that a rendering failure loses no data."""
    contents = {
        output_directory / f"{name}.csv": to_csv(chain) for name, chain in experiment.chains.items()
    }
    contents[output_directory / SUMMARY_FILE_NAME] = to_json(summary).encode()
    job.write_files_atomically(contents)
    description = f"posterm sfh with {experiment.problem.library.name} templates"
    report_job = job.ExportJob(
        build_report_scenes(experiment),
        spec,
        output_directory / REPORT_FILE_NAME,
        description=description,
    )
    return [*contents, *job.run_job(report_job, progress)]


def to_csv(chain: Chain) -> bytes:
    """Return `chain` as a CSV table with one header line and no comments."""
    columns = {}
    if chain.subchains:
        lengths = [subchain.stop - subchain.start for subchain in chain.subchains]
        columns["chain"] = np.repeat(np.arange(1.0, len(lengths) + 1), lengths)
    if chain.chi2 is not None:
        columns["log_likelihood"] = -chain.chi2 / 2
    columns |= {variable.name: chain.column(variable) for variable in chain.variables}
    formats = [get_column_format(name) for name in columns]
    buffer = io.BytesIO()
    table = np.column_stack(list(columns.values()))
    np.savetxt(buffer, table, formats, ",", header=",".join(columns), comments="")
    return buffer.getvalue()
