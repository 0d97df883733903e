"""The profile of one or two variables in a chain's surrogate, cached in memory and on disk."""

from collections.abc import Sequence
from functools import cached_property
from itertools import product

import numpy as np

from posterm.engine.analysis.cache import chain_cached_property, get_or_compute
from posterm.engine.analysis.profile.fit import ChainFit, get_bounds, read_fitted_values
from posterm.engine.analysis.profile.objective import get_objective
from posterm.engine.model.chain import Chain, Variable, VariableRole
from posterm.engine.stats.surrogate.coordinate import (
    Coordinate,
    fit_derived_variable,
    select_parameter,
)
from posterm.engine.stats.surrogate.curve import ProfileCurve, compute_curve
from posterm.engine.stats.surrogate.failure import Failure
from posterm.engine.stats.surrogate.model import Surrogate
from posterm.engine.stats.surrogate.plane import ProfilePlane, compute_plane
from posterm.engine.util.array_types import FloatArray

_ROW_SHIFT = 0.04  # of the fitted rows' range
_ROW_MARGIN = 1.0  # of χ²

type Coordinates = tuple[Coordinate, ...]  # of one variable, in each mode


class ProfileTracer:
    """Cheap to construct. `fit` must hold a Surrogate."""

    def __init__(self, chain: Chain, fit: ChainFit, variables: Sequence[Variable]) -> None:
        assert isinstance(fit.result, Surrogate)
        self.chain, self._fit, self._full_surrogate = chain, fit, fit.result
        # One plane serves both orders of a pair, so that they cannot disagree.
        self._variables = sorted(variables, key=lambda variable: variable.index)
        self.is_transposed = self._variables != list(variables)
        self.cache_key: object = tuple(variable.index for variable in self._variables)

    @cached_property
    def _own_priors(self) -> FloatArray:
        """The constraint terms that this profile omits, in the fitted rows."""
        full, own = (get_objective(self.chain, plotted).chi2 for plotted in ((), self._variables))
        return full[self._fit.rows] - own[self._fit.rows]

    @chain_cached_property
    def _reduced_surrogate(self) -> Surrogate:
        return self._full_surrogate.without_term(self._own_priors)

    @property
    def surrogate(self) -> Surrogate:
        return self._reduced_surrogate if self._own_priors.any() else self._full_surrogate

    @cached_property
    def coordinates(self) -> tuple[Coordinates, ...]:
        """Those of each variable; empty for one that is not a smooth function of the parameters."""
        return tuple(map(self._get_coordinates, self._variables))

    @property
    def optimum(self) -> tuple[float | None, ...]:
        """Each variable's value at the optimum, unwrapped if it is an angle."""
        values = tuple(map(self._get_optimum, self._variables, self.coordinates, strict=True))
        return values[::-1] if self.is_transposed else values

    def _get_optimum(self, variable: Variable, coordinates: Coordinates) -> float | None:
        index = self.surrogate.best_mode_index
        if coordinates:
            return coordinates[index].evaluate(self.surrogate.optima[index])
        rows = self._fit.rows[self.surrogate.modes[index].rows]
        values = read_fitted_values(self.chain, variable, rows)
        return float(values[0]) if (values == values[0]).all() else None

    def find_failures(self, thresholds: Sequence[float]) -> list[Failure | None]:
        """Return the reason to withhold the region of each Δχ² threshold."""
        profile = self.curve if len(self._variables) == 1 else self.plane
        failures = [profile.find_failure(threshold) for threshold in thresholds]
        missed = np.inf if all(failures) else self._find_missed_row(profile, max(thresholds))
        return [
            failure or (Failure.ROWS_BELOW_FIT if missed <= threshold else None)
            for failure, threshold in zip(failures, thresholds, strict=True)
        ]

    def _find_missed_row(self, profile: ProfileCurve | ProfilePlane, limit: float) -> float:
        """Return the lowest Δχ² up to `limit` of a row that is far below `profile`, or infinity.

        The fit sees only some of a long chain's rows, which may omit a rarely visited mode.
        """
        surrogate, rows = self.surrogate, self._fit.rows
        minimum = get_objective(self.chain).chi2.min() + surrogate.half_minima.mean()
        chi2 = get_objective(self.chain, self._variables).chi2
        is_unseen = chi2 <= minimum + limit
        is_unseen[rows[np.concatenate([mode.rows for mode in surrogate.modes])]] = False
        if not len(rows := np.flatnonzero(is_unseen)):
            return np.inf
        values = np.array([read_fitted_values(self.chain, v, rows) for v in self._variables])
        deltas, is_valid = chi2[rows] - minimum, ~np.isnan(values).any(axis=0)
        values, deltas = values[:, is_valid], deltas[is_valid]
        # A row just beyond the edge of a grid, or of the fitted rows, is not another mode.
        best = surrogate.best_mode_index
        ranges = np.array([np.ptp(c[best].natural_row_values) for c in self.coordinates])
        for signs in product((0, -1, 1), repeat=len(values)):
            shifted = values + (_ROW_SHIFT * ranges * signs)[:, None]
            is_missed = ~(
                profile.estimate_deltas(*shifted) <= deltas + _ROW_MARGIN + 4 * surrogate.rms
            )
            values, deltas = values[:, is_missed], deltas[is_missed]
        return float(deltas.min(initial=np.inf))

    @chain_cached_property
    def curve(self) -> ProfileCurve:
        return self._fit.load_or_compute(
            "curve", self._list_inputs(), lambda: compute_curve(self.surrogate, *self.coordinates)
        )

    @chain_cached_property
    def plane(self) -> ProfilePlane:
        """The pair's profile, with its axes exchanged if `is_transposed`."""
        return self._fit.load_or_compute(
            "plane", self._list_inputs(), lambda: compute_plane(self.surrogate, *self.coordinates)
        )

    def _list_inputs(self) -> list[FloatArray]:
        """Return the arrays that, with the fit, determine the profile."""
        coordinates = (coordinate for by_mode in self.coordinates for coordinate in by_mode)
        return [
            self._own_priors,
            *(np.concatenate([c.natural_row_values, c.edges.is_hard[:, 0]]) for c in coordinates),
        ]

    def _get_coordinates(self, variable: Variable) -> Coordinates:
        modes = self._full_surrogate.modes
        if variable in self._fit.continuous_parameters:
            index = self._fit.continuous_parameters.index(variable)
            return tuple(select_parameter(mode, index) for mode in modes)
        if variable.role is VariableRole.BOOKKEEPING:
            return ()
        key = "surrogate coordinates", variable.index
        return get_or_compute(self.chain, key, lambda: self._fit_coordinates(variable))

    def _fit_coordinates(self, variable: Variable) -> Coordinates:
        values = read_fitted_values(self.chain, variable, self._fit.rows)
        bounds = get_bounds(self.chain, variable)

        def fit_modes() -> Coordinates:
            modes = self._full_surrogate.modes
            fits = [fit_derived_variable(mode, values[mode.rows], bounds) for mode in modes]
            return tuple(filter(None, fits)) if all(fits) else ()

        return self._fit.load_or_compute("coordinates", (values, bounds), fit_modes)
