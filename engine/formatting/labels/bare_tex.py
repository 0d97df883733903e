"""Conversion of SuperBayeS and GetDist labels, which mix undelimited TeX with words."""

import re

from posterm.engine.formatting.labels.parse import MAX_MATHS_LENGTH, split_unit
from posterm.engine.formatting.labels.tex_commands import (
    FONT_COMMANDS,
    FONT_SWITCHES,
    GREEK_LETTERS,
    OPERATORS,
)

IDENTIFIER_PATTERN = re.compile(r"[A-Za-z_][\w.:]*(\[[\w, ]+\])*", re.ASCII)

_SYMBOL_PATTERN = re.compile(r"[A-Za-z](_[A-Za-z]|_\d+|\([\d.]+\))?")
_TEX_SYNTAX_PATTERN = re.compile(r"[\\^{]|->|_\S")
_TOKEN_PATTERN = re.compile(
    rf"""(?P<styled>\\(?:{"|".join(sorted(FONT_COMMANDS))})\s*\{{[^{{}}]*\}}
                   |\\(?:{"|".join(sorted(FONT_SWITCHES))})\b(?:\{{[^{{}}]*\}}|[^{{}}])*)
      |(?P<command>\\[A-Za-z]+|\\.)
      |(?P<script>[_^](?:-?\d+|[A-Za-z]+))
      |(?P<word>[A-Za-z]+)
      |(?P<gap>(?<=[A-Za-z0-9])\s+(?=[A-Za-z0-9])|(?<=\}})\s+(?=[A-Za-z]{{2}}))
      |(?P<padding>\s+(?=\}}))
      |->|[%\#&]""",
    re.VERBOSE,
)


def from_bare_tex(text: str) -> str:
    """Delimit the maths in `text`: `m_0 (GeV)` becomes `$m_0$ (GeV)`.

    Identifiers and prose are returned unchanged.
    """
    text = text.strip()
    if "$" in text or len(text) > MAX_MATHS_LENGTH:
        return text
    symbol, unit = split_unit(text)
    if _SYMBOL_PATTERN.fullmatch(symbol) or (
        _TEX_SYNTAX_PATTERN.search(symbol) and not IDENTIFIER_PATTERN.fullmatch(symbol)
    ):
        symbol = _format_maths(symbol, upright_letters=False)
    if not unit:
        return symbol
    if _TEX_SYNTAX_PATTERN.search(unit):
        unit = _format_maths(unit, upright_letters=True)
    return f"{symbol} [{unit}]" if text.endswith("]") else f"{symbol} ({unit})"


def _format_maths(tex: str, upright_letters: bool) -> str:
    def convert_token(token: re.Match[str]) -> str:
        match token.lastgroup:
            case "styled" | "command":
                return token[0]
            case "script":
                return token[0][0] + _format_script(token[0][1:], has_commands="\\" in tex)
            case "word":
                return _format_word(token[0], upright_letters)
            case "gap":
                follows_command = re.search(r"\\[A-Za-z]+$", tex[: token.start()])
                return " " if follows_command and not upright_letters else r"\,"
            case "padding":
                return ""
        return r"\to " if token[0] == "->" else "\\" + token[0]

    return f"${_TOKEN_PATTERN.sub(convert_token, tex).strip()}$"


def _format_word(letters: str, upright_letters: bool = False) -> str:
    if letters in GREEK_LETTERS or letters in OPERATORS:
        return rf"\{letters}"
    is_italic = len(letters) == 1 or re.fullmatch("i?j?k?", letters)
    return letters if is_italic and not upright_letters else rf"\mathrm{{{letters}}}"


def _format_script(body: str, has_commands: bool) -> str:
    # A label with commands follows TeX, where a script is one letter, as in \Omega_ch^2.
    if len(body) == 1 or (has_commands and len(body) == 2 and body.isalpha()):
        return body
    return f"{{{_format_word(body) if body.isalpha() else body}}}"
