"""Prompt termination of posterm's worker processes, deferred while output files are written."""

import os
import signal
import threading
from typing import NoReturn

write_lock = threading.RLock()  # held while output files are written and renamed


def exit_process() -> NoReturn:
    """Exit without cleanup, as soon as no output file is being written."""
    with write_lock:
        os._exit(0)


def exit_on_signals() -> None:
    """Install handlers that exit on SIGTERM, SIGINT and SIGHUP. For worker processes only."""
    for number in signal.Signals:
        is_termination = number.name in ("SIGTERM", "SIGINT", "SIGHUP")  # Windows has no SIGHUP
        if is_termination and signal.getsignal(number) != signal.SIG_IGN:  # nohup sets SIG_IGN
            # A new thread, since the handler may interrupt the thread that holds `write_lock`.
            signal.signal(number, lambda *_: threading.Thread(target=exit_process).start())


def exit_with_parent() -> None:
    """Make a pool worker exit silently on a signal, or when its parent exits or is killed."""
    from multiprocessing import parent_process

    def wait_for_parent() -> None:
        if parent := parent_process():
            parent.join()
            exit_process()

    exit_on_signals()
    threading.Thread(target=wait_for_parent, daemon=True).start()
