"""The export dialog's warnings, and name collisions during an export."""

import threading
from pathlib import Path

from posterm.engine.export import metadata
from posterm.tui.screens.export import ExportDialog
from posterm.tui.workers import export_queue


async def test_export_reports_failing_verdict_in_dialog_and_notification(
    run_browser, write_stan_run, monkeypatch
):
    threads = set()

    def record_thread(*arguments):
        threads.add(threading.current_thread())
        return metadata.find_failing_verdicts(*arguments)

    monkeypatch.setattr(export_queue, "find_failing_verdicts", record_thread)
    async with run_browser(write_stan_run(mu_offset=5)) as driver:
        await driver.press_keys("e")
        assert isinstance(driver.app.screen, ExportDialog)
        await driver.wait_until(lambda: "Not converged" in driver.text.partition("Recipe, to")[2])
        await driver.press_keys(*"f", "down", "down", "space", "enter")
        await driver.wait_for_text("Saved f.pdf, f.stats.txt. Not converged")
    assert Path("f.stats.txt").read_text(encoding="utf-8").count("Not converged") == 1
    assert threading.main_thread() not in threads


async def test_export_preserves_files_created_after_name_suggestion(
    run_browser, write_nested_run, monkeypatch
):
    def occupy_name(*_):
        if driver.state.exports.pending:
            Path("run_1d_a-2.pdf").write_text("second")
        return []

    async with run_browser(write_nested_run()) as driver:
        monkeypatch.setattr(export_queue, "find_failing_verdicts", occupy_name)
        await driver.press_keys("e")
        Path("run_1d_a.pdf").write_text("first")
        await driver.press_keys("down", "down", "down", "down", "space", "enter")
        await driver.wait_for_text("Saved run_1d_a-2-2.pdf")
        assert not driver.state.notification.is_error
    assert Path("run_1d_a.pdf").read_text() == "first"
    assert Path("run_1d_a-2.pdf").read_text() == "second"
    assert "output: run_1d_a-2-2.pdf" in Path("run_1d_a-2.yml").read_text()


async def test_overwrite_confirmation_names_foreign_file(run_browser, write_nested_run):
    foreign_path = write_nested_run("foreign")
    content = Path(foreign_path).read_bytes()
    async with run_browser(write_nested_run()) as driver:
        await driver.press_keys("R", *foreign_path, "enter")
        await driver.wait_for_text("posterm did not write foreign.txt")
        await driver.press_keys("n")
        assert Path(foreign_path).read_bytes() == content
        await driver.press_keys("enter", "y")
        await driver.wait_for_text("Saved foreign.txt")
