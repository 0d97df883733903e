"""ArviZ netCDF, as PyMC, NumPyro and others save it: datasets shaped (chain, draw, ...)."""

import re
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from posterm.engine.errors import format_name_list
from posterm.engine.formatting.labels import escape_label
from posterm.engine.model.chain import Chain, SamplingMethod, VariableRole, tile_subchains
from posterm.engine.readers.base import FileProbe, ReadRequest
from posterm.engine.readers.chain_builder import build_chain
from posterm.engine.readers.columns import ColumnSpec, list_element_names
from posterm.engine.readers.formats.emcee import LOG_LIKELIHOOD_NAME
from posterm.engine.readers.hdf5.column_cache import ColumnBlockCache, DatasetInfo
from posterm.engine.readers.hdf5.file import (
    InvalidStructureError,
    Node,
    ReadTransaction,
    get_attribute,
    get_member,
    is_group,
    is_numeric,
    iter_members,
    read_consistently,
    read_value,
)
from posterm.engine.readers.input_limits import check_column_count
from posterm.engine.util.array_types import BoolArray, FloatArray

_DRAW_GROUPS = ("posterior", "prior", "warmup_posterior")
# As PyMC, NumPyro and nutpie name it.
_MAX_DEPTH_FLAGS = ("reached_max_treedepth", "reached_max_tree_depth", "maxdepth_reached")


def recognises_file(probe: FileProbe) -> bool:
    def has_draws(transaction: ReadTransaction) -> bool:
        groups = [transaction.root, *(get_member(transaction.root, name) for name in _DRAW_GROUPS)]
        return any(_has_draw_dimensions(group) for group in groups)

    return probe.is_hdf5 and read_consistently(probe.path, has_draws)


def read_chain(request: ReadRequest) -> Chain:
    return read_consistently(request.path, lambda transaction: _read_chain(request, transaction))


@dataclass(frozen=True)
class _DrawIndex:
    """The run's chain and draw counts, and the mask of the draws that are not padding."""

    chain_count: int
    draw_count: int
    is_filled: BoolArray | None = None

    def describe_dataset(self, dataset: Node) -> DatasetInfo | None:
        """Describe `dataset` as columns, or return None unless it is numeric by chain and draw."""
        if not is_numeric(dataset):
            return None
        is_swapped = _get_dimension_names(dataset)[:2] == ["draw", "chain"]
        counts = self.chain_count, self.draw_count
        sample_shape = counts[::-1] if is_swapped else counts
        if dataset.shape[:2] != sample_shape:
            return None

        def to_rows(_: ReadTransaction, values: NDArray[Any]) -> NDArray[Any]:
            values = values.swapaxes(0, 1) if is_swapped else values
            rows = values.reshape(self.chain_count * self.draw_count, *values.shape[2:])
            return rows if self.is_filled is None else rows[self.is_filled]

        return DatasetInfo.from_dataset(dataset, sample_shape, to_rows)

    def describe_group(self, group: Node | None) -> dict[str, DatasetInfo]:
        infos = {name: self.describe_dataset(node) for name, node in _get_variables(group).items()}
        return {name: info for name, info in infos.items() if info and info.column_count}


