"""The analysis of one variable: its numerical estimates, its label and its formatted limit."""

from posterm.engine.analysis.estimates import MarginalEstimates
from posterm.engine.analysis.limits.selection import select_limit
from posterm.engine.analysis.settings import DEFAULT_SETTINGS, EstimatorSettings, VariableRef
from posterm.engine.formatting.limits import FormattedLimit
from posterm.engine.model.chain import Chain


class Marginal(MarginalEstimates):
    """A variable's estimates, with the text that plots and tables display for them."""

    @property
    def label(self) -> str:
        from posterm.engine.formatting.labels import make_log_label

        return make_log_label(self.variable.label) if self.variable_ref.log else self.variable.label

    def get_limit(self, level_index: int = 0, *, exact_level: bool = False) -> FormattedLimit:
        """Return the result to report at `levels[level_index]`; see `select_limit`."""
        return select_limit(self, level_index, exact_level=exact_level)


def create_marginal(
    chain: Chain, variable_ref: VariableRef, settings: EstimatorSettings = DEFAULT_SETTINGS
) -> Marginal:
    return Marginal(chain, variable_ref, settings)
