import numpy as np
import pytest

from posterm.engine import PostermError
from posterm.engine.model.chain import SubChain


def test_column_indices_follow_superplot(make_chain):
    chain = make_chain({"a": [5, 6]}, raw_weights=np.array([1.0, 3]), chi2=np.array([2.0, 1]))
    assert [chain.column(i).tolist() for i in range(3)] == [[0.25, 0.75], [2, 1], [5, 6]]


def test_variable_lookup_prefers_name_to_index_and_suffix(make_chain):
    chain = make_chain({"3": [1], "model--mu": [2], "a::x": [3], "b::x": [4]})
    assert chain.get_variable("3").index == 2
    assert chain.get_variable("mu").name == "model--mu"
    assert chain.find_variable("x") is None


def test_get_variable_suggests_closest_name(make_chain):
    with pytest.raises(PostermError, match="did you mean tan_beta"):
        make_chain({"m_0": [1], "tan_beta": [2]}).get_variable("tanbeta")


def test_weights_are_zero_for_burn_in_and_excluded_subchains(make_chain):
    subchains = (SubChain("1", 0, 3, burn_in=1), SubChain("2", 3, 5, excluded=True))
    chain = make_chain({"a": range(5)}, subchains=subchains)
    assert chain.weights.tolist() == [0, 0.5, 0.5, 0, 0]


def test_weight_normalisation_does_not_overflow(make_chain):
    assert make_chain({"a": [1, 2]}, raw_weights=np.full(2, 1e308)).weights.tolist() == [0.5, 0.5]
