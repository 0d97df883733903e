import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from posterm.engine.analysis.profile.objective import get_objective

A, B, C = np.random.default_rng(0).normal([[1], [5], [3]], [[0.3], [1], [0.5]], (3, 300))
CHI2 = ((A - 1) / 0.4) ** 2 + (B - 5) ** 2 + 7
A_TERM, JOINT_TERM = ((A - 0.5) / 2) ** 2, ((B + 1.6 * C - 9.5) / 3) ** 2
NORMAL_PRIOR = {"dist": "norm", "loc": 0.5, "scale": 2}


def write_cobaya(runs, terms, prior=NORMAL_PRIOR, temperature=1, **settings):
    """Write a run with one prior column for each of `terms`, which are values of −2 ln(prior)."""
    priors = {f"minuslogprior__{name}": term / 2 + 1.3 for name, term in terms.items()}
    total = sum(priors.values())
    columns = {"weight": 1, "minuslogpost": (total + CHI2 / 2) / temperature}
    columns |= {"a": A, "b": B, "c": C, "minuslogprior": total, **priors}
    columns |= {"chi2": CHI2, "chi2__toy": CHI2}
    uniform = {"prior": {"min": -20, "max": 20}}
    parameters = {"a": {"prior": prior}, "b": uniform, "c": uniform} | settings.pop("params", {})
    runs.write_text("run.updated.yaml", json.dumps({"params": parameters} | settings))
    return runs.write_text(
        "run.1.txt", f"# {' '.join(columns)}\n" + runs.format_rows(*columns.values())
    )


def write_cosmomc(runs, prior_chi2, temperature=1):
    tempered = (CHI2 + prior_chi2) / temperature
    runs.write_text("run.paramnames", "a\nb\nc\nchi2_toy*\nchi2_prior*\n")
    runs.write_text("run.inputparams", f"temperature = {temperature}\n")
    return runs.write_text(
        "run_1.txt", runs.format_rows(1, tempered / 2, A, B, C, CHI2, tempered - CHI2)
    )


def assert_constraints_equal(chain, expected):
    assert_allclose(get_objective(chain).chi2 - chain.chi2, expected, atol=1e-5)


@pytest.mark.parametrize("temperature", [1, 3])
@pytest.mark.parametrize(
    "prior", [NORMAL_PRIOR, NORMAL_PRIOR | {"dist": "truncnorm", "min": -4, "max": 4}]
)
def test_cobaya_declared_prior_is_read(runs, prior, temperature):
    chain = runs.read_chain(write_cobaya(runs, {"0": A_TERM}, prior, temperature))
    assert [v.gaussian_prior for v in chain.variables[:3]] == [(0.5, 2), None, None]
    assert_allclose(chain.chi2, CHI2)


@pytest.mark.parametrize("other_term", [0, 2 * np.log(B), np.abs(B - 5)])
def test_cobaya_prior_is_verified_beside_non_gaussian_priors(runs, other_term):
    chain = runs.read_chain(write_cobaya(runs, {"0": A_TERM + other_term}))
    assert_constraints_equal(chain, A_TERM)
    assert chain.unusable_priors == ()


@pytest.mark.parametrize("stored_term", [0 * A, 4 * A_TERM + 2 * np.log(B)])
def test_cobaya_prior_that_the_column_contradicts_is_omitted(runs, stored_term):
    parameters = {"c": {"prior": {"dist": "norm", "loc": 3}}}
    path = write_cobaya(runs, {"0": stored_term + (C - 3) ** 2}, params=parameters)
    chain = runs.read_chain(path)
    assert_constraints_equal(chain, (C - 3) ** 2)
    assert chain.unusable_priors == ("a",)


@pytest.mark.parametrize("has_yaml", [True, False])
def test_cobaya_external_quadratic_prior_loses_its_normalisation(runs, has_yaml):
    path = write_cobaya(runs, {"0": A_TERM, "SZ": JOINT_TERM, "wall": 0 * A})
    if not has_yaml:
        path.with_name("run.updated.yaml").unlink()
    chain = runs.read_chain(path)
    assert_constraints_equal(chain, A_TERM + JOINT_TERM)
    assert [(p.name, p.variable_indices) for p in chain.stored_priors] == [("(b, c)", (3, 4))]
    assert chain.unusable_priors == ()


def test_cobaya_external_prior_on_one_parameter_is_its_own_prior(runs):
    chain = runs.read_chain(write_cobaya(runs, {"0": A_TERM, "h": ((B - 6) / 3) ** 2}))
    assert chain.get_variable("b").gaussian_prior == pytest.approx((6, 3))


@pytest.mark.parametrize(
    "term",
    [
        np.abs(B - 5),
        -(B**2),
        B * C,
        B + (C - 3) ** 2,
        B**4 / 100,
        *(-4 * np.log(B + offset) for offset in (8, 20, 300)),
    ],
)
def test_cobaya_external_prior_that_is_not_gaussian_is_omitted(runs, term):
    chain = runs.read_chain(write_cobaya(runs, {"0": A_TERM, "odd": term}))
    assert_constraints_equal(chain, A_TERM)
    assert chain.unusable_priors == ("minuslogprior__odd",)


