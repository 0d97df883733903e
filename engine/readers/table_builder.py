"""Building a Chain from a generic table, whose column roles and row layout are detected."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from posterm.engine.errors import PostermError
from posterm.engine.model.chain import Chain, SamplingMethod, SubChain, VariableRole, tile_subchains
from posterm.engine.options.load_spec import LoadSpec
from posterm.engine.readers import column_names
from posterm.engine.readers.base import ReadRequest
from posterm.engine.readers.chain_builder import EQUAL_WEIGHTS, build_chain
from posterm.engine.readers.column_names import normalise_name, strip_unit
from posterm.engine.readers.columns import ColumnSpec
from posterm.engine.readers.detection.column_roles import ColumnReader, RoleResolver
from posterm.engine.readers.detection.density_relation import SIGN_TEST_PARAMETERS
from posterm.engine.readers.detection.likelihood_convention import Score
from posterm.engine.readers.detection.sampling import (
    count_concatenated_chains,
    detect_sampling_method,
    is_optimiser_trace,
    is_uniform_scan,
)
from posterm.engine.readers.detection.weight_patterns import (
    are_counts,
    count_distinct,
    is_counter,
    is_mostly_decreasing,
)
from posterm.engine.util.array_types import FloatArray, IntArray


@dataclass(frozen=True)
class RowLayout:
    """The sampling method of a table's rows, and their partition into sub-chains."""

    sampling: SamplingMethod
    subchains: tuple[SubChain, ...] = ()
    row_order: IntArray | None = None  # makes each sub-chain contiguous; None if it already is

    def reorder_rows(self, values: Any) -> Any:
        return values if self.row_order is None or values is None else values[self.row_order]

    def make_chain_arguments(
        self, read_column: ColumnReader, weights: FloatArray | None
    ) -> dict[str, Any]:
        """Return the keyword arguments of `build_chain` that depend on the layout."""
        weights = self.reorder_rows(weights)
        has_repeats = self.subchains and weights is not None and are_counts(weights)
        return {
            "sampling": self.sampling,
            "subchains": self.subchains,
            "read": lambda key: self.reorder_rows(read_column(key)),
            "weights": (
                None
                if self.sampling is SamplingMethod.SCAN
                else EQUAL_WEIGHTS
                if weights is None
                else weights
            ),
            "repeats": weights if has_repeats else None,
        }


def build_table_chain(
    request: ReadRequest | None,
    names: Sequence[str],
    read_column: ColumnReader,
    row_count: int,
    *,
    format: str,
    spec: LoadSpec,
    name: str | None = None,
    labels: Sequence[str | None] | None = None,
    text_columns: Collection[int] = (),
    notes: Iterable[str] = (),
    layout: RowLayout | None = None,
) -> Chain:
    """Detect the roles of a table's columns and return its Chain.

    `read_column` takes an index into `names`. Pass `layout` if the files or array axes fix it.
    """
    source_name = str(request.path) if request else name or "the table"
    roles = RoleResolver(names, read_column, spec, source_name, text_columns)
    layout = _assign_subchain_column(roles) or layout
    counter_indices = roles.assign_counter_columns()
    weights = roles.resolve_weights()
    score_index = roles.find_likelihood_column()
    likelihood = None if score_index is None else roles.resolve_likelihood(score_index, weights)
    posterior = roles.resolve_posterior_density(weights)
    if roles.match_columns(column_names.NESTED_BOOKKEEPING):
        layout = layout or RowLayout(SamplingMethod.NESTED)
    layout = layout or detect_row_layout(
        roles, row_count, weights, likelihood or posterior, counter_indices
    )
    if layout.sampling is SamplingMethod.SCAN and likelihood is None:
        raise PostermError(
            f"the rows of {source_name} are a scan, and no column is named as a likelihood: add "
            "--likelihood-column NAME or --weights NAME, or --sampling draws if they are samples"
        )
    columns = [
        ColumnSpec(
            index,
            names[index],
            labels[index] if labels else None,
            VariableRole.BOOKKEEPING
            if index in roles.bookkeeping_indices
            else VariableRole.SAMPLED,
            aliases=tuple({strip_unit(names[index])} - {names[index]}),
        )
        for index in roles.unassigned
    ]
    return build_chain(
        request,
        format=format,
        name=name,
        row_count=row_count,
        columns=columns,
        chi2=layout.reorder_rows(likelihood.chi2) if likelihood else None,
        minus2_log_posterior=layout.reorder_rows(posterior.chi2) if posterior else None,
        divergent=layout.reorder_rows(roles.resolve_divergences()),
        roles_resolved=True,
        notes=[*notes, *roles.notes],
        **layout.make_chain_arguments(read_column, weights),
    )


