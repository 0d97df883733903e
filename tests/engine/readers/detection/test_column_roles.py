import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from posterm.engine.errors import AmbiguityError, PostermError
from posterm.engine.model.chain import SamplingMethod, VariableRole

RNG = np.random.default_rng(0)
A, B = RNG.normal(size=(2, 1000))
CHI2 = A**2 + B**2


@pytest.fixture
def read_frame(tmp_path, read_single_run):
    def read_chain(columns, **options):
        pd.DataFrame(columns).to_csv(tmp_path / "fit.csv", index=False)
        return read_single_run(tmp_path / "fit.csv", **options)

    return read_chain


@pytest.fixture
def read_headerless(tmp_path, read_single_run):
    def read_chain(*columns, **options):
        np.savetxt(tmp_path / "fit.txt", np.column_stack(columns))
        return read_single_run(tmp_path / "fit.txt", **options)

    return read_chain


def list_names(chain):
    return [variable.name for variable in chain.variables]


@pytest.mark.parametrize("name", ["wt", "wgt", "mult", "log_w", "logW", "lnw"])
def test_weight_spellings_are_recognised(read_frame, name):
    weights = np.exp(-2 * (A - 1) ** 2)
    chain = read_frame({"a": A, name: np.log(weights) if name[0] == "l" else weights})
    assert_allclose(chain.weights, weights / weights.sum())


@pytest.mark.parametrize(
    ("name", "values"),
    [("weight", 70 + 5 * B), ("weight", B), ("w", np.exp(B)), ("log_w", 3 + B / 10)],
)
def test_ambiguous_weight_column_lists_both_interpretations(read_frame, name, values):
    with pytest.raises(AmbiguityError, match=f"--weights {name} if .* --weights none if"):
        read_frame({"a": A, name: values})
    assert list_names(read_frame({"a": A, name: values}, weights="none")) == ["a", name]


def test_negative_w_column_is_parameter(read_frame):
    assert list_names(read_frame({"w": B / 10 - 1, "a": A})) == ["w", "a"]


@pytest.mark.parametrize("sign", [1, -1])
def test_density_determines_sign_of_loglike(read_frame, sign):
    assert_allclose(read_frame({"a": A, "b": B, "loglike": sign * CHI2 / 2}).chi2, CHI2)


@pytest.mark.parametrize(("name", "factor"), [("log_prob", -0.5), ("score", 1), ("score", -0.5)])
def test_density_determines_convention_of_requested_column(read_frame, name, factor):
    chain = read_frame({"a": A, "b": B, name: factor * CHI2}, likelihood_column=name)
    assert_allclose(chain.chi2, CHI2)


@pytest.mark.parametrize(
    ("name", "values"), [("chi2", -CHI2), ("logL", 9 + RNG.normal(size=1000) / 10)]
)
def test_likelihood_name_contradicted_by_values_is_ambiguous(read_frame, name, values):
    with pytest.raises(AmbiguityError, match="--likelihood-column none"):
        read_frame({"a": A, "b": B, name: values})


def test_half_slope_does_not_distinguish_nll_from_informative_prior(read_frame):
    with pytest.raises(AmbiguityError, match="χ² under informative"):
        read_frame({"a": A, "b": B, "score": CHI2 / 2}, likelihood_column="score")


def test_linear_likelihood_is_rejected(read_frame):
    with pytest.raises(PostermError, match="appears to contain L"):
        read_frame({"a": A, "b": B, "L": np.exp(-CHI2 / 2)}, likelihood_column="L")


def test_normalised_column_of_any_name_is_weights(read_frame):
    weights = np.exp(B) / np.exp(B).sum()
    assert_allclose(read_frame({"a": A, "p": weights}).weights, weights)


def test_counts_with_zeros_and_booleans_are_variables(read_frame):
    chain = read_frame({"a": A, "count": RNG.poisson(0.5, 1000), "flag": B > 0})
    assert list_names(chain) == ["a", "count", "flag"]
    assert_array_equal(chain.column("flag"), B > 0)


def test_headerless_log_weights_are_rejected(read_headerless, nested_rows):
    weights, chi2, x, y = nested_rows.T
    with pytest.raises(PostermError, match="log weights"):
        read_headerless(x, y, np.log(weights) + 3, -chi2 / 2)


