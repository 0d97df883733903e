"""SuperBayeS: a MultiNest-like table, labelled by a .info file whose stem may differ."""

from posterm.engine.model.chain import Chain
from posterm.engine.readers.base import (
    FileProbe,
    ReadRequest,
    RunFiles,
    find_consecutive_run,
    make_single_file_run,
)
from posterm.engine.readers.detection.text_format import (
    NUMBERED_FILE_PATTERN,
    detect_text_format,
    parse_leading_columns,
)
from posterm.engine.readers.detection.weight_patterns import are_multiplicities
from posterm.engine.readers.formats._headerless import build_headerless_chain


def recognises_file(probe: FileProbe) -> bool:
    return detect_text_format(probe) == "superbayes"


def find_run_files(probe: FileProbe) -> RunFiles:
    """Group numbered Markov chains, which share one .info file; nested runs stay separate."""
    weights, _ = parse_leading_columns(probe)
    return (
        find_consecutive_run(probe, NUMBERED_FILE_PATTERN)
        if are_multiplicities(weights)
        else make_single_file_run(probe)
    )


def read_chain(request: ReadRequest) -> Chain:
    table = request.read_tables()
    return build_headerless_chain(
        request,
        table.get_column,
        table.row_count,
        table.column_count,
        format_name="superbayes",
        spec=request.spec,
        notes=table.notes,
        subchains=table.subchains,
    )
