from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from posterm.engine.analysis.profile.objective import describe_constraints, get_objective
from posterm.engine.errors import OptionError
from posterm.engine.loading import load_sources
from posterm.engine.model.chain import StoredPrior
from posterm.engine.model.source import Source
from posterm.engine.options.load_spec import LoadSpec
from posterm.engine.transforms import apply_source_transforms, apply_transforms

# The likelihood constrains a and b, but not cal.
A, B, CAL = np.random.default_rng(0).normal([[1], [0], [1]], [[0.2], [1], [0.1]], (3, 4000))
CHI2 = ((A - 1.2) / 0.22) ** 2 + B**2
A_TERM, CAL_TERM = (A / 0.5) ** 2, ((CAL - 1) / 0.1) ** 2


def set_fields(chain, name, **fields):
    variables = tuple(replace(v, **fields) if v.name == name else v for v in chain.variables)
    return replace(chain, variables=variables)


@pytest.fixture
def plain_chain(make_chain):
    return make_chain({"a": A, "b": B, "cal": CAL}, chi2=CHI2)


@pytest.fixture
def chain(plain_chain):
    chain = set_fields(plain_chain, "a", gaussian_prior=(0, 0.5))
    return set_fields(chain, "cal", gaussian_prior=(1, 0.1))


def compute_objective(chain, *names, **options):
    chain = apply_transforms(chain, LoadSpec(**options))
    return get_objective(chain, [chain.get_variable(name) for name in names])


def test_objective_without_priors_is_chi2_itself(plain_chain):
    objective = get_objective(plain_chain, plain_chain.variables)
    assert objective.chi2 is CHI2
    assert (objective.has_constraints, objective.excluded_priors) == (False, ())
    assert describe_constraints(plain_chain) is None


@pytest.mark.parametrize("names", [(), ("b",), ("cal",), ("b", "cal")])
def test_objective_includes_other_and_nuisance_priors(chain, names):
    objective = compute_objective(chain, *names)
    assert_allclose(objective.chi2, CHI2 + A_TERM + CAL_TERM)
    assert (objective.has_constraints, objective.excluded_priors) == (True, ())


def test_own_prior_is_omitted_unless_declared_nuisance(chain):
    objective = compute_objective(chain, "b", "a")
    assert_allclose(objective.chi2, CHI2 + CAL_TERM)
    assert objective.excluded_priors == (chain.get_variable("a"),)
    assert not compute_objective(set_fields(chain, "a", is_nuisance=True), "a").excluded_priors


def test_monotonic_function_of_parameter_omits_its_prior(chain):
    definitions = ("f=exp(-a)", "g=a+b")
    assert_allclose(compute_objective(chain, "f", define=definitions).chi2, CHI2 + CAL_TERM)
    assert not compute_objective(chain, "g", define=definitions).excluded_priors


def test_equal_objectives_share_one_array(chain):
    assert get_objective(chain).chi2 is get_objective(chain, chain.variables[1:]).chi2


def test_posterior_is_compared_with_truncated_prior(plain_chain):
    chain = replace(plain_chain, raw_weights=(B > 0).astype(float))
    chain = set_fields(chain, "b", gaussian_prior=(0, 1))
    assert compute_objective(chain, "b").excluded_priors
    assert not compute_objective(set_fields(chain, "b", lower=0), "b").excluded_priors


@pytest.mark.parametrize("bounds", [(), ("cal=1,",)])
def test_cut_keeps_infinite_chi2_and_nuisance_status(chain, bounds):
    objective = compute_objective(chain, "cal", where="cal > 1", bounds=bounds)
    assert_allclose(objective.chi2, np.where(CAL > 1, CHI2 + A_TERM + CAL_TERM, np.inf))


def test_added_chi2_can_constrain_a_nuisance_parameter(chain):
    objective = compute_objective(chain, "cal", add_chi2="((cal - 1) / 0.1)**2", where="b > -1")
    assert_allclose(objective.chi2, np.where(B > -1, CHI2 + CAL_TERM + A_TERM, np.inf))
    assert [variable.name for variable in objective.excluded_priors] == ["cal"]