def test_index_and_step_roles_require_counter_values(read_frame):
    chain = read_frame({"a": A, "index": RNG.integers(1, 4, 1000), "step": B, "chain": B})
    assert list_names(chain) == ["a", "index", "step", "chain"]
    assert {variable.role for variable in chain.variables} == {VariableRole.SAMPLED}
    assert list_names(read_frame({"index": RNG.permutation(1000), "a": A})) == ["a"]


def test_stan_diagnostics_are_not_parameters(read_frame):
    chains = np.repeat([1, 2], 500)
    chain = read_frame(
        {".chain": chains, "mu": A, "stepsize__": chains / 4}
        | {"divergent__": (np.arange(1000) < 10).astype(int)}
    )
    assert chain.get_variable("stepsize__").role is VariableRole.BOOKKEEPING
    assert chain.divergent.sum() == 10


@pytest.mark.parametrize("order", [["variable", "draw"], ["draw", "variable"]])
def test_long_format_is_pivoted(read_frame, order):
    wide_frame = pd.DataFrame(
        {"chain": np.repeat([1, 2], 500), "draw": np.arange(1000), "a": A, "b": B}
    )
    long_frame = wide_frame.melt(["chain", "draw"]).sort_values(order)
    chain = read_frame(long_frame)
    assert (list_names(chain), len(chain.subchains)) == (["a", "b"], 2)
    assert_array_equal(chain.column("b"), B)
    with pytest.raises(PostermError, match="long format"):
        read_frame(long_frame[:-1])


@pytest.mark.parametrize("first_column", [A, 70 + A])
def test_headerless_table_without_possible_weights_is_all_variables(read_headerless, first_column):
    chain = read_headerless(first_column, B, B - A)
    assert (len(chain.variables), chain.chi2) == (3, None)
    assert_allclose(chain.weights, 1e-3)


@pytest.mark.parametrize("first_column", [np.abs(A), np.ones(1000), RNG.integers(1, 4, 1000)])
def test_headerless_table_with_possible_weights_is_ambiguous(read_headerless, first_column):
    columns = first_column, B, RNG.normal(size=1000)
    with pytest.raises(AmbiguityError, match=r"--reader table.*--reader multinest") as error_info:
        read_headerless(*columns)
    variable_counts = [
        len(read_headerless(*columns, **interpretation.options).variables)
        for interpretation in error_info.value.interpretations
    ]
    assert variable_counts[:2] == [3, 1]
    assert_array_equal(read_headerless(*columns, layout="superplot").chi2, B)


def test_paramnames_count_selects_layout(read_headerless, tmp_path):
    columns = np.abs(A), CHI2 / 2, A, B
    (tmp_path / "fit.paramnames").write_text("p\nq\nr\ns\n")
    assert list_names(read_headerless(*columns)) == ["p", "q", "r", "s"]
    (tmp_path / "fit.paramnames").write_text("a\nb\n")
    chain = read_headerless(*columns)
    assert (chain.format, list_names(chain), chain.chi2) == ("cosmomc", ["a", "b"], None)


def test_short_paramnames_gives_numbered_columns(read_headerless, tmp_path):
    (tmp_path / "fit.paramnames").write_text("b\n")
    assert list_names(read_headerless(np.ones(1000), CHI2 / 2, A, B)) == ["p2", "p3"]


def test_latin1_paramnames_is_rejected(read_headerless, tmp_path):
    (tmp_path / "fit.paramnames").write_bytes("µ\nb\n".encode("latin-1"))
    with pytest.raises(PostermError, match="not UTF-8"):
        read_headerless(np.ones(1000), CHI2 / 2, A, B)


def test_cooled_chain_is_not_detected_as_nested(read_headerless, tmp_path, make_markov_rows):
    rows = make_markov_rows(1000)
    (tmp_path / "fit.paramnames").write_text("x\ny\n")
    chain = read_headerless(np.exp(-rows[:, 1] / 2), *rows[:, 1:].T)
    assert (chain.format, chain.sampling, chain.chi2) == ("cosmomc", SamplingMethod.MCMC, None)


def test_unit_suffix_is_optional_in_name(tmp_path, read_single_run):
    np.savetxt(tmp_path / "a.txt", np.column_stack([A, B]), header="H0 [km/s/Mpc] Om")
    assert_array_equal(read_single_run(tmp_path / "a.txt").column("H0"), A)
