"""Interpretation of GAMBIT's outputs, shared by the ASCII and HDF5 readers."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from posterm.engine.errors import PostermError
from posterm.engine.formatting.labels import escape_label
from posterm.engine.model.chain import Chain, SamplingMethod, VariableRole, tile_subchains
from posterm.engine.readers.base import ReadRequest
from posterm.engine.readers.chain_builder import build_chain
from posterm.engine.readers.columns import ColumnSpec
from posterm.engine.readers.detection.weight_patterns import are_counts
from posterm.engine.readers.sidecars.metadata import to_finite_float
from posterm.engine.util.array_types import FloatArray, IntArray

_PARAMETER = re.compile(r"#.* @(.+)::primary_parameters::(.+)")
_BOOKKEEPING = re.compile(
    r"MPIrank|pointID|Point ID|scanID|Posterior|mult|multiplicity|weights|chain|LastLive"
    r"|Invalidation Code|Suspicious Point Code"
    r"|(Modified)?LogLike.*|Runtime\(.*|unitCubeParameters.*"
)
_PRIOR_RANGE = re.compile(r"\[([^,]+),([^,]+)\]")
_LOGLIKE_FLOOR_KEY = "KeyValue::likelihood::model_invalid_for_lnlike_below"
WEIGHT_OUTPUTS = ("Posterior", "mult", "multiplicity")
_MAX_ACCEPTANCE_RATE = 0.9  # zeus moves at every step, but evaluates several points for each move
_TREND_BLOCK_COUNT = 8  # a stationary chain's block medians all increase with probability 1 / 8!
_TRANSFORM_KEYS = ("shift", "scale")  # these move a parameter out of its stated range


def get_likelihood_name(settings: Mapping[str, str]) -> str:
    return settings.get("Scanner::options::like", "LogLike")


def build_gambit_chain(
    request: ReadRequest,
    format_name: str,
    names: Sequence[str],
    read: Callable[[str], FloatArray],
    settings: Mapping[str, str],
    notes: Sequence[str] = (),
    files: Sequence[Path] = (),
) -> Chain:
    """Build a chain from the outputs `names`; `read(name)` has NaN at invalid points."""
    likelihood_name = get_likelihood_name(settings)
    if likelihood_name not in names:
        raise PostermError(
            f"{request.path}: expected a likelihood output {likelihood_name}, found none"
        )
    loglike = read(likelihood_name)
    rows = np.flatnonzero(~np.isnan(loglike))
    if not len(rows):
        raise PostermError(f"{request.path} has no point with a valid {likelihood_name} yet")
    if (floor := to_finite_float(settings.get(_LOGLIKE_FLOOR_KEY))) is not None:
        loglike = np.where(loglike <= floor, -np.inf, loglike)

    notes = list(notes)
    sampling, weights = _classify_weights(names, read, rows)
    fields: dict[str, Any] = {}
    if weights is not None and sampling is SamplingMethod.MCMC:
        if "pointID" in names:  # MPI ranks are stored in blocks, and each counts its own points
            rows = rows[np.argsort(read("pointID")[rows], kind="stable")]
        if _is_dead_points(weights[rows], loglike[rows], settings):
            notes.append("Read as a scan: Posterior marks a nested run's dead points, unweighted.")
            sampling, weights = SamplingMethod.SCAN, None
        else:
            chain_ids = (
                _fill_chain_ids(read("chain")[rows]) if "chain" in names else np.zeros(len(rows))
            )
            rows = rows[np.argsort(chain_ids, kind="stable")]
            unique_ids, lengths = np.unique(chain_ids, return_counts=True)
            subchains = tile_subchains([f"{n:g}" for n in unique_ids], lengths.tolist())
            fields = {"subchains": subchains, "repeats": weights[rows]}
            if "chain" not in names and "Posterior" in names:
                notes.append("The walkers are interleaved and unlabelled, so ESS can be too high.")
    return build_chain(
        request,
        format=format_name,
        sampling=sampling,
        row_count=len(rows),
        columns=_describe_columns(names, likelihood_name, settings),
        read=lambda name: read(name)[rows],
        weights=None if weights is None else weights[rows],
        loglike=loglike[rows],
        notes=notes,
        files=files,
        **fields,
    )


def _classify_weights(
    names: Sequence[str], read: Callable[[str], FloatArray], rows: IntArray
) -> tuple[SamplingMethod, FloatArray | None]:
    """Return the sampling method and weights. Rejected points get 0, and count in a profile.

    Nested samplers print fractions, and emcee, zeus, T-Walk and the toy MCMC print counts. GreAT
    prints `multiplicity` for the independent samples that remain after its burn-in and thinning.
    """
    for name in WEIGHT_OUTPUTS:
        if name not in names or not (weights := np.nan_to_num(read(name), nan=0.0)).any():
            continue
        if not are_counts(weights):
            return SamplingMethod.NESTED, weights
        if name == "multiplicity":
            return SamplingMethod.DRAWS, weights
        # Grid scanners print 1 for every point; the last points of a running scan may lack it.
        is_grid = weights.max() == 1 and (
            name == "mult" or weights[rows].mean() > _MAX_ACCEPTANCE_RATE
        )
        if "chain" in names or not is_grid:
            return SamplingMethod.MCMC, weights
    return SamplingMethod.SCAN, None


def _is_dead_points(counts: FloatArray, loglike: FloatArray, settings: Mapping[str, str]) -> bool:
    """Return whether `counts` marks a nested run's dead points, as nessai does with 1.

    Their ln L keeps increasing, whereas that of a Markov chain becomes stationary.
    """
    if plugin := settings.get("Scanner::options::plugin"):
        return "nessai" in plugin
    marked_loglike = loglike[counts > 0]
    if counts.max() > 1 or len(marked_loglike) < _TREND_BLOCK_COUNT:
        return False
    medians = [np.median(block) for block in np.array_split(marked_loglike, _TREND_BLOCK_COUNT)]
    return all(earlier < later for earlier, later in pairwise(medians))


def _fill_chain_ids(chain_column: FloatArray) -> FloatArray:
    """Return each point's chain ID. A rejected point has none, and takes the previous point's."""
    has_chain = chain_column >= 0
    source_rows = np.maximum.accumulate(
        np.where(has_chain, np.arange(len(chain_column)), has_chain.argmax())
    )
    return np.nan_to_num(chain_column[source_rows])


def _describe_columns(
    names: Sequence[str], likelihood_name: str, settings: Mapping[str, str]
) -> list[ColumnSpec]:
    short_name_counts = Counter(
        name.rpartition("::")[2] for name in names if not _BOOKKEEPING.fullmatch(name)
    )
    scanned_models = {key.split("::")[1] for key in settings if key.startswith("Parameters::")}
    columns = []
    for name in names:
        if name == likelihood_name or _BOOKKEEPING.fullmatch(name):
            columns.append(ColumnSpec(name, name, role=VariableRole.BOOKKEEPING))
            continue
        short_name = name.rpartition("::")[2]
        label = short_name if short_name_counts[short_name] == 1 else name.rpartition("@")[2]
        label = escape_label(label.replace("primary_parameters::", ""))
        if not (parameter := _PARAMETER.fullmatch(name)):
            columns.append(ColumnSpec(name, name, label, VariableRole.DERIVED))
            continue
        prior_key = f"Parameters::{parameter[1]}::{parameter[2]}"
        bounds = _PRIOR_RANGE.fullmatch(settings.get(f"{prior_key}::range", ""))
        # The parameters of parent models are printed too, but only scanned models have settings.
        is_free = parameter[1] in scanned_models and f"{prior_key}::same_as" not in settings
        column = ColumnSpec(name, name, label, is_free=is_free)
        if bounds and not any(f"{prior_key}::{key}" in settings for key in _TRANSFORM_KEYS):
            lower, upper = map(to_finite_float, bounds.groups())
            column = replace(column, lower=lower, upper=upper)
        columns.append(column)
    return sorted(columns, key=lambda column: list(VariableRole).index(column.role))
