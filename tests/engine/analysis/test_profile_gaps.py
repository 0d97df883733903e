"""The envelope's regions split at well-sampled Δχ² barriers on any axis scale, and not at noise."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from posterm.engine import load
from posterm.engine.analysis.joint import create_joint
from posterm.engine.analysis.marginal import create_marginal
from posterm.engine.analysis.settings import EstimatorSettings, VariableRef
from posterm.engine.stats.profile.barriers import estimate_correlation_time

# The centre and standard deviation of each mode, in log10 x.
FUNNEL, BULK = (1.74, 0.012), (2.3, 0.13)
SETTINGS = EstimatorSettings(profile_method="samples")


@pytest.fixture(scope="module")
def make_scan(make_chain):
    """A factory of scans with two modes of equal height in 4D, over a uniform background."""

    def build_scan(row_count, bulk=BULK, funnel=FUNNEL):
        rng = np.random.default_rng(0)
        quarter_count = row_count // 4
        log_x = [
            rng.normal(*funnel, quarter_count),
            rng.normal(*bulk, 2 * quarter_count),
            rng.uniform(1.6, 3, quarter_count),
        ]
        log_x, (y, *nuisance) = (
            rng.permutation(np.concatenate(log_x)),
            rng.normal(size=(3, 4 * quarter_count)),
        )
        chi2 = np.minimum(*(((log_x - centre) / width) ** 2 for centre, width in (funnel, bulk)))
        return make_chain(
            {"x": 10**log_x, "y": y}, chi2=chi2 + y**2 + np.square(nuisance).sum(axis=0)
        )

    return build_scan


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("bins", [None, 10])
@pytest.mark.parametrize("row_count", [20_000, 200_000])
def test_confidence_interval_splits_at_gap_narrower_than_bin(make_scan, row_count, bins, log):
    funnel, bulk = (1.74, 0.004), (2.25, 0.2)
    result = create_marginal(
        make_scan(row_count, bulk, funnel), VariableRef("x", log), replace(SETTINGS, bins=bins)
    )
    segments = np.array(result.confidence[0].pieces)
    segments = segments if log else np.log10(segments)
    assert len(segments) == 2
    for segment, (centre, width) in zip(segments, (funnel, bulk), strict=True):
        np.testing.assert_allclose(segment, [centre - width, centre + width], atol=0.1 * width)


@pytest.mark.parametrize("log", [False, True])
def test_confidence_interval_separates_modes_with_low_barrier(make_scan, log):
    modes = (1.74, 0.008), (1.8, 0.008)
    result = create_marginal(
        make_scan(4000, *modes), VariableRef("x", log), replace(SETTINGS, bins=4)
    )
    for sigma_count, intervals in enumerate(result.confidence, 1):
        segments = np.array(intervals.pieces) if log else np.log10(intervals.pieces)
        expected = [
            (centre - sigma_count * width, centre + sigma_count * width) for centre, width in modes
        ]
        np.testing.assert_allclose(segments, expected, atol=0.0015)


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize(("row_count", "level_index"), [(4000, 0), (20_000, 1)])
def test_confidence_contour_separates_narrow_mode(
    make_scan, mask_enclosed_points, row_count, level_index, log
):
    pair = create_joint(make_scan(row_count), VariableRef("x", log), VariableRef("y"), SETTINGS)
    paths = pair.confidence[level_index].paths
    log_x = np.array([FUNNEL[0], 1.86, BULK[0]])  # Δχ² is 11.5 at 1.86
    assert mask_enclosed_points(paths, log_x if log else 10**log_x, np.zeros(3)).tolist() == [
        True,
        False,
        True,
    ]
    assert len(paths) == 2


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("dimensions", "correlation"), [(3, 0), (8, 0), (5, 0.97)])
def test_smooth_profile_gives_one_segment(make_chain, seed, dimensions, correlation):
    noise = np.random.default_rng(seed).normal(size=(dimensions, 30_000))
    z = lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], noise)
    chain = make_chain({"x": np.exp(z[0])}, chi2=(z**2).sum(axis=0))
    for log in (False, True):
        assert [
            len(i.pieces)
            for i in create_marginal(chain, VariableRef("x", log), SETTINGS).confidence
        ] == [1, 1]


def test_correlation_time_is_minimum_over_columns(rng):
    autocorrelated = lfilter([1], [1, -0.9], rng.normal(size=100_000))
    assert estimate_correlation_time(np.exp(autocorrelated)) == pytest.approx(19, rel=0.2)
    assert estimate_correlation_time(autocorrelated, rng.normal(size=100_000)) == pytest.approx(
        1, abs=0.1
    )


@pytest.mark.parametrize("log", [False, True])
def test_confidence_regions_separate_cmssm_funnel(shared, log):
    chain = load(shared / "paper-chains" / "SB_MO_log_allpost.txt")
    pair = create_joint(
        chain, VariableRef("m_chi_1_0", log), VariableRef("sigma_p_SI", log=True), SETTINGS
    )

    def to_mass(x):
        return 10 ** np.asarray(x) if log else np.asarray(x)

    assert to_mass(pair.x.confidence[0].pieces[0]) == pytest.approx([55.2, 57.7], abs=0.05)
    masses = [to_mass(path[:, 0]) for path in pair.confidence[0].paths]
    assert any(mass.max() < 62 for mass in masses)
    assert all(mass.max() < 62 or mass.min() > 70 for mass in masses)
