"""The number of threads or processes that a job may use."""

import os

# Login nodes are shared, and reading is I/O-bound well below this count.
MAX_WORKERS = 8


def get_worker_count() -> int:
    return min(os.process_cpu_count() or 1, MAX_WORKERS)
