"""Parallel execution of export tasks, in a local process pool or on a Dask cluster."""

import multiprocessing
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

from posterm.engine.errors import PostermError
from posterm.engine.export import shutdown
from posterm.engine.export.job import format_error
from posterm.engine.render.private_api import enable_private_api
from posterm.engine.util.cpu_count import get_worker_count
from posterm.engine.util.process_tuning import reuse_freed_memory

CONNECT_TIMEOUT = 10  # seconds

# Set in each forked worker, so that the tasks need not be pickled.
_inherited_tasks: list[Callable[[], Any]] = []


@dataclass(frozen=True)
class TaskResult[T]:
    index: int  # of the task
    value: T | None = None
    error: str | None = None  # one line


def run_tasks[T](
    tasks: Sequence[Callable[[], T]],
    *,
    scheduler: str | None = None,
    max_workers: int | None = None,
) -> Iterator[TaskResult[T]]:
    """Yield the result of each of `tasks`, in order of completion.

    A task that raises an exception or kills its process does not affect the others. Tasks and
    their values must be picklable. With a Dask `scheduler`, tasks must use absolute paths.
    """
    if scheduler:
        return _run_on_dask(tasks, scheduler)
    worker_count = min(max_workers or get_worker_count(), len(tasks))
    if worker_count <= 1:
        return (_run_task(index, task) for index, task in enumerate(tasks))
    return _run_in_pool(tasks, range(len(tasks)), worker_count)


def _run_task[T](index: int, task: Callable[[], T]) -> TaskResult[T]:
    try:
        return TaskResult(index, task())
    except Exception as error:
        return TaskResult(index, error=format_error(error))


def _run_in_pool[T](
    tasks: Sequence[Callable[[], T]], indices: Sequence[int], worker_count: int
) -> Iterator[TaskResult[T]]:
    # Forked workers inherit matplotlib and the loaded chains, but forking needs a single thread.
    use_fork = sys.platform == "linux" and threading.active_count() == 1
    if use_fork:
        import_module("posterm.engine.render.encode")
    context = multiprocessing.get_context("fork" if use_fork else "spawn")
    pool = ProcessPoolExecutor(
        worker_count, context, _initialise_worker, (tasks if use_fork else (),)
    )
    unfinished_indices = []
    try:
        index_by_future = {
            pool.submit(
                _run_task, index, partial(_call_inherited_task, index) if use_fork else tasks[index]
            ): index
            for index in indices
        }
        for future in as_completed(index_by_future):
            try:
                yield future.result()
            except BrokenProcessPool:
                unfinished_indices.append(index_by_future[future])
            except Exception as error:
                yield TaskResult(index_by_future[future], error=format_error(error))
    finally:
        pool.shutdown(cancel_futures=True)
    if unfinished_indices and len(indices) == 1:
        message = "the worker process was killed, possibly because it ran out of memory"
        yield TaskResult(unfinished_indices[0], error=message)
    elif unfinished_indices:
        # A broken pool does not identify the task that broke it. Only the first `worker_count`
        # unfinished tasks can have been running, so each of those is retried in isolation.
        unfinished_indices.sort()
        for index in unfinished_indices[:worker_count]:
            yield from _run_in_pool(tasks, [index], 1)
        if remaining_indices := unfinished_indices[worker_count:]:
            yield from _run_in_pool(tasks, remaining_indices, worker_count)


def _initialise_worker(tasks: Sequence[Callable[[], object]]) -> None:
    _inherited_tasks[:] = tasks
    reuse_freed_memory()
    enable_private_api()
    shutdown.exit_with_parent()


def _call_inherited_task(index: int) -> Any:
    return _inherited_tasks[index]()


def _run_on_dask[T](tasks: Sequence[Callable[[], T]], scheduler: str) -> Iterator[TaskResult[T]]:
    try:
        from distributed import Client
    except ImportError:
        raise PostermError("--scheduler requires Dask: pip install 'posterm[dask]'") from None
    try:
        client = Client(scheduler, timeout=CONNECT_TIMEOUT, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        reason = str(error).partition("\n")[0]
        raise PostermError(f"cannot connect to a Dask scheduler at {scheduler}: {reason}") from None
    with client:
        executor = client.get_executor(pure=False)
        index_by_future = {
            executor.submit(partial(_run_task, index, task)): index
            for index, task in enumerate(tasks)
        }
        for future in as_completed(index_by_future):
            try:
                yield future.result()
            except Exception as error:
                yield TaskResult(index_by_future[future], error=format_error(error))
