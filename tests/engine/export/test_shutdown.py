import subprocess
import sys

POOL_SCRIPT = """
import os, signal, time
from concurrent.futures import ProcessPoolExecutor
from posterm.engine.export.shutdown import exit_with_parent
signal.signal(signal.SIGHUP, signal.SIG_IGN)
pool = ProcessPoolExecutor(1, initializer=exit_with_parent)
print(pool.submit(signal.getsignal, signal.SIGHUP).result() == signal.SIG_IGN, flush=True)
pool.submit(time.sleep, 60)
os.kill(os.getpid(), signal.SIGKILL)
"""


def test_pool_worker_respects_nohup_and_exits_when_parent_is_killed():
    # The worker inherits the stdout pipe, so this returns only after the worker exits.
    process = subprocess.run([sys.executable, "-c", POOL_SCRIPT], capture_output=True, timeout=30)
    assert (process.returncode, process.stdout) == (-9, b"True\n")