def _read_chain(request: ReadRequest, transaction: ReadTransaction) -> Chain:
    root = transaction.root
    posterior = root if _has_draw_dimensions(root) else get_member(root, "posterior")
    if posterior is None or not is_group(posterior):
        raise InvalidStructureError("the file has no posterior group")
    statistics = get_member(root, "sample_stats")
    library = get_attribute(posterior, "inference_library")
    draw_index, variables = _index_posterior(transaction, posterior, statistics)
    sampler_stats = draw_index.describe_group(statistics)
    pointwise = _find_loglike_terms(draw_index, root, sampler_stats, library)
    sampler_stats = {name: info for name, info in sampler_stats.items() if not info.shape}
    check_column_count(sum(info.column_count for info in variables.values()), str(request.path))

    columns: list[ColumnSpec] = []
    for name, info in variables.items():
        labels = _make_element_labels(name, posterior[name], info.shape)
        for element, label in zip(list_element_names(name, info.shape), labels, strict=True):
            columns.append(ColumnSpec(len(columns), element, label))
    for name in sampler_stats:
        columns.append(ColumnSpec(len(columns), name, role=VariableRole.BOOKKEEPING))

    def read_statistic(*names: str) -> FloatArray | None:
        infos = [sampler_stats[name] for name in names if name in sampler_stats]
        return infos[0].read_block(transaction, ()) if infos else None

    notes = []
    if skipped := [name for name in _get_variables(posterior) if name not in variables]:
        notes.append(f"Left out {format_name_list(skipped)}: not numbers by chain and draw.")
    lengths = [draw_index.draw_count] * draw_index.chain_count
    if draw_index.is_filled is not None:
        lengths = draw_index.is_filled.reshape(draw_index.chain_count, -1).sum(axis=1).tolist()
        notes.append(f"Left out {(~draw_index.is_filled).sum():,} draws that were never filled in.")
    log_posterior = read_statistic("lp", "logp")
    if log_posterior is not None and library == "numpyro":
        sign = _detect_numpyro_sign(posterior, log_posterior, read_statistic("energy"))
        log_posterior = sign * log_posterior
    divergent, max_depth_hit = read_statistic("diverging"), read_statistic(*_MAX_DEPTH_FLAGS)
    sampling = SamplingMethod.ENSEMBLE if library == "emcee" else SamplingMethod.MCMC
    if get_member(statistics, "log_marginal_likelihood") is not None:
        sampling = (
            SamplingMethod.DRAWS
        )  # sequential Monte Carlo: the draws are particles, in no order
    names = [str(n) for n, length in enumerate(lengths) if length]
    return build_chain(
        request,
        format="arviz",
        sampling=sampling,
        row_count=sum(lengths),
        columns=columns,
        read=ColumnBlockCache(transaction, [*variables.values(), *sampler_stats.values()]),
        loglike=_sum_loglike_terms(request, transaction, pointwise),
        log_posterior=log_posterior,
        subchains=(
            ()
            if sampling is SamplingMethod.DRAWS
            else tile_subchains(names, [n for n in lengths if n])
        ),
        warmup_removed=library != "emcee",
        divergent=None if divergent is None else divergent > 0,
        max_depth_hit=None if max_depth_hit is None else max_depth_hit > 0,
        notes=notes,
    )


def _has_draw_dimensions(group: Node | None) -> bool:
    coordinates = [get_member(group, name) for name in ("chain", "draw")]
    return all(_is_dimension(node) for node in coordinates)


def _is_dimension(node: Node | None) -> bool:
    return node is not None and get_attribute(node, "CLASS") == "DIMENSION_SCALE"


def _get_variables(group: Node | None) -> dict[str, Node]:
    """Return the datasets of `group` other than coordinates."""
    if not is_group(group):
        return {}
    return {
        name: node
        for name, node in iter_members(group)
        if not is_group(node) and node.ndim > 1 and not _is_dimension(node)
    }


def _get_dimension_names(dataset: Node) -> list[str]:
    return [(axis[0].name or "").rpartition("/")[2] if len(axis) else "" for axis in dataset.dims]


