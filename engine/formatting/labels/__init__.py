r"""Labels: literal text, with `$...$` for maths and `\$` for a dollar sign."""

from posterm.engine.formatting.labels.bare_tex import from_bare_tex
from posterm.engine.formatting.labels.latex import to_latex
from posterm.engine.formatting.labels.names import derive_variable_name
from posterm.engine.formatting.labels.parse import (
    escape_label,
    make_log_label,
    replace_unprintable,
    split_segments,
    split_unit,
)
from posterm.engine.formatting.labels.unicode import to_unicode

__all__ = [
    "derive_variable_name",
    "escape_label",
    "from_bare_tex",
    "make_log_label",
    "replace_unprintable",
    "split_segments",
    "split_unit",
    "to_latex",
    "to_unicode",
]
