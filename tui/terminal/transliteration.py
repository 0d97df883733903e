"""ASCII replacements for characters that an encoding lacks, such as `<=` for `≤`."""

import re
import sys
import unicodedata

from posterm.engine.formatting.labels.tex_commands import (
    SUBSCRIPTS,
    SUPERSCRIPTS,
    get_greek_letter_name,
)

_ASCII_REPLACEMENTS = {
    **dict.fromkeys("−–—‐‑", "-"),
    **dict.fromkeys("′‘’", "'"),
    **dict.fromkeys("·⋅∗★", "*"),
    **dict.fromkeys("●•∘", "o"),
    **dict.fromkeys("▶▸", ">"),
    "⟨": "<",
    "⟩": ">",
    "±": "+/-",
    "∓": "-/+",
    "≤": "<=",
    "≥": ">=",
    "≠": "!=",
    "≈": "~",
    "∼": "~",
    "×": "x",
    "√": "sqrt",
    "∞": "inf",
    "∪": "U",
    "→": "->",
    "←": "<-",
    "↑": "^",
    "↓": "v",
    "°": "deg",
    "Å": "Angstrom",
    "☉": "sun",
    "\N{COMBINING CIRCUMFLEX ACCENT}": "hat",
    "\N{COMBINING MACRON}": "bar",
    "\N{COMBINING TILDE}": "tilde",
    "\N{REPLACEMENT CHARACTER}": "?",
    **dict.fromkeys(map(chr, range(0x2500, 0x2580)), "+"),  # box drawing
    **dict.fromkeys("─━═╌╴╶", "-"),
    **dict.fromkeys("│┃║╎", "|"),
    **dict.fromkeys(map(chr, range(0x2580, 0x25A0)), "#"),  # block elements
    "░": ".",
}
_SCRIPT_TABLES = {
    marker: {script: base for base, script in table.items()}
    for marker, table in (("^", SUPERSCRIPTS), ("_", SUBSCRIPTS))
}
# An exponent is one token: latin-1 has the ² of 10⁻² but not its sign.
_TOKEN_PATTERN = re.compile(
    "".join(f"[{''.join(table)}]+|" for table in _SCRIPT_TABLES.values()) + r"[^\x00-\x7f]"
)


def transliterate(text: str, encoding: str) -> str:
    """Replace the characters that `encoding` lacks, by a backslash escape as the last resort."""

    def replace_token(match: re.Match[str]) -> str:
        try:
            match[0].encode(encoding, "surrogateescape")
        except UnicodeEncodeError:
            return _transliterate_token(match[0], text[match.end() : match.end() + 1])
        return match[0]

    return text if encoding == "utf-8" else _TOKEN_PATTERN.sub(replace_token, text)


def make_file_name(name: str) -> str:
    """Return `name` transliterated to the file system's encoding, without spaces or backslashes."""
    return transliterate(name, sys.getfilesystemencoding()).replace(" ", "-").replace("\\", "")


def _transliterate_token(token: str, next_character: str) -> str:
    for marker, table in _SCRIPT_TABLES.items():
        if token[0] in table:
            script = "".join(table[character] for character in token)
            return f"{marker}({script})" if next_character.isdecimal() else marker + script
    if token in _ASCII_REPLACEMENTS:
        return _ASCII_REPLACEMENTS[token]
    normalized = unicodedata.normalize("NFKC", token)  # ϕ to φ, … to three full stops
    if name := len(normalized) == 1 and get_greek_letter_name(normalized):
        is_letter_next = next_character.isalpha() and next_character not in _SCRIPT_TABLES["_"]
        return f"{name} " if is_letter_next else name
    return normalized.encode("ascii", "backslashreplace").decode()
