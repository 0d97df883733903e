"""Conversion of labels to Unicode text, for terminals and text files."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache

from posterm.engine.formatting.labels.parse import replace_unprintable, split_segments
from posterm.engine.formatting.labels.tex_commands import (
    ACCENTS,
    FONT_COMMANDS,
    KNOWN_COMMANDS,
    OPERATORS,
    SUBSCRIPTS,
    SUPERSCRIPTS,
)

# Private-use characters that delimit scripts and pass through pylatexenc unchanged.
_SUBSCRIPT_START, _SUPERSCRIPT_START, _SCRIPT_END = "\ue000", "\ue001", "\ue002"
_TOKEN_PATTERN = re.compile(r"\\[A-Za-z]+\s*|\\.|.")
_SCRIPT_STARTS = _SUBSCRIPT_START + _SUPERSCRIPT_START
_INNERMOST_SCRIPT_PATTERN = re.compile(
    f"([{_SCRIPT_STARTS}])([^{_SCRIPT_STARTS}{_SCRIPT_END}]*){_SCRIPT_END}(?=(.?))"
)
_SIMPLE_MATHS_PATTERN = re.compile(r"(\\(,|mathrm\b)|[\w\s{}()\[\].,+=/*^<>|-])*")
_ERROR_BARS_PATTERN = re.compile(r"\^\{(\+[\d.]+)\}_\{(-[\d.]+)\}")
_RELATIONS = ("= ", "< ", "> ")  # TeX inserts a space before these
_COMMAND_REPLACEMENTS = {
    "to": "→",
    "times": "×",
    "ell": "ℓ",
    "odot": "☉",
    "AA": "Å",
    "mbox": "",
    "bm": "",
}


@lru_cache(maxsize=50_000)
def to_unicode(label: str) -> str:
    """Convert `label` to Unicode: `$m_0$ (GeV)` becomes `m₀ (GeV)`."""
    parts = split_segments(replace_unprintable(label))
    result = ""
    for text, is_maths in parts:
        text = _convert_maths(text) if is_maths else text
        result = f"{result.rstrip()} " if is_maths and result and text[:2] in _RELATIONS else result
        result += text
    return replace_unprintable(result)


def _convert_maths(tex: str) -> str:
    tex = _ERROR_BARS_PATTERN.sub(r"\\,\1\\,\2", tex)  # illegible as scripts
    marked = _mark_scripts(re.sub(r"(?<!\\)%", r"\\%", tex))
    if _SIMPLE_MATHS_PATTERN.fullmatch(tex):
        text = re.sub(r"\\mathrm|[{}]", "", marked).replace(r"\,", " ")
    else:
        try:
            text = _convert_with_pylatexenc(
                re.sub(r"\\([A-Za-z]+)( *)(?=(.?))", _replace_command, marked)
            )
        except ValueError, LookupError, TypeError, AttributeError, RecursionError:
            return tex  # pylatexenc raises these for a command with missing arguments
        if "%s" in text:  # an unfilled template, also from missing arguments
            return tex
    # Few terminal fonts have the bold and script alphabets.
    text = re.sub(
        "[\U0001d400-\U0001d7ff]", lambda match: unicodedata.normalize("NFKC", match[0]), text
    )
    replacement_count = 1
    while replacement_count:
        text, replacement_count = _INNERMOST_SCRIPT_PATTERN.subn(_format_script, text)
    text = re.sub(f"[{_SCRIPT_STARTS}{_SCRIPT_END}]", "", text).replace("-", "−")
    text = re.sub(r"(?<=\d) ?± ?(?=\d)", " ± ", " ".join(text.split()))
    return re.sub(r" ?→ ?", "→", text)


def _replace_command(command: re.Match[str]) -> str:
    name, next_character = command[1], command[3]
    if name in OPERATORS or name in ("min", "max") or name not in KNOWN_COMMANDS:
        return "{" + name + (" }" if next_character == "\\" or next_character.isalnum() else "}")
    return "{" + _COMMAND_REPLACEMENTS[name] + "}" if name in _COMMAND_REPLACEMENTS else command[0]


def _mark_scripts(tex: str) -> str:
    """Enclose the argument of each `_` and `^` in `tex` in start and end markers."""
    marked: list[str] = []
    group_suffixes: list[str] = []
    expects_argument = False
    for token in _TOKEN_PATTERN.findall(tex):
        if token in ("_", "^"):
            marked.append(_SUBSCRIPT_START if token == "_" else _SUPERSCRIPT_START)
            expects_argument = True
        elif token == "{":
            marked.append(token)
            group_suffixes.append(_SCRIPT_END if expects_argument else "")
            expects_argument = False
        elif token == "}":
            marked.append(token + (group_suffixes.pop() if group_suffixes else ""))
        elif expects_argument and token.strip()[1:] in FONT_COMMANDS | ACCENTS:
            marked.append(token)
        elif not (expects_argument and token.isspace()):
            marked.append(token + _SCRIPT_END if expects_argument else token)
            expects_argument = False
    return "".join(marked)


def _format_script(match: re.Match[str]) -> str:
    operator, table = ("_", SUBSCRIPTS) if match[1] == _SUBSCRIPT_START else ("^", SUPERSCRIPTS)
    body = match[2].strip().replace("−", "-")
    if all(character in table for character in body):
        return "".join(table[character] for character in body)
    if operator == "^" and body in ("±", "∓", "*", "′", "†", "∘"):
        return body.replace("∘", "°")
    return operator + ",".join(body.split()) + (" " if match[3].isalnum() else "")


def _convert_with_pylatexenc(tex: str) -> str:
    from posterm.engine.util.log_suppression import suppress_log_output

    with suppress_log_output("pylatexenc"):  # its warnings would be written over the browser
        return _load_converter()(tex)


@cache
def _load_converter() -> Callable[[str], str]:
    from pylatexenc.latex2text import LatexNodes2Text

    convert: Callable[[str], str] = LatexNodes2Text().latex_to_text
    return convert