@pytest.mark.parametrize(
    ("theory", "expected"),
    [({"camb": {"input_params": ["As", "b"]}}, ["c"]), ({"camb": None}, []), (None, [])],
)
def test_cobaya_nuisance_parameters_reach_no_theory_code(runs, theory, expected):
    path = write_cobaya(
        runs,
        {"0": A_TERM},
        theory=theory,
        likelihood={"toy": {"input_params": ["a", "b", "c_squared"]}},
        params={"As": {"value": "lambda a: 10**a"}, "c_squared": "lambda c: c**2"},
    )
    assert [v.name for v in runs.read_chain(path).variables if v.is_nuisance] == expected


def test_cobaya_minimiser_row_has_constraint_terms(runs):
    path = write_cobaya(runs, {"0": A_TERM, "SZ": JOINT_TERM})
    prior_chi2 = 0.25**2 + 0.1**2
    runs.write_text(
        "run.minimum.txt",
        f"# weight minuslogpost a b c chi2\n1 {2.6 + (7 + prior_chi2) / 2} 1 5 3 7\n",
    )
    assert_constraints_equal(runs.read_chain(path), np.append(A_TERM + JOINT_TERM, prior_chi2))


@pytest.mark.parametrize(
    ("column", "likelihood", "expected"),
    [("chi2__toy", "chi2", A_TERM + JOINT_TERM), ("minuslogpost", "nll", 0)],
)
def test_likelihood_column_never_counts_a_prior_twice(runs, column, likelihood, expected):
    path = write_cobaya(runs, {"0": A_TERM, "SZ": JOINT_TERM})
    chain = runs.read_chain(path, likelihood_column=column, likelihood=likelihood)
    assert_constraints_equal(chain, expected)


def test_renamed_variable_keeps_its_prior_and_free_status(runs):
    info = runs.write_text("labels.info", "lab1= \\alpha\n")
    chain = runs.read_chain(write_cobaya(runs, {"0": A_TERM}), info=info)
    assert (chain.variables[0].gaussian_prior, chain.variables[0].is_free) == ((0.5, 2), True)


@pytest.mark.parametrize("temperature", [1, 2])
def test_cosmomc_chi2_prior_is_split_into_terms(runs, temperature):
    chain = runs.read_chain(write_cosmomc(runs, A_TERM + JOINT_TERM, temperature))
    assert chain.get_variable("a").gaussian_prior == pytest.approx((0.5, 2), rel=1e-5)
    assert_constraints_equal(chain, A_TERM + JOINT_TERM)
    assert not get_objective(chain, [chain.get_variable("a")]).excluded_priors


def test_cosmomc_chi2_prior_of_missing_parameters_is_used_whole(runs):
    prior_chi2 = np.random.default_rng(1).chisquare(3, len(A))
    path = write_cosmomc(runs, prior_chi2)
    runs.write_text(
        "run.minimum",
        "-log(Like) = 3.55\n\n1 1 a\n2 5 b\n3 3 c\n\n4 7 chi2_toy\n5 0.1 chi2_prior\n",
    )
    assert_constraints_equal(runs.read_chain(path), np.append(prior_chi2, 0.1))
    assert_constraints_equal(runs.read_chain(path, likelihood="nll", single_file=True), 0)


@pytest.mark.parametrize(
    ("section", "prior", "expected"),
    [
        ("cosmological_parameters", "gaussian 0 1", ((0, 1), False)),
        ("shear_calibration", "Normal 0.0 1.0 ; comment", ((0, 1), True)),
        ("shear_calibration", "gaussian 0 3", (None, True)),
        ("shear_calibration", "gaussian 0 0", (None, True)),
    ],
)
def test_cosmosis_header_priors_are_verified(runs, section, prior, expected):
    path = runs.write_cosmosis()
    text = path.read_text().replace("uniform -3 9", prior).replace("cosmo", section)
    a = runs.read_chain(runs.write_text(path.name, text)).variables[0]
    assert (a.gaussian_prior, a.is_nuisance) == expected


@pytest.mark.parametrize(
    ("prior", "expected"),
    [
        ({"__name__": "Gaussian", "kwargs": {"mu": 0, "sigma": 1}}, (0, 1)),
        ("TruncatedNormal(mu=0, sigma=1.0, minimum=-4, maximum=4, name='z')", (0, 1)),
        ({"__name__": "LogNormal", "kwargs": {"mu": 0, "sigma": 1}}, None),
        ({"__name__": "Gaussian", "kwargs": {"mu": 2, "sigma": 1}}, None),
    ],
)
def test_bilby_gaussian_priors_are_verified(runs, prior, expected):
    chain = runs.read_chain(runs.write_bilby_json(priors={"z": prior}))
    assert chain.get_variable("z").gaussian_prior == expected


def test_gambit_parent_model_parameters_are_not_free(runs):
    path = runs.write_gambit_hdf5(**{"#P_parameters @P::primary_parameters::c": runs.b})
    assert [v.name[-3:] for v in runs.read_chain(path).variables if v.is_free] == ["::a"]
