"""The comments above a CosmoSIS table: column names, settings and echoed ini files."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from posterm.engine.model.chain import SamplingMethod
from posterm.engine.readers.sidecars.metadata import to_finite_float

SAMPLING_BY_SAMPLER = {
    **dict.fromkeys(("metropolis", "cobaya", "nuts", "pymc"), SamplingMethod.MCMC),
    **dict.fromkeys(("emcee", "zeus", "kombine"), SamplingMethod.ENSEMBLE),
    **dict.fromkeys(("multinest", "polychord", "nautilus", "dynesty"), SamplingMethod.NESTED),
    **dict.fromkeys(("importance", "pmc", "poco", "pocomc", "abc"), SamplingMethod.DRAWS),
    **dict.fromkeys(("grid", "apriori", "list", "snake", "star", "test"), SamplingMethod.SCAN),
    **dict.fromkeys(("maxlike", "pmaxlike", "gridmax", "minuit"), SamplingMethod.SCAN),
}
_SETTING = re.compile(r"(\w+)=([^#]*)")


@dataclass(frozen=True)
class CosmosisHeader:
    names: list[str]
    settings: dict[str, str]
    lines: list[str]

    @classmethod
    def from_preamble(cls, preamble: Sequence[str]) -> CosmosisHeader:
        lines = [line.lstrip("#").strip() for line in preamble if line.strip()] or [""]
        return cls(lines[0].split(), parse_settings(lines[1:]), lines)

    @property
    def sampler(self) -> str:
        return self.settings.get("sampler", "")

    @property
    def walker_count(self) -> int:
        return int(to_finite_float(self.settings.get("walkers")) or 0)

    def parse_ini_block(self, title: str) -> dict[str, list[str]]:
        """Return the value tokens of each `section--name` in the echoed ini file `title`."""
        entries, section, is_in_block = {}, "", False
        for line in self.lines:
            if line.endswith(f"_OF_{title}_INI"):
                is_in_block = line.startswith("START")
            elif is_in_block and line.startswith("["):
                section = line.strip("[]")
            elif is_in_block and "=" in line:
                name, _, value = line.partition("=")
                entries[f"{section}--{name.strip()}".lower()] = re.split("[;#]", value)[0].split()
        return entries


def parse_settings(comments: Iterable[str]) -> dict[str, str]:
    return {match[1]: match[2].strip() for line in comments if (match := _SETTING.match(line))}
