"""The choice of profile method, and its deferral."""

from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import posterm
from posterm.engine.analysis.joint import create_joint
from posterm.engine.analysis.marginal import Marginal
from posterm.engine.analysis.profile.selection import select_minimum
from posterm.engine.analysis.settings import EstimatorSettings, VariableRef
from posterm.engine.stats.surrogate import model

X0, X1 = VariableRef("x0"), VariableRef("x1")


@pytest.fixture
def gaussian_chain(draw_gaussian, load_points):
    points, chi2 = draw_gaussian(14)
    return load_points(points, chi2 + 10)


@pytest.fixture
def noisy_chain(draw_gaussian, load_points):
    points, chi2 = draw_gaussian(14)
    return load_points(points, chi2 + np.random.default_rng(1).uniform(10, 13, len(chi2)))


@pytest.mark.parametrize("method", ["auto", "surrogate"])
def test_valid_surrogate_gives_p_value_of_fitted_minimum(gaussian_chain, method):
    summary = posterm.summarise(gaussian_chain, profile_method=method, dof=8)
    assert summary["x0"].profile_method == "surrogate"
    assert summary.p_value == pytest.approx(stats.chi2.sf(10, 8), abs=1e-4)
    assert summary.profile_caveat is None
    assert gaussian_chain.min_chi2 > 12


@pytest.mark.parametrize("options", [{"profile_method": "samples"}, {"theme": "superplot"}])
def test_samples_method_uses_best_rows_and_never_fits(gaussian_chain, monkeypatch, options):
    monkeypatch.setattr(model, "fit_surrogate", Mock(side_effect=AssertionError))
    summary = posterm.summarise(gaussian_chain, dof=8, **options)
    variable, chi2 = summary["x0"], gaussian_chain.chi2
    assert (variable.profile_method, variable.surrogate_best_fit) == ("samples", None)
    assert "too few for a reliable profile likelihood" in variable.profile_caveat
    assert summary.surrogate_min_chi2 is None
    assert summary.p_value == pytest.approx(stats.chi2.sf(chi2.min(), 8))


def test_auto_uses_dense_envelope_where_surrogate_fails(load_points):
    points = np.random.default_rng(0).laplace(size=(20_000, 2))
    chain = load_points(points, 2 * np.abs(points).sum(axis=1) + 3)
    summary = posterm.summarise(chain, dof=2)
    variable = summary["x0"]
    assert (variable.profile_method, variable.profile_caveat) == ("samples", None)
    intervals = [region.pieces for region in variable.confidence]
    assert_allclose(intervals, [[(-0.5, 0.5)], [(-2, 2)]], rtol=0.05)
    assert summary.p_value == pytest.approx(np.exp(-1.5), rel=0.02)
    assert posterm.summarise(chain, profile_method="surrogate")["x0"].confidence == ()


def test_auto_withholds_p_value_if_both_methods_fail(noisy_chain):
    summary = posterm.summarise(noisy_chain, dof=8)
    assert (summary["x0"].confidence, summary["x0"].profile_method) == ((), None)
    assert (summary.p_value, summary.profile_min_chi2) == (None, None)
    assert summary.profile_caveat.startswith("the samples are too sparse, and a fit of χ² in 14 ")
    assert posterm.summarise(noisy_chain, dof=8, profile_method="samples").p_value is not None


def test_methods_and_levels_do_not_share_cached_results(gaussian_chain):
    variables = [
        posterm.summarise(gaussian_chain, profile_method=method, levels=levels)["x0"]
        for method, levels in [("auto", "1sigma"), ("samples", "1sigma"), ("auto", "2sigma")]
    ]
    widths = [np.diff(variable.confidence[0].pieces).sum() for variable in variables]
    assert widths[::2] == pytest.approx([2, 4], abs=0.01)
    assert widths[1] < 0.9 * widths[0]


@pytest.mark.parametrize(("offset", "expected"), [(0, 1), (-5, None)])
def test_p_value_exists_at_zero_minimum_but_not_below(draw_gaussian, load_points, offset, expected):
    points, chi2 = draw_gaussian(14)
    assert posterm.summarise(load_points(points, chi2 + offset), dof=8).p_value == expected


def test_posterior_density_is_never_fitted(draw_gaussian, make_chain):
    points, chi2 = draw_gaussian(2)
    chain = make_chain({"x0": points[:, 0], "x1": points[:, 1]}, minus2_log_posterior=chi2)
    summary = posterm.summarise(chain, profile_method="surrogate", dof=2)
    assert (summary["x0"].confidence, summary["x0"].surrogate_best_fit) == ((), None)
    assert (summary.p_value, summary.free_parameters) == (None, ())


def read_results(chain, deferred_tasks):
    settings = EstimatorSettings(deferred_tasks=deferred_tasks)
    marginal, joint = Marginal(chain, X0, settings), create_joint(chain, X0, X1, settings)
    statuses = select_minimum(chain, settings), marginal.profile_status, joint.profile_status
    return statuses, (marginal.confidence, marginal.surrogate_best_fit, len(joint.confidence))


@pytest.mark.parametrize(
    ("chain_name", "method"), [("gaussian_chain", "surrogate"), ("noisy_chain", None)]
)
def test_deferred_results_are_pending_until_tasks_run(request, monkeypatch, chain_name, method):
    chain, tasks = request.getfixturevalue(chain_name), []
    with monkeypatch.context() as patch:
        patch.setattr(model, "fit_surrogate", Mock(side_effect=AssertionError))
        statuses, values = read_results(chain, tasks)
    assert [(status.is_pending, status.method) for status in statuses] == [(True, None)] * 3
    assert values == ((), None, 0)
    for task in tasks:
        task()
    statuses, values = read_results(chain, remaining_tasks := [])
    assert remaining_tasks == []
    assert [(status.is_pending, status.method) for status in statuses] == [(False, method)] * 3
    assert (statuses, values) == read_results(replace(chain), None)


def test_other_variables_are_deferred_unless_fit_was_rejected(gaussian_chain, noisy_chain):
    for chain, is_pending in (gaussian_chain, True), (noisy_chain, False):
        assert not Marginal(chain, X0, EstimatorSettings()).profile_status.is_pending
        settings = EstimatorSettings(deferred_tasks=[])
        assert Marginal(chain, X1, settings).profile_status.is_pending is is_pending
        assert bool(settings.deferred_tasks) is is_pending
