"""Deciding whether a likelihood column contains χ², −ln L or ln L."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from posterm.engine.errors import AmbiguityError, Interpretation, PostermError
from posterm.engine.options.load_spec import LoadSpec
from posterm.engine.readers.column_names import (
    LOG_POSTERIOR,
    infer_convention_from_name,
    normalise_name,
    strip_unit,
)
from posterm.engine.readers.detection.conventions import CONVENTION_SYMBOLS, to_chi2
from posterm.engine.readers.detection.density_relation import (
    SIGN_TEST_PARAMETERS,
    SLOPE_TEST_PARAMETERS,
    DensityRelation,
    measure_density_relation,
)
from posterm.engine.readers.detection.weight_patterns import find_weight_pattern, has_unit_sum
from posterm.engine.util.array_types import FloatArray

_MIN_LOG_LIKELIHOOD_STD = 0.5  # a posterior sample's ln L has a standard deviation of 0.7 or more


@dataclass(frozen=True)
class Score:
    """A likelihood or posterior density column, with its convention resolved."""

    chi2: FloatArray  # −2 times its logarithm
    is_nested: bool  # the weights follow the nested-sampling pattern
    is_narrower_than_rows: bool  # if so, equally weighted rows cannot be a posterior sample


@dataclass
class LikelihoodColumn:
    """A likelihood column of unknown convention, and the data that can determine it."""

    name: str
    values: FloatArray
    weights: FloatArray | None
    read_parameters: Callable[[int], Iterable[FloatArray]]  # takes the maximum column count
    spec: LoadSpec
    source_name: str
    notes: list[str]  # appended to

    def resolve_score(self, default: str | None, is_documented: bool) -> Score:
        """Determine the convention and convert the values.

        The precedence is: --likelihood, a nested run's weights, the column's name if the sample
        density agrees, the density alone, and `default`. If `is_documented`, the file format
        specifies `default`, which then comes directly after the weights.
        """
        weights = self.weights
        pattern = None if weights is None else find_weight_pattern(weights, self.values)
        is_nested = pattern is not None and pattern.is_nested
        # Prior samples that are weighted by L sum to 1, whereas a cooled chain's weights do not.
        is_decisive = is_nested or (weights is not None and has_unit_sum(weights))
        weight_convention = pattern.convention if pattern and is_decisive else None
        is_posterior = re.fullmatch(LOG_POSTERIOR, normalise_name(self.name))
        name_convention = (
            "loglike" if is_posterior else infer_convention_from_name(strip_unit(self.name))
        )

        if convention := self.spec.likelihood:
            self._note_contradiction(convention, weight_convention)
        elif convention := weight_convention:
            if convention != (name_convention or default):
                symbol = CONVENTION_SYMBOLS[convention]
                self.notes.append(f"The weights show that column {self.name} is {symbol}.")
        elif default and is_documented:
            convention = default
        elif name_convention:
            convention = self._confirm_convention(name_convention)
        else:
            convention = self._infer_convention(default)
        relation = None if weight_convention or is_documented else self._sign_relation
        is_narrower = relation is not None and relation.exceeds_posterior_width(convention)
        return Score(to_chi2(self.values, convention), is_nested, is_narrower)

    @cached_property
    def _sign_relation(self) -> DensityRelation | None:
        return self._measure_relation(SIGN_TEST_PARAMETERS)

    def _measure_relation(self, max_parameters: int) -> DensityRelation | None:
        parameters = self.read_parameters(max_parameters)
        return measure_density_relation(self.values, parameters, self.weights)

    def _note_contradiction(self, requested: str, weight_convention: str | None) -> None:
        prefix = f"Column {self.name} was read as {CONVENTION_SYMBOLS[requested]}"
        if weight_convention:
            if weight_convention != requested:
                symbol = CONVENTION_SYMBOLS[weight_convention]
                self.notes.append(f"{prefix}; the weights say {symbol}.")
        elif self._sign_relation and self._sign_relation.contradicts_convention(requested):
            self.notes.append(f"{prefix}, which puts the best fit where the samples are sparsest.")

    def _confirm_convention(self, name_convention: str) -> str:
        """Test the convention that the column's name implies against the sample density."""
        relation, symbol = self._sign_relation, CONVENTION_SYMBOLS[name_convention]
        is_requested = bool(self.spec.likelihood_column)
        # GetDist and CosmoMC write "loglike" for −ln L.
        has_ambiguous_sign = normalise_name(self.name) in ("loglike", "loglikes")
        if relation is None:
            if has_ambiguous_sign and not is_requested:
                self.notes.append(f"Column {self.name} was taken as {symbol}.")
            return name_convention
        if relation.contradicts_convention(name_convention):
            if relation.convention == "chi2" or not has_ambiguous_sign:
                reason = f"its name implies {symbol}, but its values have the opposite sign"
                raise self._make_ambiguity_error(reason)
            self.notes.append(
                f"Column {self.name} is lowest where samples are densest, so it is −ln L."
            )
            return "nll"
        if relation.sign >= 0 and has_ambiguous_sign:
            raise self._make_ambiguity_error("its values do not determine its sign")
        could_be_luminosity = normalise_name(self.name) in ("logl", "lnl") and not is_requested
        if (
            could_be_luminosity
            and not relation.sign
            and self.values[np.isfinite(self.values)].std() < _MIN_LOG_LIKELIHOOD_STD
        ):
            raise self._make_ambiguity_error("it does not correlate with the sample density")
        return name_convention

    def _infer_convention(self, default: str | None) -> str:
        """Infer the convention from the sample density, or else fall back to `default`."""
        name, relation = self.name, self._measure_relation(SLOPE_TEST_PARAMETERS)
        inferred = relation.convention if relation else None
        if inferred == "nll":
            reason = "its values fit −ln L under flat priors, or χ² under informative ones"
            raise self._make_ambiguity_error(reason)
        if relation and relation.sign < 0:
            if 0 <= self.values.min() < 0.01 * self.values.max():
                raise PostermError(
                    f"column {name} of {self.source_name} appears to contain L; expected ln L: "
                    f"save its logarithm, or add --weights {name} if the rows sample a flat prior"
                )
            inferred, default = "loglike" if relation.is_certain else inferred, None
        if inferred:
            if inferred != default:
                symbol = CONVENTION_SYMBOLS[inferred]
                self.notes.append(
                    f"The density of the samples shows that column {name} is {symbol}."
                )
            return inferred
        if default is None:
            raise self._make_ambiguity_error("neither its name nor its values determine the form")
        self.notes.append(
            f"Column {name} was taken as {CONVENTION_SYMBOLS[default]}; if it holds −ln L, "
            "use --likelihood nll."
        )
        return default

    def _make_ambiguity_error(self, reason: str) -> AmbiguityError:
        interpretations = [
            Interpretation(f"it is {symbol}", {"likelihood": convention})
            for convention, symbol in CONVENTION_SYMBOLS.items()
        ]
        if not self.spec.likelihood_column:
            interpretations.append(
                Interpretation("it is a variable", {"likelihood_column": "none"})
            )
        subject = f"column {self.name} of {self.source_name} could be a likelihood in several forms"
        return AmbiguityError(f"{subject}, and {reason}", interpretations)
