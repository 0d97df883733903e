"""The rules of the data flow between state, actions and workers."""

import ast
import gc
import io
import os
import sys
from pathlib import Path

import posterm.tui
from posterm.tui.state import plot_state


async def test_key_presses_access_no_config_or_theme_file(
    run_browser, write_nested_run, monkeypatch
):
    accessed_paths = []

    def record_calls(function):
        def call_function(path=".", *args, **kwargs):
            accessed_paths.append(str(path))
            return function(path, *args, **kwargs)

        return call_function

    def list_config_accesses():
        config_directory = os.environ["POSTERM_CONFIG"]
        return [path for path in accessed_paths if config_directory in path or "/themes" in path]

    async with run_browser(write_nested_run()) as driver:
        monkeypatch.setattr(os, "stat", record_calls(os.stat))
        monkeypatch.setattr(os, "scandir", record_calls(os.scandir))
        monkeypatch.setattr(io, "open", record_calls(io.open))
        await driver.press_keys(*"jxj]+dcl", "escape", "u", "G", "D")
        assert driver.spec.y_limits
        assert list_config_accesses() == []
        plot_state.load_theme("slides")
        assert list_config_accesses()


async def test_theme_is_loaded_once_per_name_change(run_browser, write_nested_run, monkeypatch):
    loaded_names, load_theme = [], plot_state.load_theme
    monkeypatch.setattr(
        plot_state, "load_theme", lambda name: loaded_names.append(name) or load_theme(name)
    )
    async with run_browser(write_nested_run()) as driver:
        await driver.press_keys("j", "o")
        await driver.set_option("theme", "slides")
        await driver.press_keys("escape", "j", "+")
        assert driver.result.request.render_settings.theme.name == "slides"
    assert loaded_names == ["journal", "slides"]


async def test_app_leaves_interpreter_settings_unchanged(run_browser, write_nested_run):
    def get_settings():
        return gc.get_threshold(), gc.get_freeze_count() > 0, sys.getswitchinterval()

    expected = get_settings()
    async with run_browser(write_nested_run()):
        assert get_settings() == expected


def test_state_attributes_are_assigned_only_in_state_package():
    package_directory = Path(posterm.tui.__file__).parent
    assignments = [
        f"{path.name}: {ast.unparse(node)}"
        for package in ("actions", "screens", "widgets", "workers")
        for path in (package_directory / package).glob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Attribute | ast.Subscript)
        and not isinstance(node.ctx, ast.Load)
        and {"state", "_state", "model", "_model", "plot"} & set(ast.unparse(node.value).split("."))
    ]
    assert assignments == []
