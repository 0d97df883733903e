import numpy as np
import pytest

from posterm.engine.errors import AmbiguityError

DIALOG_TITLE = "Which reading is right?"


@pytest.fixture
def ambiguous_path():
    np.savetxt("samples.txt", np.abs(np.random.default_rng(0).normal(size=(500, 3))))
    return "samples.txt"


@pytest.mark.parametrize(
    ("keys", "expected"), [(["enter"], ["p2", "p3", "p4"]), (["down", "enter"], ["p2"])]
)
async def test_ambiguity_dialog_opens_file_with_selected_interpretation(
    run_browser, ambiguous_path, keys, expected
):
    async with run_browser(ambiguous_path, wait=False) as driver:
        await driver.wait_for_text(DIALOG_TITLE)
        driver.send_keys(*keys)
        await driver.wait_until(lambda: driver.app.main_screen)
        assert [variable.name for variable in driver.state.chains[0].variables] == expected


async def test_ambiguity_dialog_applies_to_ambiguous_run_only(
    run_browser, ambiguous_path, write_nested_run
):
    async with run_browser(write_nested_run(), ambiguous_path, wait=False) as driver:
        await driver.wait_for_text(DIALOG_TITLE)
        driver.send_keys("enter")
        await driver.wait_until(lambda: driver.app.main_screen)
        assert [chain.source.spec.reader for chain in driver.state.chains] == [None, "table"]


async def test_ambiguity_dialog_exits_with_error_on_escape(run_browser, ambiguous_path):
    async with run_browser(ambiguous_path, wait=False) as driver:
        driver.send_keys("enter")  # type-ahead, which the dialog must discard
        await driver.wait_for_text(DIALOG_TITLE)
        driver.send_keys("escape")
        await driver.wait_until(lambda: driver.app.startup_error)
        assert isinstance(driver.app.startup_error, AmbiguityError)


async def test_ambiguity_dialog_opens_for_added_run(run_browser, ambiguous_path, write_nested_run):
    async with run_browser(write_nested_run()) as driver:
        await driver.press_keys("a")
        await driver.wait_for_text("samples.txt")
        await driver.press_keys(*"samples.txt", "enter")
        await driver.wait_for_text(DIALOG_TITLE)
        await driver.press_keys("enter")
        await driver.wait_until(lambda: len(driver.state.chains) == 2)
        assert len(driver.state.chains[1].variables) == 3
