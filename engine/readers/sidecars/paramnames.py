"""Names, labels and bounds from GetDist's .paramnames and .ranges, and SuperBayeS's .info."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from posterm.engine.errors import PostermError
from posterm.engine.formatting.labels import from_bare_tex
from posterm.engine.model.chain import VariableRole
from posterm.engine.readers.columns import ColumnSpec
from posterm.engine.readers.input_limits import MAX_COLUMNS, check_column_count
from posterm.engine.readers.sidecars.files import find_existing_file, read_sidecar
from posterm.engine.readers.text.fields import parse_finite_number
from posterm.engine.readers.text.stream import check_encoding

_INFO_LABEL_PATTERN = re.compile(r"[ \t]*lab(\d{1,9})[ \t]*=(.*)")
_INFO_INPUT_HEADING = re.compile(r"###[ \t]*Input and nuisance param")
type ParameterRange = tuple[float | None, float | None, bool]  # lower, upper, periodic


def read_paramnames(path: Path) -> list[ColumnSpec]:
    """Return one ColumnSpec per line, keyed by its zero-based index."""
    lines = [line.partition("#")[0].split(None, 1) for line in read_sidecar(path).splitlines()]
    lines = [tokens for tokens in lines if tokens]
    check_encoding((token for tokens in lines for token in tokens), path)
    check_column_count(len(lines), path)
    marks_derived = any(name.endswith("*") for name, *_ in lines)
    return [
        ColumnSpec(
            index,
            name.removesuffix("*"),
            from_bare_tex(re.sub(r"(?<!\\)!", r"\\", label[0].strip())) if label else None,
            VariableRole.DERIVED if name.endswith("*") else VariableRole.SAMPLED,
            is_free=marks_derived and not name.endswith("*"),
        )
        for index, (name, *label) in enumerate(lines)
    ]


def read_info(path: Path) -> list[ColumnSpec]:
    """Return one ColumnSpec per `lab<i>=` line, keyed by i − 1.

    SuperBayeS lists the free parameters under a heading of their own. Other lines are ignored.
    """
    columns_by_index, is_input = {}, False
    for line in read_sidecar(path).splitlines():
        if line.startswith("###"):
            is_input = bool(_INFO_INPUT_HEADING.match(line))
        elif match := _INFO_LABEL_PATTERN.fullmatch(line):
            columns_by_index[int(match[1]) - 1] = match[2].strip(), is_input
    check_encoding((text for text, _ in columns_by_index.values()), path)
    return [
        ColumnSpec(index, label=from_bare_tex(text), is_free=is_free)
        for index, (text, is_free) in sorted(columns_by_index.items())
        if text and 0 <= index < MAX_COLUMNS
    ]


def read_ranges(path: Path) -> dict[str, ParameterRange]:
    rows = [line.partition("#")[0].split() for line in read_sidecar(path).splitlines()]
    return {
        name: (
            parse_finite_number(lower),
            parse_finite_number(upper),
            "".join(periodic_flag)[:1].upper() in ("T", "P"),
        )
        for name, lower, upper, *periodic_flag in (row for row in rows if len(row) >= 3)
    }


def find_sidecar(root: Path, suffix: str) -> Path | None:
    """Find the file `root` + `suffix`, also without the separator that ends a MultiNest root.

    Users omit that separator from the names of the files that they add.
    """
    roots = (root, root.parent / root.name.rstrip("._-"))
    return next(filter(None, (find_existing_file(f"{stem}{suffix}") for stem in roots)), None)


def read_getdist_columns(
    root: Path, keys: Iterable[Any]
) -> tuple[list[ColumnSpec], list[Path], list[str]]:
    """Describe `keys` from root.paramnames and root.ranges. Return (columns, paths, notes)."""
    columns = [ColumnSpec(key) for key in keys]
    names_path, ranges_path = find_sidecar(root, ".paramnames"), find_sidecar(root, ".ranges")
    notes: list[str] = []
    if names_path and len(descriptions := read_paramnames(names_path)) == len(columns):
        columns = apply_descriptions(columns, descriptions, names_path, notes)
    elif names_path:  # one missing line would shift every later name
        notes.append(
            f"{names_path.name} names {len(descriptions)} parameters, but the chain has "
            f"{len(columns)}, so they are numbered; --info {names_path.name} applies the names "
            "in order."
        )
    if ranges_path:
        bounds = read_ranges(ranges_path)
        for i, column in enumerate(columns):
            if column.name in bounds:
                lower, upper, periodic = bounds[column.name]
                columns[i] = replace(column, lower=lower, upper=upper, periodic=periodic)
    return columns, [path for path in (names_path, ranges_path) if path], notes


def apply_label_file(
    columns: Sequence[ColumnSpec], path: Path, notes: list[str]
) -> list[ColumnSpec]:
    """Return `columns` with the names and labels in the .info or .paramnames file `path`."""
    descriptions = read_info(path)
    if not descriptions and (path.suffix == ".info" or not (descriptions := read_paramnames(path))):
        raise PostermError(f"{path} contains no labels; expected lines such as lab1= m_0")
    descriptions_by_name = {description.name: description for description in descriptions}
    if None in descriptions_by_name or not descriptions_by_name.keys() <= {
        column.name for column in columns
    }:
        return apply_descriptions(columns, descriptions, path, notes)
    return [
        _merge_description(column, descriptions_by_name[column.name])
        if column.name in descriptions_by_name
        else column
        for column in columns
    ]


def apply_descriptions(
    columns: Sequence[ColumnSpec], descriptions: Sequence[ColumnSpec], path: Path, notes: list[str]
) -> list[ColumnSpec]:
    """Apply `descriptions` to the non-bookkeeping `columns`, matching them by index."""
    parameter_indices = [
        i for i, column in enumerate(columns) if column.role is not VariableRole.BOOKKEEPING
    ]
    merged_columns = list(columns)
    for description in descriptions:
        if description.key < len(parameter_indices):
            index = parameter_indices[description.key]
            merged_columns[index] = _merge_description(columns[index], description)
    if len(descriptions) != len(parameter_indices):
        notes.append(
            f"{path.name} labels {len(descriptions)} columns, "
            f"but the chain has {len(parameter_indices)}."
        )
    return merged_columns


def _merge_description(column: ColumnSpec, description: ColumnSpec) -> ColumnSpec:
    return replace(
        column,
        name=description.name or column.name,
        label=description.label or (None if description.name else column.label),
        role=description.role if description.name else column.role,
        is_free=description.is_free
        or (column.is_free and description.role is VariableRole.SAMPLED),
    )
