"""Opening, overlaying, diagnosing and following runs."""

from pathlib import Path

import emcee
import numpy as np

from posterm.engine.analysis.marginal import create_marginal
from posterm.engine.analysis.settings import VariableRef


def compute_mean(driver, name):
    return create_marginal(driver.state.chains[0], VariableRef(name)).mean


async def test_startup_fails_for_missing_file(run_browser):
    async with run_browser("missing.txt", wait=False) as driver:
        await driver.wait_until(lambda: driver.app.startup_error)
        assert "missing.txt" in str(driver.app.startup_error)


async def test_file_picker_reopens_after_invalid_file(run_browser, write_nested_run):
    write_nested_run()
    Path("empty.txt").touch()
    async with run_browser(wait=False) as driver:
        await driver.wait_for_text("run.txt")
        driver.send_keys(*"empty.txt", "enter")
        await driver.wait_for_text("is empty")
        await driver.wait_for_text("run.txt")
        driver.send_keys(*"run.txt", "enter")
        await driver.wait_for_text("Variables")
        assert driver.app.startup_error is None


async def test_chains_dialog_renames_and_hides_added_run(run_browser, write_nested_run):
    write_nested_run("other", shift=1)
    async with run_browser(write_nested_run()) as driver:
        await driver.press_keys("a", *"other.txt", "enter")
        await driver.wait_until(lambda: len(driver.result.request.chains) == 2)
        await driver.press_keys("C", "j", "r", *"shifted", "enter", "escape")
        assert "shifted" in driver.result.frame.to_text()
        await driver.press_keys("C", "space", "j", "space")
        await driver.wait_for_text("At least one chain must be visible")
        assert [panel_data.chain for panel_data in driver.panel.numbers] == ["shifted"]
        await driver.press_keys("escape", "u", "u", "u")
        assert [chain.name for chain in driver.state.chains] == ["run"]


async def test_excluding_unconverged_subchain_clears_flags(run_browser, write_stan_run):
    async with run_browser(write_stan_run(mu_offset=5, row_count=500)) as driver:
        assert "Not converged" in driver.text.splitlines()[1]
        assert "!" in driver.text.splitlines()[3].split("││")[0]
        initial_upper_limit = driver.panel.x.upper
        await driver.press_keys("C", "end", "space", "escape")
        assert "✓ Converged" in driver.text.splitlines()[1]
        assert "!" not in driver.text.splitlines()[3].split("││")[0]
        assert driver.panel.x.upper < initial_upper_limit - 2


async def test_burn_in_keys_update_plot(run_browser, write_cosmomc_rows, write_nested_run):
    write_cosmomc_rows(1, 200, offset=20)
    async with run_browser(write_cosmomc_rows(1, 800), load_options={"burn_in": 0}) as driver:
        assert driver.panel.x.upper > 20
        await driver.press_keys("b", "b", "b", "b")
        await driver.wait_for_text("20%")
        assert abs(compute_mean(driver, "a")) < 0.2
        assert driver.panel.x.upper < 6
        await driver.press_keys("B")
        assert compute_mean(driver, "a") > 1
    async with run_browser(write_nested_run()) as driver:
        await driver.press_keys("b")
        await driver.wait_for_text("Burn-in applies only")


async def test_header_shows_evidence_and_bayes_factor(run_browser, write_nested_run):
    for root, log_z in (("one", -10), ("two", -16)):
        write_nested_run(root)
        line = f"Nested Sampling Global Log-Evidence           :   {log_z}.0  +/-    0.1\n"
        Path(f"{root}stats.dat").write_text(line)
        Path(f"{root}.paramnames").unlink()
    async with run_browser("one.txt", "two.txt") as driver:
        assert "ln Z = −10.00 ± 0.10" in driver.text
        assert "ln B = 6.00 ± 0.14 for one over two" in driver.text


async def test_follow_preserves_view_for_text_chain(run_browser, write_cosmomc_rows):
    async def wait_for_row_count(row_count):
        await driver.wait_until(
            lambda: driver.worker_group.poll_runs() or f"{row_count} samples" in driver.text
        )
        await driver.wait_until_idle()

    async with run_browser(write_cosmomc_rows(1, 300)) as driver:
        await driver.press_keys("x", "j", "+", "F")
        spec = driver.spec
        write_cosmomc_rows(1, 100)
        with Path("mc_1.txt").open("a") as file:
            file.write("   1.0000000E+00   2.1")
        await wait_for_row_count(400)
        Path("mc_1.txt").rename("moved")
        await driver.wait_until(
            lambda: driver.worker_group.poll_runs() or "waiting for the files" in driver.text
        )
        write_cosmomc_rows(2, 250)
        Path("moved").rename("mc_1.txt")
        await wait_for_row_count(650)
        assert driver.spec == spec
        assert driver.result.request.chains[0].row_count == 650


async def test_follow_reads_new_emcee_steps(run_browser):
    backend = emcee.backends.HDFBackend("run.h5")
    sampler = emcee.EnsembleSampler(8, 2, lambda p: -(p @ p) / 2, backend=backend)
    sampler.run_mcmc(np.random.default_rng(0).normal(size=(8, 2)), 15)
    async with run_browser("run.h5", follow=True) as driver:
        assert "120 samples" in driver.text
        driver.state.runs.set_following(False)  # HDF5 lets one process open a file in only one mode
        await driver.wait_until_idle()
        sampler.run_mcmc(None, 10)
        driver.state.runs.set_following(True)
        await driver.wait_for_text("200 samples")
