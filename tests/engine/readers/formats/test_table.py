import numpy as np
import pandas as pd
import pytest

from posterm.engine.errors import OptionError, PostermError
from posterm.engine.model.chain import SamplingMethod


@pytest.fixture
def read_csv_text(tmp_path, read_single_run):
    def read_csv_text(text, **options):
        (tmp_path / "fit.csv").write_text(text)
        return read_single_run(tmp_path / "fit.csv", **options)

    return read_csv_text


def get_names(chain):
    return [variable.name for variable in chain.variables]


def test_table_of_draws_has_equal_weights_and_no_notes(read_csv_text):
    chain = read_csv_text("w,beta[0],beta[1],w\n1,2,3,4\n5,6,7,8\n")
    assert (chain.name, chain.format, chain.chi2, chain.notes) == ("fit", "table", None, ())
    assert (get_names(chain), chain.weights.tolist()) == (
        ["w", "beta[0]", "beta[1]", "w_2"],
        [0.5] * 2,
    )
    assert len(chain.select_variables("beta")) == 2


@pytest.mark.parametrize(
    ("name", "min_chi2"),
    [("chi2", 1), ("-2lnL", 1), ("nll", 2), ("-log(L)", 2), ("log_likelihood", -6), ("logL", -6)],
)
def test_table_detects_unambiguous_role_names(read_csv_text, name, min_chi2):
    chain = read_csv_text(f"x,Weight,{name}\n0,1,3\n1,3,1\n")
    assert (chain.min_chi2, chain.weights.tolist(), get_names(chain)) == (
        min_chi2,
        [0.25, 0.75],
        ["x"],
    )
    assert chain.notes == ("Column Weight was taken as the weights.",)


def test_table_log_prob_is_not_likelihood(read_csv_text):
    chain = read_csv_text("x,log_prob\n0,-3\n1,-1\n")
    assert (chain.chi2, chain.best_row) == (None, 1)


def test_table_options_assign_column_roles(read_csv_text):
    text = "x,m,score,weight\n0,1,-3,70\n1,3,-1,80\n"
    chain = read_csv_text(text, weights="m", likelihood_column="score", likelihood="loglike")
    assert (chain.min_chi2, chain.weights.tolist(), chain.notes) == (2, [0.25, 0.75], ())
    assert get_names(chain) == ["x", "weight"]
    assert read_csv_text(text, weights="none").weights.tolist() == [0.5, 0.5]
    with pytest.raises(OptionError, match="did you mean score"):
        read_csv_text(text, likelihood_column="scor")


def test_table_does_not_guess_between_conflicting_columns(read_csv_text):
    assert read_csv_text("x,chi2,loglike\n0,4,-3\n1,2,-2\n").min_chi2 == 2
    assert read_csv_text("x,chi2,loglike\n0,4,-3\n1,2,-9\n").chi2 is None
    with pytest.raises(PostermError, match="--weights"):
        read_csv_text("x,weight,weights\n0,1,2\n")


def test_table_detects_nested_weights_under_any_name(tmp_path, read_single_run, nested_rows):
    np.savetxt(tmp_path / "a.txt", nested_rows, header="p fit x y")
    chain = read_single_run(tmp_path / "a.txt")
    np.testing.assert_allclose(chain.weights, nested_rows[:, 0])
    assert (get_names(chain), chain.min_chi2) == (["x", "y"], nested_rows[:, 1].min())


@pytest.mark.parametrize("chain_ids", ["0101", "abab"])
def test_table_chain_column_groups_interleaved_rows(read_csv_text, chain_ids):
    chain = read_csv_text(
        "chain,x\n" + "".join(f"{chain_id},{i}\n" for i, chain_id in enumerate(chain_ids))
    )
    assert (chain.sampling, chain.column("x").tolist()) == (SamplingMethod.MCMC, [0, 2, 1, 3])
    assert [subchain.stop for subchain in chain.subchains] == [2, 4]


def test_table_handles_pandas_index_numbered_header_and_text(read_csv_text):
    frame = pd.DataFrame({"x": [1.5, 2.5], "model": ["a b", "c,d"], "y": [3.5, None]})
    chain = read_csv_text(frame.to_csv())
    assert (get_names(chain), chain.notes) == (["x", "y"], ("Left out columns of text: model.",))
    for index in (True, False):
        chain = read_csv_text(pd.DataFrame([[1.5, 2.5], [3.5, 4.5]]).to_csv(index=index))
        assert (get_names(chain), chain.column("p2").tolist()) == (["p2", "p3"], [1.5, 3.5])


def test_table_handles_r_row_names(read_csv_text):
    chain = read_csv_text('"a b" "c"\n"1" 0.5 1.5\n"2" 2.5 3.5\n')
    assert (get_names(chain), chain.column("c").tolist()) == (["a b", "c"], [1.5, 3.5])


def test_table_handles_anesthetic_header_rows(read_csv_text):
    chain = read_csv_text(
        ",,x0,logL,nlive\nlabels,,$x_0$,$L$,$n$\n,weights,,,\n0,1,5,-2,9\n1,3,6,-1,9\n"
    )
    assert (chain.weights.tolist(), chain.min_chi2) == ([0.25, 0.75], 2)
    assert (chain.get_variable("x0").label, chain.sampling) == ("$x_0$", SamplingMethod.NESTED)


@pytest.mark.parametrize(
    ("name", "note_count"), [("chi2", 0), ("log_likelihood", 0), ("loglike", 1)]
)
def test_table_notes_only_ambiguous_likelihood_name(tmp_path, read_single_run, name, note_count):
    (tmp_path / "t.csv").write_text(f"a,{name}\n0.5,1.5\n0.25,2.5\n0.75,3.5\n")
    chain = read_single_run(tmp_path / "t.csv")
    assert (chain.chi2 is not None, len(chain.notes)) == (True, note_count)
