"""Detection of the sampler behind a CosmoSIS importance run, which copies every input row."""

import math
from collections.abc import Sequence
from pathlib import PurePosixPath

import numpy as np

from posterm.engine.errors import PostermError
from posterm.engine.model.chain import SamplingMethod
from posterm.engine.readers.base import FileProbe
from posterm.engine.readers.formats._cosmosis_header import SAMPLING_BY_SAMPLER, CosmosisHeader
from posterm.engine.readers.sidecars.files import find_existing_file
from posterm.engine.readers.sidecars.metadata import to_finite_float
from posterm.engine.readers.text.table import ParsedTable
from posterm.engine.util.array_types import FloatArray

_MAX_COMPARED_ROWS, _MAX_COMPARED_COLUMNS = 20_000, 32
_MIN_REPEAT_FRACTION = 0.05  # the fraction of repeated rows that identifies a Markov chain


def find_original_sampling(
    header: CosmosisHeader, table: ParsedTable, notes: list[str]
) -> tuple[SamplingMethod, int]:
    """Return the sampling method and walker count of the input run."""
    names = header.names
    # Each importance step adds one old_post, and renames the log_weight of the step before it.
    if "old_weight" in names or names.count("old_log_weight") >= max(names.count("old_post"), 1):
        return SamplingMethod.DRAWS, 0
    if (input_header := _read_input_header(header, table)) and input_header.sampler != "importance":
        return SAMPLING_BY_SAMPLER.get(
            input_header.sampler, SamplingMethod.SCAN
        ), input_header.walker_count
    varied_count = max(int(to_finite_float(header.settings.get("n_varied")) or 1), 1)
    indices = range(min(varied_count, table.column_count, _MAX_COMPARED_COLUMNS))
    if lag := _find_repeat_lag([table.get_column(index)[:_MAX_COMPARED_ROWS] for index in indices]):
        return (SamplingMethod.MCMC, 0) if lag == 1 else (SamplingMethod.ENSEMBLE, lag)
    notes.append(
        "Read as a scan: nothing in this file or beside it shows that its input"
        f" {header.settings.get('input', 'file')} sampled the posterior."
        " If it did, use --weights log_weight."
    )
    return SamplingMethod.SCAN, 0


def _read_input_header(header: CosmosisHeader, table: ParsedTable) -> CosmosisHeader | None:
    """Return the `input` file's header, if it is in `table`'s directory with the same first row."""
    name = PurePosixPath(header.settings.get("input", "")).name
    path = find_existing_file(table.path.parent / name) if name else None
    try:
        table_format = FileProbe(path).table_format if path else None
    except PostermError:
        return None
    indices = {column_name: index for index, column_name in enumerate(header.names)}
    if table_format is None or not table_format.first_rows or "old_post" not in indices:
        return None
    input_header = CosmosisHeader.from_preamble(table_format.preamble)
    first_row = dict(zip(input_header.names, table_format.first_rows[0].split(), strict=False))
    log_posterior, expected = (
        table_format.dialect.parse_number(first_row.get("post", "")),
        table.get_column(indices["old_post"])[0],
    )
    return (
        input_header
        if log_posterior is not None and math.isclose(log_posterior, expected)
        else None
    )


def _find_repeat_lag(columns: Sequence[FloatArray]) -> int | None:
    """Return the commonest distance between equal rows, or None if few rows repeat.

    A rejected step repeats the walker's previous row, so this lag is the walker count.
    """
    order = np.lexsort(columns)
    is_repeat = np.all([column[order[1:]] == column[order[:-1]] for column in columns], axis=0)
    lag_counts = np.bincount(np.diff(order)[is_repeat], minlength=1)
    return (
        int(lag_counts.argmax()) if lag_counts.max() > _MIN_REPEAT_FRACTION * len(order) else None
    )
