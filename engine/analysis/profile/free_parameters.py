"""The free parameters of a chain: the variables of which its χ² is a function."""

from posterm.engine.analysis.cache import get_or_compute
from posterm.engine.model.chain import Chain, Variable, VariableRole
from posterm.engine.stats.profile import dependence


def list_free_parameter_sets(chain: Chain) -> tuple[tuple[Variable, ...], ...]:
    """Return up to three candidate sets of free parameters, the smallest first.

    `chain` must have a likelihood. A set is empty if no parameter varies, and is incomplete if
    it has more than `dependence.MAX_FREE_COLUMNS` members.
    """
    return get_or_compute(chain, "free_parameter_sets", lambda: _find_sets(chain))


def _find_sets(chain: Chain) -> tuple[tuple[Variable, ...], ...]:
    assert chain.chi2 is not None
    declared = [variable for variable in chain.variables if variable.is_free]
    candidates = declared or [
        variable
        for variable in chain.variables
        if variable.role is VariableRole.SAMPLED or variable.replaces_sampled
    ]
    columns = (chain.column(variable) for variable in candidates)
    index_sets = (
        (dependence.find_varying_columns(columns, chain.chi2),)
        if declared
        else dependence.find_free_columns(
            columns,
            chain.chi2,
            chain.minus2_log_posterior,
            free_columns_first=chain.free_columns_first,
        )
    )
    return tuple(tuple(candidates[index] for index in indices) for indices in index_sets)
