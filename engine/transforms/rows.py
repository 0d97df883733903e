"""Exclusion of rows from the posterior and the profile likelihood, by sub-chain or condition."""

from dataclasses import replace

import numpy as np

from posterm.engine.errors import PostermError
from posterm.engine.model.chain import Chain
from posterm.engine.transforms.expression import evaluate_condition
from posterm.engine.transforms.lookup import UnknownNameError
from posterm.engine.util.array_types import BoolArray, FloatArray

_MAX_LISTED_NAMES = 6


def exclude_subchain(chain: Chain, name: str) -> Chain:
    names = [subchain.name for subchain in chain.subchains]
    if name not in names:
        if len(names) > _MAX_LISTED_NAMES:
            names = [*names[:3], "...", names[-1]]
        message = f"{chain.name} has no sub-chain {name!r}; it has {', '.join(names) or 'none'}"
        raise UnknownNameError(f"sub-chain {name}", message)
    subchains = tuple(replace(s, excluded=s.excluded or s.name == name) for s in chain.subchains)
    if all(s.excluded or s.start == s.stop for s in subchains):
        raise PostermError(f"excluding sub-chain {name!r} removes every row of {chain.name}")
    mask = np.repeat([s.excluded for s in subchains], [s.stop - s.start for s in subchains])
    mask = np.pad(mask, (0, chain.minimiser_row_count))
    chain = replace(_veto_rows(chain, mask), subchains=subchains)
    return chain.with_notes(f"Sub-chain {name} is left out.")


def filter_rows(chain: Chain, condition: str) -> Chain:
    """Return `chain` with zero weight and infinite χ² in the rows that fail `condition`."""
    rejected = ~evaluate_condition(chain, condition)
    if rejected.all():
        raise PostermError(f"no row of {chain.name} satisfies {condition}")
    if not rejected.any():
        return chain
    row_count = chain.row_count - chain.minimiser_row_count
    retained_count = row_count - int(rejected[:row_count].sum())
    note = f"{condition} keeps {retained_count:,} of {row_count:,} rows"
    if chain.weights is not None:
        note += f" and {100 * chain.weights.sum(where=~rejected):.3g}% of the posterior"
    if chain.evidence:
        note += "; the sampler's ln Z no longer applies"
    weights = None if chain.raw_weights is None else np.where(rejected, 0.0, chain.raw_weights)
    result = replace(
        _veto_rows(chain, rejected),
        cut_mask=rejected,
        uncut_weights=chain.weights,
        raw_weights=weights,
        evidence=None,
    )
    if result.weights is None and result.min_chi2 is None:
        raise PostermError(f"no row of {chain.name} with non-zero weight satisfies {condition}")
    return result.with_notes(f"{note}.")


def _veto_rows(chain: Chain, mask: BoolArray) -> Chain:
    """Return `chain` with zero likelihood and zero posterior density in the rows of `mask`."""

    def set_infinite(scores: FloatArray | None) -> FloatArray | None:
        return None if scores is None else np.where(mask, np.inf, scores)

    return replace(
        chain,
        chi2=set_infinite(chain.chi2),
        minus2_log_posterior=set_infinite(chain.minus2_log_posterior),
    )