def detect_row_layout(
    roles: RoleResolver,
    row_count: int,
    weights: FloatArray | None,
    score: Score | None,
    counter_indices: Sequence[int] = (),
) -> RowLayout:
    """Detect the row layout of one table. `counter_indices` are its step and index columns."""
    requested = roles.spec.sampling
    if requested in (SamplingMethod.DRAWS, SamplingMethod.SCAN):
        return RowLayout(SamplingMethod(requested))
    is_weighted = weights is not None and weights.min() != weights.max()
    if score and weights is not None and is_weighted:
        first_half = score.chi2[: row_count // 2]
        if score.is_nested or (not are_counts(weights) and is_mostly_decreasing(first_half)):
            return RowLayout(SamplingMethod.NESTED)

    parameters = list(roles.read_parameters(SIGN_TEST_PARAMETERS))
    chi2 = score.chi2 if score else None
    sampling, walker_count = detect_sampling_method(parameters, chi2, is_weighted)
    counter_indices = [index for index in counter_indices if is_counter(roles.read_column(index))]
    has_step_column = any(
        re.fullmatch(column_names.MARKOV_STEP, normalise_name(roles.names[index]))
        for index in counter_indices
    )
    if requested == "auto":
        if reason := None if is_weighted else _find_scan_evidence(sampling, parameters, score):
            roles.notes.append(f"The rows {reason}: a scan, with no posterior (see --sampling).")
            return RowLayout(SamplingMethod.SCAN)
        if sampling is SamplingMethod.DRAWS and not has_step_column:
            return RowLayout(SamplingMethod.DRAWS)
    if sampling is SamplingMethod.ENSEMBLE:
        roles.notes.append(f"The rows are steps of {walker_count:,} interleaved walkers.")
        return _group_rows(np.arange(row_count) % walker_count + 1.0, SamplingMethod.ENSEMBLE)
    return _split_markov_chains(roles, row_count, parameters, counter_indices)


def _split_markov_chains(
    roles: RoleResolver,
    row_count: int,
    parameters: Sequence[FloatArray],
    counter_indices: Sequence[int],
) -> RowLayout:
    if counter_indices:
        # Each restart of the step counter begins a new chain.
        is_restart = np.diff(roles.read_column(counter_indices[0]), prepend=0) < 0
        if is_restart.any():
            return _group_rows(np.cumsum(is_restart) + 1.0, SamplingMethod.MCMC)
    if (chain_count := count_concatenated_chains(parameters)) > 1:
        roles.notes.append(f"The rows are {chain_count:,} chains of equal length, end to end.")
    names = [str(index + 1) for index in range(chain_count)]
    return RowLayout(
        SamplingMethod.MCMC, tile_subchains(names, [row_count // chain_count] * chain_count)
    )


def _find_scan_evidence(
    sampling: SamplingMethod, parameters: Sequence[FloatArray], score: Score | None
) -> str | None:
    """Return the reason that equally weighted rows are a scan, or None if they are not."""
    if sampling is SamplingMethod.SCAN:
        return "form a grid"
    if score and is_optimiser_trace(score.chi2):
        return "converge on one point"
    if score is None or sampling is not SamplingMethod.DRAWS:
        return None
    is_overdispersed = score.is_narrower_than_rows or is_uniform_scan(parameters, score.chi2)
    return "spread far beyond the likelihood" if is_overdispersed else None


def _assign_subchain_column(roles: RoleResolver) -> RowLayout | None:
    for index in roles.match_columns(column_names.SUBCHAIN):
        chain_ids = roles.read_column(index)
        if not np.isfinite(chain_ids).all() or not are_counts(chain_ids + (chain_ids == 0)):
            continue
        is_ensemble = "walker" in roles.names[index].lower()
        sampling = SamplingMethod.ENSEMBLE if is_ensemble else SamplingMethod.MCMC
        if 2 * count_distinct(chain_ids) <= len(chain_ids):
            roles.assign_column(index)
            return _group_rows(chain_ids, sampling, is_text=index in roles.text_columns)
    return None


def _group_rows(
    chain_ids: FloatArray, sampling: SamplingMethod, is_text: bool = False
) -> RowLayout:
    """Return a layout with one sub-chain for each of `chain_ids`, in order of first appearance."""
    unique_ids, first_rows, group_indices, lengths = np.unique(
        chain_ids, return_index=True, return_inverse=True, return_counts=True
    )
    group_order = np.argsort(first_rows)
    names = [
        str(i + 1) if is_text else f"{value:.0f}" for i, value in enumerate(unique_ids[group_order])
    ]
    is_contiguous = np.count_nonzero(np.diff(group_indices)) == len(unique_ids) - 1
    row_order = None if is_contiguous else np.argsort(first_rows[group_indices], kind="stable")
    return RowLayout(sampling, tile_subchains(names, lengths[group_order].tolist()), row_order)
