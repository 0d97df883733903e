"""Runs the deferred profile-likelihood computations of every view, in one background thread."""

from collections import deque
from collections.abc import Callable, Iterable
from enum import IntEnum, auto
from functools import partial
from typing import Any

from posterm.tui.workers.task_queue import CoalescingTaskQueue, ErrorCallback, TaskCancelledError


class ProfileClient(IntEnum):
    """The views that submit jobs, in descending order of priority."""

    HEADER = auto()  # it needs only the fit, which the other views need too
    OVERVIEW = auto()  # the gallery or the summary table, which covers the plot
    PLOT = auto()
    PREVIEWS = auto()
    PREFETCH = auto()


class ProfileJob[Result]:
    """Runs `tasks`, and then `compute_result`. Another job can preempt it between two tasks.

    `compute_result` must defer nothing, so that the job ends even if the chain's cache has evicted
    the result of a task.
    """

    def __init__(
        self,
        tasks: Iterable[Callable[[], object]],
        compute_result: Callable[[], Result],
        on_result: Callable[[Result], object],
        on_error: ErrorCallback,
    ) -> None:
        self.remaining_tasks = deque(tasks)
        self.compute_result, self.on_result, self.on_error = compute_result, on_result, on_error


class ProfileWorker:
    def __init__(self, queue: CoalescingTaskQueue, plot_queue: CoalescingTaskQueue) -> None:
        self._queue, self._plot_queue = queue, plot_queue
        self._jobs: dict[ProfileClient, list[ProfileJob[Any]]] = {c: [] for c in ProfileClient}
        self._active_job: ProfileJob[Any] | None = None

    def set_jobs(self, client: ProfileClient, jobs: Iterable[ProfileJob[Any]]) -> None:
        """Replace the jobs of `client`. The callbacks of a dropped job are never called."""
        self._jobs[client] = list(jobs)
        self._activate_next_job()

    def _activate_next_job(self) -> None:
        job = next((job for jobs in self._jobs.values() for job in jobs), None)
        if job is self._active_job:
            return
        self._active_job = job
        if job:
            self._queue.submit(
                "job",
                partial(self._run_job, job),
                partial(self._finish_job, job, job.on_result),
                partial(self._finish_job, job, job.on_error),
            )

    def _run_job[Result](self, job: ProfileJob[Result]) -> Result:
        while True:
            self._plot_queue.wait_until_idle()
            if job is not self._active_job or self._queue.is_closed:
                raise TaskCancelledError
            if not job.remaining_tasks:
                return job.compute_result()
            job.remaining_tasks.popleft()()

    def _finish_job(
        self, job: ProfileJob[Any], callback: Callable[[Any], object], outcome: object
    ) -> None:
        jobs = next((jobs for jobs in self._jobs.values() if job in jobs), None)
        if jobs is None or isinstance(outcome, TaskCancelledError):
            return
        jobs.remove(job)
        try:
            callback(outcome)
        finally:
            self._activate_next_job()
