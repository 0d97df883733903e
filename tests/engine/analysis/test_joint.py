import numpy as np
import pytest

from posterm.engine.analysis.joint import create_joint
from posterm.engine.analysis.settings import EstimatorSettings, VariableRef
from posterm.engine.model.chain import SamplingMethod

X, Y = VariableRef("x"), VariableRef("y")
SAMPLES_SETTINGS = EstimatorSettings(profile_method="samples")


@pytest.mark.parametrize("bins", [None, 20, 70])
@pytest.mark.parametrize("shape", ["round", "narrow", "banana"])
def test_confidence_contours_have_nominal_coverage(
    make_chain, mask_enclosed_points, rng, shape, bins
):
    x, z = rng.normal(size=(2, 30_000))
    y = {"round": z, "narrow": x + 0.2 * z, "banana": x**2 + 0.5 * z}[shape]
    settings = EstimatorSettings(bins=bins, profile_method="samples")
    pair = create_joint(make_chain({"x": x, "y": y}, chi2=x**2 + z**2), X, Y, settings)
    for contour in pair.confidence:
        assert mask_enclosed_points(contour.paths, x, y).mean() == pytest.approx(
            contour.level, abs=0.02
        )
        assert all((path[0] == path[-1]).all() for path in contour.paths)
    assert len(pair.confidence[0].paths) == 1
    assert bins is None or pair.profile.delta_chi2.shape == (bins, bins)


def test_confidence_contours_separate_modes_with_unsampled_gaps(make_chain, rng):
    z = rng.normal(size=(2, 20_000))
    x, y = rng.integers(0, 4, (2, 20_000)) + 0.05 * z
    pair = create_joint(make_chain({"x": x, "y": y}, chi2=(z**2).sum(axis=0)), X, Y)
    assert [len(contour.paths) for contour in pair.confidence] == [16, 16]
    assert np.isnan(pair.profile.delta_chi2).any()


def test_confidence_contour_interpolates_grid_scan(make_chain):
    x, y = np.mgrid[-5:5:21j, -5:5:31j].reshape(2, -1)
    chain = make_chain(
        {"x": x, "y": y}, chi2=x**2 + y**2, raw_weights=None, sampling=SamplingMethod.SCAN
    )
    (path,) = create_joint(chain, X, Y).confidence[1].paths
    np.testing.assert_allclose(np.hypot(*path.T), 6.18**0.5, rtol=0.01)


def test_profile_caveat_set_for_high_dimensional_markov_chain(make_chain, rng):
    z = rng.normal(size=(20, 2000)).repeat(50, axis=1)
    chain = make_chain(
        {"x": z[0], "y": z[1]}, chi2=(z**2).sum(axis=0), sampling=SamplingMethod.MCMC
    )
    assert create_joint(chain, X, Y).profile_caveat.startswith("the samples are too sparse")
    pair = create_joint(chain, X, Y, SAMPLES_SETTINGS)
    assert "too few for a reliable profile" in pair.profile_caveat
    assert "too few for a reliable profile" in pair.x.profile_caveat


def test_find_best_row_searches_only_given_box(make_chain):
    columns = {"x": [0, 1, 2, 3], "y": [0, 1, 2, 3]}
    pair = create_joint(make_chain(columns, chi2=np.array([0, 5, 3, np.inf])), X, Y)
    assert pair.find_best_row((0.5, 9), (0, 9)) == 2
    assert pair.find_best_row((2.5, 9), (0, 9)) is None
