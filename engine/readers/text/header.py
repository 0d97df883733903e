"""Selection of the header among the lines above a table, such as titles, rules and units."""

import re
from collections.abc import Iterator, Sequence

from posterm.engine.readers.column_names import infer_convention_from_name
from posterm.engine.readers.text.fields import Dialect

_HORIZONTAL_RULE = re.compile(r"[-=_~+|:*\s,;]*")
_UNIT_SYMBOL = (
    r"([kMGTcmnµu]?(m|s|g|pc|eV|Hz|yr|Jy|K|W|J|rad|Pa|V|b)|mag|dex|deg|arcsec|arcmin|mas|erg|days?"
    r"|[MLR]_?(sun|sol|jup|earth)|AU|au|Angstrom|Å|%)(\^?-?\d)?"
)
_UNIT = re.compile(
    rf"\[.*\]|\(.*\)|-*|1|(?i:none|unitless|dimensionless|n/?a)"
    rf"|(1|h|{_UNIT_SYMBOL})([/*. ](h|{_UNIT_SYMBOL}))+|{_UNIT_SYMBOL}"
)
_NAME_WITH_UNIT = re.compile(r"[^\s\[(]\S*(?:\s+(?:\[[^\]]*\]|\([^)]*\)))?")


def find_header(
    titles: Sequence[str],
    comments: Sequence[str],
    dialect: Dialect,
    column_count: int,
    field_count: int,
    has_row_labels: bool,
) -> tuple[str, ...] | None:
    """Return the names of `column_count` columns from `titles`, or else from `comments`.

    `titles` are the non-comment lines above the first row. A row has `field_count` fields,
    including trailing empty ones. `has_row_labels` means that the first column could be an index,
    which R and pandas omit from the header.
    """

    def split_names(line: str) -> list[str] | None:
        splits = list(_list_splits(line, dialect))
        for fields in splits:
            if column_count <= len(fields) and count_used_fields(fields) <= field_count:
                return [
                    field.strip()
                    for field in fields[: max(column_count, count_used_fields(fields))]
                ]
        is_short = len(splits[0]) == column_count - 1 and (has_row_labels or line.startswith('"'))
        return ["", *splits[0]] if is_short else None

    comments = [line for line in comments if not _HORIZONTAL_RULE.fullmatch(line)]
    for lines, is_comment in ((titles, False), (comments[:1] + comments[1:][-2:], True)):
        candidates = [
            (line, names)
            for line in lines
            if not _HORIZONTAL_RULE.fullmatch(line)
            and (names := split_names(line))
            and not (is_comment and _is_free_text(names, dialect))
        ]
        if candidates:
            # In a tie: a delimited header may have labels below it, and any other a title above.
            if is_comment or not dialect.delimiter:
                candidates.reverse()
            return tuple(
                max(candidates, key=lambda pair: _score_header(pair[0], pair[1], dialect))[1]
            )
    return None


def count_used_fields(fields: Sequence[str]) -> int:
    """Return the number of `fields`, excluding trailing empty ones."""
    return next((count for count in range(len(fields), 0, -1) if fields[count - 1]), 0)


def _list_splits(line: str, dialect: Dialect) -> Iterator[list[str]]:
    if dialect.delimiter:
        yield dialect.split_line(line.strip(" "))
    yield [token.rstrip(",;") for token in Dialect().split_line(line)]
    yield line.split("\t")
    if dialect.delimiter is None:
        yield [] if '"' in line else _NAME_WITH_UNIT.findall(line)
        yield re.split(r"\s{2,}|,\s*", line.strip())


def _is_free_text(names: Sequence[str], dialect: Dialect) -> bool:
    has_number = any(dialect.parse_number(name) is not None for name in names[:200])
    return has_number or bool({"=", ":"} & set(names))


def _score_header(line: str, names: Sequence[str], dialect: Dialect) -> tuple[bool, ...]:
    """Return a sort key of header-like properties, the most significant first."""
    names = names[:200]
    non_empty = [name for name in names if name]
    unit_count = sum(_UNIT.fullmatch(name) is not None for name in non_empty)
    is_prose = dialect.delimiter == "," and ", " in line
    return (
        len(set(non_empty)) >= 0.6 * len(names),
        2 * unit_count <= len(non_empty),
        any(infer_convention_from_name(name) or name.lower() == "weight" for name in non_empty),
        not is_prose,
    )
