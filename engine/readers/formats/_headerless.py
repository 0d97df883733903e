"""Superplot's headerless table: a weight, then χ² or −ln L, then the parameters."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from posterm.engine.errors import PostermError
from posterm.engine.model.chain import FIRST_VARIABLE_INDEX, Chain, SamplingMethod, SubChain
from posterm.engine.options.load_spec import LoadSpec
from posterm.engine.readers.base import FileProbe, ReadRequest
from posterm.engine.readers.chain_builder import build_chain
from posterm.engine.readers.columns import ColumnSpec
from posterm.engine.readers.detection.column_roles import (
    ColumnReader,
    RoleResolver,
    has_superplot_layout,
)
from posterm.engine.readers.detection.text_format import find_info_file
from posterm.engine.readers.sidecars.paramnames import (
    apply_descriptions,
    find_sidecar,
    read_getdist_columns,
    read_info,
    read_paramnames,
)
from posterm.engine.readers.table_builder import RowLayout, detect_row_layout
from posterm.engine.util.array_types import FloatArray


def confirm_superplot_layout(request: ReadRequest, reader_name: str) -> bool:
    """Return whether a table of unknown origin starts with a weight and a likelihood column."""
    spec, table = request.spec, request.read_tables()
    if (
        spec.reader
        or spec.layout == "superplot"
        or (spec.likelihood and not spec.likelihood_column)
    ):
        return True
    if path := find_sidecar(request.run.root, ".paramnames"):
        unnamed_count = table.column_count - len(read_paramnames(path))
        if unnamed_count in (0, FIRST_VARIABLE_INDEX):
            return unnamed_count == FIRST_VARIABLE_INDEX
    return has_superplot_layout(
        table.get_column, table.column_count, str(request.path), reader_name
    )


def build_headerless_chain(
    request: ReadRequest,
    read: ColumnReader,
    row_count: int,
    column_count: int,
    *,
    format_name: str,
    spec: LoadSpec,
    sampling: SamplingMethod | None = None,
    weights: FloatArray | None = None,
    notes: Iterable[str] = (),
    files: Iterable[Path] = (),
    subchains: tuple[SubChain, ...] = (),
    **fields: Any,
) -> Chain:
    """Build a chain from a table in Superplot's layout.

    Pass `sampling` only if the sampler is known, and writes χ² in column 1.
    """
    if column_count <= FIRST_VARIABLE_INDEX:
        raise PostermError(
            f"{request.path}: expected at least {FIRST_VARIABLE_INDEX + 1} columns "
            f"(a weight, a χ² and a parameter), got {column_count}"
        )
    # The chain builder applies --weights and --likelihood-column, by Superplot's indices.
    positional_spec = spec.with_values(weights="0", likelihood_column="1")
    resolver = RoleResolver(
        [str(key) for key in range(column_count)], read, positional_spec, str(request.path)
    )
    is_scan = not (read(0) > 0).any()
    likelihood = resolver.resolve_likelihood(
        1,
        None if is_scan else read(0),
        "chi2",
        is_documented=sampling is not None or spec.layout == "superplot",
    )
    if spec.likelihood_column:
        resolver.notes.clear()
    weights = read(0) if weights is None else weights
    if sampling or is_scan:
        layout = RowLayout(sampling or SamplingMethod.DRAWS)
    elif len(subchains) > 1:
        layout = RowLayout(SamplingMethod.MCMC, subchains)
    else:
        layout = detect_row_layout(resolver, row_count, weights, likelihood)
    notes = [*notes, *resolver.notes]
    columns, sidecar_paths = describe_parameter_columns(
        request, range(FIRST_VARIABLE_INDEX, column_count), notes
    )
    return build_chain(
        request,
        format=format_name,
        row_count=row_count,
        columns=columns,
        chi2=layout.reorder_rows(likelihood.chi2),
        notes=notes,
        files=[*files, *sidecar_paths],
        free_columns_first=sampling is not None or format_name == "superbayes",
        **layout.make_chain_arguments(read, weights),
        **fields,
    )


def describe_parameter_columns(
    request: ReadRequest, keys: range, notes: list[str]
) -> tuple[list[ColumnSpec], list[Path]]:
    """Return the columns `keys`, named from any sidecar files, and the paths of those files."""
    columns, files, sidecar_notes = read_getdist_columns(request.run.root, keys)
    table_format = request.read_table().table_format if request.path in request.text_files else None
    if not request.spec.info:
        notes += sidecar_notes
        has_names = any(column.name for column in columns)
        if not has_names and (info_path := find_info_file(FileProbe(request.path), len(keys))):
            columns = apply_descriptions(columns, read_info(info_path), info_path, notes)
            files = [*files, info_path]
        elif (
            not has_names
            and table_format
            and table_format.names
            and table_format.column_count >= keys.stop
        ):
            columns = [ColumnSpec(key, table_format.names[key]) for key in keys]
    if table_format and (text_indices := table_format.text_columns.intersection(keys)):
        notes.append(f"Left out columns of text: {', '.join(map(str, sorted(text_indices)))}.")
        columns = [column for column in columns if column.key not in text_indices]
    return columns, files
