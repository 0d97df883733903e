import numpy as np
import pytest

from posterm.engine.analysis.correlation import (
    compute_correlation_matrix,
    compute_correlations_with,
)
from posterm.engine.analysis.row_selection import find_best_rows
from posterm.engine.errors import PostermError
from posterm.engine.model.chain import SamplingMethod


def compute_pearson(a, b, weights):
    covariance = np.cov(a, b, aweights=weights)
    return covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])


def test_correlation_uses_pairwise_valid_rows(make_chain, rng):
    a, b, c = rng.normal(size=(3, 1000)).cumsum(axis=0)
    weights, c_with_nan = rng.random(1000), np.where(a > 0, np.nan, c)
    columns = {"a": 1e-40 * a, "b": 2459000.5 + b, "c": c_with_nan, "k": np.ones(1000)}
    chain = make_chain(columns, raw_weights=weights)
    matrix = compute_correlation_matrix(chain, chain.variables)
    assert matrix[0, 1] == pytest.approx(compute_pearson(a, b, weights))
    assert matrix[2, 1] == pytest.approx(compute_pearson(b[a <= 0], c[a <= 0], weights[a <= 0]))
    assert matrix.diagonal()[:3].tolist() == [1, 1, 1]
    assert np.isnan(matrix[3]).all()
    np.testing.assert_allclose(compute_correlations_with(chain, "b"), matrix[1])
    assert compute_correlation_matrix(chain, ["a", "b"])[0, 1] == pytest.approx(matrix[0, 1])


def test_find_best_rows_skips_repeated_and_vetoed_rows(make_chain):
    chi2 = np.array([5, 1, 1, np.inf, 3, 3])
    chain = make_chain({"x": [0, 1, 1, 2, 3, 4]}, chi2=chi2, sampling=SamplingMethod.MCMC)
    assert find_best_rows(chain, 2).tolist() == [1, 4]
    assert find_best_rows(chain, 99).tolist() == [1, 4, 5, 0]


def test_errors_name_missing_likelihood_or_weights(make_chain):
    with pytest.raises(PostermError, match="no likelihood"):
        find_best_rows(make_chain({"x": [0, 1]}), 1)
    with pytest.raises(PostermError, match="no posterior weights"):
        compute_correlation_matrix(make_chain({"x": [0, 1]}, raw_weights=None), ["x"])
