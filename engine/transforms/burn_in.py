"""Exclusion of the start of each sub-chain from the posterior."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from posterm.engine.errors import PostermError
from posterm.engine.model.chain import Chain, SamplingMethod, SubChain, VariableRole
from posterm.engine.stats.mcmc.burn_in import (
    estimate_ensemble_transient,
    estimate_transients,
    is_plateau,
)
from posterm.engine.util.array_types import FloatArray

# Automatic detection reads the posterior density, and as many parameters as these limits allow.
_MAX_VARIABLES = 32
_MAX_VALUES = 4_000_000  # variables times rows
_MIN_VARIABLES_WITHOUT_DENSITY = 4
_GENERIC_FORMATS = ("table", "arrays")  # formats that do not identify a sampler


def apply_burn_in(chain: Chain, amount: str | float) -> Chain:
    """`amount` is "auto", a fraction of each sub-chain (float) or a number of its rows (int)."""
    is_automatic = amount == "auto"
    if not is_automatic and any(subchain.burn_in for subchain in chain.subchains):
        # A reader's burn-in is only the starting point of automatic detection.
        chain = replace(chain, subchains=tuple(replace(s, burn_in=0) for s in chain.subchains))
    if not amount:
        return chain
    is_ordered = chain.sampling in (SamplingMethod.MCMC, SamplingMethod.ENSEMBLE)
    # An explicit amount declares that a generic table is a Markov chain.
    is_generic = chain.sampling is SamplingMethod.DRAWS and chain.format in _GENERIC_FORMATS
    is_ordered |= is_generic and not is_automatic
    if chain.warmup_removed or not is_ordered:
        reason = (
            "its warm-up is already out" if chain.warmup_removed else "it is not a Markov chain"
        )
        return chain if is_automatic else chain.with_notes(f"No burn-in is cut here: {reason}.")
    subchains = chain.subchains or (SubChain("1", 0, chain.row_count),)
    active_subchains = [s for s in subchains if not s.excluded and s.stop > s.start]
    lengths = [subchain.stop - subchain.start for subchain in active_subchains]
    if isinstance(amount, str):
        burn_ins = _detect_burn_ins(chain, active_subchains)
    else:
        burn_ins = [min(n, int(amount if amount >= 1 else round(amount * n, 6))) for n in lengths]
    if not any(burn_ins):
        return chain
    if burn_ins == lengths:
        raise PostermError(
            f"{amount} removes every row of {chain.name}; expected fewer than the "
            f"{max(lengths):,} rows of its longest sub-chain"
        )
    burn_in_by_subchain = dict(zip(active_subchains, burn_ins, strict=True))
    subchains = tuple(replace(s, burn_in=burn_in_by_subchain.get(s, 0)) for s in subchains)
    note = _format_note(chain, burn_ins, lengths, is_automatic=is_automatic)
    return replace(chain, subchains=subchains).with_notes(note)


def _detect_burn_ins(chain: Chain, subchains: Sequence[SubChain]) -> list[int]:
    """Return each sub-chain's burn-in: its longest transient in any monitored column."""
    max_lengths = [0] * len(subchains)
    density = chain.chi2 if chain.minus2_log_posterior is None else chain.minus2_log_posterior
    for column in _iter_monitored_columns(chain, density):
        traces = [column[subchain.retained_rows] for subchain in subchains]
        if chain.sampling is SamplingMethod.ENSEMBLE and traces:
            lengths = [estimate_ensemble_transient(traces)] * len(traces)
        else:
            lengths = estimate_transients(traces)
            if column is not density:
                lengths = [
                    0 if is_plateau(trace, length) else length
                    for trace, length in zip(traces, lengths, strict=True)
                ]
        max_lengths = list(map(max, max_lengths, lengths, strict=False))
    return [s.burn_in + length for s, length in zip(subchains, max_lengths, strict=True)]


def _iter_monitored_columns(chain: Chain, density: FloatArray | None) -> Iterator[FloatArray]:
    count = min(_MAX_VARIABLES, _MAX_VALUES // max(chain.row_count, 1))
    if density is None:
        count = max(count, _MIN_VARIABLES_WITHOUT_DENSITY)
    else:
        yield density
    sampled = [v for v in chain.variables if v.role is VariableRole.SAMPLED and not v.periodic]
    count = min(count, len(sampled))
    yield from (chain.column(sampled[i * len(sampled) // count]) for i in range(count))


def _format_note(
    chain: Chain, burn_ins: list[int], lengths: list[int], *, is_automatic: bool
) -> str:
    shortest, longest = min(burn_ins), max(burn_ins)
    if len(burn_ins) == 1:
        amount = f"{longest:,} rows"
    elif shortest < longest:
        counts = (
            ", ".join(map(str, burn_ins)) if len(burn_ins) <= 4 else f"{shortest:,} to {longest:,}"
        )
        amount = f"{counts} rows of the {len(burn_ins)} sub-chains"
    elif chain.sampling is SamplingMethod.ENSEMBLE:
        amount = f"{longest:,} steps of each walker"
    else:
        amount = f"{longest:,} rows of each sub-chain"
    percentage = round(100 * sum(burn_ins) / sum(lengths), 1) or "< 0.1"
    prefix = "Burn-in (auto)" if is_automatic else "Burn-in"
    return f"{prefix}: the posterior leaves out the first {amount}, {percentage}% of the rows."