def _index_posterior(
    transaction: ReadTransaction, posterior: Node, statistics: Node | None
) -> tuple[_DrawIndex, dict[str, DatasetInfo]]:
    """Return the draw index and posterior variables, without the NaN padding of short chains."""
    shapes = [getattr(get_member(posterior, name), "shape", None) for name in ("chain", "draw")]
    if not all(shape and len(shape) == 1 and shape[0] for shape in shapes):
        raise InvalidStructureError(
            f"posterior: expected non-empty 1D chain and draw coordinates, got shapes {shapes}"
        )
    draw_index = _DrawIndex(*(shape[0] for shape in shapes if shape))
    if not (variables := draw_index.describe_group(posterior)):
        raise InvalidStructureError("the posterior group has no variable shaped (chain, draw, ...)")
    is_padding = np.ones(draw_index.chain_count * draw_index.draw_count, dtype=bool)
    log_posterior = draw_index.describe_dataset(get_member(statistics, "lp"))
    for info in sorted(
        filter(None, [log_posterior, *variables.values()]), key=lambda info: info.column_count
    ):
        if info.name.startswith(posterior.name) and posterior[info.name].dtype.kind != "f":
            continue  # integers cannot be NaN
        block = info.read_block(transaction, (0,) * len(info.shape))
        is_padding &= np.isnan(block).reshape(-1, len(is_padding)).all(axis=0)
        if not is_padding.any():
            break
    if is_padding.all() or not is_padding.any():
        return draw_index, variables
    draw_index = _DrawIndex(draw_index.chain_count, draw_index.draw_count, ~is_padding)
    return draw_index, draw_index.describe_group(posterior)


def _make_element_labels(name: str, dataset: Node, shape: tuple[int, ...]) -> list[str]:
    """Return element labels from coordinate values. Names use indices, which are easier to type."""
    axes = []
    for axis, length in enumerate(shape, start=2):
        values: Any = range(length)
        if axis < dataset.ndim and len(dataset.dims[axis]):
            scale = dataset.dims[axis][0]
            has_no_coordinates = "not a netCDF variable" in str(get_attribute(scale, "NAME"))
            if (
                scale.shape == (length,)
                and not has_no_coordinates
                and "calendar" not in scale.attrs
            ):
                values = read_value(scale)
        axes.append(
            [f"{value:.10g}" if isinstance(value, float) else str(value) for value in values]
        )
    return [
        escape_label(f"{name}[{','.join(index)}]" if index else name) for index in product(*axes)
    ]


def _find_loglike_terms(
    draw_index: _DrawIndex, root: Node, statistics: dict[str, DatasetInfo], library: Any
) -> list[DatasetInfo]:
    """Return the pointwise terms of ln L, which early ArviZ versions store in `statistics`."""
    terms = draw_index.describe_group(get_member(root, "log_likelihood"))
    if terms and library != "emcee":  # for emcee the group has all blobs, even the log prior
        return list(terms.values())
    return [
        info for name, info in (terms or statistics).items() if LOG_LIKELIHOOD_NAME.fullmatch(name)
    ]


def _sum_loglike_terms(
    request: ReadRequest, transaction: ReadTransaction, pointwise: list[DatasetInfo]
) -> FloatArray | None:
    """Return the sum of the `pointwise` terms: the only data read in full when opening a file."""
    total = None
    blocks = [(info, block_start) for info in pointwise for block_start in info.list_block_starts()]
    for block_index, (info, block_start) in enumerate(blocks):
        request.progress(block_index / len(blocks))
        block = info.read_block(transaction, block_start)
        with np.errstate(all="ignore"):
            block_sum = block.reshape(-1, block.shape[-1]).sum(axis=0)
            total = block_sum if total is None else total + block_sum
    return total


def _detect_numpyro_sign(posterior: Node, lp: FloatArray, energy: FloatArray | None) -> int:
    """Return −1 if `lp` is NumPyro's potential energy, which several converters did not negate."""
    if energy is not None:
        with np.errstate(all="ignore"):
            # Potential energy is a term of the total energy, so their covariance is positive.
            covariance = np.mean((lp - lp.mean()) * (energy - energy.mean()))
        if covariance and np.isfinite(covariance):
            return -1 if covariance > 0 else 1
    version = re.match(r"0\.(\d+)", str(get_attribute(posterior, "arviz_version")))
    return -1 if version and int(version[1]) < 23 else 1
