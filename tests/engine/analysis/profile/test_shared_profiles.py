"""Profiles of the reference cases and of real chains."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import posterm


def test_gauss30_gives_true_minimum_p_value_and_best_fit(shared):
    chain = posterm.load(shared / "cases/statistics/gauss30.csv")
    summary = posterm.summarise(chain, dof=20)
    assert chain.min_chi2 == pytest.approx(30.56, abs=0.005)
    assert summary.surrogate_min_chi2 == pytest.approx(20, abs=0.005)
    assert summary.p_value == pytest.approx(0.46, abs=0.005)
    assert summary["x0"].surrogate_best_fit == pytest.approx(0, abs=0.005)


def test_gauss10_gives_gaussian_contour(shared, build_contours, measure_area):
    chain = posterm.load(shared / "cases/statistics/gauss10.csv")
    rho = np.corrcoef([chain.column(chain.get_variable(name)) for name in ("x0", "x1")])[0, 1]
    numbers = build_contours(chain)
    assert numbers.profile_method == "surrogate"
    for region in numbers.regions:
        threshold, ((x, y),) = stats.chi2.ppf(region.level, 2), map(np.transpose, region.paths)
        assert_allclose((x**2 - 2 * rho * x * y + y**2) / (1 - rho**2), threshold, rtol=0.06)
        expected_area = np.pi * threshold * np.sqrt(1 - rho**2)
        assert measure_area(region) == pytest.approx(expected_area, rel=0.03)


def test_planck_subchains_agree(shared):
    paths = sorted((shared / "chains/montepython/planck").glob("*.txt"))
    first, second = (posterm.summarise(posterm.load(path, single_file=True)) for path in paths)
    assert len(first.free_parameters) == len(second.free_parameters) == 21
    assert first.surrogate_min_chi2 == pytest.approx(second.surrogate_min_chi2, abs=0.3)
    assert first.surrogate_min_chi2 < first.chain.min_chi2 - 4
    for name in (*first.free_parameters[:6], "H0"):
        assert first[name].profile_method == second[name].profile_method == "surrogate"
        expected = first[name].confidence[0].pieces
        tolerance = 0.04 * np.ptp(expected)
        assert_allclose(second[name].confidence[0].pieces, expected, rtol=0, atol=tolerance)


def test_planck_fit_does_not_amplify_rounding_errors(shared):
    chain = posterm.load(min((shared / "chains/montepython/planck").glob("*.txt")), cache=False)
    first, second = (
        posterm.summarise(run, vars="H0")
        for run in (chain, replace(chain, chi2=chain.chi2 * (1 + 1e-14)))
    )
    assert first.surrogate_min_chi2 == pytest.approx(second.surrogate_min_chi2, abs=1e-3)
    assert_allclose(first["H0"].confidence[0].pieces, second["H0"].confidence[0].pieces, atol=1e-3)


@pytest.mark.parametrize("is_table", [False, True])
def test_paper_chain_without_declared_parameters_is_withheld(shared, tmp_path, is_table):
    source = tmp_path / "run.txt"
    source.symlink_to(shared / "paper-chains/SB_MO_log_allpost.txt")
    chain = posterm.load(source)
    if is_table:
        columns = {variable.name: chain.column(variable) for variable in chain.variables}
        chain = posterm.load(columns, weights=chain.weights, chi2=chain.chi2)
    summary = posterm.summarise(chain, dof=10, vars=2)
    assert len(summary.free_parameters) <= 10
    assert (summary.p_value, summary.surrogate_min_chi2) == (None, None)


def test_paper_chain_is_withheld(shared):
    chain = posterm.load(shared / "paper-chains/SB_MO_log_allpost.txt")
    summary = posterm.summarise(chain, dof=10)
    assert len(summary.free_parameters) == 8
    assert (summary.p_value, summary.surrogate_min_chi2) == (None, None)
    assert (summary["m_0"].confidence, summary["m_0"].profile_method) == ((), None)
    assert "a fit of χ² in 8 free parameters has an rms error of" in summary["m_0"].profile_caveat
