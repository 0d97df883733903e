"""Recognising the files that `posterm sfh` writes from their content."""

import os
import re
from pathlib import Path

from posterm.engine.export.signatures import is_plot_output
from posterm.engine.sfh.posterior import CHAIN_COUNT

_READ_BYTES = 1 << 16  # several rows of the widest table
_SUMMARY_HEADER = re.compile(
    r'\{\n  "templates": \{\n    "name": ".*",\n    "synthetic": \w+,\n    "age_gyr": \['
)
_BETA_COLUMNS = r"beta\[0\](,beta\[\d+\])*"
_CSV_HEADER = re.compile(
    rf"(chain,log_likelihood,{_BETA_COLUMNS}|{_BETA_COLUMNS},(components|shortfall))(,synthetic_templates)?"
)


def is_sfh_output(path: Path) -> bool:
    """Return whether `path` is a chain, summary or report that `posterm sfh` wrote."""
    try:
        with path.open("rb") as file:
            head = file.read(_READ_BYTES).decode("latin-1")
            file.seek(max(file.seek(0, os.SEEK_END) - _READ_BYTES, 0))
            tail = file.read().decode("latin-1")
    except OSError:
        return False
    return bool(_SUMMARY_HEADER.match(head)) or _is_sfh_chain(head, tail) or is_plot_output(path)


def get_column_format(name: str) -> str:
    return "%.14g" if name == "log_likelihood" else "%.8g"


def _is_sfh_chain(head: str, tail: str) -> bool:
    """Check the header and, since other samplers may share it, the first and last rows."""
    header, _, body = head.partition("\n")
    if not _CSV_HEADER.fullmatch(header):
        return False
    lines = body.partition("\n")[0], tail.removesuffix("\n").rpartition("\n")[2]
    try:
        first_row, last_row = (
            dict(zip(header.split(","), line.split(","), strict=True)) for line in lines
        )
        is_formatted = all(
            get_column_format(name) % float(field) == field
            for name, field in (*first_row.items(), *last_row.items())
        )
    except ValueError:
        return False
    chain_range = first_row.get("chain"), last_row.get("chain")
    return is_formatted and chain_range in ((None, None), ("1", str(CHAIN_COUNT)))
