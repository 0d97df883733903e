"""Inputs on which the surrogate must withhold a result, and the reason that it gives."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import posterm

NORMALS = np.random.default_rng(0).normal(size=(3000, 8))
CHI2 = np.square(NORMALS).sum(axis=1)
X0 = NORMALS[:, 0]
OUTSIDE_REASON = "the fitted region extends beyond the samples"
BIAS_REASON = "the fit of χ² has a systematic error near the minimum"


def summarise(chain, **options):
    return posterm.summarise(chain, profile_method="surrogate", dof=5, **options)


def assert_variable_withheld(variable, pattern):
    assert (variable.profile_method, variable.confidence) == (None, ())
    assert re.fullmatch(pattern, variable.profile_caveat)


def assert_chain_withheld(chain, pattern):
    summary = summarise(chain, vars=["x0"])
    assert_variable_withheld(summary["x0"], pattern)
    assert summary["x0"].surrogate_best_fit is None
    assert (summary.surrogate_min_chi2, summary.profile_min_chi2, summary.p_value) == (None,) * 3
    assert re.fullmatch(pattern, summary.profile_caveat)
    assert f"no p-value: {summary.profile_caveat}" in summary.notes


def test_no_varying_parameter(load_points):
    summary = summarise(load_points(np.ones((300, 2)), CHI2[:300]))
    assert (summary.p_value, summary.profile_caveat) == (None, "no free parameter varies")


def test_too_many_parameters(draw_gaussian, load_points):
    chain = load_points(*draw_gaussian(61, row_count=300), free=[f"x{i}" for i in range(61)])
    assert_chain_withheld(chain, "χ² is not fitted in over 60 free parameters")


@pytest.mark.parametrize("rows", [np.arange(150), np.arange(3000) % 150], ids=["few", "repeated"])
def test_too_few_distinct_rows(load_points, rows):
    chain = load_points(NORMALS[rows], CHI2[rows])
    assert_chain_withheld(chain, "a minimum has too few rows to fit χ² in 8 free parameters")


def test_second_mode_with_too_few_rows(load_points):
    points = NORMALS + np.outer(np.arange(3000) % 20 == 0, [14] + [0] * 7)
    assert_chain_withheld(load_points(points, CHI2), "a minimum has too few rows .*")


def test_discrete_parameter_with_many_values(load_points):
    model = np.random.default_rng(1).integers(15, size=len(CHI2))
    chain = load_points(np.column_stack([NORMALS, model]), CHI2 + (model - 6.6) ** 2 / 9)
    assert_chain_withheld(chain, "χ² cannot be fitted along a discrete or coarse parameter")


def test_noisy_chi2(load_points):
    chain = load_points(NORMALS, CHI2 + np.random.default_rng(1).normal(0, 0.55, len(CHI2)))
    pattern = r"a fit of χ² in 8 free parameters has an rms error of 0\.5\d > 0\.3"
    assert_chain_withheld(chain, pattern)


def test_single_row_in_narrow_well(load_points):
    chi2 = CHI2.copy()
    chi2[CHI2.argsort()[150]] -= 2.5
    pattern = "some rows are better than the fit of χ² allows"
    assert_chain_withheld(load_points(NORMALS, chi2), pattern)


def test_rarely_visited_mode_in_long_chain(load_points):
    points = np.random.default_rng(1).normal(size=(60_000, 4))
    chi2 = np.square(points).sum(axis=1)
    points[12_345, 0], chi2[12_345] = 15, 3
    variable = summarise(load_points(points, chi2))["x0"]
    assert_allclose(variable.confidence[0].pieces, [(-1, 1)], atol=0.01)
    assert variable.confidence[1].pieces == ()
    assert variable.profile_caveat == "some rows are better than the fit of χ² allows"


def test_oblique_bound_that_excludes_unconstrained_minimum(load_points):
    rows = X0 + NORMALS[:, 1] > 0.4
    chain = load_points(NORMALS[rows], CHI2[rows])
    assert_chain_withheld(chain, "the fitted minimum lies beyond the samples")


def test_oblique_bound_withholds_only_level_that_reaches_it(load_points):
    rows = 0.8 * X0 + 0.6 * NORMALS[:, 1] < 1.1
    variable = summarise(load_points(NORMALS[rows], CHI2[rows]))["x0"]
    assert_allclose(variable.confidence[0].pieces, [(-1, 1)], atol=0.01)
    assert (variable.confidence[1].pieces, variable.profile_caveat) == ((), OUTSIDE_REASON)


def test_cut_that_removes_minimum(load_points):
    chain = load_points(NORMALS, CHI2, where="x0**2 + x1**2 > 0.5")
    assert_chain_withheld(chain, "the fit of χ² cannot follow the cut or veto on the rows")


def test_veto_by_huge_chi2(load_points):
    chain = load_points(NORMALS, np.where(np.hypot(X0, NORMALS[:, 1]) < 0.7, 1e30, CHI2))
    assert_chain_withheld(chain, "the fit of χ² cannot follow the cut or veto on the rows")


def test_cusp(load_points):
    x0 = np.random.default_rng(1).laplace(size=len(CHI2))
    chain = load_points(np.column_stack([x0, NORMALS[:, 1:]]), CHI2 - X0**2 + 2 * np.abs(x0))
    assert_variable_withheld(summarise(chain)["x0"], BIAS_REASON)


@pytest.mark.parametrize(
    "term",
    [0.4 * np.tanh(30 * (X0 - 0.3)), -1.2 * np.exp(-((X0 - 0.5) ** 2) / 0.02)],
    ids=["step", "narrow bump"],
)
def test_feature_narrower_than_polynomial(load_points, term):
    assert_variable_withheld(summarise(load_points(NORMALS, CHI2 + term))["x0"], BIAS_REASON)


def test_narrow_prior_gives_optimum_but_no_interval(load_points):
    summary = summarise(load_points(0.2 * NORMALS, 7 + 0.04 * CHI2))
    assert summary.surrogate_min_chi2 == pytest.approx(7, abs=1e-3)
    assert_variable_withheld(summary["x0"], OUTSIDE_REASON)


def test_narrow_prior_far_from_optimum(load_points):
    points = 0.1 * NORMALS[:, :3]
    chain = load_points(points, np.square(points - [2, 0, 0]).sum(axis=1))
    assert_chain_withheld(chain, "the fitted minimum lies beyond the samples")


def test_level_beyond_samples_is_withheld_alone(load_points, build_contours):
    chain = load_points(NORMALS, CHI2)
    variable = summarise(chain, levels="1sigma,6sigma")["x0"]
    assert (variable.profile_method, variable.profile_caveat) == ("surrogate", OUTSIDE_REASON)
    assert_allclose(variable.confidence[0].pieces, [(-1, 1)], atol=0.01)
    assert variable.confidence[1].pieces == ()
    numbers = build_contours(chain, levels="1sigma,6sigma")
    assert numbers.profile_method == "surrogate"
    assert [len(region.paths) for region in numbers.regions] == [1, 0]


@pytest.mark.parametrize("expression", ["abs(x0)", "x0 / x1", "log(x0)", "1 * (x0 > 0)"])
def test_non_smooth_derived_variable(load_points, expression):
    summary = summarise(load_points(NORMALS, CHI2, define=[f"d={expression}"]))
    reason = "the variable is not a smooth function of the free parameters"
    assert_variable_withheld(summary["d"], reason)
    assert summary["d"].surrogate_best_fit is None
    assert summary["x0"].profile_method == "surrogate"


@pytest.mark.parametrize("expression", ["2 * x0", "x0**2"])
def test_plane_of_variable_and_its_function(load_points, expression):
    chain = load_points(NORMALS, CHI2, define=[f"d={expression}"])
    scene = posterm.build(chain, kind="profile-contours", x="x0", y="d")
    assert scene.panels[0].numbers[0].profile_method is None
    assert any(note.endswith("the fitted region is too thin to resolve") for note in scene.notes)


@pytest.mark.parametrize(
    "case", ["heavy tails", "box", "bound beyond optimum", "Gaussian prior", "few rows", "scan"]
)
def test_hidden_parameters_are_rejected_if_an_assumption_fails(load_points, case):
    rng = np.random.default_rng(1)
    points, hidden = np.split(rng.normal(size=(20_000, 6)), [2], axis=1)
    terms, options = hidden**2, {}
    reference = summarise(load_points(points, np.hstack([points**2, terms]).sum(axis=1) + 10))
    assert reference.surrogate_min_chi2 == pytest.approx(10, abs=0.25)
    match case:
        case "heavy tails":
            terms = 5 * np.log1p(rng.standard_t(4, hidden.shape) ** 2 / 4)
        case "box":
            terms = stats.truncnorm(-1.2, 1.2).rvs((len(points), 12), rng) ** 2
        case "bound beyond optimum":
            terms = stats.truncnorm(1, np.inf).rvs((len(points), 3), rng) ** 2
        case "Gaussian prior":
            points = points * [0.6, 1]
        case "few rows":
            points, terms = points[:2000], terms[:2000]
        case "scan":
            options = {"sampling": "scan"}
    chain = load_points(points, np.hstack([points**2, terms]).sum(axis=1), **options)
    assert_chain_withheld(chain, "a fit of χ² in 2 free parameters has an rms error of .*")


@pytest.mark.parametrize("seed", range(4))
def test_conical_minimum(load_points, seed):
    rng = np.random.default_rng(seed)
    directions, radii = rng.normal(size=(2000, 8)), rng.gamma(8, 0.5, 2000)
    points = directions * (radii / np.linalg.norm(directions, axis=1))[:, None]
    assert_chain_withheld(load_points(points, 4 * radii), ".+")


def test_small_cut_over_the_minimum(load_points):
    chain = load_points(NORMALS, CHI2, where="chi2 > 1.4")
    assert 0 < np.mean(CHI2 <= 1.4) < 0.01
    assert_chain_withheld(chain, "the fit of χ² cannot follow the cut or veto on the rows")


def test_coarse_axis_of_a_scan(load_points):
    axes = np.meshgrid(np.linspace(-4, 4, 31), np.linspace(-4, 4, 31), [-2.5, -0.9, 0.9, 2.5])
    points = np.column_stack([axis.ravel() for axis in axes])
    chain = load_points(points, np.square(points).sum(axis=1), sampling="scan")
    assert_chain_withheld(chain, "χ² cannot be fitted along a discrete or coarse parameter")
