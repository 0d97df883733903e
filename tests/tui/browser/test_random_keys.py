"""Seeded random key sequences."""

import random

import numpy as np
import pytest

from posterm.engine.errors import PostermError
from posterm.tui.screens.action_table import ACTIONS
from posterm.tui.state.browser_state import BrowserState
from posterm.tui.state.exports import ExportState
from posterm.tui.workers.plot_renderer import PlotRenderer

EXCLUDED_ACTIONS = ("quit", "add_chain")  # they exit, or traverse the file system
KEYS = [
    *(
        action.keys[0]
        for group in ACTIONS.values()
        for action in group
        if action.id not in EXCLUDED_ACTIONS
    ),
    *["escape"] * 12,
    *["j", "]", "space", "enter"] * 3,
    *["tab", "1", "backspace"],
]


def write_degenerate_table():
    values = np.random.default_rng(3).normal(size=(40, 3)) * [1, 1e-30, 0] + [0, 0, 2]
    values[::7, 0] = np.nan
    np.savetxt("table.csv", values, delimiter=",", header="u,v,w", comments="")
    return "table.csv"


@pytest.mark.parametrize("seed", range(4))
async def test_random_keys_raise_no_unexpected_error(
    run_browser, write_nested_run, write_stan_run, write_cosmomc_rows, monkeypatch, seed
):
    errors = []
    notify_error, apply_result = BrowserState.notify_error, PlotRenderer._apply_result

    def record_notified_error(state, error):
        errors.append(error)
        notify_error(state, error)

    def record_render_error(renderer, result):
        errors.append(result.error)
        apply_result(renderer, result)

    monkeypatch.setattr(BrowserState, "notify_error", record_notified_error)
    monkeypatch.setattr(PlotRenderer, "_apply_result", record_render_error)
    monkeypatch.setattr(ExportState, "add_request", lambda *_: None)
    paths_by_seed = [
        [write_nested_run(row_count=400)],
        [write_stan_run(row_count=60)],
        [write_cosmomc_rows(1, 200), write_nested_run(row_count=400)],
        [write_degenerate_table()],
    ]
    rng = random.Random(seed)
    async with run_browser(*paths_by_seed[seed % 4], size=(80, 24)) as driver:
        driver.app.main_screen.request_exit = lambda: None  # the palette can reach quit
        for _ in range(25):
            await driver.press_keys(*rng.choices(KEYS, k=6))
        await driver.press_keys(*["escape"] * 4)
        assert driver.app.main_screen.is_active
    for error in errors:
        if error and not isinstance(error, PostermError):
            raise error
