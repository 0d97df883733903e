"""JAGS's CODA files: `<stem>chain<i>.txt` with the variables stacked, and `<stem>index.txt`."""

import re
from pathlib import Path

import numpy as np

from posterm.engine.errors import PostermError
from posterm.engine.model.chain import Chain, SamplingMethod, VariableRole, tile_subchains
from posterm.engine.readers.base import FileProbe, ReadRequest, RunFiles, find_numbered_run
from posterm.engine.readers.chain_builder import build_chain
from posterm.engine.readers.columns import ColumnSpec
from posterm.engine.readers.sidecars.files import read_sidecar
from posterm.engine.readers.text.table import ParsedTable
from posterm.engine.util.array_types import FloatArray

_CHAIN_FILE = r"(.*)chain(\d+)\.txt"
_INDEX_LINE = re.compile(r"\s*(\S.*?)\s+(\d{1,15})\s+(\d{1,15})\s*")


def recognises_file(probe: FileProbe) -> bool:
    return _find_index_file(probe) is not None


def find_run_files(probe: FileProbe) -> RunFiles:
    return find_numbered_run(probe, _CHAIN_FILE)


def read_chain(request: ReadRequest) -> Chain:
    if (index_path := _find_index_file(FileProbe(request.path))) is None:
        raise PostermError(f"{request.path} has no <stem>index.txt in its directory")
    blocks = _read_index(index_path)
    joined = request.read_tables()
    for table in joined.tables:
        _check_table(table, blocks, index_path)
    # A monitor can start late or be thinned, so the rows are the longest monitor's iterations.
    longest_block = max(blocks.values(), key=lambda block: block.stop - block.start)
    iterations = joined.tables[0].get_column(0)[longest_block]

    def read_variable(name: str) -> FloatArray:
        chains = np.full((len(joined.tables), len(iterations)), np.nan)
        for values, table in zip(chains, joined.tables, strict=True):
            steps, monitored = table.get_column(0)[longest_block], table.get_column(0)[blocks[name]]
            indices = np.searchsorted(monitored, steps).clip(max=len(monitored) - 1)
            is_monitored = monitored[indices] == steps
            values[is_monitored] = table.get_column(1)[blocks[name]][indices[is_monitored]]
        return chains.ravel()

    columns = [
        ColumnSpec(
            name,
            name,
            role=VariableRole.BOOKKEEPING if name == "deviance" else VariableRole.SAMPLED,
        )
        for name in sorted(blocks, key=lambda name: name == "deviance")
    ]
    names = [subchain.name for subchain in joined.subchains]
    return build_chain(
        request,
        format="jags-coda",
        sampling=SamplingMethod.MCMC,
        row_count=len(joined.tables) * len(iterations),
        columns=columns,
        read=read_variable,
        chi2=read_variable("deviance") if "deviance" in blocks else None,
        subchains=tile_subchains(names, [len(iterations)] * len(names)),
        warmup_removed=len(iterations) > 1 and bool(iterations[0] > iterations[1] - iterations[0]),
        notes=joined.notes,
        files=[index_path],
    )


def _find_index_file(probe: FileProbe) -> Path | None:
    match = re.fullmatch(_CHAIN_FILE, probe.name)
    return probe.find_sibling(f"{match[1]}index.txt") if match else None


def _read_index(path: Path) -> dict[str, slice]:
    blocks = {}
    for line_number, line in enumerate(read_sidecar(path).splitlines(), start=1):
        if not line.strip():
            continue
        entry = _INDEX_LINE.fullmatch(line[:1000])
        if not entry or not 1 <= int(entry[2]) <= int(entry[3]):
            raise PostermError(
                f"{path}, line {line_number}: expected a name and its first and last line numbers, "
                f"got {line[:40]!r}"
            )
        blocks[entry[1]] = slice(int(entry[2]) - 1, int(entry[3]))
    if not blocks:
        raise PostermError(f"{path} lists no variables")
    return blocks


def _check_table(table: ParsedTable, blocks: dict[str, slice], index_path: Path) -> None:
    """Raise unless `table` matches the index; a lost line would shift values between variables."""
    line_count = max(block.stop for block in blocks.values())
    if table.column_count != 2 or table.row_count != line_count:
        raise PostermError(
            f"{table.path} has {table.row_count:,} valid lines of {table.column_count} numbers,"
            f" but {index_path.name} lists {line_count:,} of 2"
        )
    iterations = table.get_column(0)
    for name, block in blocks.items():
        if not (iterations[block][1:] > iterations[block][:-1]).all():
            raise PostermError(f"{table.path}: the iterations of {name} are not increasing")
