"""Attaching to a Chain the Gaussian priors that its χ² omits, checked against its prior columns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from posterm.engine.formatting.labels import replace_unprintable
from posterm.engine.model.chain import (
    FIRST_VARIABLE_INDEX,
    Chain,
    StoredPrior,
    Variable,
    VariableRole,
)
from posterm.engine.options.load_spec import LoadSpec
from posterm.engine.readers.columns import ColumnSpec
from posterm.engine.readers.detection.gaussian_priors import (
    CHI2_TOLERANCE,
    GaussianFactor,
    find_contradicted_terms,
    fit_gaussian_factors,
    is_constant,
)
from posterm.engine.util.array_types import FloatArray, IntArray

_MAX_ROWS = 2000
_MAX_FITTED_PARAMETERS = 45  # their quadratic has 1,081 terms


@dataclass(frozen=True, eq=False)
class PriorColumn:
    """A stored column, of which `factor` × `values` is −2 ln(prior) up to a constant."""

    name: str
    values: FloatArray
    factor: float = 1


def add_declared_priors(
    chain: Chain, spec: LoadSpec, columns: Sequence[ColumnSpec], stored: PriorColumn | None
) -> Chain:
    """Return `chain` with the Gaussian priors of `columns` that `stored` does not contradict."""
    priors = {i: column.gaussian_prior for i, column in enumerate(columns) if column.gaussian_prior}
    if not priors or not _omits_priors(chain, spec, stored):
        return chain
    contradicted: list[int] = []
    if stored:
        rows = _select_rows(stored)
        means, stds = np.array(list(priors.values())).T
        with np.errstate(all="ignore"):
            pulls = (_read_rows(chain, priors, rows) - means) / stds
            remainder = stored.factor * stored.values[rows] - np.square(pulls).sum(axis=1)
        if not is_constant(remainder):
            others = [i for i, column in enumerate(columns) if column.is_free and i not in priors]
            other_values = _read_rows(chain, others[:_MAX_FITTED_PARAMETERS], rows)
            is_contradicted = find_contradicted_terms(remainder, pulls, other_values)
            contradicted = [i for i, flag in zip(priors, is_contradicted, strict=True) if flag]
    variables = tuple(
        replace(variable, gaussian_prior=priors[i])
        if i in priors and i not in contradicted
        else variable
        for i, variable in enumerate(chain.variables)
    )
    names = [chain.variables[i].name for i in contradicted]
    return replace(chain, variables=variables, unusable_priors=(*chain.unusable_priors, *names))


def add_prior_column(
    chain: Chain,
    spec: LoadSpec,
    stored: PriorColumn,
    *,
    argument_indices: Collection[int] = (),
    is_chi2: bool = False,
) -> Chain:
    """Return `chain` with the Gaussian priors that a fit to `stored` identifies.

    `argument_indices` are the positions in `chain.variables` to try first. `is_chi2` means that
    `stored` is known to be a sum of squared pulls, so it is used even if the fit fails.
    """
    rows = _select_rows(stored)
    with np.errstate(over="ignore"):
        chi2 = stored.factor * stored.values[rows]
    if is_constant(chi2) or not _omits_priors(chain, spec, stored):
        return chain
    sampled = [i for i, v in enumerate(chain.variables) if v.role is VariableRole.SAMPLED]
    free = [i for i in sampled if chain.variables[i].is_free] or sampled
    arguments = [i for i in free if i in argument_indices]
    for indices in dict.fromkeys(map(tuple, (arguments, free))):
        if 0 < len(indices) <= _MAX_FITTED_PARAMETERS and (
            factors := fit_gaussian_factors(_read_rows(chain, indices, rows), chi2)
        ):
            for factor in factors:
                chain = _add_factor(chain, [chain.variables[i] for i in indices], factor)
            return chain
    if is_chi2 and chi2.min() > -CHI2_TOLERANCE:
        values = np.where(np.isfinite(stored.values), stored.factor * stored.values, np.inf)
        return replace(chain, constraint_chi2=values)
    name = replace_unprintable(stored.name)
    return replace(chain, unusable_priors=(*chain.unusable_priors, name))


def _add_factor(chain: Chain, fitted: Sequence[Variable], factor: GaussianFactor) -> Chain:
    variables = [fitted[i] for i in factor.column_indices]
    if len(variables) == 1 and variables[0].gaussian_prior is None:
        prior = float(factor.mean[0]), 1 / abs(float(factor.whitening[0, 0]))
        updated = list(chain.variables)
        updated[variables[0].index - FIRST_VARIABLE_INDEX] = replace(
            variables[0], gaussian_prior=prior
        )
        return replace(chain, variables=tuple(updated))
    with np.errstate(all="ignore"):
        offsets = np.array([chain.column(v) for v in variables]) - factor.mean[:, np.newaxis]
        pulls = tuple(factor.whitening @ offsets)
    name = ", ".join(variable.name for variable in variables)
    stored = StoredPrior(
        f"({name})" if len(variables) > 1 else name, tuple(v.index for v in variables), pulls
    )
    return replace(chain, stored_priors=(*chain.stored_priors, stored))


def _omits_priors(chain: Chain, spec: LoadSpec, stored: PriorColumn | None) -> bool:
    """Return whether `chain` has a χ² without the priors; --likelihood-column may include them."""
    if chain.chi2 is None or not spec.likelihood_column:
        return chain.chi2 is not None
    step = max(chain.row_count // _MAX_ROWS, 1)
    for scores in (chain.minus2_log_posterior, stored.values if stored else None):
        if scores is not None:
            pair = np.array([chain.chi2[::step], scores[::step]])
            pair = pair[:, np.isfinite(pair).all(axis=0)]
            if pair.shape[1] > 2 and _is_affine(pair[0], pair[1]):
                return False
    return True


def _is_affine(x: FloatArray, y: FloatArray) -> bool:
    """Return whether `y` is a multiple of `x` plus a constant, as at another temperature."""
    with np.errstate(all="ignore"):
        x, y = x - x.mean(), y - y.mean()
        return not is_constant(y) and is_constant(y - x * (x @ y) / (x @ x))


def _select_rows(stored: PriorColumn) -> IntArray:
    rows = np.flatnonzero(np.isfinite(stored.values))
    return rows[:: -(-len(rows) // _MAX_ROWS) or 1]


def _read_rows(chain: Chain, indices: Collection[int], rows: IntArray) -> FloatArray:
    """Return `rows` of the variables at the positions `indices`, with one column for each."""
    values = [chain.read_column(index)[rows] for index in indices]
    return np.array(values).reshape(len(indices), len(rows)).T
