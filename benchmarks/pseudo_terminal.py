"""Run a program in a pseudo-terminal, and emulate its screen with pyte."""

import codecs
import fcntl
import os
import select
import signal
import struct
import subprocess
import termios
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import pyte


class PseudoTerminal:
    def __init__(
        self,
        command: Sequence[str],
        size: tuple[int, int] = (120, 40),
        working_directory: Path | None = None,
        environment: Mapping[str, str] | None = None,
        background: str = "0000/0000/0000",
    ) -> None:
        self.screen = pyte.Screen(*size)
        self.raw_output = bytearray()
        self._pending_output: deque[tuple[float, bytes]] = deque()  # not yet fed to the emulator
        self.replies_enabled = True  # False delays replies to queries, as a slow connection would
        self._pending_replies = b""
        self._background = background
        self._stream = pyte.Stream(self.screen)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._master, slave = os.openpty()
        self.resize(*size)
        defaults = {"TERM": "xterm-256color", "COLORTERM": "truecolor", "LC_ALL": "C.UTF-8"}
        inherited = {
            name: value
            for name, value in os.environ.items()
            if name not in ("COLUMNS", "LINES", "NO_COLOR")
        }
        self.start_time = time.perf_counter()
        self.process = subprocess.Popen(
            command,
            stdin=slave,
            stdout=slave,
            stderr=slave,
            cwd=working_directory,
            env={**inherited, **defaults, **(environment or {})},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)

    @property
    def text(self) -> str:
        for _ in self.replay_output():
            pass
        return "\n".join(self.screen.display)

    def replay_output(self) -> Iterator[float]:
        """Feed each pending chunk of output to the emulator, and yield its arrival time.

        This is deferred because the emulator is slower than the program under test.
        """
        while self._pending_output:
            timestamp, chunk = self._pending_output.popleft()
            self._stream.feed(self._decoder.decode(chunk))
            yield timestamp

    def send_keys(self, keys: str) -> None:
        os.write(self._master, keys.encode())

    def resize(self, columns: int, rows: int) -> None:
        self.screen.resize(rows, columns)
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def read_output(self, timeout: float) -> bool:
        """Return whether output arrives within `timeout` seconds; reply to its queries."""
        chunk = b""
        if select.select([self._master], [], [], timeout)[0]:
            try:
                chunk = os.read(self._master, 1 << 16)
            except OSError:  # the program has exited
                return False
            self._pending_output.append((time.perf_counter(), chunk))
            self.raw_output += chunk
        if b"\x1b]11;?" in chunk:
            self._pending_replies += f"\x1b]11;rgb:{self._background}\x1b\\".encode()
        self._pending_replies += b"\x1b[5;5R" * chunk.count(b"\x1b[6n")
        if self.replies_enabled and self._pending_replies:
            os.write(self._master, self._pending_replies)
            self._pending_replies = b""
        return bool(chunk)

    def wait_until(self, condition: Callable[[], object], timeout: float = 120) -> None:
        deadline = time.monotonic() + timeout
        while not condition():
            if time.monotonic() > deadline:
                raise TimeoutError(self.text)
            self.read_output(0.02)

    def wait_until_idle(self, seconds: float) -> None:
        while self.read_output(seconds):
            pass

    def hang_up(self) -> None:
        if self._master >= 0:
            os.close(self._master)
            self._master = -1

    def close(self) -> None:
        self.hang_up()
        try:
            self.process.wait(30)
        except subprocess.TimeoutExpired:
            os.killpg(self.process.pid, signal.SIGKILL)
            raise
