"""Bounds of a variable that is a linear function of a bounded one, as in a change of units."""

import numpy as np

from posterm.engine.analysis.cache import get_or_compute
from posterm.engine.model.chain import Chain, Variable
from posterm.engine.stats.bounds import Support
from posterm.engine.util.array_types import FloatArray

_SUBSAMPLE_ROWS = 64
_MIN_DISTINCT_VALUES = 8
_RELATIVE_TOLERANCE = 1e-3  # of the subsample's range; a text file rounds each column separately
_MAX_CANDIDATES = 200


def has_bounded_variables(chain: Chain) -> bool:
    return get_or_compute(chain, "has bounds", lambda: any(map(_is_bounded, chain.variables)))


def find_inherited_bounds(chain: Chain, values: FloatArray) -> Support:
    """Return the transformed bounds of a variable of which `values` is a linear function."""
    y = _subsample_column(values)
    if y is None:
        return Support()
    candidates = get_or_compute(chain, "bounded subsamples", lambda: _read_candidates(chain))
    for variable, x in candidates:
        min_row, max_row = x.argmin(), x.argmax()
        slope = float(y[max_row] - y[min_row]) / float(x[max_row] - x[min_row])
        with np.errstate(all="ignore"):
            residuals = y - y[min_row] - slope * (x - x[min_row])
        if np.abs(residuals).max() <= _RELATIVE_TOLERANCE * np.ptp(y):
            lower, upper = (
                None if bound is None else float(y[min_row] + slope * (bound - x[min_row]))
                for bound in (variable.lower, variable.upper)
            )
            return Support(lower, upper) if slope > 0 else Support(upper, lower)
    return Support()


def _is_bounded(variable: Variable) -> bool:
    return (variable.lower, variable.upper) != (None, None) and not variable.periodic


def _read_candidates(chain: Chain) -> list[tuple[Variable, FloatArray]]:
    """Return each bounded variable with a subsample of its values."""
    variables = list(filter(_is_bounded, chain.variables))[:_MAX_CANDIDATES]
    subsamples = ((variable, _subsample_column(chain.column(variable))) for variable in variables)
    return [(variable, values) for variable, values in subsamples if values is not None]


def _subsample_column(column: FloatArray) -> FloatArray | None:
    """Return evenly spaced rows of `column`, or None if they cannot establish a linear relation."""
    values = np.array(column[:: len(column) // _SUBSAMPLE_ROWS + 1], dtype=np.float64)
    is_valid = (np.abs(values) < 1e300).all()
    return values if is_valid and len(set(values.tolist())) >= _MIN_DISTINCT_VALUES else None
