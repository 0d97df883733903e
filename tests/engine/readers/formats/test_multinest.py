import numpy as np
import pytest

from posterm.engine.errors import PostermError
from posterm.engine.model.chain import Evidence, SamplingMethod

STATS_TEXT = "Nested Sampling Global Log-Evidence    :   -0.55E+01  +/-    0.25E+00\n"


@pytest.fixture
def write_table(tmp_path, format_fortran_rows):
    def write_table(name, rows, has_node_column=False):
        text = format_fortran_rows(rows)
        (tmp_path / name).write_text(text.replace("\n", "   1\n") if has_node_column else text)
        return tmp_path / name

    return write_table


def test_multinest_reads_run_with_evidence(write_table, read_single_run, nested_rows, tmp_path):
    (tmp_path / "1-stats.dat").write_text(STATS_TEXT)
    chain = read_single_run(write_table("1-.txt", nested_rows))
    assert (chain.format, chain.sampling, chain.notes) == ("multinest", SamplingMethod.NESTED, ())
    assert chain.evidence == Evidence(-5.5, 0.25)
    assert [variable.name for variable in chain.variables] == ["p2", "p3"]
    np.testing.assert_array_equal(chain.chi2, nested_rows[:, 1])
    np.testing.assert_array_equal(chain.column("p3"), nested_rows[:, 3])


@pytest.mark.parametrize("factor", [1, 0.5, -0.5])
@pytest.mark.parametrize("order", ["as written", "shuffled", "thinned"])
def test_multinest_weights_determine_likelihood_convention(
    write_table, read_single_run, nested_rows, factor, order
):
    selections = {
        "shuffled": np.random.default_rng(0).permutation(600),
        "thinned": slice(0, 600, 7),
    }
    rows = nested_rows[selections.get(order, slice(None))]
    chain = read_single_run(write_table("run.txt", rows * [3, factor, 1, 1]))
    np.testing.assert_allclose(chain.chi2, rows[:, 1])
    assert len(chain.notes) == (factor != 1)


def test_multinest_density_determines_convention_unless_overridden(
    write_table, read_single_run, make_markov_rows
):
    rows = make_markov_rows(3000) * [1, -1, 1, 1]
    path = write_table("run.txt", rows)
    chain = read_single_run(path)
    assert (chain.min_chi2, chain.sampling) == (-2 * rows[:, 1].max(), SamplingMethod.MCMC)
    assert read_single_run(path, likelihood="chi2").min_chi2 == rows[:, 1].min()
    assert read_single_run(path, layout="superplot").min_chi2 == rows[:, 1].min()


def test_multinest_undetermined_convention_is_chi2_with_note(
    write_table, read_single_run, make_markov_rows
):
    rows = make_markov_rows(3000)
    rows[:, 1] = 2 * rows[:, 1] + np.random.default_rng(0).chisquare(4, len(rows))
    chain = read_single_run(write_table("run.txt", rows))
    assert chain.min_chi2 == rows[:, 1].min()
    assert "--likelihood nll" in chain.notes[0]


@pytest.mark.parametrize(("importance_log_z", "expected"), [(-5.4, -5.5), (-6.5, -6.5)])
def test_multinest_importance_evidence_replaces_contradicted_value(
    write_table, read_single_run, nested_rows, tmp_path, importance_log_z, expected
):
    line = f"Nested Importance Sampling Global Log-Evidence:  {importance_log_z}  +/-  0.05\n"
    (tmp_path / "1-stats.dat").write_text(STATS_TEXT + line)
    assert read_single_run(write_table("1-.txt", nested_rows)).evidence.log_z == expected


def test_multinest_finished_dead_points_need_no_live_points(
    write_table, read_single_run, nested_rows
):
    log_masses = -np.arange(1, 601) / 50
    rows = np.column_stack([nested_rows[:, 2:], -nested_rows[:, 1] / 2, log_masses])
    chain = read_single_run(write_table("runev.dat", rows, has_node_column=True))
    np.testing.assert_allclose(chain.weights, nested_rows[:, 0])


def test_multinest_equal_weights_file_has_loglike_last(write_table, read_single_run):
    chain = read_single_run(write_table("a_post_equal_weights.dat", [[1, 2, -3], [4, 5, -1]]))
    assert (chain.min_chi2, chain.weights.tolist(), len(chain.variables)) == (2, [0.5, 0.5], 2)


def test_multinest_weights_separate_modes_by_evidence(read_single_run, tmp_path):
    path = tmp_path / "a_post_separate.dat"
    path.write_text("\n\n0.5 1 -5\n0.5 2 -5\n\n\n1.0 3 5\n")
    with pytest.raises(PostermError, match=r"has 2 modes, but stats\.dat has 0 local evidences"):
        read_single_run(path)
    modes = "".join(f"Strictly Local Log-Evidence {np.log(z)} +/- NaN\n" for z in (3, 1))
    (tmp_path / "a_stats.dat").write_text(STATS_TEXT + modes)
    np.testing.assert_allclose(read_single_run(path).weights, [3 / 8, 3 / 8, 1 / 4])


@pytest.mark.parametrize(
    ("dead_suffix", "live_suffix", "births"),
    [("ev.dat", "phys_live.points", []), ("dead-birth.txt", "phys_live-birth.txt", [-1e300])],
)
def test_multinest_dead_and_live_points_cover_prior_volume(
    write_table, read_single_run, dead_suffix, live_suffix, births
):
    # Under a flat likelihood, 20 live points after 30 deaths hold exp(−30 / 20) of the mass.
    log_masses = np.log(np.sinh(1 / 20)) - np.arange(1, 31) / 20
    rows = [[i, -2, *births, mass] for i, mass in enumerate(log_masses)]
    path = write_table(
        f"run{dead_suffix}", [[-1, -1.7e308, *births, -1], *rows], has_node_column=True
    )
    with pytest.raises(PostermError, match=r"lacks its live points.*22% of the posterior"):
        read_single_run(path)
    live_path = write_table(
        f"run{live_suffix}", [[100 + i, -2, *births] for i in range(20)], has_node_column=True
    )
    chain = read_single_run(path)
    assert (chain.row_count, chain.chi2[0], chain.weights[0], chain.notes) == (51, np.inf, 0, ())
    assert chain.weights[31:].sum() == pytest.approx(np.exp(-1.5), rel=0.03)
    assert read_single_run(live_path).weights is None


def test_mismatched_header_is_rejected(read_single_run, tmp_path):
    (tmp_path / "a.txt").write_text("mass of star radius\n-1.5 2.5 3.5\n2.5 1.5 0.5\n")
    with pytest.raises(PostermError, match="does not name the 3 columns"):
        read_single_run(tmp_path / "a.txt")
