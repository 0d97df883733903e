"""The subprocess of an ExportWorker: reads jobs from stdin and responds on stdout, until EOF."""

import os
import pickle
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO

from posterm.engine.errors import PostermError
from posterm.engine.export import shutdown
from posterm.engine.render.private_api import enable_private_api

type _Request = tuple[str, bytes]  # the working directory and the pickled job


def main() -> None:
    shutdown.exit_on_signals()
    # Duplicate the pipes and redirect descriptors 0 and 1, so that no library or LaTeX uses them.
    requests, responses = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    request_queue: queue.SimpleQueue[_Request] = queue.SimpleQueue()
    threading.Thread(target=_read_requests, args=(requests, request_queue), daemon=True).start()
    _warm_up_renderer(is_idle=request_queue.empty)
    while True:
        _handle_request(*request_queue.get(), responses)


def _read_requests(requests: BinaryIO, request_queue: queue.SimpleQueue[_Request]) -> None:
    """Queue requests, and exit at EOF, which occurs however the parent process ends."""
    try:
        while True:
            request_queue.put(pickle.load(requests))
    finally:
        shutdown.exit_process()


def _warm_up_renderer(is_idle: Callable[[], bool]) -> None:
    """Import the renderer and, if `is_idle()`, load the fonts and the mathtext parser too."""
    enable_private_api()
    from posterm.engine.model.scene import Axis, Panel, Scene
    from posterm.engine.options.plot_spec import PlotSpec
    from posterm.engine.render.encode import encode_image

    if is_idle():
        scene = Scene("1d", (Panel(Axis("$x_0$ (m)", 0, 1), Axis("y", 0, 1)),))
        with suppress(PostermError):  # the first real job reports an error in the user's theme
            encode_image([scene], PlotSpec(), "pdf", lambda fraction: None)


def _handle_request(working_directory: str, pickled_job: bytes, responses: BinaryIO) -> None:
    from posterm.engine.export.job import (
        ExportJob,
        format_error,
        render_outputs,
        write_files_atomically,
    )

    def send_response(state: str, payload: object) -> None:
        try:
            pickle.dump((state, payload), responses)
            responses.flush()
        except OSError:
            shutdown.exit_process()

    try:
        os.chdir(working_directory)
        job: ExportJob = pickle.loads(pickled_job)
        contents = render_outputs(job, lambda fraction: send_response("progress", fraction))
        with shutdown.write_lock:  # a job whose files exist must not be reported as cancelled
            send_response("done", tuple(write_files_atomically(contents, job.exclusive_paths)))
    except Exception as error:
        send_response("failed", format_error(error))


if __name__ == "__main__":
    main()
