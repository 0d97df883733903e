import numpy as np
import pytest
from numpy.testing import assert_allclose

from posterm.engine.errors import PostermError
from posterm.engine.model.chain import SamplingMethod, VariableRole


def test_cmdstan_reads_draws_diagnostics_and_log_lik(runs):
    chain = runs.read_chain(runs.write_cmdstan())
    element = chain.variables[1]
    assert (chain.format, chain.warmup_removed, chain.notes) == ("cmdstan", True, ())
    assert (element.name, element.label, element.vector) == ("m.2.1", "m[2,1]", "m")
    assert chain.get_variable("lp__").role is VariableRole.BOOKKEEPING
    assert np.flatnonzero(chain.divergent).tolist() == [20]
    assert np.flatnonzero(chain.max_depth_hit).tolist() == [7, 15, 23]
    assert_allclose(chain.chi2, -2 * runs.loglike)
    assert_allclose(chain.minus2_log_posterior, -2 * runs.log_posterior)


def test_cmdstan_lp_is_not_likelihood(runs):
    path = runs.write_cmdstan()
    path.write_text(path.read_text().replace("log_lik", "other"))
    assert runs.read_chain(path).chi2 is None


@pytest.mark.parametrize("is_marked", [True, False])
def test_cmdstan_drops_saved_warmup(runs, is_marked):
    path = runs.write_cmdstan(warmup_rows=10)
    if not is_marked:
        path.write_text(path.read_text().replace("Adaptation terminated", ""))
    assert_allclose(runs.read_chain(path).column("a"), runs.a[10:])


def test_cmdstan_rejects_run_in_warmup(runs):
    path = runs.write_cmdstan(warmup_rows=10)
    path.write_text(path.read_text().partition("# Adaptation")[0])
    with pytest.raises(PostermError, match="still warming up"):
        runs.read_chain(path)


def test_cmdstan_notes_missing_footer(runs):
    chain = runs.read_chain(runs.write_cmdstan(has_footer=False))
    assert (chain.row_count, chain.notes) == (24, ("Not finished: fit_1.csv.",))


@pytest.mark.parametrize(
    "pattern",
    ["fit_{}.csv", "fit{}.csv", "m-20240101120000_{}.csv", "m-202401011200-{}-5a3f2b.csv"],
)
def test_cmdstan_groups_numbered_files_unless_single_file(runs, pattern):
    first, _ = (runs.write_cmdstan(pattern.format(n)) for n in (1, 2))
    assert [(subchain.start, subchain.stop) for subchain in runs.read_chain(first).subchains] == [
        (0, 24),
        (24, 48),
    ]
    assert runs.read_chain(first, single_file=True).row_count == 24


def test_cmdstan_separates_other_models_and_timestamps(runs):
    runs.write_cmdstan("fit_2.csv", model="other")
    runs.write_cmdstan("m-20240101120002.csv")
    assert runs.read_chain(runs.write_cmdstan("fit_1.csv")).row_count == 24
    assert runs.read_chain(runs.write_cmdstan("m-20240101120001.csv")).row_count == 24


def test_cmdstan_drops_variational_mean_row(runs):
    chain = runs.read_chain(runs.write_cmdstan(method="variational"))
    assert_allclose(chain.column("a"), runs.a[1:])
    assert chain.sampling is SamplingMethod.DRAWS
    assert "approximation" in chain.notes[0]


def test_cmdstan_optimize_output_is_scan(runs):
    chain = runs.read_chain(runs.write_cmdstan(method="optimize"))
    assert (chain.sampling, chain.weights) == (SamplingMethod.SCAN, None)


@pytest.mark.parametrize(
    "template", ["fit_{id}_{kind}", "fit_{kind}_{id}", "fit-{kind}_{id}", "other{id}{kind}"]
)
def test_cmdstan_side_file_opens_its_run(runs, template):
    side_files = []
    for chain_id in (1, 2):
        runs.write_cmdstan(f"fit_{chain_id}.csv")
        header = f"# stan_version_major = 2\n# file = data.json\n# file = /out/fit_{chain_id}.csv\n"
        contents = {
            "diagnostic": header + "lp__,accept_stat__,a,p_a,g_a\n1,1,2,3,4\n2,1,3,4,5\n",
            "profile": "name,thread_id,total_time\nlik,1,0.01\n",
            "stdout": "Iteration: 1 / 2000 [  0%]  (Warmup)\n",
        }
        for kind, text in contents.items():
            name = template.format(id=chain_id, kind=kind) + (
                ".txt" if kind == "stdout" else ".csv"
            )
            path = runs.write_text(name, text)
            if name.startswith("fit") or kind == "diagnostic":
                side_files.append(path)
    for path in (runs.directory, *side_files):
        assert_allclose(runs.read_chain(path).column("a"), np.tile(runs.a, 2))


def test_cmdstan_sample_file_named_like_side_file_is_separate_run(runs):
    runs.write_cmdstan("fit.csv")
    assert runs.read_chain(runs.write_cmdstan("fit_profile.csv", warmup_rows=4)).row_count == 20
