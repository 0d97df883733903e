import numpy as np
import pytest
from scipy.signal import lfilter

from posterm.engine.stats.mcmc.burn_in import estimate_ensemble_transient, estimate_transients


def simulate_ar1(start, shape, rho=0.9, seed=0):
    """Return AR(1) chains that begin at `start` and converge to N(0, 1)."""
    innovations = np.sqrt(1 - rho**2) * np.random.default_rng(seed).normal(size=shape)
    innovations[:, 0] = start
    return lfilter([1], [1, -rho], innovations)


def simulate_stationary(shape, rho=0.9):
    return simulate_ar1(np.random.default_rng(1).normal(size=shape[0]), shape, rho)


@pytest.mark.parametrize(
    "transform", [np.positive, np.square, np.exp, np.rint, np.sign, np.zeros_like]
)
@pytest.mark.parametrize("rho", [0, 0.9])
def test_transients_are_zero_for_stationary_chains(transform, rho):
    assert not any(estimate_transients(list(transform(simulate_stationary((40, 3000), rho)))))


@pytest.mark.parametrize("start", [-1e6, 12, 300])
@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (2459000.5, 1e-5), (0, 1e-45)])
def test_transients_remove_dependence_on_start(start, offset, scale):
    cuts = np.array(estimate_transients(list(offset + scale * simulate_ar1(start, (20, 2000)))))
    assert np.median(abs(start) * 0.9**cuts) < 0.05
    assert 15 < cuts.min() <= cuts.max() < 450


def test_transients_detect_transient_longer_than_half_chain():
    (chain,) = simulate_stationary((1, 1000), 0.5)
    chain[:650] += 40
    assert 650 <= estimate_transients([chain])[0] < 800


def test_transients_include_overshoot():
    steps = np.arange(3000)
    chain = simulate_stationary((1, 3000), 0)[0] + 200 * np.cos(steps / 20) * np.exp(-steps / 100)
    assert estimate_transients([chain])[0] > 530


def test_transients_handle_non_finite_and_short_series():
    (chain,) = simulate_stationary((1, 1000), 0) ** 2
    chain[:30], chain[700] = np.inf, np.nan
    cuts = estimate_transients([chain, chain[:0], chain[:1], np.full(100, np.inf)])
    assert 30 <= cuts[0] < 100
    assert cuts[1:] == [0, 0, 0]


def test_transients_ignore_chain_in_other_mode():
    assert not any(
        estimate_transients(list(simulate_stationary((3, 1000)) + np.array([[0], [0], [50]])))
    )


def test_ensemble_transient_detects_underdispersed_start():
    assert 20 < estimate_ensemble_transient(list(simulate_ar1(1e-4, (32, 2000), 0.98))) < 500
    assert estimate_ensemble_transient(list(simulate_stationary((32, 2000), 0.98))) == 0


def test_ensemble_transient_covers_slowest_walker():
    walkers = simulate_stationary((32, 2000))
    walkers[5, :600] += 100
    assert 600 <= estimate_ensemble_transient(list(walkers)) < 1100


@pytest.mark.parametrize("start", [4, 5])
def test_transients_remove_variance_bias_of_moderate_start(start):
    def compute_std(seed):
        chains = simulate_ar1(start, (4, 500), 0.95, seed)
        cuts = estimate_transients(list(chains))
        return np.concatenate([chain[cut:] for chain, cut in zip(chains, cuts, strict=True)]).std()

    assert np.mean([compute_std(seed) for seed in range(40)]) < 1.04  # 1.13 and 1.21 with no cut


def test_transients_cut_moderate_start_only_with_distant_sibling():
    moderate, distant = simulate_ar1(np.array([3.3, 20]), (2, 1500), 0.95)
    assert estimate_transients([moderate]) == [0]
    assert all(estimate_transients([moderate, distant]))
