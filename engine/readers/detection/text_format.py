"""Distinguishing the samplers whose tables are all weight, score, parameters."""

import re
from functools import lru_cache
from pathlib import Path

import numpy as np

from posterm.engine.readers.base import FileProbe, make_single_file_run
from posterm.engine.readers.detection.weight_patterns import (
    are_multiplicities,
    find_weight_pattern,
    is_mostly_decreasing,
)
from posterm.engine.readers.sidecars.files import find_existing_file
from posterm.engine.readers.sidecars.paramnames import find_sidecar, read_info, read_paramnames
from posterm.engine.readers.text.sniffer import TableFormat, is_blank, is_comment
from posterm.engine.util.array_types import FloatArray

# File name suffixes, in order of preference when a root or a directory is opened.
MULTINEST_SUFFIXES = (
    ".txt",
    "post_separate.dat",
    "post_equal_weights.dat",
    "dead-birth.txt",
    "ev.dat",
    "phys_live-birth.txt",
    "phys_live.points",
)
POLYCHORD_SUFFIXES = (
    ".txt",
    "_dead-birth.txt",
    "_equal_weights.txt",
    "_dead.txt",
    "_phys_live-birth.txt",
    "_phys_live.txt",
)
NUMBERED_FILE_PATTERN = r"(.+)_(\d+)\.txt"
_NON_SAMPLE_SUFFIXES = (
    "summary.txt",
    "stats.dat",
    "resume.dat",
    "live.points",
    "_prior.txt",
    ".stats",
)
_NON_TABLE_PATTERN = re.compile(
    r"(\.(ranges|paramnames|info|inputparams|likelihoods|resume)|IS\.\w+)$"
)
_POLYCHORD_NUMBER_PATTERN = re.compile(r" [ -]0\.\d{15}E[+-]\d{3}")
_COSMOMC_NUMBER_PATTERN = re.compile(r"  [ -]0\.\d{7}E[+-]\d\d")


def split_root_and_suffix(probe: FileProbe, suffixes: tuple[str, ...]) -> tuple[Path, str]:
    """Return the root and the longest matching suffix, which defaults to `suffixes[0]`."""
    suffix = max(
        (candidate for candidate in suffixes if probe.name.endswith(candidate)),
        key=len,
        default=None,
    )
    stem = probe.name.removesuffix(suffix) if suffix else Path(probe.name).stem
    return probe.path.parent / stem, suffix or suffixes[0]


def find_run_file(root: Path, suffix: str, sample_path: Path) -> Path | None:
    """Find the file `root` + `suffix`. An empty root equals the directory of `sample_path`."""
    return find_existing_file(root / suffix if root == sample_path.parent else f"{root}{suffix}")


@lru_cache(maxsize=1)
def detect_text_format(probe: FileProbe) -> str | None:
    """Return the reader's name, from sidecar files, then column values, then number format."""
    table_format = probe.table_format
    if not table_format or table_format.column_count < 2 or is_sidecar(probe):
        return None
    has_header = table_format.names is not None
    if has_header and (
        table_format.text_columns or not all(map(_is_comment_or_blank, table_format.preamble))
    ):
        return None
    if reader_name := _detect_from_sidecars(probe):
        return reader_name
    if table_format.column_count < 3 or table_format.text_columns & {0, 1}:
        return None
    if has_header and not find_sidecar(_get_unnumbered_root(probe), ".paramnames"):
        return None
    return _detect_from_contents(probe, table_format)


def is_sidecar(probe: FileProbe) -> bool:
    """Return whether `probe.name` is that of a sampler's file with numbers but no samples."""
    if _NON_TABLE_PATTERN.search(probe.name):
        return True
    return probe.name.endswith(_NON_SAMPLE_SUFFIXES) and not _is_sample_file(probe)


def _is_comment_or_blank(line: str) -> bool:
    return is_comment(line) or is_blank(line)


def _is_sample_file(probe: FileProbe) -> bool:
    """Test for a suffix collision: flat_prior.txt is a chain unless flat is a PolyChord run."""
    if probe.name.endswith("_prior.txt"):
        return not probe.find_sibling(probe.name.removesuffix("_prior.txt") + ".stats")
    return probe.name.endswith("phys_live.points")


