"""A background task queue in which a new task replaces the pending task with the same key."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

type Dispatcher = Callable[[Callable[[], object]], object]  # runs a callback on the UI thread
type ErrorCallback = Callable[[Exception], object]


class TaskCancelledError(Exception):
    """Raised inside a task to abort it once its result is no longer needed."""


class _QueuedTask(NamedTuple):
    function: Callable[[], Any]
    on_result: Callable[[Any], object]
    on_error: ErrorCallback


class CoalescingTaskQueue:
    """One thread, with at most one pending task per key. Keys run in order of arrival."""

    def __init__(self, dispatch: Dispatcher, on_error: ErrorCallback) -> None:
        self._dispatch = dispatch
        self._on_error = on_error
        self._pending_tasks: dict[object, _QueuedTask] = {}
        self._condition = threading.Condition()
        self._is_running = False
        self._undelivered_count = 0
        self.is_closed = False
        # A daemon thread, so that exiting never waits for a long computation.
        threading.Thread(target=self._run_tasks, daemon=True).start()

    @property
    def is_busy(self) -> bool:
        with self._condition:
            return bool(self._pending_tasks or self._is_running or self._undelivered_count)

    def submit[Result](
        self,
        key: object,
        function: Callable[[], Result],
        on_result: Callable[[Result], object],
        on_error: ErrorCallback | None = None,
    ) -> None:
        """Call `function` in the background, then `on_result` or `on_error` on the UI thread."""
        with self._condition:
            self._pending_tasks[key] = _QueuedTask(function, on_result, on_error or self._on_error)
            self._condition.notify_all()

    def clear(self) -> None:
        with self._condition:
            self._pending_tasks.clear()
            self._condition.notify_all()

    def wait_until_idle(self) -> None:
        """Block the calling worker, so that it does not compete with this queue for the GIL."""
        with self._condition:
            self._condition.wait_for(lambda: not (self._pending_tasks or self._is_running))

    def close(self) -> None:
        self.is_closed = True
        self.clear()

    def _run_tasks(self) -> None:
        while True:
            with self._condition:
                self._condition.wait_for(lambda: self._pending_tasks or self.is_closed)
                if self.is_closed:
                    return
                task = self._pending_tasks.pop(next(iter(self._pending_tasks)))
                self._is_running = True
            try:
                callback = partial(task.on_result, task.function())
            except Exception as error:
                callback = partial(task.on_error, error)
            with self._condition:
                self._is_running = False
                self._undelivered_count += 1
                self._condition.notify_all()
            if not self.is_closed:
                self._dispatch(partial(self._run_callback, callback))

    def _run_callback(self, callback: Callable[[], object]) -> None:
        try:
            if not self.is_closed:
                callback()
        except Exception as error:
            self._on_error(error)
        finally:
            with self._condition:
                self._undelivered_count -= 1
