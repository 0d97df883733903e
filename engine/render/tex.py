"""Labels for `--usetex`. They may come from input files, so only typesetting commands pass."""

import re
import shutil

from matplotlib.mathtext import get_unicode_index
from matplotlib.texmanager import TexManager

from posterm.engine.errors import PostermError
from posterm.engine.formatting import labels
from posterm.engine.formatting.labels.tex_commands import KNOWN_COMMANDS

_EXTRA_ALLOWED_COMMANDS = frozenset(
    """
    textsc textnormal emph mathnormal scriptstyle scriptscriptstyle stackrel overset underset
    substack overrightarrow overleftarrow overbrace underbrace phantom bigg Bigg biggl biggr
    over mathring limits nolimits pmb
    """.split()  # noqa: SIM905
)
_LEADING_RELATION = re.compile(r"\$(?:[=<>]|\\in\b)")


def build_tex_source(label: str) -> str:
    """Convert `label` to LaTeX; raise PostermError if it has a command that is not allowed."""
    source = ""
    for text, is_maths in labels.split_segments(label):
        segment = (
            _validate_maths(text, label) if is_maths else labels.to_latex(labels.escape_label(text))
        )
        # TeX adds no space before a relation at the start of a formula, as in panel titles.
        if source.strip() == source != "" and _LEADING_RELATION.match(segment):
            segment = "${}" + segment[1:]
        source += segment
    return source


def measure_tex(source: str, font_size: float, label: str) -> tuple[float, float, float]:
    """Return the width, height and descent of `source` in points; errors quote `label`.

    LaTeX runs without shell escape.
    """
    if not shutil.which("latex"):
        raise PostermError("--usetex needs LaTeX, and there is no `latex` on the PATH")
    try:
        return TexManager().get_text_width_height_descent(source, font_size)
    except (RuntimeError, OSError, ValueError) as error:
        error_line = re.search(r"^! (.+)", str(error), re.MULTILINE)
        reason = error_line[1] if error_line else str(error).partition("\n")[0]
        raise _create_label_error(label, reason) from None


def _validate_maths(maths: str, label: str) -> str:
    if (sanitised := labels.to_latex(f"${maths}$")).startswith("$"):
        return sanitised
    if "^^" in maths:  # TeX reads ^^5c as a backslash
        raise _create_label_error(label, "^^ is not allowed")
    for command in re.findall(r"\\([A-Za-z]+|.)", maths):
        if command.isalpha() and not _is_allowed_command(command):
            raise _create_label_error(label, f"\\{command} is not a known maths command")
    return f"${maths}$"


def _is_allowed_command(command: str) -> bool:
    if command in KNOWN_COMMANDS or command in _EXTRA_ALLOWED_COMMANDS:
        return True
    try:
        return get_unicode_index(f"\\{command}") > 0
    except ValueError:
        return False


def _create_label_error(label: str, reason: str) -> PostermError:
    return PostermError(f"LaTeX cannot typeset the label '{label[:120]}': {reason.rstrip('.')}")
