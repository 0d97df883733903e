"""Source: the paths and options from which a recipe can load a chain again."""

from dataclasses import dataclass, field
from pathlib import Path

from posterm.engine.options.load_spec import LoadSpec

DEMO_PATH = Path("demo:")  # accepted in place of any chain path; selects the built-in example


@dataclass(frozen=True)
class Source:
    """The user's paths for one run; empty for an in-memory chain."""

    paths: tuple[Path, ...] = ()
    spec: LoadSpec = field(default_factory=LoadSpec)
