import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from posterm.engine.errors import PostermError
from posterm.engine.model.chain import SamplingMethod
from posterm.engine.readers.formats.in_memory import from_data

VALUES = np.arange(12.0).reshape(4, 3)


def test_from_data_accepts_names_labels_weights_and_likelihood():
    chain = from_data(
        VALUES, names=["a", "b", "c"], labels=["$a$", "B", "C"], weights=[1, 1, 2, 0], chi2="c"
    )
    assert [(variable.name, variable.label) for variable in chain.variables[:2]] == [
        ("a", "$a$"),
        ("b", "B"),
    ]
    assert chain.weights.tolist() == [0.25, 0.25, 0.5, 0]
    assert (chain.chi2.tolist(), chain.notes) == ([2, 5, 8, 11], ())


def test_from_data_copies_input():
    values = VALUES.copy()
    chain = from_data(values, loglike=values[:, 0])
    values[:] = 0
    assert chain.column("x[1]").tolist() == [1, 4, 7, 10]
    assert chain.chi2.tolist() == [0, -6, -12, -18]


@pytest.mark.parametrize("sampling", [SamplingMethod.ENSEMBLE, SamplingMethod.MCMC])
def test_from_data_uses_longer_axis_as_steps(sampling):
    by_chain = np.arange(60.0).reshape(3, 10, 2)
    values = by_chain.swapaxes(0, 1) if sampling is SamplingMethod.ENSEMBLE else by_chain
    chain = from_data(values, chi2=values[..., 1])
    assert (chain.sampling, len(chain.subchains)) == (sampling, 3)
    assert_array_equal(chain.column("x[0]"), by_chain[..., 0].ravel())
    assert_array_equal(chain.chi2, by_chain[..., 1].ravel())


def test_from_data_accepts_mapping_of_vectors_or_chains():
    flat = from_data({"a": [1, 2, 3, 4], "v": VALUES}, labels={"a": "$a$"})
    assert [variable.name for variable in flat.select_variables("v")] == ["v[0]", "v[1]", "v[2]"]
    assert flat.get_variable("a").label == "$a$"
    grouped = from_data({"a": np.ones((4, 100)), "v": np.ones((4, 100, 2))})
    assert (grouped.row_count, len(grouped.subchains), len(grouped.variables)) == (400, 4, 3)


def test_from_data_handles_frame_with_text_missing_values_and_index_weights():
    frame = pd.DataFrame({"a": pd.array([1, None], dtype="Int64"), "kind": ["x", "y"]})
    frame.index = pd.MultiIndex.from_arrays([[0, 1], [3, 1]], names=[None, "weights"])
    chain = from_data(frame)
    assert_array_equal(chain.column("a"), [1, np.nan])
    assert chain.weights.tolist() == [0.75, 0.25]
    assert chain.notes == ("Left out columns of text: kind.",)


def test_from_data_converts_masked_values_to_nan():
    assert_array_equal(from_data(np.ma.masked_equal([1, 9], 9)).column(2), [1, np.nan])


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (VALUES, {"names": ["a"]}, "list of 3 items, one per column, got 1"),
        (VALUES, {"names": ["a", "a", "b"]}, "expected 3 distinct names, got 2"),
        (VALUES, {"weights": [1, 2]}, r"shape \(4,\), got shape \(2,\)"),
        (VALUES, {"weights": [1, -1, 1, 1]}, "negative"),
        (VALUES, {"weights": "absent"}, "absent"),
        (VALUES, {"chi2": "x[0]", "loglike": "x[1]"}, "not both"),
        ({"a": [1, 2], "b": [1]}, {}, r"column b: .* \(2,\), got shape \(1,\)"),
        ([[1, 2], [3]], {}, "rows of unequal length"),
        (np.ones((2, 2, 2, 2)), {}, r"1 to 3 dimensions .* got shape \(2, 2, 2, 2\)"),
        (np.ones((0, 2)), {}, "no samples"),
        ({}, {}, "no numeric columns"),
        (None, {}, r"got shape \(\)"),
    ],
)
def test_from_data_rejects_invalid_input(data, options, message):
    with pytest.raises(PostermError, match=message):
        from_data(data, **options)


def test_from_data_does_not_treat_vector_axis_as_walkers():
    chain = from_data({"mean": np.ones((200, 3)), "covariance": np.ones((200, 3, 3))})
    assert (chain.row_count, len(chain.variables), chain.subchains) == (200, 12, ())
