"""Exceptions for invalid user input. Each message is one line that names the cause."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path


class PostermError(Exception):
    """Input that cannot be used (exit status 1)."""


class OptionError(PostermError):
    """An unknown option, or an invalid value for one (exit status 2)."""

    def __init__(self, option: str, reason: str) -> None:
        super().__init__(option, reason)
        self.option = option
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.option}: {self.reason}"


@dataclass(frozen=True)
class Interpretation:
    """One interpretation of an ambiguous input, and the LoadSpec options that select it."""

    description: str
    options: Mapping[str, str]

    @property
    def flags(self) -> str:
        pairs = self.options.items()
        return " ".join(f"--{name.replace('_', '-')} {shlex.quote(text)}" for name, text in pairs)


class AmbiguityError(PostermError):
    """Input with several equally supported interpretations. `paths` are the paths as given."""

    def __init__(self, problem: str, readings: Sequence[Interpretation]) -> None:
        super().__init__(problem, readings)
        self.reason = problem
        self.interpretations = tuple(readings)
        self.paths: tuple[Path, ...] = ()

    def __str__(self) -> str:
        choices = ", or ".join(
            f"{item.flags} if {item.description}" for item in self.interpretations
        )
        return f"{self.reason}: add {choices}"


def format_suggestions(unknown_name: str, valid_names: Iterable[str]) -> str:
    """Return a "did you mean" suffix with the `valid_names` close to `unknown_name`, if any."""
    from difflib import get_close_matches

    names_by_casefold = {name.casefold(): name for name in valid_names}
    matches = get_close_matches(unknown_name.casefold(), names_by_casefold, n=3, cutoff=0.5)
    return f"; did you mean {', '.join(names_by_casefold[m] for m in matches)}?" if matches else ""


def format_name_list(names: Iterable[str], max_count: int = 8) -> str:
    """Join the first `max_count` of `names` with commas, and append the count of the rest."""
    names = list(names)
    omitted_count = len(names) - max_count
    suffix = f" and {omitted_count:,} more" if omitted_count > 0 else ""
    return ", ".join(names[:max_count]) + suffix
