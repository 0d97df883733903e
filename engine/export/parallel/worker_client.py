"""Exports in a long-lived subprocess, so that the caller never blocks on matplotlib.

multiprocessing cannot start inside a running Textual app, and a thread would stall its screen.
"""

import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from posterm.engine.util.atomic_write import get_temporary_path
from posterm.engine.util.process_tuning import DEFAULT_ENVIRONMENT

if TYPE_CHECKING:
    from posterm.engine.export.job import ExportJob

type JobState = Literal["queued", "started", "progress", "done", "failed", "cancelled"]

_TERMINATION_TIMEOUT = 2.0  # seconds between SIGTERM and SIGKILL
_MAX_STDERR_LENGTH = 200  # characters quoted in an error message


@dataclass(frozen=True)
class ExportEvent:
    """A change in the state of a submitted job."""

    job_id: int
    state: JobState
    fraction: float = 0.0
    paths: tuple[Path, ...] = ()  # set if the state is "done"
    message: str = ""  # set if the state is "failed"


class _WorkerProcess:
    """The worker subprocess and its pipes."""

    def __init__(self) -> None:
        self._stderr_file = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `reap`)
        self._popen = subprocess.Popen(
            [sys.executable, "-P", "-m", "posterm.engine.export.parallel.worker_main"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr_file,
            env={**DEFAULT_ENVIRONMENT, **os.environ},
            start_new_session=True,  # detach from the terminal and its signals
        )
        assert self._popen.stdin is not None
        assert self._popen.stdout is not None
        self._requests, self._responses = self._popen.stdin, self._popen.stdout
        self.pid = self._popen.pid
        self._is_stopping = False

    @property
    def is_usable(self) -> bool:
        return not self._is_stopping and self._popen.poll() is None

    def send_job(self, working_directory: Path, pickled_job: bytes) -> None:
        with suppress(OSError):  # `receive_response` reports a dead process
            pickle.dump((str(working_directory), pickled_job), self._requests)
            self._requests.flush()

    def receive_response(self) -> tuple[str, object]:
        """Block for the next (state, payload) response. The state is "dead" at EOF."""
        try:
            state, payload = pickle.load(self._responses)
        except EOFError, pickle.UnpicklingError:
            return "dead", None
        return state, payload

    def terminate(self) -> None:
        self._is_stopping = True
        self._popen.terminate()
        kill_timer = threading.Timer(_TERMINATION_TIMEOUT, self._popen.kill)
        kill_timer.daemon = True
        kill_timer.start()

    def reap(self) -> str:
        """Terminate the subprocess, close its pipes and return a description of its exit status."""
        self.terminate()
        exit_status = self._popen.wait()
        self._stderr_file.seek(0)
        stderr_tail = self._stderr_file.read().decode(errors="replace").strip().rpartition("\n")[2]
        for file in (self._requests, self._responses, self._stderr_file):
            with suppress(OSError):
                file.close()
        if exit_status < 0:
            return f"was killed by signal {-exit_status}"
        return f"crashed: {stderr_tail[:_MAX_STDERR_LENGTH]}" if exit_status else "was stopped"


class ExportWorker:
    """Runs jobs in submission order. `on_event` is always called from a background thread."""

    def __init__(self, on_event: Callable[[ExportEvent], object]) -> None:
        self._on_event = on_event
        self._events: queue.SimpleQueue[ExportEvent | None] = queue.SimpleQueue()
        self._condition = threading.Condition()
        self._job_ids = count(1)
        self._queued_jobs: dict[int, tuple[ExportJob, Path]] = {}
        self._running_job_id: int | None = None
        self._cancelled_job_id: int | None = None
        self._process: _WorkerProcess | None = None
        self._job_thread: threading.Thread | None = None
        self._is_closed = False

    @property
    def pending_job_ids(self) -> tuple[int, ...]:
        """The id of the running job, then those of the queued jobs."""
        with self._condition:
            return (*([self._running_job_id] if self._running_job_id else []), *self._queued_jobs)

    @property
    def pid(self) -> int | None:
        process = self._process
        return process.pid if process else None

    def start(self) -> None:
        """Start the subprocess, so that it can warm up. `submit` calls this too."""
        with self._condition:
            if self._job_thread is None and not self._is_closed:
                self._job_thread = threading.Thread(
                    target=self._run_jobs, name="export", daemon=True
                )
                self._job_thread.start()
                threading.Thread(
                    target=self._dispatch_events, name="export events", daemon=True
                ).start()

    def submit(self, job: ExportJob) -> int:
        """Queue `job` and return its id."""
        with self._condition:
            if self._is_closed:
                raise RuntimeError("cannot submit a job after close()")
            job_id = next(self._job_ids)
            self._queued_jobs[job_id] = job, Path.cwd()
            self._events.put(ExportEvent(job_id, "queued"))
            self._condition.notify()
        self.start()
        return job_id

    def cancel(self, job_id: int) -> None:
        """Cancel a queued or running job. A finished job is unaffected."""
        with self._condition:
            if self._queued_jobs.pop(job_id, None):
                self._events.put(ExportEvent(job_id, "cancelled"))
            elif job_id == self._running_job_id:
                self._cancelled_job_id = job_id
                if self._process:
                    self._process.terminate()

    def close(self) -> None:
        """Cancel every pending job and terminate the subprocess. No further event is sent."""
        with self._condition:
            self._is_closed = True
            for job_id in self.pending_job_ids:
                self.cancel(job_id)
            self._condition.notify()
        self._events.put(None)
        if self._job_thread:
            self._job_thread.join()

    def _dispatch_events(self) -> None:
        while (event := self._events.get()) and not self._is_closed:
            self._on_event(event)

    def _run_jobs(self) -> None:
        while not self._is_closed:
            with suppress(OSError):  # the next job retries, and reports the error
                self._ensure_process()
            with self._condition:
                self._condition.wait_for(lambda: self._queued_jobs or self._is_closed)
                if self._is_closed:
                    break
                job_id = self._running_job_id = next(iter(self._queued_jobs))
                job, working_directory = self._queued_jobs.pop(job_id)
                self._events.put(ExportEvent(job_id, "started"))
            try:
                final_event = self._run_job(job_id, job, working_directory)
            except (OSError, pickle.PicklingError, TypeError, AttributeError) as error:
                final_event = ExportEvent(
                    job_id, "failed", message=f"cannot start the export: {error}"
                )
            with self._condition:
                self._running_job_id = None
                self._events.put(final_event)
        if self._process:
            self._process.reap()

    def _ensure_process(self) -> _WorkerProcess:
        if self._process and not self._process.is_usable:
            self._process.reap()
            self._process = None
        if self._process is None:
            self._process = _WorkerProcess()
        return self._process

    def _run_job(self, job_id: int, job: ExportJob, working_directory: Path) -> ExportEvent:
        process = self._ensure_process()
        if self._cancelled_job_id == job_id:
            return ExportEvent(job_id, "cancelled")
        process.send_job(working_directory, pickle.dumps(job, pickle.HIGHEST_PROTOCOL))
        state, payload = process.receive_response()
        while isinstance(payload, float):
            self._events.put(ExportEvent(job_id, "progress", payload))
            state, payload = process.receive_response()
        if state == "done":
            assert isinstance(payload, tuple)
            return ExportEvent(job_id, "done", 1.0, payload)
        if state == "failed":
            return ExportEvent(job_id, "failed", message=str(payload))
        exit_description, self._process = process.reap(), None
        for path in job.output_paths:
            with suppress(OSError):
                get_temporary_path((working_directory / path).resolve(), process.pid).unlink()
        if self._cancelled_job_id == job_id:
            return ExportEvent(job_id, "cancelled")
        return ExportEvent(
            job_id, "failed", message=f"the export process {exit_description}; restarting it"
        )
