"""CmdStan CSV: one file per chain, with the settings in comments above the header."""

import math
import re
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

import numpy as np

from posterm.engine.errors import PostermError, format_name_list
from posterm.engine.formatting.labels import escape_label
from posterm.engine.model.chain import Chain, SamplingMethod, VariableRole
from posterm.engine.readers.base import (
    FileProbe,
    ReadRequest,
    RunFiles,
    find_numbered_run,
    make_single_file_run,
)
from posterm.engine.readers.chain_builder import EQUAL_WEIGHTS, build_chain
from posterm.engine.readers.columns import ColumnSpec
from posterm.engine.readers.sidecars.metadata import to_finite_float
from posterm.engine.readers.text.table import ConcatenatedTable, ParsedTable
from posterm.engine.util.array_types import FloatArray

# A longer number is a time stamp. CmdStanR puts the run's random tag after the chain's number.
_NUMBERED_FILE = r"(.+?)(?:[_-]|(?<=\D))(\d{1,3})%s\.csv"
_RUN_TAG = re.compile(r"-\d{1,3}(-[0-9a-f]{6})\.csv$")
# CmdStanPy and CmdStanR insert these words into the name of the sample file.
_SIDE_FILE_TAG = re.compile(r"[_-](diagnostic|profile|stdout)(?!.*[_-](diagnostic|profile|stdout))")
_SETTING = re.compile(r"[#\s]*(\w+) ?= ?(.*?)(?: ?\(Default\))?\s*$")
_ELEMENT = re.compile(r"([^.]+)((?:\.\d+)+)")
_APPROXIMATIONS = {
    "variational": "a variational",
    "pathfinder": "Pathfinder's",
    "laplace": "a Laplace",
}


def recognises_file(probe: FileProbe) -> bool:
    return _has_stan_header(probe) or _find_sample_file(probe) is not None


def find_run_files(probe: FileProbe) -> RunFiles:
    probe = _find_sample_file(probe) or probe
    tag = match[1] if (match := _RUN_TAG.search(probe.name)) else ""
    run = find_numbered_run(probe, _NUMBERED_FILE % tag)
    # `fit_1.csv` and `fit_2.csv` could be fits of different models or data sets.
    if (
        len({_get_fit_key(FileProbe(path)) for path in run.files} - {None}) > 1
        or len(run.files) == 1
    ):
        run = make_single_file_run(probe)
    elif tag:
        run = RunFiles(run.root.with_name(run.root.name + tag), run.files)
    return run


def read_chain(request: ReadRequest) -> Chain:
    table = request.read_tables(select_rows=_select_draws)
    if not table.names:
        raise PostermError(f"{request.path} has no header row with column names")
    if not table.row_count and any(file_table.row_count for file_table in table.tables):
        raise PostermError(f"{request.path} has no draws yet: the run is still warming up")
    if _is_diagnostic_header(table.names):
        raise PostermError(
            f"{request.path} is a diagnostic_file of unconstrained values; open the sample file"
        )
    indices = {name: index for index, name in enumerate(table.names)}
    settings = _parse_settings(table.tables[0].table_format.preamble)
    method = settings.get("method", "sample")

    def get_column(name: str) -> FloatArray | None:
        return table.get_column(indices[name]) if name in indices else None

    notes = list(table.notes)
    sampling = SamplingMethod.DRAWS if method in _APPROXIMATIONS else SamplingMethod.MCMC
    if method in _APPROXIMATIONS:
        notes.append(f"These are draws from {_APPROXIMATIONS[method]} approximation.")
    elif method == "optimize":
        sampling = SamplingMethod.SCAN
        notes.append("This is an optimiser's result, not a sample of the posterior.")
    elif settings and method == "sample" and (unfinished_names := _list_unfinished_files(table)):
        notes.append(f"Not finished: {format_name_list(unfinished_names)}.")

    log_posterior = get_column("log_p__" if method == "laplace" else "lp__")
    divergent, depth = get_column("divergent__"), get_column("treedepth__")
    max_depth = to_finite_float(settings.get("max_depth", settings.get("max_treedepth")))
    columns = [_describe_column(index, name) for index, name in enumerate(table.names)]
    return build_chain(
        request,
        format="cmdstan",
        sampling=sampling,
        row_count=table.row_count,
        columns=sorted(columns, key=lambda column: column.role is VariableRole.BOOKKEEPING),
        read=table.get_column,
        weights=None if sampling is SamplingMethod.SCAN else EQUAL_WEIGHTS,
        loglike=_sum_columns(
            table, [column.key for column in columns if column.role is VariableRole.DERIVED]
        ),
        # Methods that have no such density write zeros.
        log_posterior=log_posterior if log_posterior is not None and log_posterior.any() else None,
        subchains=table.subchains if sampling is SamplingMethod.MCMC else (),
        warmup_removed=True,
        divergent=None if divergent is None else divergent > 0,
        max_depth_hit=None if depth is None or max_depth is None else depth >= max_depth,
        notes=notes,
    )


