import math
import os
import socket
import subprocess
import sys
from functools import partial

import pytest
from pypdf import PdfReader

from posterm.engine import build, load
from posterm.engine.errors import PostermError
from posterm.engine.export.job import ExportJob, run_job
from posterm.engine.export.multipage_pdf import render_multipage_pdf
from posterm.engine.export.parallel import pool
from posterm.engine.export.parallel.pool import run_tasks
from posterm.engine.options.plot_spec import PlotSpec


def collect_results(tasks, **options):
    return [
        (task.value, task.error)
        for task in sorted(run_tasks(tasks, **options), key=lambda task: task.index)
    ]


@pytest.mark.parametrize("max_workers", [1, 2])
def test_run_tasks_isolates_exception(max_workers):
    results = collect_results(
        [partial(math.sqrt, 4), partial(int, "x"), os.getpid], max_workers=max_workers
    )
    assert results[0] == (2, None)
    assert results[1][1].startswith("ValueError: invalid literal")
    assert (results[2][0] == os.getpid()) == (max_workers == 1)


def test_run_tasks_isolates_killed_process():
    """A new single-threaded process uses fork, so the tasks need not be picklable."""
    code = (
        "import os; from posterm.engine.export.parallel.pool import run_tasks\n"
        "tasks = [lambda n=n: os._exit(1) if n in (1, 6) else n for n in range(8)]\n"
        "results = sorted(run_tasks(tasks, max_workers=2), key=lambda task: task.index)\n"
        "print([task.value for task in results])"
    )
    if sys.platform != "linux":
        pytest.skip("only Linux forks")
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert output.strip() == "[0, None, 2, 3, 4, 5, None, 7]"


def test_multipage_pdf_keeps_order_and_omits_failed_pages_for_any_worker_count(
    make_scene, tmp_path
):
    builders = [partial(dict.get, {0: make_scene(title=f"page {n}")}, 0) for n in range(6)]
    builders[1] = partial(int, "x")
    builders[4] = partial(dict.get, {0: make_scene(title=4)}, 0)  # fails only when it is drawn
    for max_workers in (1, 2):
        content, pages = render_multipage_pdf(builders, PlotSpec(), max_workers=max_workers)
        (tmp_path / f"{max_workers}.pdf").write_bytes(content)
        assert [n for n, page in enumerate(pages) if page.error] == [1, 4]
    texts = [page.extract_text() for page in PdfReader(tmp_path / "2.pdf").pages]
    assert all(f"page {n}" in text for n, text in zip((0, 2, 3, 5), texts, strict=True))
    assert (tmp_path / "1.pdf").read_bytes() == (tmp_path / "2.pdf").read_bytes()


def test_multipage_pdf_is_empty_if_every_page_fails():
    content, [page] = render_multipage_pdf([partial(build, load({"a": [1, 2]}), x="b")], PlotSpec())
    assert "no variable 'b'" in page.error
    assert content == b""


def test_dask_output_matches_local_output(make_scene, tmp_path):
    distributed = pytest.importorskip("distributed")
    jobs = [
        ExportJob([make_scene()], PlotSpec(), tmp_path / name)
        for name in ("a.pdf", "a.doc", "b.pdf")
    ]
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        tasks = [*(partial(run_job, job) for job in jobs), os.getpid]
        first, failed, last, pid = collect_results(tasks, scheduler=cluster.scheduler_address)
    assert (first, last) == (([jobs[0].image_path], None), ([jobs[2].image_path], None))
    assert "expected the suffix" in failed[1]
    assert pid[0] != os.getpid()
    assert jobs[2].image_path.read_bytes() == run_job(jobs[0])[0].read_bytes()


def test_connection_error_names_scheduler(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(pool, "CONNECT_TIMEOUT", 0.2)
    with socket.socket() as unresponsive_socket:
        unresponsive_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unresponsive_socket.getsockname()[1]}"
        message = f"cannot connect to a Dask scheduler at {address}"
        with pytest.raises(PostermError, match=message):
            collect_results([os.getpid], scheduler=address)
