import numpy as np
import pytest
from numpy.testing import assert_allclose

from posterm.engine.errors import PostermError
from posterm.engine.model.chain import SamplingMethod, VariableRole

IS_VALID = np.arange(24) != 3


@pytest.mark.parametrize("printer", ["hdf5", "ascii"])
def test_gambit_drops_invalid_points_and_masks_invalid_values(runs, printer):
    chain = runs.read_chain(runs.writers[f"gambit_{printer}"]())
    a, b = chain.variables[:2]
    assert (chain.format, chain.sampling) == (f"gambit-{printer}", SamplingMethod.SCAN)
    assert (chain.weights, chain.notes) == (None, ())
    assert (a.label, a.role, b.label, b.role) == (
        "a",
        VariableRole.SAMPLED,
        "b",
        VariableRole.DERIVED,
    )
    assert_allclose(chain.chi2, -2 * runs.loglike[IS_VALID])
    assert_allclose(chain.column(b), np.where(np.arange(24) == 5, np.nan, runs.b)[IS_VALID])


def test_gambit_metadata_gives_bounds_and_likelihood_floor(runs):
    chain = runs.read_chain(runs.write_gambit_hdf5(LogLike=np.where(IS_VALID, runs.loglike, -5e5)))
    assert (chain.variables[0].lower, chain.variables[0].upper) == (-4, 4)
    assert chain.chi2[3] == np.inf


def test_gambit_retains_unweighted_points_for_profile(runs):
    weights = np.where(np.arange(24) < 10, np.nan, 0.1)
    chain = runs.read_chain(runs.write_gambit_hdf5(Posterior=weights))
    assert (chain.sampling, chain.row_count, chain.notes) == (SamplingMethod.NESTED, 23, ())
    assert_allclose(chain.weights, [0] * 9 + [1 / 14] * 14)


def test_gambit_groups_interleaved_chains(runs):
    chain_ids = np.where(np.arange(24) == 9, -1.0, np.arange(24) % 2)
    chain = runs.read_chain(
        runs.write_gambit_hdf5(mult=runs.counts * (chain_ids >= 0), chain=chain_ids)
    )
    second = chain.subchains[1].retained_rows
    assert chain.sampling is SamplingMethod.MCMC
    assert_allclose(chain.column(2)[second], runs.a[IS_VALID & (chain_ids == 1)])
    assert_allclose(chain.repeats[second], runs.counts[IS_VALID & (chain_ids == 1)])


@pytest.mark.parametrize("name", ["mult", "Posterior"])
def test_gambit_grid_with_unit_multiplicity_is_scan(runs, name):
    assert runs.read_chain(runs.write_gambit_hdf5(**{name: np.ones(24)})).weights is None


def test_gambit_ascii_joins_ranks_by_name_and_weights_by_point(runs):
    first = runs.make_gambit_outputs()
    second = dict(reversed((first | {"MPIrank": np.ones(24)}).items()))
    runs.write_gambit_ascii(first, rank="_0")
    runs.write_gambit_ascii(second, rank="_1")
    weights = {"pointID": [2, 1], "MPIrank": [0, 1], "Posterior": [0.25, 0.75]}
    runs.write_gambit_ascii(weights, "scan.dat_0_txt", "_0")
    for name in ("scan.dat_1", "scan.dat", "scan.dat_info_0", ""):
        chain = runs.read_chain(runs.directory / name)
        assert_allclose(chain.column(2), np.tile(runs.a[IS_VALID], 2))
        assert chain.weights @ chain.column(2) == pytest.approx(runs.a[1] / 4 + 0.75 * runs.a[0])


def test_gambit_ascii_rejects_mismatched_info_file(runs):
    path = runs.write_gambit_ascii()
    runs.write_text("scan.dat_info", "Column 1: LogLike\n")
    with pytest.raises(PostermError, match=r"has 5 columns, but scan\.dat_info lists 1"):
        runs.read_chain(path)


@pytest.mark.parametrize("modulus", [2, 4], ids=["zeus", "emcee"])
def test_gambit_posterior_counts_are_mcmc_in_evaluation_order(runs, modulus):
    counts, point_ids = np.arange(24.0) % modulus, np.arange(24.0) % 12
    chain = runs.read_chain(runs.write_gambit_hdf5(Posterior=counts, pointID=point_ids))
    order = [row for row in np.arange(24).reshape(2, 12).T.ravel() if IS_VALID[row]]
    assert (chain.sampling, len(chain.subchains)) == (SamplingMethod.MCMC, 1)
    assert_allclose(chain.repeats, counts[order])
    assert_allclose(chain.column(2), runs.a[order])


def test_gambit_unweighted_dead_points_are_scan(runs):
    outputs = {"Posterior": np.arange(24.0) % 2, "LogLike": np.sort(runs.loglike)}
    chain = runs.read_chain(runs.write_gambit_hdf5(**outputs))
    assert (chain.sampling, chain.weights) == (SamplingMethod.SCAN, None)


@pytest.mark.parametrize("printer", ["hdf5", "ascii"])
def test_gambit_great_samples_are_weighted_by_multiplicity(runs, printer):
    if printer == "hdf5":
        path = runs.write_gambit_hdf5(multiplicity=np.r_[1, 3, np.full(22, np.nan)])
    else:
        path = runs.write_gambit_ascii()
        samples = {"pointID": [1, 2], "MPIrank": [0, 0], "multiplicity": [1, 3]}
        runs.write_gambit_ascii(samples, "scan.dat_ind_samples")
    chain = runs.read_chain(path)
    assert chain.sampling is SamplingMethod.DRAWS
    assert_allclose(chain.weights, [0.25, 0.75] + [0] * 21)
