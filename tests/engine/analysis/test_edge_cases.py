import math

import numpy as np
import pytest

from posterm.engine.analysis.joint import create_joint
from posterm.engine.analysis.marginal import create_marginal
from posterm.engine.analysis.settings import EstimatorSettings, VariableRef
from posterm.engine.analysis.summary import summarise
from posterm.engine.model.chain import SamplingMethod, tile_subchains
from posterm.engine.model.source import Source
from posterm.engine.options.load_spec import LoadSpec
from posterm.engine.options.plot_spec import PlotSpec
from posterm.engine.stats.limit_kind import LimitKind
from posterm.engine.transforms import apply_source_transforms

X, Y, ROW_COUNT = VariableRef("x"), VariableRef("y"), 20_000
HDI_SETTINGS = EstimatorSettings(interval="hdi")


def test_constant_is_fixed_with_non_uniform_weights(make_chain, rng):
    columns = {"x": np.full(ROW_COUNT, 0.1), "y": rng.normal(size=ROW_COUNT)}
    chain = make_chain(columns, raw_weights=rng.random(ROW_COUNT), chi2=rng.random(ROW_COUNT))
    x = summarise(chain)["x"]
    assert (x.fixed, x.mean, x.std, x.median, x.best_fit) == (True, 0.1, 0, 0.1, 0.1)
    assert (x.limit.text, x.credible, x.confidence) == ("0.1", (), ())
    pair = create_joint(chain, X, Y)
    assert pair.no_posterior_reason == pair.no_profile_reason == "x is fixed"
    assert pair.credible == pair.confidence == ()


@pytest.mark.parametrize(
    ("centre", "width", "text"),
    [
        (2459000.5, 1e-5, "2459000.500000 ± 0.000010"),
        (5e-45, 1e-45, "(5.0 ± 1.0)×10⁻⁴⁵"),
        (1e-27, 2e-28, "(1.00 ± 0.20)×10⁻²⁷"),
    ],
)
def test_extreme_scales_preserve_digits_and_contours(
    make_chain, mask_enclosed_points, rng, centre, width, text
):
    z = rng.normal(size=(2, ROW_COUNT))
    z = np.concatenate([z, -z], axis=1)
    x, y = centre + width * z[0], 1e3 + 50 * z[1]
    pair = create_joint(make_chain({"x": x, "y": y}, chi2=(z**2).sum(axis=0)), X, Y)
    assert pair.x.get_limit().text == text
    for contour in pair.credible + pair.confidence:
        assert mask_enclosed_points(contour.paths, x, y).mean() == pytest.approx(
            contour.level, abs=0.02
        )


@pytest.mark.parametrize("invalid_value", [np.nan, np.inf, -1.79e308])
def test_invalid_values_affect_only_their_column(make_chain, rng, invalid_value):
    x, y = rng.normal(size=(2, 4000))
    chi2 = x**2 + y**2
    x[:1000] = invalid_value
    chain = make_chain({"x": x, "y": y, "none": np.full(4000, invalid_value)}, chi2=chi2)
    summary = summarise(chain)
    assert summary["x"].mean == pytest.approx(x[1000:].mean())
    assert summary["x"].median == pytest.approx(np.median(x[1000:]))
    # The surrogate depends on every free parameter, so only the envelope is independent of x.
    spec = PlotSpec(profile_method="samples")
    assert (
        summarise(chain, spec)["y"] == summarise(make_chain({"x": y, "y": y}, chi2=chi2), spec)["y"]
    )
    np.testing.assert_allclose(summary["y"].confidence[0].pieces, [(-1, 1)], atol=0.05)
    assert (summary["none"].mean, summary["none"].limit.text) == (None, "no values")
    assert summarise(chain, spec).notes == (
        "x: values that are not finite are left out (25% of the weight)",
        "none: values that are not finite are left out (100% of the weight)",
    )
    pair = create_joint(chain, X, Y)
    assert all(contour.paths for contour in pair.credible + pair.confidence)
    assert pair.x.weights.sum() == pytest.approx(1)
    assert (
        create_joint(chain, Y, VariableRef("none")).no_profile_reason == "none has no finite values"
    )


def test_nan_in_zero_weight_row_is_ignored(make_chain, rng):
    x, weights = np.append(rng.normal(size=500), np.nan), np.append(np.ones(500), 0)
    summary = summarise(make_chain({"x": x}, raw_weights=weights))
    assert summary["x"].std == pytest.approx(x[:-1].std())
    assert summary.notes == ()


