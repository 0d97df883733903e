"""Reports whose cells are single numbers: the correlation matrix and the best-fitting rows."""

import math
from typing import Any

from posterm.engine.analysis.correlation import compute_correlation_matrix
from posterm.engine.analysis.row_selection import find_best_rows, get_fit_scores
from posterm.engine.analysis.summary import Summary
from posterm.engine.errors import PostermError
from posterm.engine.formatting.numbers import NumberFormat
from posterm.engine.tables.model import EMPTY_CELL, Cell, Table, TableColumn, TableRow

MAX_CORRELATION_VARIABLES = 1000
_CORRELATION_FORMAT = NumberFormat(-2)
_SCORE_FORMAT = NumberFormat(-3)


class CorrelationReport:
    """The correlation matrix. Fixed variables are omitted unless `spec.vars` names them."""

    def __init__(self, summary: Summary) -> None:
        candidates = summary.table_variables
        if len(candidates) > MAX_CORRELATION_VARIABLES:
            raise PostermError(
                f"expected at most {MAX_CORRELATION_VARIABLES:,} variables for a correlation "
                f"matrix, got {len(candidates):,}; select some with --vars"
            )
        self.summary = summary
        mask = summary.map_table_variables(
            lambda marginal: bool(summary.spec.vars) or marginal.fixed_value is None
        )
        self.variables = [v for v, is_included in zip(candidates, mask, strict=True) if is_included]
        if not self.variables:
            raise PostermError(
                f"cannot compute correlations for {summary.chain.name}: every variable is fixed"
            )
        self.names = [variable.name for variable in self.variables]
        matrix = compute_correlation_matrix(summary.chain, self.variables)
        self.matrix: list[list[float]] = matrix.tolist()

    def to_dict(self) -> dict[str, Any]:
        return {"variables": self.names, "correlation": self.matrix}

    def to_csv_rows(self) -> list[list[Any]]:
        body = [[name, *row] for name, row in zip(self.names, self.matrix, strict=True)]
        return [["name", *self.names], *body]

    def to_table(self) -> Table:
        rows = (
            TableRow(variable, _build_cells(values, _CORRELATION_FORMAT))
            for variable, values in zip(self.variables, self.matrix, strict=True)
        )
        return Table("", tuple(map(TableColumn, self.variables)), tuple(rows), is_numeric=True)


class BestRowsReport:
    """The `count` best-fitting rows, numbered from 1 in the order in which they were read."""

    def __init__(self, summary: Summary, count: int) -> None:
        chain = summary.chain
        rows, scores = find_best_rows(chain, count), get_fit_scores(chain)
        assert scores is not None  # find_best_rows raises for a chain without scores
        self.summary = summary
        self.row_numbers: list[int] = (rows + 1).tolist()
        self.scores: list[float] = scores[rows].tolist()
        self.score_name = "minus2_log_posterior" if chain.chi2 is None else "chi2"
        self.values = {v: chain.column(v)[rows].tolist() for v in summary.selected_variables}

    def to_dict(self) -> dict[str, Any]:
        return {
            "best_rows": [
                {
                    "row": row_number,
                    self.score_name: self.scores[index],
                    "values": {v.name: values[index] for v, values in self.values.items()},
                }
                for index, row_number in enumerate(self.row_numbers)
            ]
        }

    def to_csv_rows(self) -> list[list[Any]]:
        body = zip(self.row_numbers, self.scores, *self.values.values(), strict=True)
        return [["row", self.score_name, *(v.name for v in self.values)], *map(list, body)]

    def to_table(self) -> Table:
        """Return the transposed table, since variables usually far outnumber the rows."""
        score_heading = Cell("χ²", r"\chi^2")
        if self.summary.chain.chi2 is None:
            score_heading = Cell("−2 ln posterior", r"-2\ln P")
        rows = [TableRow(score_heading, _build_cells(self.scores, _SCORE_FORMAT), "fit")]
        for variable in self.summary.table_variables:
            values = self.values[variable]
            number_format = _select_common_format(list(filter(math.isfinite, values)))
            rows.append(TableRow(variable, _build_cells(values, number_format)))
        columns = tuple(TableColumn(Cell(str(row_number))) for row_number in self.row_numbers)
        return Table("row", columns, tuple(rows), is_numeric=True)


def _select_common_format(values: list[float]) -> NumberFormat | None:
    """Return five digits, or more if needed to distinguish `values`; None if they are equal."""
    if len(set(values)) < 2:
        return None
    resolution = min(max(values) - min(values), max(map(abs, values)) / 1000)
    return NumberFormat.from_values(values, resolution)


def _build_cells(values: list[float], number_format: NumberFormat | None) -> tuple[Cell, ...]:
    return tuple(
        Cell.from_number(value, number_format) if math.isfinite(value) else EMPTY_CELL
        for value in values
    )
