"""Assigning roles to a table's columns: weight, likelihood, sub-chain, step and diagnostic.

A column's name or position is a hypothesis, which is tested against its values. If several
interpretations remain, AmbiguityError lists them.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np

from posterm.engine.errors import (
    AmbiguityError,
    Interpretation,
    OptionError,
    PostermError,
    format_suggestions,
)
from posterm.engine.model.chain import FIRST_VARIABLE_INDEX
from posterm.engine.options.load_spec import LoadSpec
from posterm.engine.readers import column_names
from posterm.engine.readers.column_names import (
    infer_convention_from_name,
    is_log_weight,
    normalise_name,
    strip_unit,
)
from posterm.engine.readers.detection.conventions import exponentiate_log_weights, to_chi2
from posterm.engine.readers.detection.density_relation import (
    SIGN_TEST_PARAMETERS,
    SLOPE_TEST_PARAMETERS,
    measure_density_relation,
)
from posterm.engine.readers.detection.likelihood_convention import LikelihoodColumn, Score
from posterm.engine.readers.detection.sampling import is_sort_key
from posterm.engine.readers.detection.weight_patterns import (
    are_counts,
    are_evident_weights,
    could_be_log_weights,
    could_be_weights,
    find_weight_pattern,
    has_long_lower_tail,
    has_unit_sum,
    is_counter,
    is_mostly_decreasing,
    is_row_index,
)
from posterm.engine.util.array_types import BoolArray, FloatArray

type ColumnReader = Callable[[int], FloatArray]

_MIN_TESTED_ROWS = 30
_MAX_WEIGHT_CANDIDATES = 64
_MIN_WEIGHT_SCATTER = 0.1  # std / mean; a narrower column, such as 0.81 ± 0.02, is a parameter


def has_superplot_layout(
    read_column: ColumnReader, column_count: int, source_name: str, reader_name: str
) -> bool:
    """Return whether a headerless table starts with a weight and a likelihood column.

    Raise AmbiguityError if that is undecidable; `reader_name` is the reader that assumes it.
    """
    if column_count <= FIRST_VARIABLE_INDEX:
        return False
    weights, score = read_column(0), read_column(1)
    pattern = find_weight_pattern(weights, score)
    if pattern and pattern.is_nested:
        return True
    has_weights = pattern is not None or are_evident_weights(weights)
    if has_weights:
        parameters = map(
            read_column, range(FIRST_VARIABLE_INDEX, column_count)[:SLOPE_TEST_PARAMETERS]
        )
        relation = measure_density_relation(
            score, parameters, weights if weights.max() > 0 else None
        )
        if relation is None or relation.sign or is_mostly_decreasing(score):
            return True
    elif is_row_index(weights) or not could_be_weights(weights):
        return False
    interpretations = [
        Interpretation("every column is a variable", {"reader": "table", "weights": "none"}),
        Interpretation("the first two are a weight and a likelihood", {"reader": reader_name}),
    ]
    if has_weights:
        options = {"reader": "table", "weights": "0"}
        interpretations.append(Interpretation("only the first is a weight", options))
    reason = f"{source_name} has no header, and its values fit two layouts"
    raise AmbiguityError(reason, interpretations)


def find_index_columns(
    names: Sequence[str], read_column: ColumnReader, text_columns: Collection[int]
) -> list[int]:
    """Return the columns of row numbers or row names, as pandas and R write them."""

    def has_index_values(index: int) -> bool:
        if index in text_columns or is_row_index(values := read_column(index)):
            return True
        return not names[index] and (are_counts(values + 1) or bool(np.isnan(values).all()))

    return [
        index
        for index, name in enumerate(names)
        if re.fullmatch(column_names.INDEX, normalise_name(name)) and has_index_values(index)
    ]


class RoleResolver:
    """Assigns roles to a table's columns.

    `unassigned` maps the index of each column that remains a variable to its normalised name.
    """

    def __init__(
        self,
        names: Sequence[str],
        read_column: ColumnReader,
        spec: LoadSpec,
        source_name: str,
        text_columns: Collection[int] = (),
    ) -> None:
        self.names = names
        self.read_column = read_column
        self.spec = spec
        self.source_name = source_name
        self.text_columns = text_columns
        self.unassigned = {i: normalise_name(strip_unit(name)) for i, name in enumerate(names)}
        self.notes: list[str] = []
        self._weight_index = self._assign_requested_column("weights", spec.weights)
        self._likelihood_index = self._assign_requested_column(
            "likelihood_column", spec.likelihood_column
        )
        self._is_headerless = all(name.isdecimal() for name in names if name)
        self._step_indices = [
            i for i in self.match_columns(column_names.STEP) if is_counter(read_column(i))
        ]
        self.bookkeeping_indices = {
            *self._step_indices,
            *self.match_columns(column_names.BOOKKEEPING),
            *self.match_columns(column_names.DIVERGENT),
            # Stan reserves the suffix "__" for its diagnostics.
            *(index for index, name in enumerate(names) if name.endswith("__")),
        }

    def match_columns(self, pattern: str) -> list[int]:
        """Return the unassigned columns whose normalised name matches `pattern`."""
        is_match = re.compile(pattern).fullmatch
        return [index for index, name in self.unassigned.items() if is_match(name)]

    def assign_column(self, index: int) -> int:
        """Remove `index` from `unassigned` and return it."""
        self.unassigned.pop(index, None)
        return index

    def read_parameters(self, max_count: int) -> Iterator[FloatArray]:
        """Lazily read the first `max_count` unassigned columns that are not bookkeeping."""
        return map(self.read_column, self._list_parameters(max_count))

    def _list_parameters(self, max_count: int) -> list[int]:
        return [i for i in self.unassigned if i not in self.bookkeeping_indices][:max_count]

    def _assign_requested_column(self, option_name: str, name: str | None) -> int | None:
        """Assign the column that an option selects by `name`, which may be a zero-based index."""
        if name in self.names:
            index = self.names.index(name)
        elif name is None or name.lower() == "none":
            return None
        elif name.isdecimal() and int(name) < len(self.names):
            index = int(name)
        else:
            hint = format_suggestions(name, self.names)
            raise OptionError(option_name, f"{self.source_name} has no column {name!r}{hint}")
        if index in self.text_columns:
            raise OptionError(option_name, f"expected a numeric column, but {name!r} contains text")
        return self.assign_column(index)

    def assign_counter_columns(self) -> list[int]:
        """Drop the index and text columns, and return all numeric step and index columns."""
        indices = find_index_columns(self.names, self.read_column, self.text_columns)
        if self._is_headerless and len(self.names) > 1 and is_counter(self.read_column(0)):
            indices.append(0)
        indices = [self.assign_column(index) for index in indices if index in self.unassigned]
        text_names = [
            self.names[self.assign_column(index)]
            for index in sorted(self.text_columns)
            if index in self.unassigned
        ]
        if text_names:
            self.notes.append(f"Left out columns of text: {', '.join(text_names[:8])}.")
        return [i for i in (*self._step_indices, *indices) if i not in self.text_columns]

    def resolve_weights(self) -> FloatArray | None:
        """Return the linear weights, or None if no column contains weights."""
        if self._weight_index is None and not self.spec.weights:
            self._weight_index = self._find_weight_column()
            if self._weight_index is not None:
                name = self.names[self.assign_column(self._weight_index)]
                self.notes.append(f"Column {name} was taken as the weights.")
        if self._weight_index is None:
            return None
        values, name = self.read_column(self._weight_index), self.names[self._weight_index]
        return exponentiate_log_weights(values) if is_log_weight(name) else values

    def _find_weight_column(self) -> int | None:
        if len(self.unassigned) >= 3:  # samplers write the weight first and the likelihood second
            first, second = list(self.unassigned)[:2]
            pattern = find_weight_pattern(self.read_column(first), self.read_column(second))
            if pattern and pattern.is_nested:
                if second not in self.bookkeeping_indices and not self.spec.likelihood_column:
                    self._likelihood_index = self.assign_column(second)
                return first
        matches = self.match_columns(column_names.WEIGHT) or self.match_columns(
            column_names.LOG_WEIGHT
        )
        if len(matches) > 1:
            raise AmbiguityError(
                f"{self.source_name} has {len(matches)} weight columns",
                [Interpretation("it is the weight", {"weights": self.names[i]}) for i in matches],
            )
        if matches:
            self._check_named_weights(matches[0])
            return matches[0]
        return self._find_weights_by_values() if len(self.unassigned) > 1 else None

    def _find_weights_by_values(self) -> int | None:
        read_column, first = self.read_column, next(iter(self.unassigned))
        hinted_indices = self.match_columns(column_names.WEIGHT_HINT)
        if (
            first in hinted_indices
            and self._precedes_likelihood(first)
            and read_column(first).min() >= 0
        ):
            return first
        if len(read_column(first)) < _MIN_TESTED_ROWS:
            return None
        candidates = self._list_parameters(_MAX_WEIGHT_CANDIDATES)
        for index in dict.fromkeys((*hinted_indices, *candidates)):
            # A sum within 1e-4 of 1 is improbable by chance, whatever the column's name.
            if has_unit_sum(read_column(index), 1e-2 if index in hinted_indices else 1e-4):
                return index
        for index in candidates if self._is_headerless else hinted_indices:
            if _has_weight_scatter(read_column(index)) and could_be_weights(read_column(index)):
                raise self._make_ambiguity_error(index)
        if self._is_headerless and _could_be_dead_points(list(map(read_column, candidates))):
            raise PostermError(
                f"{self.source_name} has no header, and resembles a nested run with log weights; "
                "add a header that names logwt and logl, or --weights none if it is not one"
            )
        return None

    def _check_named_weights(self, index: int) -> None:
        """Raise AmbiguityError if the values of column `index` contradict its weight name."""
        values = self.read_column(index)
        if len(values) < _MIN_TESTED_ROWS:
            return
        if is_log_weight(self.names[index]):
            # "log_w" can be the logarithm of a parameter w, unless there is a likelihood column.
            is_confirmed = (
                not self.unassigned[index].endswith("w")
                or bool(self.match_columns(column_names.LIKELIHOOD))
                or could_be_log_weights(values)
            )
        else:
            is_confirmed = could_be_weights(values) or self._precedes_likelihood(index)
        if not is_confirmed:
            raise self._make_ambiguity_error(index)

    def _precedes_likelihood(self, index: int) -> bool:
        """Return whether `index` is the first unassigned column and the second is a likelihood."""
        indices = list(self.unassigned)
        return (
            len(indices) > 1
            and indices[0] == index
            and bool(infer_convention_from_name(self.names[indices[1]]))
        )

    def _make_ambiguity_error(self, index: int) -> AmbiguityError:
        name = self.names[index]
        return AmbiguityError(
            f"column {name} of {self.source_name} could hold weights or a variable",
            [
                Interpretation("it holds the weights", {"weights": name}),
                Interpretation("it is a variable", {"weights": "none"}),
            ],
        )

    def find_likelihood_column(self) -> int | None:
        """Return the column that --likelihood-column selects, or else one named as such."""
        if self._likelihood_index is not None or self.spec.likelihood_column:
            return self._likelihood_index
        patterns = column_names.LIKELIHOOD_BY_CONVENTION.values()
        matches = [index for pattern in patterns for index in self.match_columns(pattern)]
        if len(matches) > 1 and not self._are_likelihoods_consistent(matches):
            names = " and ".join(self.names[index] for index in matches[:2])
            self.notes.append(f"Columns {names} disagree; choose one with --likelihood-column.")
        elif matches:
            self._likelihood_index = self.assign_column(matches[0])
        elif self.spec.likelihood:
            reason = f"{self.source_name} has no likelihood column; add --likelihood-column NAME"
            raise OptionError("likelihood", reason)
        return self._likelihood_index

    def _are_likelihoods_consistent(self, indices: Sequence[int]) -> bool:
        """Return whether the columns `indices` give the same χ² up to an additive constant."""
        scores = np.array(
            [
                to_chi2(
                    self.read_column(i)[:1000], infer_convention_from_name(self.names[i]) or "chi2"
                )
                for i in indices
            ]
        )
        scores = scores[:, np.isfinite(scores).all(axis=0)]
        offsets = scores - scores[:, :1]
        return bool(np.allclose(offsets, offsets[0], rtol=1e-3, atol=1e-2))

    def resolve_likelihood(
        self,
        index: int,
        weights: FloatArray | None,
        default: str | None = None,
        is_documented: bool = False,
    ) -> Score:
        """Convert column `index` to χ²; see `LikelihoodColumn.resolve_score`."""
        column = LikelihoodColumn(
            name=self.names[index],
            values=self.read_column(index),
            weights=weights,
            read_parameters=self.read_parameters,
            spec=self.spec,
            source_name=self.source_name,
            notes=self.notes,
        )
        return column.resolve_score(default, is_documented)

    def resolve_posterior_density(self, weights: FloatArray | None) -> Score | None:
        """Return the score of the only column named as ln P, unless the density contradicts it."""
        if len(matches := self.match_columns(column_names.LOG_POSTERIOR)) != 1:
            return None
        name, values = self.names[matches[0]], self.read_column(matches[0])
        parameters = self.read_parameters(SIGN_TEST_PARAMETERS)
        relation = measure_density_relation(values, parameters, weights)
        if relation and relation.contradicts_convention("loglike"):
            self.notes.append(f"Column {name} is lowest where samples are densest: it is not ln P.")
            return None
        is_narrower = relation is not None and relation.exceeds_posterior_width("loglike")
        return Score(to_chi2(values, "loglike"), is_nested=False, is_narrower_than_rows=is_narrower)

    def resolve_divergences(self) -> BoolArray | None:
        for values in map(self.read_column, self.match_columns(column_names.DIVERGENT)):
            is_divergent: BoolArray = values == 1
            if (is_divergent | (values == 0)).all():
                return is_divergent
        return None


def _could_be_dead_points(columns: Sequence[FloatArray]) -> bool:
    """Return whether one column is sorted, as ln L would be, and another could be log weights."""
    unsorted_columns = [values for values in columns if not is_sort_key(values)]
    return len(unsorted_columns) < len(columns) and any(map(has_long_lower_tail, unsorted_columns))


def _has_weight_scatter(values: FloatArray) -> bool:
    finite = values[np.abs(values) < 1e100]
    return bool(len(finite) and finite.std() > _MIN_WEIGHT_SCATTER * abs(finite.mean()))
