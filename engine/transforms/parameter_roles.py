"""The user's choice of the free parameters, and of the priors that constrain profiles."""

from dataclasses import replace

from posterm.engine.errors import PostermError, format_name_list
from posterm.engine.model.chain import FIRST_VARIABLE_INDEX, Chain
from posterm.engine.transforms.lookup import UnknownNameError, resolve_variable_or_vector

_NO_PRIORS = "none"


def check_free_name(chain: Chain, name: str) -> Chain:
    """Return `chain`, or raise PostermError if `name` cannot be one of its free parameters."""
    for variable in resolve_variable_or_vector(chain, name):
        if variable.index < FIRST_VARIABLE_INDEX:
            raise PostermError(
                f"expected a parameter, got {variable.name} (index {variable.index}); "
                f"parameters start at index {FIRST_VARIABLE_INDEX}"
            )
    return chain


def set_free_parameters(chain: Chain, names: tuple[str, ...]) -> Chain:
    """Declare exactly `names` free, unless `chain` has none of them."""
    if not (indices := _select_indices(chain, names)):
        return chain
    variables = tuple(
        v if v.is_free == (v.index in indices) else replace(v, is_free=v.index in indices)
        for v in chain.variables
    )
    return replace(chain, variables=variables)


def check_nuisance_name(chain: Chain, name: str) -> Chain:
    """Return `chain`, or raise UnknownNameError unless `name` has a Gaussian prior in it."""
    if name == _NO_PRIORS:
        return chain
    prior_indices = _find_prior_indices(chain)
    if prior_indices.isdisjoint(v.index for v in resolve_variable_or_vector(chain, name)):
        names = format_name_list(v.name for v in chain.variables if v.index in prior_indices)
        hint = f"it has them for {names}" if names else "add one to χ² with --add-chi2"
        raise UnknownNameError(
            f"Gaussian prior on {name}",
            f"{chain.name} has no Gaussian prior on {name} apart from its χ²; {hint}",
        )
    return chain


def set_nuisance_parameters(chain: Chain, names: tuple[str, ...]) -> Chain:
    """Keep the Gaussian priors of exactly `names`, unless `chain` has none of those priors."""
    indices: set[int] = set()
    if _NO_PRIORS in names:
        if len(set(names)) > 1:
            raise PostermError(
                f"expected either {_NO_PRIORS} or parameter names, got {', '.join(names)}"
            )
    elif not (indices := _select_indices(chain, names) & _find_prior_indices(chain)):
        return chain
    variables = tuple(
        replace(v, is_nuisance=True)
        if v.index in indices
        else replace(v, is_nuisance=False, gaussian_prior=None)
        for v in chain.variables
    )
    return replace(
        chain,
        variables=variables,
        stored_priors=tuple(p for p in chain.stored_priors if indices & {*p.variable_indices}),
        constraint_chi2=None,
        unusable_priors=(),
    )


def _select_indices(chain: Chain, names: tuple[str, ...]) -> set[int]:
    return {variable.index for name in names for variable in chain.select_variables(name)}


def _find_prior_indices(chain: Chain) -> set[int]:
    """Return the indices of the variables that have a Gaussian prior."""
    return {variable.index for variable in chain.variables if variable.gaussian_prior}.union(
        *(prior.variable_indices for prior in chain.stored_priors)
    )
