"""Conversion of labels to LaTeX. Labels come from files, so commands are allowlisted."""

import re
from functools import lru_cache

from posterm.engine.formatting.labels.parse import replace_unprintable, split_segments
from posterm.engine.formatting.labels.tex_commands import (
    ACCENTS,
    FONT_COMMANDS,
    KNOWN_COMMANDS,
    SUBSCRIPTS,
    SUPERSCRIPTS,
)

_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)
_LATEX_BY_CHARACTER = (
    {script: rf"\ensuremath{{{{}}_{{{base}}}}}" for base, script in SUBSCRIPTS.items()}
    | {script: rf"\ensuremath{{{{}}^{{{base}}}}}" for base, script in SUPERSCRIPTS.items()}
    | {"−": r"\ensuremath{-}"}
)
_TOKEN_PATTERN = re.compile(r"\\[A-Za-z]+|\\.?|\S")
_ALLOWED_COMMANDS = KNOWN_COMMANDS | set(",;:! {}_%#&$|")
_TEXT_FONTS = {font for font in FONT_COMMANDS if font.startswith("text")} | {"mbox"}
_ARGUMENT_COUNTS = dict.fromkeys(FONT_COMMANDS | ACCENTS | {"sqrt"}, 1) | dict.fromkeys(
    ("frac", "tfrac", "dfrac", "binom"), 2
)


@lru_cache(maxsize=50_000)
def to_latex(label: str) -> str:
    """Return ASCII LaTeX for `label`. Unknown or malformed maths is escaped as text."""
    parts = []
    for text, is_maths in split_segments(replace_unprintable(label)):
        if is_maths and _is_well_formed(text):
            maths = re.sub(r"(?<!\\)[%#&]", r"\\\g<0>", text)
            parts.append("$" + re.sub(r"\\bm\b", r"\\boldsymbol", maths) + "$")
        else:
            parts.append(text.translate(_ESCAPES))
    return _encode_non_ascii("".join(parts))


def _is_well_formed(maths: str) -> bool:
    """Return whether `maths` has only allowed commands, with arguments, in balanced groups.

    This also rejects ^^5c, which TeX would read as a backslash.
    """
    tokens = ["}", *reversed(_TOKEN_PATTERN.findall(maths))]
    try:
        return _consume_group(tokens, in_text_mode=False) and not tokens
    except IndexError, RecursionError:
        return False


def _consume_group(tokens: list[str], in_text_mode: bool) -> bool:
    """Pop `tokens` up to the group's closing brace, and return whether the group is valid."""
    scripts: list[str] = []
    delimiter_depth = 0
    while tokens[-1] != "}":
        delimiter_depth += (tokens[-1] == r"\left") - (tokens[-1] == r"\right")
        scripts = [*scripts, tokens.pop()] if tokens[-1] in ("_", "^") else []
        if delimiter_depth < 0 or len(set(scripts)) < len(scripts) or (scripts and in_text_mode):
            return False
        if not _consume_atom(tokens, in_text_mode):
            return False
    tokens.pop()
    return delimiter_depth == 0


def _consume_atom(tokens: list[str], in_text_mode: bool) -> bool:
    """Pop one character, group or command with its arguments, and return whether it is valid."""
    token = tokens.pop()
    if token == "{":
        return _consume_group(tokens, in_text_mode)
    if token[0] != "\\":
        return token not in "}_^"
    name = token[1:]
    if name not in _ALLOWED_COMMANDS or (in_text_mode and name.isalpha()):
        return False
    return all(
        _consume_atom(tokens, name in _TEXT_FONTS) for _ in range(_ARGUMENT_COUNTS.get(name, 0))
    )


def _encode_non_ascii(text: str) -> str:
    if text.isascii():
        return text
    from pylatexenc.latexencode import unicode_to_latex

    def encode_character(match: re.Match[str]) -> str:
        return _LATEX_BY_CHARACTER.get(match[0]) or str(
            unicode_to_latex(match[0], unknown_char_policy="replace", unknown_char_warning=False)
        )

    return re.sub(r"[^\x00-\x7f]", encode_character, text)