def test_log_excludes_non_positive_values(make_chain, rng):
    x = np.append(10 ** rng.normal(size=900), [0, -1] * 50)
    result = create_marginal(make_chain({"x": x}), VariableRef("x", log=True))
    assert result.mean == pytest.approx(np.log10(x[:900]).mean())
    assert "log" in result.label
    assert result.notes == ("x: values that are not positive are left out (10% of the weight)",)


@pytest.mark.parametrize("weights", [np.eye(1, 2000)[0], np.ones(20)])
def test_profile_is_available_with_low_ess(make_chain, rng, weights):
    x, y = rng.normal(size=(2, len(weights)))
    chain = make_chain({"x": x, "y": y}, raw_weights=weights, chi2=x**2 + y**2)
    pair = create_joint(chain, X, Y, EstimatorSettings(profile_method="samples"))
    assert bool(create_marginal(chain, X).confidence) == (len(weights) == 2000)
    assert "too few effective samples" in pair.no_posterior_reason
    assert summarise(chain).notes == (pair.no_posterior_reason,)
    assert (pair.x.fixed_value, pair.x.density, pair.x.credible, pair.credible) == (
        None,
        None,
        (),
        (),
    )
    np.testing.assert_allclose(pair.x.confidence[0].pieces, [(-1, 1)], atol=0.5)
    assert pair.confidence[0].paths
    assert (pair.x.profile_caveat is None) == (len(weights) == 2000)


@pytest.mark.parametrize("weights", [None, np.zeros(ROW_COUNT)])
def test_unweighted_chain_has_only_frequentist_results(make_chain, rng, weights):
    x = rng.uniform(-9, 9, ROW_COUNT)
    chain = make_chain(
        {"x": x}, raw_weights=weights, chi2=(x - 1) ** 2, sampling=SamplingMethod.SCAN
    )
    result = summarise(chain)["x"]
    assert (result.mean, result.std, result.median, result.mode) == (None,) * 4
    assert (result.credible, result.limit.text) == ((), "1.0 ± 1.0")


def test_posterior_density_is_not_used_as_likelihood(make_chain, rng):
    x = rng.normal(size=500)
    summary = summarise(make_chain({"x": x}, minus2_log_posterior=x**2), PlotSpec(dof=3))
    assert (summary.best_point, summary.p_value, summary["x"].confidence) == ("posterior", None, ())
    assert summary.notes == ("no p-value: the chain holds a posterior density but no likelihood",)


@pytest.mark.parametrize("offset", [-4000, 1e5])
def test_confidence_interval_ignores_chi2_offset(make_chain, rng, offset):
    x = rng.normal(size=ROW_COUNT)
    result = create_marginal(make_chain({"x": x}, chi2=offset + x**2), X)
    np.testing.assert_allclose(result.confidence[1].pieces, [(-2, 2)], atol=1e-3)


@pytest.mark.parametrize("kde", [True, False])
def test_zero_weight_outlier_is_ignored(make_chain, rng, kde):
    x = np.append(rng.normal(size=ROW_COUNT), 1000)
    chain = make_chain({"x": x}, raw_weights=1.0 * (x < 1000), chi2=x**2)
    result = create_marginal(chain, X, EstimatorSettings(kde=kde))
    expected = create_marginal(
        make_chain({"x": x[:-1]}, chi2=x[:-1] ** 2), X, EstimatorSettings(kde=kde)
    )
    assert (result.view_range, result.credible) == (expected.view_range, expected.credible)
    assert result.confidence == expected.confidence
    np.testing.assert_array_equal(result.density.x, expected.density.x)


@pytest.mark.parametrize("bins", [None, 70])
def test_profile_includes_best_fit_on_upper_edge(make_chain, mask_enclosed_points, rng, bins):
    x, y = np.append(rng.random((2, ROW_COUNT)), [[1], [1]], axis=1)
    chain = make_chain({"x": x, "y": y}, chi2=50 * ((x - 1) ** 2 + (y - 1) ** 2))
    pair = create_joint(chain, X, Y, EstimatorSettings(bins=bins))
    assert (pair.x.best_fit, pair.x.profile.delta_chi2[-1]) == (1, 0)
    assert pair.x.confidence[0].pieces[-1][1] == 1
    assert pair.profile.delta_chi2[-1, -1] < 0.05
    assert mask_enclosed_points(pair.confidence[0].paths, [0.999], [0.999]).all()


