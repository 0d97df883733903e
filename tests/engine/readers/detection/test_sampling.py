import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.signal import lfilter

from posterm.engine import load, summarise
from posterm.engine.errors import PostermError
from posterm.engine.model.chain import SamplingMethod
from posterm.engine.options.load_spec import LoadSpec
from posterm.engine.readers.formats.in_memory import from_data


def make_ar1(rng, shape, rho=0.9):
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], rng.normal(size=shape), axis=0)


def make_table(points, **columns):
    return {"a": points[:, 0], "b": points[:, 1], "chi2": np.square(points).sum(axis=1)} | columns


def make_grid(size=21):
    return np.stack(np.meshgrid(*[np.linspace(-4, 4, size)] * 2), axis=-1).reshape(-1, 2)


def sort_by_chi2(points):
    return points[np.argsort(np.square(points).sum(axis=1))]


CASES = {
    "independent": (SamplingMethod.DRAWS, lambda rng: rng.normal(size=(2000, 2))),
    "sorted": (SamplingMethod.DRAWS, lambda rng: sort_by_chi2(rng.normal(size=(2000, 2)))),
    "informative prior": (SamplingMethod.DRAWS, lambda rng: rng.uniform(-0.5, 0.5, (2000, 2))),
    "markov": (SamplingMethod.MCMC, lambda rng: make_ar1(rng, (2000, 2))),
    "weakly correlated": (SamplingMethod.MCMC, lambda rng: make_ar1(rng, (2000, 2), 0.3)),
    "thinned with burn-in": (
        SamplingMethod.MCMC,
        lambda rng: rng.normal(size=(2000, 2)) + 50 * np.exp(-np.arange(2000) / 8)[:, None],
    ),
    "grid": (SamplingMethod.SCAN, lambda rng: make_grid()),
    "shuffled unfinished grid": (
        SamplingMethod.SCAN,
        lambda rng: rng.permutation(make_grid())[:350],
    ),
    "random scan": (SamplingMethod.SCAN, lambda rng: rng.uniform(-6, 6, (2000, 2))),
    "optimiser": (
        SamplingMethod.SCAN,
        lambda rng: rng.normal(size=(2000, 2)) * np.geomspace(5, 1e-3, 2000)[:, None],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_sampling_method_is_detected(case):
    expected, make_points = CASES[case]
    for seed in range(5):
        chain = from_data(make_table(make_points(np.random.default_rng(seed))))
        assert (chain.sampling, chain.weights is None) == (
            expected,
            expected is SamplingMethod.SCAN,
        )


@pytest.mark.parametrize("values", [np.linspace(-3, 5, 50), np.geomspace(0.1, 10, 50)])
def test_one_dimensional_scan_is_detected(values):
    assert from_data({"x": values, "chi2": (values - 1) ** 2}).sampling is SamplingMethod.SCAN


def test_grid_without_likelihood_is_rejected():
    with pytest.raises(PostermError, match="--likelihood-column"):
        from_data(make_grid())


def test_discrete_draws_are_not_detected_as_grid():
    assert (
        from_data(np.random.default_rng(0).integers(0, 8, (500, 3))).sampling
        is SamplingMethod.DRAWS
    )


def test_interleaved_walkers_are_separated():
    steps = make_ar1(np.random.default_rng(0), (200, 16, 2))
    chain = from_data(make_table(steps.reshape(-1, 2)))
    assert (chain.sampling, len(chain.subchains)) == (SamplingMethod.ENSEMBLE, 16)
    assert_array_equal(chain.column("a"), steps[..., 0].T.ravel())
    assert_array_equal(chain.chi2, np.square(steps).sum(axis=-1).T.ravel())


def test_restarting_step_column_separates_chains():
    points = np.random.default_rng(0).normal(size=(900, 2))
    chain = from_data(make_table(points, step=np.tile(np.arange(300), 3)))
    assert [subchain.stop for subchain in chain.subchains] == [300, 600, 900]


@pytest.mark.parametrize("shape", [(80, 100, 2), (100, 80, 2)])
@pytest.mark.parametrize("step_axis", [0, 1])
def test_autocorrelation_selects_step_axis(shape, step_axis):
    steps = make_ar1(np.random.default_rng(0), shape)
    chain = from_data(steps.swapaxes(0, step_axis))
    assert len(chain.subchains) == shape[1]
    assert_array_equal(chain.column("x[0]"), steps[..., 0].T.ravel())


@pytest.mark.parametrize("requested", ["mcmc", "draws", "scan"])
@pytest.mark.parametrize("case", ["independent", "markov", "grid"])
def test_sampling_option_overrides_detection(case, requested):
    points = CASES[case][1](np.random.default_rng(0))
    chain = from_data(make_table(points), spec=LoadSpec(sampling=requested))
    assert (chain.sampling, chain.weights is None) == (requested, requested == "scan")
    assert len(chain.subchains) == (requested == "mcmc")


def test_weighted_grid_has_posterior():
    table = make_table(make_grid(41))
    chain = load(table | {"weight": np.exp(-table["chi2"] / 2)})
    assert chain.sampling is SamplingMethod.DRAWS
    assert summarise(chain)["a"].std == pytest.approx(1, abs=0.01)


def test_scan_of_one_constrained_log_uniform_parameter_is_detected():
    exponents, *other_columns = np.random.default_rng(0).uniform(-3, 3, (4, 3000))
    chain = load(
        {"m": 10**exponents, "chi2": 4 * exponents**2}
        | dict(zip("bcd", other_columns, strict=True))
    )
    assert chain.sampling is SamplingMethod.SCAN
    assert summarise(chain)["b"].limit.text == "unconstrained"


def test_scan_with_only_posterior_density_is_rejected():
    table = make_table(np.random.default_rng(0).uniform(-6, 6, (2000, 2)))
    with pytest.raises(PostermError, match="are a scan"):
        load({"a": table["a"], "b": table["b"], "log_prob": -table["chi2"] / 2})


def test_cyclic_discrete_column_is_not_detected_as_ensemble():
    draws = np.random.default_rng(0).normal(size=1000)
    assert load({"a": draws, "flag": np.arange(1000) % 5 > 0}).sampling is SamplingMethod.DRAWS


@pytest.mark.parametrize("count", [1, 2, 4, 32])
def test_concatenated_chains_are_separated(count):
    steps = make_ar1(np.random.default_rng(0), (1000, count, 2), 0.95)
    steps += 30 * np.exp(-np.arange(1000) / 20)[:, None, None]
    chain = load(steps.swapaxes(0, 1).reshape(-1, 2))
    assert len(chain.subchains) == count
    assert min(subchain.burn_in for subchain in chain.subchains) > 40


@pytest.mark.parametrize("rho", [0, 0.9])
def test_earlier_mode_is_not_burn_in(rho):
    points = make_ar1(np.random.default_rng(0), (4000, 2), rho)
    table = make_table(points)
    table["a"] = points[:, 0] + np.where(np.arange(4000) < 1200, -5, 5)
    assert summarise(load(table))["a"].mean == pytest.approx(table["a"].mean())


def test_chain_level_of_index_marks_subchains():
    index = pd.MultiIndex.from_product([[0, 1], range(100)], names=["chain", "draw"])
    frame = pd.DataFrame({"a": np.random.default_rng(0).normal(size=200)}, index)
    assert [subchain.stop for subchain in load(frame).subchains] == [100, 200]
