import numpy as np
import pytest
from numpy.testing import assert_allclose

from posterm.engine.errors import PostermError
from posterm.engine.model.chain import Evidence, SamplingMethod, VariableRole


def test_cosmosis_orders_by_walker_and_subtracts_prior(runs):
    chain = runs.read_chain(runs.write_cosmosis())
    a, b = chain.variables[:2]
    order = np.arange(24).reshape(6, 4).T.ravel()
    assert (chain.format, chain.sampling, chain.notes) == ("cosmosis", SamplingMethod.ENSEMBLE, ())
    assert (a.name, a.label, a.lower, a.upper) == ("cosmo--a", "a", -3, 4)
    assert (b.role, len(chain.subchains)) == (VariableRole.DERIVED, 4)
    assert_allclose(chain.column(a), runs.a[order])
    assert_allclose(chain.chi2, -2 * runs.loglike[order])


def test_cosmosis_drops_partial_ensemble_step(runs):
    path = runs.write_cosmosis(footer="")
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    chain = runs.read_chain(path)
    assert_allclose(chain.column("cosmo--a")[:5], runs.a[:20:4])
    assert (chain.row_count, len(chain.notes)) == (20, 2)


def test_cosmosis_reads_only_last_nested_dump(runs):
    sampler_columns = {"like": runs.loglike, "post": runs.log_posterior, "weight": runs.counts}
    footer = "#nsample=24\n#log_z=-9.5\n#log_z_error=0.25\n"
    chain = runs.read_chain(runs.write_cosmosis("multinest", sampler_columns, footer, dump_count=3))
    assert (chain.sampling, chain.evidence) == (SamplingMethod.NESTED, Evidence(-9.5, 0.25))
    assert_allclose(chain.weights, runs.counts / runs.counts.sum())
    assert_allclose(chain.chi2, -2 * runs.loglike)


def test_cosmosis_log_weights_do_not_overflow(runs):
    sampler_columns = {"log_weight": np.log(runs.counts) + 900, "post": runs.log_posterior}
    chain = runs.read_chain(runs.write_cosmosis("nautilus", sampler_columns))
    assert_allclose(chain.weights, runs.counts / runs.counts.sum(), rtol=1e-5)


def test_cosmosis_importance_multiplies_weights_and_ignores_old_like(runs):
    sampler_columns = {"prior": runs.log_prior, "like": runs.a, "old_weight": runs.counts}
    sampler_columns |= {"log_weight": runs.b, "post": runs.log_posterior}
    chain = runs.read_chain(runs.write_cosmosis("importance", sampler_columns))
    expected = runs.counts * np.exp(runs.b)
    assert_allclose(chain.weights, expected / expected.sum())
    assert_allclose(chain.chi2, -2 * runs.loglike)


@pytest.mark.parametrize("name", ["post", "like"])
def test_cosmosis_without_prior_column_has_no_chi2(runs, name):
    chain = runs.read_chain(runs.write_cosmosis("metropolis", {name: runs.log_posterior}))
    assert chain.chi2 is None
    assert_allclose(chain.minus2_log_posterior, -2 * runs.log_posterior)


@pytest.mark.parametrize("sampler", ["grid", "apriori", "maxlike", "unheard_of"])
def test_cosmosis_scan_has_no_weights(runs, sampler):
    chain = runs.read_chain(runs.write_cosmosis(sampler))
    assert chain.weights is None
    assert_allclose(chain.chi2, -2 * runs.loglike)


@pytest.mark.parametrize(("sampler", "row_count"), [("metropolis", 48), ("emcee", 24)])
def test_cosmosis_groups_numbered_files_only_for_mcmc(runs, sampler, row_count):
    runs.write_cosmosis(sampler, name="out_2.txt")
    assert runs.read_chain(runs.write_cosmosis(sampler, name="out_1.txt")).row_count == row_count


def test_cosmosis_rejects_fisher_matrix(runs):
    with pytest.raises(PostermError, match="Fisher matrix"):
        runs.read_chain(runs.write_cosmosis("fisher"))


def write_importance_run(runs, settings="", **columns):
    """Write the result of importance sampling `out.txt`, with weights `runs.counts`."""
    sampler_columns = columns | {"old_post": runs.log_posterior, "log_weight": np.log(runs.counts)}
    sampler_columns |= {"prior": runs.log_prior, "post": runs.log_posterior + np.log(runs.counts)}
    return runs.write_cosmosis(
        f"importance\n#input=output/out.txt{settings}", sampler_columns, name="imp.txt"
    )


@pytest.mark.parametrize(
    ("sampler", "sampling", "subchain_count"),
    [
        ("emcee", SamplingMethod.ENSEMBLE, 4),
        ("metropolis", SamplingMethod.MCMC, 1),
        ("grid", SamplingMethod.SCAN, 0),
    ],
)
def test_cosmosis_importance_inherits_input_sampling(runs, sampler, sampling, subchain_count):
    original = runs.read_chain(runs.write_cosmosis(sampler))
    chain = runs.read_chain(write_importance_run(runs))
    assert (chain.sampling, len(chain.subchains)) == (sampling, subchain_count)
    assert_allclose(chain.column("cosmo--a"), original.column("cosmo--a"))


@pytest.mark.parametrize(
    ("lag", "sampling"), [(1, SamplingMethod.MCMC), (6, SamplingMethod.ENSEMBLE)]
)
def test_cosmosis_importance_infers_walker_count_from_repeats(runs, lag, sampling):
    runs.a = runs.a.copy()
    for row in (6, 9, 14, 19, 23):
        runs.a[row] = runs.a[row - lag]
    chain = runs.read_chain(write_importance_run(runs))
    expected = runs.counts.reshape(-1, lag).T.ravel()
    assert (chain.sampling, len(chain.subchains)) == (sampling, lag)
    assert_allclose(chain.weights, expected / expected.sum())


def test_cosmosis_importance_with_unknown_input_is_scan(runs):
    runs.write_cosmosis(
        "emcee", {"post": runs.log_posterior + 1}
    )  # not the file that was reweighted
    path = write_importance_run(runs)
    assert runs.read_chain(path).weights is None
    assert_allclose(runs.read_chain(path, weights="log_weight").weights, runs.counts / 48)


def test_cosmosis_add_to_likelihood_subtracts_both_priors(runs):
    path = write_importance_run(runs, "\n#add_to_likelihood=True", old_prior=-runs.b)
    path.write_text(path.read_text().replace("old_prior", "prior"))
    expected = -2 * (runs.loglike + np.log(runs.counts) + runs.b)
    assert_allclose(runs.read_chain(path).chi2, expected, atol=1e-7)


def test_cosmosis_old_grid_has_chi2_only_with_uniform_priors(runs):
    path = runs.write_cosmosis("grid", {"like": runs.loglike}, footer="")
    chain = runs.read_chain(path)
    assert (chain.weights, len(chain.notes)) == (None, 1)
    assert_allclose(chain.chi2, -2 * runs.loglike)
    path.write_text(path.read_text().replace("uniform -3 9", "gaussian 0 1"))
    assert runs.read_chain(path).chi2 is None