def test_credible_regions_exist_if_one_bin_exceeds_level(make_chain, mask_enclosed_points, rng):
    x, y = rng.normal(size=(2, ROW_COUNT)) * np.where(
        np.arange(ROW_COUNT) < 0.97 * ROW_COUNT, 1e-4, 1
    )
    pair = create_joint(
        make_chain({"x": x, "y": y}), X, Y, EstimatorSettings(kde=False, bins=3, interval="hdi")
    )
    for contour, interval in zip(pair.credible, pair.x.credible, strict=True):
        assert mask_enclosed_points(contour.paths, x, y).mean() >= contour.level
        assert interval.pieces[0][0] < 0 < interval.pieces[-1][1]


def test_half_gaussian_has_upper_limit_without_declared_bound(make_chain, rng):
    x = np.abs(rng.normal(size=ROW_COUNT)) * 0.018
    result = create_marginal(make_chain({"x": x}), X)
    assert result.density.x[0] >= 0
    assert result.get_limit().text == "< 0.036 (95.4%)"
    assert result.get_limit().upper == pytest.approx(
        np.quantile(x, result.settings.levels[1]), 1e-3
    )
    assert result.credible[0].pieces[0][0] == pytest.approx(0.2 * 0.018, 0.05)


def test_narrow_modes_give_two_segments(make_chain, rng):
    z = rng.normal(size=ROW_COUNT)
    result = create_marginal(
        make_chain({"x": 0.1 * z + np.resize([-5, 5], ROW_COUNT)}, chi2=z**2), X, HDI_SETTINGS
    )
    for regions in (result.credible, result.confidence):
        np.testing.assert_allclose(regions[0].pieces, [(-5.1, -4.9), (4.9, 5.1)], atol=0.01)
    assert result.get_limit().kind is LimitKind.PIECES


def test_hdi_resolves_spike_on_broad_base(make_chain, rng):
    x = rng.normal(size=ROW_COUNT) * np.resize([0.01, 1], ROW_COUNT)
    result = create_marginal(
        make_chain({"x": x}), X, EstimatorSettings(levels=(0.35,), interval="hdi")
    )
    np.testing.assert_allclose(result.credible[0].pieces, [(-0.01, 0.01)], atol=0.002)


@pytest.mark.parametrize("interval", ["equal-tail", "hdi"])
def test_periodic_variable_wraps_around_branch_cut(make_declared_chain, rng, interval):
    z, period = rng.normal(size=ROW_COUNT), 2 * math.pi
    chain = make_declared_chain(
        (0.1 + 0.3 * z) % period, z**2, lower=0, upper=period, periodic=True
    )
    x = summarise(chain, PlotSpec(interval=interval))["x"]
    assert (x.mean, x.median, x.std) == pytest.approx((0.1, 0.1, 0.3), abs=0.01)
    for region in (x.credible[0], x.confidence[0]):
        np.testing.assert_allclose(region.pieces, [(0, 0.4), (period - 0.2, period)], atol=0.02)
    for result in (x.credible[0], x.limit):
        assert (result.lower, result.upper) == pytest.approx((-0.2, 0.4), abs=0.02)
    density = create_marginal(chain, X).density
    assert density.values[0] == pytest.approx(density.values[-1], 0.05)


def test_moments_are_computed_near_underflow(make_chain, rng):
    z = rng.normal(size=1001)
    chain = make_chain({"x": 1e-308 + 1e-309 * z, "y": z}, chi2=z**2)
    x = summarise(chain)["x"]
    expected = 1 + z.mean() / 10, z.std() / 10, 1 + np.median(z) / 10
    assert np.array([x.mean, x.std, x.median]) / 1e-308 == pytest.approx(expected)
    assert "too small to bin" in create_joint(chain, X, Y).no_profile_reason


def test_burn_in_applies_only_to_markov_run_in_overlay(make_chain, rng):
    x = rng.normal(size=ROW_COUNT) + 100 * (np.arange(ROW_COUNT) < ROW_COUNT // 10)
    fields = {
        "source": Source(spec=LoadSpec(burn_in=0.2)),
        "subchains": tile_subchains(["1"], [ROW_COUNT]),
    }
    runs = [
        make_chain({"x": x}, sampling=s, **fields)
        for s in (SamplingMethod.NESTED, SamplingMethod.MCMC)
    ]
    nested, markov = (summarise(chain)["x"] for chain in apply_source_transforms(runs))
    assert (nested.mean, markov.mean) == pytest.approx((10, 0), abs=0.05)
    assert nested.convergence is None
    assert markov.convergence.r_hat < 1.01
