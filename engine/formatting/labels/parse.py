"""Splitting labels into text and maths or into symbol and unit, and escaping text."""

import re

from posterm.engine.formatting.labels.tex_commands import OPERATORS

MAX_MATHS_LENGTH = 500  # characters; longer maths is treated as text

_DOLLAR_PATTERN = re.compile(r"(?<!\\)\$")
_UNIT_PATTERN = re.compile(r"\s(\([^()]+\)|\[[^\[\]]+\])$")
_NON_UNIT_PATTERN = re.compile(r"^.[\d.,\s+-]+.$|[=<>]|(?<!\\),|\\(to|rightarrow)\b")
_LAST_WORD_PATTERN = re.compile(r"([A-Za-z]+)(_\{?\d+\}?|\d*)$")


def replace_unprintable(text: str) -> str:
    """Return `text` as one line, with control characters replaced."""
    if text.isprintable():
        return text
    return "".join(
        char if char.isprintable() else " " if char.isspace() else "\ufffd" for char in text
    )


def escape_label(text: str) -> str:
    """Return a label that displays `text` verbatim."""
    return text.replace("$", r"\$")


def split_segments(label: str) -> list[tuple[str, bool]]:
    """Split `label` into (text, is_maths) pairs. Unpaired dollar signs are text."""
    parts = _DOLLAR_PATTERN.split(label)
    if len(parts) % 2 == 0 or any(len(maths) > MAX_MATHS_LENGTH for maths in parts[1::2]):
        parts = [label]
    return [
        (part, True) if index % 2 else (part.replace(r"\$", "$"), False)
        for index, part in enumerate(parts)
        if part
    ]


def split_unit(label: str) -> tuple[str, str]:
    """Split `$m_0$ (GeV)` into `$m_0$` and `GeV`. The unit is "" if `label` has none."""
    match = _UNIT_PATTERN.search(label)
    if not match or _NON_UNIT_PATTERN.search(match[1]):
        return label, ""
    symbol = label[: match.start()].rstrip()
    last_word = _LAST_WORD_PATTERN.search(symbol[-20:])
    is_argument = last_word is not None and last_word[1] in OPERATORS
    if not symbol or is_argument or len(_DOLLAR_PATTERN.findall(symbol)) % 2:
        return label, ""
    return symbol, match[1][1:-1].strip()


def make_log_label(label: str) -> str:
    """Return the label of log10(quantity / unit), given the quantity's `label`."""
    symbol, unit = split_unit(label)
    if len(_DOLLAR_PATTERN.findall(label)) % 2:
        symbol, unit = _DOLLAR_PATTERN.sub(r"\\$", label), ""
    if not unit:
        return rf"$\log_{{10}}$({symbol})"
    is_compound = re.search(r"[ /]|\\,", unit)
    return rf"$\log_{{10}}$({symbol} / {f'({unit})' if is_compound else unit})"
