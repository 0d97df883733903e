"""The state of the variable list: its filter, sort order, folded vectors and previews."""

from collections.abc import Mapping
from dataclasses import dataclass

from posterm.engine.util.array_types import FloatArray
from posterm.tui.state.signals import Signal
from posterm.tui.state.variable_index import VariableIndex, VariableRow


@dataclass(frozen=True, eq=False)
class VariablePreview:
    estimates: tuple[str, ...] = ()  # alternatives, from the longest to the shortest
    histogram: FloatArray | None = None
    is_fixed: bool = False
    is_unconverged: bool = False


class VariableListModel:
    def __init__(self, index: VariableIndex, changed: Signal[()]) -> None:
        self.correlations_requested = Signal[VariableRow]()
        self._changed = changed

        self.index = index
        self.rows: list[VariableRow] = []
        self.filter_text = ""
        self.sort_variable: str | None = None
        self.correlations: Mapping[str, float] | None = None  # with `sort_variable`, once computed
        # After a chain changes, its stale previews are displayed until they are recomputed.
        self.previews: dict[str, VariablePreview] = {}
        self._unfolded_vectors = set(index.initially_unfolded)
        self._row_indices: dict[str, int] = {}
        self._update_rows()

    def get_row_index(self, name: str) -> int | None:
        return self._row_indices.get(name)

    def get_row(self, name: str) -> VariableRow | None:
        row_index = self.get_row_index(name)
        return None if row_index is None else self.rows[row_index]

    def get_vector_name(self, element_name: str) -> str | None:
        row = self.index.scalars.get(element_name)
        return row.variable.vector if row else None

    def is_unfolded(self, vector: VariableRow) -> bool:
        return bool(self.filter_text) or vector.name in self._unfolded_vectors

    def find_best_match(self) -> str:
        """Return the name that equals the filter text, or else the name of the first row."""
        query = self.filter_text.strip()
        if query in self._row_indices:
            return query
        matches = (row.name for row in self.rows if row.name.casefold() == query.casefold())
        return next(matches, self.rows[0].name)

    def list_primary_scalars(self) -> list[VariableRow]:
        """Return the scalars that pass the filter, folded or not; secondary only if all are."""
        rows = [
            scalar
            for row in self.rows
            for scalar in (row.elements if row.elements and not self.is_unfolded(row) else (row,))
            if not scalar.elements
        ]
        return [row for row in rows if not row.is_secondary] or rows

    def set_index(self, index: VariableIndex) -> None:
        self.index = index
        self._update_rows()

    def set_filter(self, text: str) -> None:
        self.filter_text = text
        self._update_rows()

    def set_folded(self, vector_name: str, is_folded: bool) -> None:
        if is_folded:
            self._unfolded_vectors.discard(vector_name)
        else:
            self._unfolded_vectors.add(vector_name)
        self._update_rows()

    def reveal_row(self, name: str) -> None:
        """Unfold the vector, or clear the filter, that hides the variable `name`."""
        if name not in self._row_indices and (vector_name := self.get_vector_name(name)):
            self.set_folded(vector_name, False)
        if name not in self._row_indices and self.filter_text:
            self.set_filter("")

    def set_sort_variable(self, name: str | None) -> None:
        self.sort_variable = name
        if name is None:
            self.set_correlations(None)
        else:
            self.correlations_requested.emit(self.index.scalars[name])

    def set_correlations(self, correlations: Mapping[str, float] | None) -> None:
        self.correlations = correlations
        self._update_rows()

    def add_previews(self, previews: Mapping[str, VariablePreview]) -> None:
        self.previews.update(previews)
        self._changed.emit()

    def _update_rows(self) -> None:
        terms, correlations = self.filter_text.casefold().split(), self.correlations
        is_sorted = correlations is not None
        rows: list[VariableRow] = []
        for row in self.index.top_rows:
            if not (row.elements and is_sorted):
                rows.append(row)
            if row.name in self._unfolded_vectors or is_sorted or terms:
                rows += row.elements
        for term in terms:
            rows = [row for row in rows if term in row.search_text]
        if correlations is not None:
            rows.sort(key=lambda row: (row.is_secondary, -abs(correlations.get(row.name, 0))))
        self.rows = rows
        self._row_indices = {row.name: row_index for row_index, row in enumerate(rows)}
        self._changed.emit()
