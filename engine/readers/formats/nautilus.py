"""A nautilus checkpoint: unit-cube points and their likelihoods, shell by shell."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from posterm.engine.model.chain import Chain, Evidence, SamplingMethod, VariableRole
from posterm.engine.readers.base import FileProbe, ReadRequest
from posterm.engine.readers.chain_builder import build_chain
from posterm.engine.readers.columns import ColumnSpec, split_elements
from posterm.engine.readers.detection.conventions import exponentiate_log_weights
from posterm.engine.readers.hdf5.file import (
    InvalidStructureError,
    ReadTransaction,
    get_member,
    read_consistently,
)


def recognises_file(probe: FileProbe) -> bool:
    def has_shells(transaction: ReadTransaction) -> bool:
        group = get_member(transaction.root, "sampler")
        return group is not None and "shell_log_v" in group.attrs

    return probe.is_hdf5 and read_consistently(probe.path, has_shells)


def read_chain(request: ReadRequest) -> Chain:
    return read_consistently(request.path, lambda transaction: _read_chain(request, transaction))


def _read_chain(request: ReadRequest, transaction: ReadTransaction) -> Chain:
    group = get_member(transaction.root, "sampler")
    if group is None or not {"shell_n", "shell_log_v"} <= set(group.attrs):
        raise InvalidStructureError("the file has no sampler group with shell_n and shell_log_v")
    counts = np.atleast_1d(group.attrs["shell_n"]).astype(int)
    is_explored = bool(group.attrs.get("explored"))
    starts = np.zeros_like(counts)
    if is_explored and group.attrs.get("_discard_exploration"):
        starts = np.atleast_1d(group.attrs["shell_end_exp"]).astype(int)

    def concatenate_shells(prefix: str) -> NDArray[Any]:
        shells = []
        for shell, (start, count) in enumerate(zip(starts, counts, strict=True)):
            dataset = get_member(group, f"{prefix}_{shell}")
            if (shape := getattr(dataset, "shape", None) or ())[:1] != (start + count,):
                raise InvalidStructureError(
                    f"{prefix}_{shell}: expected {start + count:,} points, got shape {shape}"
                )
            shells.append(transaction.read(dataset)[start:])
        return np.concatenate(shells)

    if not counts.any():
        raise InvalidStructureError("the run has no points yet")
    loglike = concatenate_shells("log_l").astype(float)
    points = split_elements("u", concatenate_shells("points"))
    has_blobs = get_member(group, "blobs_0") is not None
    blobs = split_elements("blob", concatenate_shells("blobs")) if has_blobs else {}
    with np.errstate(all="ignore"):
        log_volumes = group.attrs["shell_log_v"] - np.log(np.maximum(counts, 1))
        log_weights = loglike + np.repeat(log_volumes, counts)
        log_z = float(np.logaddexp.reduce(log_weights))

    notes = ["The variables u are unit-cube coordinates: the file lacks the prior transform."]
    if not is_explored:
        notes.append("The run is still exploring, so its posterior and evidence are provisional.")
    return build_chain(
        request,
        format="nautilus",
        sampling=SamplingMethod.NESTED,
        row_count=len(loglike),
        columns=[
            *(
                ColumnSpec(i, name, lower=0.0, upper=1.0, is_free=True)
                for i, name in enumerate(points)
            ),
            *(
                ColumnSpec(i, name, role=VariableRole.DERIVED)
                for i, name in enumerate(blobs, len(points))
            ),
        ],
        read=[*points.values(), *blobs.values()].__getitem__,
        weights=exponentiate_log_weights(log_weights),
        loglike=loglike,
        evidence=Evidence(log_z) if np.isfinite(log_z) else None,
        notes=notes,
    )
