import numpy as np
import pytest

from posterm.engine.errors import PostermError
from posterm.engine.model.chain import SamplingMethod
from posterm.engine.readers.chain_builder import build_chain
from posterm.engine.readers.columns import ColumnSpec


def make_chain(names="x", **arguments):
    columns = [ColumnSpec(i, name) for i, name in enumerate(names)]
    return build_chain(
        None,
        format="t",
        sampling=SamplingMethod.DRAWS,
        row_count=3,
        columns=columns,
        read=list,
        **arguments,
    )


def test_build_chain_makes_names_unique_printable_and_non_numeric():
    chain = make_chain(["a", "a", "a_2", None, "2", "\x1b[31mred"])
    names = [variable.name for variable in chain.variables]
    assert names[:5] == ["a", "a_3", "a_2", "p5", "p6"]
    assert "\x1b" not in names[5] + chain.variables[5].label


def test_build_chain_infers_vectors_from_names():
    chain = make_chain(["b[0]", "c.1.1", "c.2.1", "z0.5", "mass [GeV]"])
    assert [variable.vector for variable in chain.variables] == ["b", "c", "c", None, None]


@pytest.mark.parametrize("placeholder", [0, -1, np.nan])
def test_build_chain_treats_placeholder_weights_as_scan(placeholder):
    chain = make_chain(weights=[placeholder] * 3, chi2=[3, 1, 2])
    assert (chain.weights, chain.sampling, chain.min_chi2) == (None, SamplingMethod.SCAN, 1)


def test_build_chain_rejects_negative_weights():
    with pytest.raises(PostermError, match="negative weights: -1 in row 2"):
        make_chain(weights=[1, -1, 1])


def test_build_chain_zeroes_nan_weights():
    chain = make_chain(weights=[1, np.nan, 1])
    assert (chain.weights.tolist(), len(chain.notes)) == ([0.5, 0, 0.5], 1)


@pytest.mark.parametrize("sentinel", [-1.7976931348623157e308, -1e30, -np.inf, np.inf])
def test_build_chain_treats_log_zero_as_vetoed_point(sentinel):
    chain = make_chain(loglike=[sentinel, -1, np.nan])
    assert (chain.chi2.tolist(), chain.weights.tolist()) == ([np.inf, 2, np.inf], [0, 0.5, 0.5])


def test_build_chain_ignores_all_zero_likelihood():
    assert make_chain(chi2=[0, 0, 0]).chi2 is None
