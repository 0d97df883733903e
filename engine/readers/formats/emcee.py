"""emcee's HDF5 backend: `chain` (step, walker, parameter), `log_prob` and optional `blobs`."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from posterm.engine.errors import PostermError, format_name_list
from posterm.engine.model.chain import Chain, SamplingMethod, VariableRole, tile_subchains
from posterm.engine.readers.base import FileProbe, ReadRequest
from posterm.engine.readers.chain_builder import build_chain
from posterm.engine.readers.columns import (
    ColumnSpec,
    flatten_walker_major,
    list_element_names,
    list_numeric_fields,
)
from posterm.engine.readers.hdf5.column_cache import ColumnBlockCache, DatasetInfo
from posterm.engine.readers.hdf5.file import (
    InvalidStructureError,
    Node,
    ReadTransaction,
    get_member,
    is_group,
    iter_groups,
    read_consistently,
    require_numeric_dataset,
)
from posterm.engine.readers.prior_terms import PriorColumn, add_prior_column
from posterm.engine.util.array_types import FloatArray

# Blob names are user-defined: "logL" may be a luminosity, and "chi2" one term of −2 ln L.
LOG_LIKELIHOOD_NAME = re.compile(r"(log|ln)_?lik(e|elihood)?", re.IGNORECASE)
_LOG_PRIOR_NAME = re.compile(r"(log|ln)_?prior", re.IGNORECASE)
_ANCHOR_STEPS = 16


def recognises_file(probe: FileProbe) -> bool:
    return probe.is_hdf5 and read_consistently(
        probe.path, lambda transaction: bool(_find_backends(transaction.root))
    )


def read_chain(request: ReadRequest) -> Chain:
    return read_consistently(request.path, lambda transaction: _read_chain(request, transaction))


def _find_backends(root: Node) -> list[Node]:
    """Return the file's runs: non-empty ones first, and among them emcee's default name first."""
    groups = [
        group
        for group in iter_groups(root)
        if "nwalkers" in group.attrs and "iteration" in group.attrs
    ]
    return sorted(groups, key=lambda group: (not group.attrs["iteration"], group.name != "/mcmc"))


def _read_chain(request: ReadRequest, transaction: ReadTransaction) -> Chain:
    if not (backends := _find_backends(transaction.root)):
        raise InvalidStructureError("the file has no group with emcee's nwalkers and iteration")
    group, *other_groups = backends
    chain = require_numeric_dataset(group, "chain", 3)
    log_prob = require_numeric_dataset(group, "log_prob", 2)
    if chain.shape[1] != log_prob.shape[1]:
        raise InvalidStructureError(
            f"chain has {chain.shape[1]} walkers, but log_prob has {log_prob.shape[1]}"
        )
    step_count = _count_stored_steps(transaction, group, chain, log_prob)
    walker_count = chain.shape[1]
    if not step_count * walker_count:
        raise PostermError(f"{request.path}: the run has taken no steps yet")
    transaction.add_anchor(log_prob, (slice(max(step_count - _ANCHOR_STEPS, 0), step_count),))
    transaction.add_anchor(chain, (step_count - 1,))

    def describe_dataset(dataset: Node, field: str | None = None) -> DatasetInfo:
        return DatasetInfo.from_dataset(dataset, (step_count, walker_count), _to_rows, field)

    datasets = [("theta", VariableRole.SAMPLED, describe_dataset(chain))]
    blobs = get_member(group, "blobs")
    if blobs is not None and not is_group(blobs):
        for name, field in list_numeric_fields("blob", blobs.dtype):
            is_density = LOG_LIKELIHOOD_NAME.fullmatch(name) or _LOG_PRIOR_NAME.fullmatch(name)
            origin = VariableRole.BOOKKEEPING if is_density else VariableRole.DERIVED
            datasets.append((name, origin, describe_dataset(blobs, field)))
    datasets.append(("log_prob", VariableRole.BOOKKEEPING, describe_dataset(log_prob)))
    elements = [
        (element, origin)
        for name, origin, info in datasets
        for element in list_element_names(name, info.shape)
    ]
    read_column = ColumnBlockCache(transaction, [info for _, _, info in datasets])

    log_posterior = read_column(len(elements) - 1)
    notes = []
    if other_groups:
        other_names = format_name_list(other.name for other in other_groups)
        notes.append(f"Read the run {group.name}, not {other_names}.")
    result = build_chain(
        request,
        format="emcee",
        sampling=SamplingMethod.ENSEMBLE,
        row_count=step_count * walker_count,
        columns=[
            ColumnSpec(i, name, role=origin, is_free=origin is VariableRole.SAMPLED)
            for i, (name, origin) in enumerate(elements)
        ],
        read=read_column,
        loglike=_read_loglike([name for name, _ in elements], read_column, log_posterior),
        log_posterior=log_posterior,
        subchains=tile_subchains(
            [str(n + 1) for n in range(walker_count)], [step_count] * walker_count
        ),
        notes=notes,
    )
    for index, (name, _) in enumerate(elements):
        if _LOG_PRIOR_NAME.fullmatch(name):
            return add_prior_column(result, request.spec, PriorColumn(name, read_column(index), -2))
    return result


def _to_rows(_: ReadTransaction, array: NDArray[Any]) -> NDArray[Any]:
    return flatten_walker_major(array)


def _count_stored_steps(
    transaction: ReadTransaction, group: Node, chain: Node, log_prob: Node
) -> int:
    """Return the number of stored steps.

    emcee preallocates the run with zeros, and a `log_prob` of 0 could become the best fit.
    """
    step_count = int(group.attrs["iteration"])
    if not 0 <= step_count <= (capacity := min(len(chain), len(log_prob))):
        raise InvalidStructureError(
            f"expected iteration from 0 to {capacity:,}, got {step_count:,}"
        )
    # A running or killed writer may have counted a step that it has not stored.
    if step_count > 1:
        for dataset in (chain, log_prob):
            previous, last = transaction.read(dataset, (slice(step_count - 2, step_count),))
            if previous.any() and not last.any():
                return step_count - 1
    return step_count


def _read_loglike(
    names: list[str], read_column: ColumnBlockCache, log_posterior: FloatArray
) -> FloatArray | None:
    """Return ln L from a likelihood blob, or from a prior blob, or else None."""
    for index, name in enumerate(names):
        if LOG_LIKELIHOOD_NAME.fullmatch(name):
            return np.where(np.isfinite(log_posterior), read_column(index), -np.inf)
    for index, name in enumerate(names):
        if _LOG_PRIOR_NAME.fullmatch(name):
            with np.errstate(all="ignore"):
                return log_posterior - read_column(index)
    return None
