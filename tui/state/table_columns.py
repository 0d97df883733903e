"""The columns of the browser's summary table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from posterm.engine.analysis.convergence.variable import VariableConvergence, diagnose_variable
from posterm.engine.analysis.estimates import EstimateName
from posterm.engine.analysis.limits.selection import format_estimate
from posterm.engine.analysis.marginal import Marginal
from posterm.engine.analysis.settings import EstimatorSettings
from posterm.engine.formatting.numbers import format_level
from posterm.engine.model.chain import Chain, SamplingMethod, Variable
from posterm.engine.stats.limit_kind import LimitKind


class SummaryCell(NamedTuple):
    text: str = ""
    sort_value: float | None = None


PENDING_CELL = SummaryCell("…")  # its value depends on a deferred profile likelihood


type _CellFactory = Callable[[Marginal], SummaryCell]


@dataclass(frozen=True)
class SummaryColumn:
    title: str
    width: int
    compute_cell: _CellFactory
    drop_priority: int = 0  # on a narrow screen, the column with the highest is dropped first


def list_summary_columns(
    chains: Sequence[Chain], settings: EstimatorSettings
) -> list[SummaryColumn]:
    """Return the columns for which at least one of `chains` has values."""
    columns = []
    if any(chain.weights is not None for chain in chains):
        columns += [
            SummaryColumn(format_level(settings.levels[0]), 22, _compute_limit_cell),
            SummaryColumn("mean", 10, _make_estimate_factory("mean"), 1),
            SummaryColumn("std", 8, _make_estimate_factory("std"), 2),
        ]
    if any(chain.best_row is not None for chain in chains):
        columns.append(SummaryColumn("best fit", 10, _make_estimate_factory("best_fit"), 3))
    samplings = {chain.sampling for chain in chains}
    if SamplingMethod.MCMC in samplings:
        columns.append(SummaryColumn("R-hat", 7, _make_mcmc_factory(lambda c: c.r_hat, ".3f")))
    if SamplingMethod.ENSEMBLE in samplings:
        factory = _make_mcmc_factory(lambda c: c.autocorrelation_time, ",.1f")
        columns.append(SummaryColumn("tau", 7, factory))
    if samplings & {SamplingMethod.MCMC, SamplingMethod.ENSEMBLE}:
        columns += [
            SummaryColumn("ESS bulk", 9, _make_mcmc_factory(lambda c: c.ess_bulk, ",.0f")),
            SummaryColumn("ESS tail", 9, _make_mcmc_factory(lambda c: c.ess_tail, ",.0f")),
            SummaryColumn("MCSE", 9, _make_mcmc_factory(lambda c: c.mcse_mean, ".2g"), 4),
        ]
    return columns


def is_unconverged(chain: Chain, variable: Variable) -> bool:
    convergence = diagnose_variable(chain, variable)
    return convergence is not None and not convergence.converged


def _compute_limit_cell(distribution: Marginal) -> SummaryCell:
    limit = distribution.get_limit()
    # The column's title is a level, which does not apply to a scan whose interval is withheld.
    suffix = " (best fit)" if limit.kind is LimitKind.BEST_FIT else ""
    return SummaryCell(limit.text + suffix, distribution.median)


def _make_estimate_factory(statistic: EstimateName) -> _CellFactory:
    def compute_cell(distribution: Marginal) -> SummaryCell:
        if (value := distribution.get_estimate(statistic)) is None:
            return SummaryCell()
        return SummaryCell(format_estimate(distribution, statistic), value)

    return compute_cell


def _make_mcmc_factory(
    get_value: Callable[[VariableConvergence], float | None], format_spec: str
) -> _CellFactory:
    def compute_cell(distribution: Marginal) -> SummaryCell:
        convergence = diagnose_variable(distribution.chain, distribution.variable)
        if convergence is None or (value := get_value(convergence)) is None:
            return SummaryCell()
        return SummaryCell(format(value, format_spec), value)

    return compute_cell
