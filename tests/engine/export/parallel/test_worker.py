import os
import pickle
import queue
import re
import signal
import subprocess
import sys
import threading
import time

import pytest

from posterm.engine.export.job import ExportJob, run_job
from posterm.engine.export.parallel.worker_client import ExportWorker
from posterm.engine.options.plot_spec import PlotSpec
from posterm.engine.util.atomic_write import get_temporary_path

TIMEOUT = 60  # seconds
FINAL_STATES = ("done", "failed", "cancelled")


class RecordingWorker(ExportWorker):
    def __init__(self):
        self.event_queue, self.events, self.threads = queue.Queue(), [], set()
        super().__init__(self.record_event)

    def record_event(self, event):
        self.threads.add(threading.current_thread())
        self.event_queue.put(event)

    def wait_for_state(self, job_id, *states):
        while not (
            matches := [
                event for event in self.events if event.job_id == job_id and event.state in states
            ]
        ):
            self.events.append(self.event_queue.get(timeout=TIMEOUT))
        return matches[0]


@pytest.fixture(scope="module")
def worker():
    worker = RecordingWorker()
    yield worker
    worker.close()


@pytest.fixture
def make_job(make_scene, tmp_path):
    return lambda name, page_count=1: ExportJob(
        [make_scene()] * page_count, PlotSpec(), tmp_path / name
    )


def has_exited(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] in ("", "Z")


def test_jobs_run_in_order_and_continue_after_failure(worker, make_job):
    failing_id, passing_id = (
        worker.submit(make_job("absent/a.pdf")),
        worker.submit(make_job("b.pdf")),
    )
    [path] = worker.wait_for_state(passing_id, *FINAL_STATES).paths
    assert re.search(
        "directory .*absent does not exist", worker.wait_for_state(failing_id, "failed").message
    )
    states = [event.state for event in worker.events if event.job_id == passing_id]
    assert list(dict.fromkeys(states)) == ["queued", "started", "progress", "done"]
    assert path.read_bytes() == run_job(make_job("in_process.pdf"))[0].read_bytes()
    assert worker.pending_job_ids == ()
    assert threading.current_thread() not in worker.threads


def test_cancel_writes_no_file_and_runs_next_job(worker, make_job, tmp_path):
    running_id, queued_id, last_id = (
        worker.submit(make_job(f"{page_count}.pdf", page_count)) for page_count in (2000, 2, 1)
    )
    worker.wait_for_state(running_id, "progress")
    assert worker.pending_job_ids == (running_id, queued_id, last_id)
    worker.cancel(queued_id)
    worker.cancel(running_id)
    states = [
        worker.wait_for_state(job_id, *FINAL_STATES).state
        for job_id in (running_id, queued_id, last_id)
    ]
    assert states == ["cancelled", "cancelled", "done"]
    assert [path.name for path in tmp_path.iterdir()] == ["1.pdf"]


def test_killed_process_is_reported_cleaned_up_and_restarted(worker, make_job, tmp_path):
    killed_id, next_id = worker.submit(make_job("a.pdf", 2000)), worker.submit(make_job("b.pdf"))
    worker.wait_for_state(killed_id, "progress")
    get_temporary_path(tmp_path / "a.pdf", worker.pid).touch()
    os.kill(worker.pid, signal.SIGKILL)
    assert "killed by signal 9" in worker.wait_for_state(killed_id, *FINAL_STATES).message
    assert worker.wait_for_state(next_id, *FINAL_STATES).state == "done"
    assert [path.name for path in tmp_path.iterdir()] == ["b.pdf"]


def test_close_terminates_process(make_job, tmp_path):
    worker = RecordingWorker()
    worker.wait_for_state(worker.submit(make_job("a.pdf", 2000)), "started")
    pid = worker.pid
    worker.close()
    assert has_exited(pid)
    assert not list(tmp_path.iterdir())


def test_process_exits_when_parent_is_killed(make_job, tmp_path):
    code = (
        "import pickle, sys, time\n"
        f"from {ExportWorker.__module__} import {ExportWorker.__name__} as Worker\n"
        "worker = Worker(lambda e: e.state == 'progress' and print(worker.pid, flush=True))\n"
        "worker.submit(pickle.load(sys.stdin.buffer)); time.sleep(60)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as parent:
        parent.stdin.write(pickle.dumps(make_job("a.pdf", 2000)))
        parent.stdin.close()
        pid = int(parent.stdout.readline())
        parent.kill()
    deadline = time.monotonic() + TIMEOUT
    while not has_exited(pid) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert has_exited(pid)
    assert not list(tmp_path.iterdir())
