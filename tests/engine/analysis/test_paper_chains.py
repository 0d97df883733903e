"""Comparison with the published results for the two chains of the Superplot paper."""

import numpy as np
import pytest

from posterm.engine.analysis.joint import create_joint
from posterm.engine.analysis.settings import EstimatorSettings, VariableRef
from posterm.engine.analysis.summary import summarise
from posterm.engine.options.plot_spec import PlotSpec


@pytest.fixture(scope="module")
def load_paper_chain(shared, make_chain):
    def load_chain(name, chi2_factor):
        weights, score, *columns = np.loadtxt(shared / "paper-chains" / name).T
        named_columns = {f"p{i}": column for i, column in enumerate(columns, 2)}
        return make_chain(named_columns, raw_weights=weights, chi2=chi2_factor * score)

    return load_chain


def test_summary_matches_published_cmssm_values(load_paper_chain):
    summary = summarise(
        load_paper_chain("SB_MO_log_allpost.txt", 2), PlotSpec(profile_method="samples")
    )
    assert sum(variable.fixed for variable in summary) == 3
    assert (summary[2].mean, summary[2].best_fit) == pytest.approx((708.89, 125.61), abs=0.005)
    relic_density, interval = summary[11], summary[11].credible[0]
    result = relic_density.median, interval.lower, interval.upper
    assert result == pytest.approx((0.11142, 0.09950, 0.12609), abs=5e-6)
    # The published ends are centres of bins about 0.13 wide.
    np.testing.assert_allclose(summary[8].confidence[1].pieces, [(170.9, 175.6)], atol=0.13)


def test_summary_matches_gaussian_closed_forms(load_paper_chain, mask_enclosed_points):
    chain = load_paper_chain("gaussian_.txt", 1)
    summary = summarise(chain)
    for index, mean, std in ((2, -1965.68, 999.03), (3, 72.74, 2495.89)):
        result = summary[index]
        # The published standard deviations have Bessel's correction; `std` is the population value.
        corrected_std = result.std / np.sqrt(1 - 1 / chain.effective_samples)
        assert (result.mean, corrected_std) == pytest.approx((mean, std), abs=0.005)
        for regions in (result.credible, result.confidence):
            for sigma_count, region in enumerate(regions, 1):
                expected = [(mean - sigma_count * std, mean + sigma_count * std)]
                np.testing.assert_allclose(region.pieces, expected, atol=0.02 * std)
    exact_samples = np.random.default_rng(0).normal(
        (-1965.68, 72.74), (999.03, 2495.89), (20_000, 2)
    )
    for bins in (None, 70):
        pair = create_joint(chain, VariableRef(2), VariableRef(3), EstimatorSettings(bins=bins))
        for contour in pair.credible + pair.confidence:
            assert mask_enclosed_points(contour.paths, *exact_samples.T).mean() == pytest.approx(
                contour.level, abs=0.01
            )
