"""Generic tables: CSV, TSV or whitespace-delimited, from pandas, R, anesthetic or an editor."""

from collections.abc import Sequence
from dataclasses import replace

from posterm.engine.errors import PostermError
from posterm.engine.model.chain import Chain, SamplingMethod
from posterm.engine.readers.base import FileProbe, ReadRequest, RunFiles, find_consecutive_run
from posterm.engine.readers.detection.long_format import WideTable, pivot_long_table
from posterm.engine.readers.detection.text_format import is_sidecar
from posterm.engine.readers.sidecars.paramnames import find_sidecar, read_paramnames
from posterm.engine.readers.table_builder import RowLayout, build_table_chain
from posterm.engine.readers.text.sniffer import TableFormat, is_blank, is_comment


def recognises_file(probe: FileProbe) -> bool:
    return probe.table_format is not None and (
        probe.table_format.names is not None or not is_sidecar(probe)
    )


def find_run_files(probe: FileProbe) -> RunFiles:
    """Group chain_1.csv with chain_2.csv, but not model_1.csv with model_2.csv."""
    return replace(find_consecutive_run(probe, r"(?i)(.*chain)[-_.]?(\d+)\.\w+"), rank=9)


def read_chain(request: ReadRequest) -> Chain:
    table = request.read_tables()
    table_format, notes = table.tables[0].table_format, list(table.notes)
    names, labels = _parse_header_rows(table_format)
    if table_format.names is None:
        path = find_sidecar(request.run.root, ".paramnames")
        if path and len(columns := read_paramnames(path)) == table.column_count:
            names, labels = (
                [column.name or "" for column in columns],
                [column.label for column in columns],
            )
        elif not request.spec.reader:
            _check_titles(request, table_format)
            notes.append("There is no header, so the columns are numbered.")
    if wide_table := pivot_long_table(table, names):
        labels = None
    else:
        wide_table = WideTable(names, table.get_column, table.row_count, table.text_columns)
    return build_table_chain(
        request,
        wide_table.names,
        wide_table.read_column,
        wide_table.row_count,
        format="table",
        spec=request.spec,
        labels=labels,
        text_columns=wide_table.text_columns,
        notes=notes,
        layout=RowLayout(SamplingMethod.MCMC, table.subchains)
        if len(table.subchains) > 1
        else None,
    )


def _check_titles(request: ReadRequest, table_format: TableFormat) -> None:
    """Raise if there is an unusable header line, since it may declare a weight column."""
    if titles := [
        line for line in table_format.preamble if not (is_comment(line) or is_blank(line))
    ]:
        raise PostermError(
            f"{request.path}: the line {titles[-1][:40]!r} does not name the "
            f"{table_format.column_count} columns; correct it, or add --reader table to number "
            "them, or --reader multinest if they are weight, χ² and parameters"
        )


def _parse_header_rows(table_format: TableFormat) -> tuple[list[str], Sequence[str | None] | None]:
    """Return names and labels. anesthetic has labels in row 2, and the weights' name in row 3."""
    names = list(table_format.names or map(str, range(table_format.column_count)))
    labels = None
    for fields in map(table_format.dialect.split_line, table_format.preamble[-2:]):
        if len(fields) != len(names) or fields == list(table_format.names or ()):
            continue
        if fields[0] == "labels":
            labels = [label or None for label in fields]
        elif not any(fields[2:]) and fields[1:2] == ["weights"]:
            names[:2] = "", "weights"
    return names, labels
