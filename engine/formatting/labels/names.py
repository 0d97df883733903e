"""Variable names derived from labels, for files that have no names."""

import keyword
import re
import unicodedata

from posterm.engine.formatting.labels.bare_tex import IDENTIFIER_PATTERN
from posterm.engine.formatting.labels.parse import split_unit
from posterm.engine.formatting.labels.tex_commands import (
    FONT_COMMANDS,
    FONT_SWITCHES,
    LAYOUT_COMMANDS,
    get_greek_letter_name,
)

_SIGN_NAMES = {"+": " plus ", "-": " minus ", "*": " star "}
_IGNORED_COMMANDS = (
    FONT_COMMANDS
    | FONT_SWITCHES
    | LAYOUT_COMMANDS
    | {"to", "rightarrow", "frac", "langle", "rangle"}
)


def derive_variable_name(label: str) -> str:
    """Return a name for shells and expressions, such as `tan_beta`, or "" if `label` has none."""
    symbol = split_unit(label.strip())[0]
    if not IDENTIFIER_PATTERN.fullmatch(symbol):
        symbol = re.sub(
            r"\\([A-Za-z]+)",
            lambda match: "" if match[1] in _IGNORED_COMMANDS else match[0],
            symbol,
        )
        symbol = re.sub(r"(?<=[A-Za-z])\^\{?([2-9])\}?(?![\d.])", r"\1 ", symbol)
        symbol = re.sub(r"\^\{?([+*-])(?!\d)", lambda match: _SIGN_NAMES[match[1]], symbol)
        ascii_text = "".join(
            map(
                _transliterate_character,
                unicodedata.normalize("NFKD", symbol.replace("_*", " star ")),
            )
        )
        symbol = "_".join(re.findall(r"[A-Za-z0-9]+", ascii_text))
    if symbol[:1].isdigit():
        return f"x{symbol}"
    return f"{symbol}_" if keyword.iskeyword(symbol) else symbol


def _transliterate_character(character: str) -> str:
    if character.isascii():
        return character
    return "" if unicodedata.combining(character) else f" {get_greek_letter_name(character)} "