def _detect_from_sidecars(probe: FileProbe) -> str | None:
    def has_sidecar(root: Path, *suffixes: str) -> bool:
        return any(find_run_file(root, suffix, probe.path) for suffix in suffixes)

    multinest_root, multinest_suffix = split_root_and_suffix(probe, MULTINEST_SUFFIXES)
    polychord_root, polychord_suffix = split_root_and_suffix(probe, POLYCHORD_SUFFIXES)
    if probe.name.endswith(MULTINEST_SUFFIXES) and has_sidecar(
        multinest_root, "stats.dat", "phys_live.points"
    ):
        return "multinest"
    if polychord_suffix.endswith("-birth.txt") and _has_mode_column(probe):
        return "multinest"
    if polychord_suffix != ".txt" or (
        probe.name.endswith(".txt") and has_sidecar(polychord_root, ".stats")
    ):
        return "polychord"
    if multinest_suffix != ".txt" and (multinest_suffix != "ev.dat" or _has_mode_column(probe)):
        return "multinest"
    if not probe.name.endswith(".txt"):
        return None
    if has_sidecar(multinest_root, "ev.dat", "post_equal_weights.dat"):
        return "multinest"
    if has_sidecar(polychord_root, "_dead-birth.txt", "_equal_weights.txt"):
        return "polychord"
    is_cosmomc = has_sidecar(_get_unnumbered_root(probe), ".inputparams", ".likelihoods")
    return "cosmomc" if is_cosmomc else None


def parse_leading_columns(probe: FileProbe) -> FloatArray:
    """Return columns 0 and 1 of the rows that were sampled to detect the table format."""
    pairs = []
    if table_format := probe.table_format:
        dialect = table_format.dialect
        pairs = [
            [dialect.parse_number(field) for field in dialect.split_line(row[:200])[:2]]
            for row in table_format.first_rows
        ]
    return np.array([pair for pair in pairs if len(pair) == 2], dtype=float).reshape(-1, 2).T


def _detect_from_contents(probe: FileProbe, table_format: TableFormat) -> str:
    weights, score = parse_leading_columns(probe)
    has_counts, first_row = are_multiplicities(weights), "".join(table_format.first_rows[:1])
    pattern = find_weight_pattern(weights, score)
    is_nested = not has_counts and (is_mostly_decreasing(score) or (pattern and pattern.is_nested))
    is_numbered = re.fullmatch(NUMBERED_FILE_PATTERN, probe.name) is not None
    paramnames_path = find_sidecar(_get_unnumbered_root(probe), ".paramnames") or find_sidecar(
        make_single_file_run(probe).root, ".paramnames"
    )
    if not paramnames_path and find_info_file(probe, table_format.column_count - 2):
        return "superbayes"
    if _POLYCHORD_NUMBER_PATTERN.match(first_row):
        return "polychord"
    # Prior samples weighted by L sum to 1 as MultiNest's do, unlike the weights of a cooled chain.
    if is_nested or (pattern and weights.sum() < 1.01):
        return "multinest"
    # GetDist saves any sample with a .paramnames file, whatever its weights.
    name_count = len(read_paramnames(paramnames_path)) if paramnames_path else None
    if name_count == table_format.column_count - 2:
        return "cosmomc"
    cosmomc_feature_count = (
        has_counts
        + is_numbered
        + bool(paramnames_path)
        + bool(_COSMOMC_NUMBER_PATTERN.match(first_row))
    )
    is_cosmomc = cosmomc_feature_count >= 2 and name_count != table_format.column_count
    return "cosmomc" if is_cosmomc else "multinest"


def _get_unnumbered_root(probe: FileProbe) -> Path:
    match = re.fullmatch(NUMBERED_FILE_PATTERN, probe.name)
    return probe.path.parent / (match[1] if match else Path(probe.name).stem)


def _has_mode_column(probe: FileProbe) -> bool:
    """Return whether rows end in an integer, as MultiNest's dead and live points do (the mode)."""
    rows = probe.table_format.first_rows if probe.table_format else ()
    return bool(rows) and all(row.split()[-1].isdigit() for row in rows[:5])


def find_info_file(probe: FileProbe, parameter_count: int) -> Path | None:
    """Find the .info file whose stem prefixes the chain's, or the only one of matching length."""
    stem = Path(probe.name).stem
    paths = probe.directory_index.list_files_with_suffix(probe.path.parent, ".info")
    prefix_matches = [
        path for path in paths if re.match(re.escape(path.stem) + r"(?!(?<=\d)\d)", stem)
    ]
    for path in sorted(prefix_matches, key=lambda path: -len(path.stem)):
        if read_info(path):
            return path
    unclaimed_paths = [path for path in paths if not path.with_suffix(".txt").exists()]
    length_matches = [path for path in unclaimed_paths if len(read_info(path)) == parameter_count]
    return length_matches[0] if len(length_matches) == 1 else None
