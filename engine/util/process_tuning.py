"""Process-wide performance settings: native threads, the garbage collector and the allocator.

Only the commands' entry points and posterm's own subprocesses may change them. Library
calls share their process with the caller. This module must not import numpy.
"""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

DEFAULT_ENVIRONMENT = {
    # The matrices are small and posterm runs its own threads, so BLAS threads only slow start-up.
    "OPENBLAS_NUM_THREADS": "1",
    # Importing pyarrow would start a jemalloc thread, and batch exports fork after loading.
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
}

# Imports allocate many objects and little garbage; collecting among them adds 3–5% to a command.
_GC_THRESHOLD = 700_000
_INTERACTIVE_GC_THRESHOLD = 20_000
_GIL_SWITCH_SECONDS = 0.001
_MMAP_THRESHOLD_BYTES = 30 * 2**20  # just below the maximum of glibc's dynamic mmap threshold


@contextmanager
def tune_command_process() -> Iterator[None]:
    """Apply every setting for the rest of the process. Enter it before numpy is imported."""
    for name, value in DEFAULT_ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    gc.set_threshold(_GC_THRESHOLD)
    reuse_freed_memory()
    try:
        yield
    finally:
        gc.freeze()  # skips the full collection at interpreter shutdown


def collect_deferred_garbage() -> None:
    """Collect the youngest generation, only if `tune_command_process` has deferred collection."""
    if gc.get_threshold()[0] == _GC_THRESHOLD:
        gc.collect(0)


def shorten_gil_switch_interval() -> None:
    """Make a computing thread yield to the browser's key handling sooner."""
    sys.setswitchinterval(_GIL_SWITCH_SECONDS)


def shorten_gc_pauses() -> None:
    """Exempt existing objects and collect often, so that no collection delays a key."""
    gc.freeze()
    gc.set_threshold(_INTERACTIVE_GC_THRESHOLD)


def reuse_freed_memory() -> None:
    """Make glibc recycle the memory of temporary arrays instead of unmapping it.

    Freeing a mapped block raises the mmap threshold to the size of that block. Without this, page
    faults take as long as parsing, and a fifth of the time of the statistics.
    """
    bytes(_MMAP_THRESHOLD_BYTES)  # calloc and free; no page is touched
