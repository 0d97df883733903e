"""A virtual scrolling grid whose tiles are computed in a thread once they are visible."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import ClassVar

from rich.segment import Segment
from rich.style import Style
from textual.binding import Binding, BindingType
from textual.events import Click
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from posterm.engine.analysis.settings import DeferredTasks
from posterm.tui.state.notification import format_error
from posterm.tui.workers.profile_worker import ProfileClient, ProfileJob, ProfileWorker
from posterm.tui.workers.task_queue import CoalescingTaskQueue

_MAX_BATCH_SECONDS = 0.1  # of computation between repaints
_MAX_BATCH_SIZE = 500

type _Batch[Result] = dict[int, tuple[Result | str, DeferredTasks]]


class LazyGrid[Result](ScrollView, can_focus=True):
    """Items are numbered from 0. Subclasses implement `compute_item` and `render_tile_line`."""

    ALLOW_SELECT = False
    COMPONENT_CLASSES: ClassVar[set[str]] = {"lazy-grid--cursor"}
    DEFAULT_CSS = """
    LazyGrid {
        height: 1fr; background: $background; overflow: hidden scroll; scrollbar-size-vertical: 1;
        & > .lazy-grid--cursor { color: $secondary; text-style: bold reverse; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "move_cursor(0, 1)", show=False),
        Binding("up,k", "move_cursor(0, -1)", show=False),
        Binding("pagedown", "move_page(1)", show=False),
        Binding("pageup", "move_page(-1)", show=False),
        Binding("home", "jump_to(0)", show=False),
        Binding("end", "jump_to(-1)", show=False),
        Binding("enter", "select_item", "open"),
    ]

    tile_height = 1

    @dataclass
    class Selected(Message):
        item: int

    def __init__(self, item_count: int, profile_worker: ProfileWorker) -> None:
        super().__init__()
        self.item_order = list(range(item_count))
        self.cursor_index = 0  # into `item_order`
        self.results: dict[int, Result | str] = {}  # a string is an error message
        self.task_queue: CoalescingTaskQueue | None = None
        self._is_computing = False  # each batch requests the next, so none is stale
        self._profile_worker = profile_worker
        self._profile_jobs: dict[int, ProfileJob[Result]] = {}  # of the provisional results

    @property
    def column_count(self) -> int:
        return 1

    @property
    def tile_width(self) -> int:
        return max(1, self.scrollable_content_region.width // self.column_count)

    @property
    def cursor_style(self) -> Style:
        return self.get_component_rich_style("lazy-grid--cursor")

    def compute_item(self, item: int, deferred_tasks: DeferredTasks | None) -> Result:
        """Compute the result for `item`, in a background thread.

        If it appends to `deferred_tasks`, it is called again with None once they have run.
        """
        raise NotImplementedError

    def render_tile_line(self, item: int, line_index: int, is_current: bool) -> Iterable[Segment]:
        raise NotImplementedError

    def list_required_items(self) -> Iterable[int]:
        """Return the items to compute, in order of priority."""
        first_row = self.scroll_offset.y // self.tile_height
        last_row = (self.scroll_offset.y + self.size.height - 1) // self.tile_height
        return self.item_order[first_row * self.column_count : (last_row + 1) * self.column_count]

    def store_results(self, results: dict[int, Result | str]) -> None:
        self.results.update(results)
        self.refresh()
        self.request_batch()

    def request_batch(self) -> None:
        if self.task_queue is None or self.task_queue.is_closed:
            return
        required_items = dict.fromkeys(self.list_required_items())
        jobs = filter(None, map(self._profile_jobs.get, required_items))
        self._profile_worker.set_jobs(ProfileClient.OVERVIEW, jobs)
        missing_items = (item for item in required_items if item not in self.results)
        batch = list(islice(missing_items, _MAX_BATCH_SIZE))
        if batch and not self._is_computing:
            self._is_computing = True
            self.task_queue.submit("tiles", partial(self._compute_batch, batch), self._store_batch)

    def set_cursor(self, index: int) -> None:
        self.cursor_index = max(0, min(index, len(self.item_order) - 1))
        top = self.cursor_index // self.column_count * self.tile_height
        self.scroll_to_region(Region(0, top, 1, self.tile_height), animate=False, immediate=True)
        self.refresh()

    def render_line(self, y: int) -> Strip:
        row, line_index = divmod(y + self.scroll_offset.y, self.tile_height)
        start = row * self.column_count
        tiles = (
            Strip(self.render_tile_line(item, line_index, index == self.cursor_index))
            for index, item in enumerate(self.item_order[start : start + self.column_count], start)
        )
        strip = Strip.join(tile.adjust_cell_length(self.tile_width) for tile in tiles)
        return strip.adjust_cell_length(self.size.width).apply_style(self.rich_style)

    def on_mount(self) -> None:
        self.task_queue = CoalescingTaskQueue(
            self.call_later, lambda error: self.notify(format_error(error), markup=False)
        )

    def on_unmount(self) -> None:
        if self.task_queue:
            self.task_queue.close()
        self._profile_worker.set_jobs(ProfileClient.OVERVIEW, ())

    def on_resize(self) -> None:
        row_count = math.ceil(len(self.item_order) / self.column_count)
        self.virtual_size = Size(self.scrollable_content_region.width, row_count * self.tile_height)
        self.set_cursor(self.cursor_index)
        self.request_batch()

    def on_click(self, event: Click) -> None:
        row = (event.y + self.scroll_offset.y) // self.tile_height
        index = row * self.column_count + min(event.x // self.tile_width, self.column_count - 1)
        if index == self.cursor_index:
            self.action_select_item()
        elif index < len(self.item_order):
            self.set_cursor(index)

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self.request_batch()

    def action_move_cursor(self, column_offset: int, row_offset: int) -> None:
        self.set_cursor(self.cursor_index + column_offset + row_offset * self.column_count)

    def action_move_page(self, page_offset: int) -> None:
        self.action_move_cursor(0, page_offset * max(1, self.size.height // self.tile_height))

    def action_jump_to(self, index: int) -> None:
        self.set_cursor(index % max(1, len(self.item_order)))

    def action_select_item(self) -> None:
        if self.item_order:
            self.post_message(self.Selected(self.item_order[self.cursor_index]))

    def _store_batch(self, batch: _Batch[Result]) -> None:
        for item, (_, tasks) in batch.items():
            if tasks:
                self._profile_jobs[item] = self._create_profile_job(item, tasks)
        self._is_computing = False
        self.store_results({item: result for item, (result, _) in batch.items()})

    def _create_profile_job(self, item: int, tasks: DeferredTasks) -> ProfileJob[Result]:
        def store_result(result: Result | str) -> None:
            del self._profile_jobs[item]
            self.store_results({item: result})

        compute_result = partial(self.compute_item, item, None)
        return ProfileJob(
            tasks, compute_result, store_result, lambda error: store_result(format_error(error))
        )

    def _compute_batch(self, items: list[int]) -> _Batch[Result]:
        results: _Batch[Result] = {}
        deadline = time.monotonic() + _MAX_BATCH_SECONDS
        for item in items:
            tasks: DeferredTasks = []
            try:
                results[item] = self.compute_item(item, tasks), tasks
            except Exception as error:  # an invalid column must not stop the others
                results[item] = format_error(error), []
            if time.monotonic() > deadline:
                break
        return results