def _has_stan_header(probe: FileProbe) -> bool:
    has_settings = probe.head.startswith(b"#") and b"stan_version_major" in probe.head[:500]
    return has_settings or probe.head.startswith(b"lp__,accept_stat__")


def _find_sample_file(probe: FileProbe) -> FileProbe | None:
    """Return the sample file of a diagnostic, profile or console file; None for other files."""
    stem, tag_count = _SIDE_FILE_TAG.subn("", Path(probe.name).stem)
    stems = [stem] if tag_count else []
    if _has_stan_header(probe):
        if not (layout := probe.table_format) or not _is_diagnostic_header(layout.names or ()):
            return None
        # Its header repeats the run's settings, in which the last `file` is the output's.
        output = _parse_settings(reversed(layout.preamble)).get("file", "")
        stems.append(PureWindowsPath(output).stem)
    elif not (probe.head.startswith(b"name,thread_id,") or _is_console_file(probe)):
        return None
    # One process for all the chains numbers only the sample files.
    paths = (probe.find_sibling(f"{stem}{suffix}.csv") for stem in stems for suffix in ("", "_1"))
    candidates = (FileProbe(path) for path in paths if path and path != probe.path)
    return next(filter(_has_stan_header, candidates), None)


def _is_console_file(probe: FileProbe) -> bool:
    return "stdout" in probe.name and probe.name.endswith(".txt")


def _parse_settings(lines: Iterable[str]) -> dict[str, str]:
    """Parse the settings in `lines`. The first duplicate wins, so `file` is the data file."""
    matches = (_SETTING.match(line) for line in lines if line.startswith("#") and len(line) < 5000)
    return dict(reversed([(setting[1], setting[2]) for setting in matches if setting]))


def _get_fit_key(probe: FileProbe) -> tuple[object, ...] | None:
    """Return a key that is equal for the chains of one fit, or None if there is no header yet."""
    if probe.table_format is None or not probe.table_format.names:
        return None  # the chain has only just started
    settings = _parse_settings(probe.table_format.preamble)
    return *(settings.get(key) for key in ("model", "method", "file")), probe.table_format.names


def _is_diagnostic_header(names: tuple[str, ...]) -> bool:
    """Return whether `names` are a diagnostic file's: parameters, momenta `p_`, gradients `g_`."""
    model_names = [name for name in names if not name.endswith("__")]
    parameter_names = model_names[: len(model_names) // 3]
    return bool(parameter_names) and model_names == [
        prefix + name for prefix in ("", "p_", "g_") for name in parameter_names
    ]


def _select_draws(table: ParsedTable) -> slice:
    """Return the slice of rows after any warm-up."""
    settings = _parse_settings(table.table_format.preamble)
    start = 0
    if settings.get("method") == "variational":
        start = 1  # the mean of the approximation
    elif marker_rows := [
        comment.row_index
        for comment in table.comments
        if comment.text.startswith("Adaptation terminated")
    ]:
        start = marker_rows[0]
    elif settings.get("save_warmup") in ("1", "true") and "accept_stat__" in (table.names or ()):
        warmup_count = to_finite_float(settings.get("num_warmup", settings.get("warmup"))) or 0
        if settings.get("algorithm", "").lower() != "fixed_param":
            start = math.ceil(
                max(warmup_count, 0) / max(to_finite_float(settings.get("thin")) or 1, 1)
            )
    return slice(min(start, table.row_count), table.row_count)


def _list_unfinished_files(table: ConcatenatedTable) -> list[str]:
    return [
        part.path.name
        for part in table.tables
        if not any("Elapsed Time" in comment.text for comment in part.comments)
    ]


def _describe_column(index: int, name: str) -> ColumnSpec:
    if name.endswith("__"):
        return ColumnSpec(index, name, role=VariableRole.BOOKKEEPING)
    element = _ELEMENT.fullmatch(name)
    label = escape_label(f"{element[1]}[{element[2][1:].replace('.', ',')}]") if element else None
    # By convention log_lik has the terms of ln L. Other generated quantities are not marked.
    is_term = (element[1] if element else name) == "log_lik"
    origin = VariableRole.DERIVED if is_term else VariableRole.SAMPLED
    return ColumnSpec(index, name, label, origin, vector=element[1] if element else None)


def _sum_columns(table: ConcatenatedTable, indices: list[int]) -> FloatArray | None:
    if not indices:
        return None
    total = np.zeros(table.row_count)
    with np.errstate(all="ignore"):
        for index in indices:
            total += table.get_column(index)
    return total
