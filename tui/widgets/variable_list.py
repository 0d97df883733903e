"""The list of variables, each with a sparkline and an estimate."""

from functools import lru_cache
from typing import NamedTuple

from rich.cells import cell_len
from rich.segment import Segment
from textual import events
from textual.strip import Strip

from posterm.tui.actions import selection
from posterm.tui.canvas import render_sparkline
from posterm.tui.state.browser_state import BrowserState
from posterm.tui.state.variable_index import VariableRow
from posterm.tui.state.variable_list import VariablePreview
from posterm.tui.widgets.strip_view import StripView
from posterm.tui.widgets.text_styles import TextStyles

_GUTTER_WIDTH = 2  # a pin or a mark, and a space
_MIN_WIDTH = 8
_MAX_ESTIMATE_WIDTH = 25  # fits "(3.06 +0.21 −0.30)×10⁻¹⁴"


class _RowLayout(NamedTuple):
    label_width: int
    sparkline_width: int
    estimate_width: int


class VariableList(StripView):
    def __init__(self, state: BrowserState) -> None:
        super().__init__()
        self._state, self._model = state, state.variable_list
        self._top_index = 0

    @property
    def page_size(self) -> int:
        return max(self.size.height - 2, 1)

    def redraw(self, styles: TextStyles) -> None:
        self._scroll_to_cursor()
        visible_rows = self._model.rows[self._top_index : self._top_index + self.page_size]
        self._state.request_previews(visible_rows)
        if self.size.width < _MIN_WIDTH:
            self.set_strips([])
        else:
            body = self._render_rows(visible_rows, styles)
            self.set_strips(
                [self._render_title_bar(styles), *body, self._render_filter_bar(styles)]
            )

    def on_click(self, event: events.Click) -> None:
        rows, index = self._model.rows, self._top_index + event.y - 1
        if 0 < event.y <= self.page_size and index < len(rows):
            selection.set_cursor(self._state, rows[index].name)
            if rows[index].elements:
                selection.fold_vector(self._state)

    def on_mouse_scroll_down(self) -> None:
        selection.move_cursor(self._state, 1)

    def on_mouse_scroll_up(self) -> None:
        selection.move_cursor(self._state, -1)

    def _render_title_bar(self, styles: TextStyles) -> Strip:
        sort_variable = self._model.sort_variable
        title = f"By correlation with {sort_variable}" if sort_variable else "Variables"
        return styles.make_border(
            "╭╮",
            self.size.width,
            [styles.make_segment(title, styles.bold)],
            [styles.make_segment(f"{self._model.index.variable_count:,}", styles.dim)],
        )

    def _render_filter_bar(self, styles: TextStyles) -> Strip:
        if not self._model.filter_text:
            return styles.make_border("╰╯", self.size.width)
        return styles.make_border(
            "╰╯",
            self.size.width,
            [styles.make_segment("/ ", styles.key), styles.make_segment(self._model.filter_text)],
            [styles.make_segment(f"{len(self._model.rows):,} found", styles.dim)],
        )

    def _render_rows(self, rows: list[VariableRow], styles: TextStyles) -> list[Strip]:
        view, width = self._state.view, self.size.width - 2
        markers = {view.cursor: "▶"} | dict.fromkeys(view.marks, "●")
        markers |= {name: axis_name for axis_name, name in view.pins.items()}
        layout = _compute_row_layout(width, self._model.index.label_width)
        lines = [
            _render_row(
                row.label,
                row.is_secondary,
                None if row.elements else self._model.previews.get(row.name),
                markers.get(row.name, " "),
                row.name == view.cursor,
                self._format_annotation(row),
                layout,
                styles,
            )
            for row in rows
        ]
        if not lines:
            placeholder = styles.make_segment("  no variable matches", styles.dim)
            lines = [styles.fit_line([placeholder], width)]
        lines += [[Segment(" " * width)]] * (self.page_size - len(lines))
        thumb_lines = self._compute_scrollbar_thumb()
        return [
            styles.add_side_borders(line, width, "┃" if y in thumb_lines else "│")
            for y, line in enumerate(lines)
        ]

    def _format_annotation(self, row: VariableRow) -> str:
        """Return the text that replaces the estimate of `row`, if any."""
        if row.elements:
            return f"{'▾' if self._model.is_unfolded(row) else '▸'} {len(row.elements):,} elements"
        if (correlations := self._model.correlations) and row.name in correlations:
            return f"ρ {correlations[row.name]:+.2f}".replace("-", "−")
        return ""

    def _scroll_to_cursor(self) -> None:
        index, page_size = self._model.get_row_index(self._state.view.cursor), self.page_size
        # Scroll by half a page, because every scroll sends the entire list to the terminal.
        if index is not None and not self._top_index <= index < self._top_index + page_size:
            self._top_index = index - page_size // 2
        self._top_index = max(0, min(self._top_index, len(self._model.rows) - page_size))

    def _compute_scrollbar_thumb(self) -> range:
        row_count, page_size = len(self._model.rows), self.page_size
        if row_count <= page_size:
            return range(0)
        height = max(1, page_size**2 // row_count)
        start = round((page_size - height) * self._top_index / (row_count - page_size))
        return range(start, start + height)


def _compute_row_layout(width: int, max_label_width: int) -> _RowLayout:
    available_width = max(width - _GUTTER_WIDTH - 2, 0)
    min_sparkline_width = max(5, available_width // 6) if available_width >= 24 else 0
    text_width = available_width - min_sparkline_width
    label_width = min(max_label_width, max(text_width * 2 // 5, text_width - _MAX_ESTIMATE_WIDTH))
    estimate_width = min(text_width - label_width, _MAX_ESTIMATE_WIDTH)
    return _RowLayout(label_width, available_width - label_width - estimate_width, estimate_width)


@lru_cache(maxsize=256)
def _render_row(
    label: str,
    is_secondary: bool,
    preview: VariablePreview | None,
    marker: str,
    is_highlighted: bool,
    annotation: str,
    layout: _RowLayout,
    styles: TextStyles,
) -> list[Segment]:
    label_width, sparkline_width, estimate_width = layout
    sparkline_text, estimate = " " * sparkline_width, annotation
    if preview:
        sparkline_text = _format_sparkline(preview, sparkline_width, styles.glyphs)
        candidates = (text for text in preview.estimates if cell_len(text) <= estimate_width)
        estimate = annotation or next(candidates, "")
    base_style = styles.dim if is_secondary or (preview and preview.is_fixed) else None
    return [
        Segment(styles.convert_symbols(marker) + " ", styles.key if marker != " " else None),
        Segment(
            _truncate_label(label, label_width, styles),
            styles.cursor if is_highlighted else base_style,
        ),
        Segment(" "),
        Segment(sparkline_text, base_style or styles.density),
        Segment("!", styles.error) if preview and preview.is_unconverged else Segment(" "),
        Segment(
            styles.fit_text(styles.convert_symbols(estimate), estimate_width),
            styles.bold if is_highlighted else base_style,
        ),
    ]


def _format_sparkline(preview: VariablePreview, width: int, glyphs: str) -> str:
    if preview.histogram is None or not width:
        return ("fixed" if preview.is_fixed else "").ljust(width)[:width]
    return render_sparkline(preview.histogram, width, glyphs)


def _truncate_label(label: str, width: int, styles: TextStyles) -> str:
    """Drop the unit first, and keep the suffix: long names often differ only in an index."""
    if cell_len(label) > width and label.endswith(")") and " (" in label:
        label = label.rpartition(" (")[0]
    if cell_len(label) > width and label.endswith("]") and label.find("[") > 1:
        suffix = label[label.index("[") :]
        label = styles.fit_text(label, max(width - cell_len(suffix), 2)) + suffix
    elif cell_len(label) > width > 6:
        suffix = label[-(width // 2) :]
        label = styles.fit_text(label, width - cell_len(suffix)) + suffix
    return styles.fit_text(label, width)