@pytest.mark.parametrize("options", [{"define": ("a=10*a", "cal=cal-1")}, {"period": ("a=0,1",)}])
def test_priors_apply_to_stored_values_of_replaced_columns(chain, options):
    assert_allclose(compute_objective(chain, "cal", **options).chi2, CHI2 + A_TERM + CAL_TERM)
    assert_allclose(compute_objective(chain, "a", **options).chi2, CHI2 + CAL_TERM)


def test_joint_prior_is_omitted_from_profiles_of_its_parameters(plain_chain):
    pulls = (A + B) / 3
    chain = replace(plain_chain, stored_priors=(StoredPrior("(a, b)", (2, 3), (pulls,)),))
    assert_allclose(compute_objective(chain, "cal").chi2, CHI2 + pulls**2)
    assert compute_objective(chain, "b").chi2 is CHI2
    assert_allclose(compute_objective(chain, "b", nuisance=("b",)).chi2, CHI2 + pulls**2)


def test_missing_parameter_value_gives_infinite_objective(make_chain):
    chain = make_chain({"a": [1, np.nan, 1e200]}, chi2=np.ones(3))
    chain = set_fields(chain, "a", gaussian_prior=(0, 1))
    assert_allclose(get_objective(chain).chi2, [2, np.inf, np.inf])


def test_nuisance_option_selects_exactly_the_named_priors(chain):
    chain = replace(chain, constraint_chi2=np.ones(len(A)))
    assert_allclose(get_objective(chain).chi2, CHI2 + A_TERM + CAL_TERM + 1)
    assert_allclose(compute_objective(chain, "a", nuisance=("a",)).chi2, CHI2 + A_TERM)
    assert compute_objective(chain, nuisance=("none",)).chi2 is CHI2


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (("b",), "no Gaussian prior on b .* has them for a, cal"),
        (("call",), "no variable 'call'"),
        (("none", "a"), "expected either none or parameter names"),
    ],
)
def test_nuisance_option_rejects_invalid_names(chain, names, message):
    with pytest.raises(OptionError, match=message):
        compute_objective(chain, nuisance=names)


def test_run_that_lacks_a_name_uses_the_other_names(chain, make_chain):
    other = set_fields(make_chain({"a": A, "b": B}, chi2=CHI2), "a", gaussian_prior=(0, 0.5))
    source = Source(spec=LoadSpec(free=("a", "cal"), nuisance=("a", "cal")))
    _, result = apply_source_transforms([replace(c, source=source) for c in (chain, other)])
    assert [(v.is_free, v.is_nuisance) for v in result.variables] == [(True, True), (False, False)]
    assert result.notes == tuple(
        f"{flag} cal was not applied here: it has no cal." for flag in ("--free", "--nuisance")
    )


def test_description_names_included_omitted_and_unusable_priors(chain, plain_chain):
    assert describe_constraints(replace(chain, unusable_priors=("wall",))) == (
        "Profiles include the Gaussian priors on a, cal, but the profile and best fit of a omit "
        "its own; they omit the prior of wall, which could not be verified as Gaussian."
    )
    assert describe_constraints(replace(plain_chain, unusable_priors=("wall",))) == (
        "Profiles omit the prior of wall, which could not be verified as Gaussian."
    )


@pytest.mark.parametrize("name", ["gp.1.txt", "gp.post.bao.1.txt"])
def test_real_cobaya_objective_is_posterior_except_for_own_prior(shared, name):
    (chain,) = load_sources([Source((shared / "chains/cobaya/gaussian_prior" / name,))])
    assert np.ptp(get_objective(chain).chi2 - chain.minus2_log_posterior) < 1e-4
    assert get_objective(chain, [chain.get_variable("a")]).chi2 is chain.chi2
