"""Mapping a function over a chain's variables, in threads where that is faster."""

from collections.abc import Callable, Collection

from posterm.engine.analysis.row_selection import select_weighted_rows
from posterm.engine.model.chain import Chain, Variable
from posterm.engine.util.cpu_count import get_worker_count

_MIN_THREADED_ROWS = 100_000  # below this, numpy calls are too short to overlap
_MAX_CONCURRENT_ROWS = 20_000_000  # summed over all threads, to bound memory use


def map_variables[T](
    chain: Chain, compute: Callable[[Variable], T], variables: Collection[Variable]
) -> list[T]:
    weighted_rows = select_weighted_rows(chain)
    copy_count = 1 if weighted_rows is None or weighted_rows.mask is None else 2
    max_workers = _MAX_CONCURRENT_ROWS // max(chain.row_count * copy_count, 1)
    worker_count = min(get_worker_count(), len(variables), max_workers)
    if chain.row_count < _MIN_THREADED_ROWS or worker_count < 2:
        return [compute(variable) for variable in variables]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(worker_count) as pool:
        return list(pool.map(compute, variables))
