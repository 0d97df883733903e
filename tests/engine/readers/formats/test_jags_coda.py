import numpy as np
import pytest
from numpy.testing import assert_allclose

from posterm.engine.errors import PostermError


@pytest.mark.parametrize("name", ["CODAindex.txt", "CODAchain2.txt", "CODA", ""])
def test_coda_unstacks_variables(runs, name):
    runs.write_jags_coda()
    chain = runs.read_chain(runs.directory / name)
    assert (chain.format, chain.warmup_removed, len(chain.subchains)) == ("jags-coda", True, 2)
    assert_allclose(chain.column("a"), runs.a)
    assert_allclose(chain.chi2, -2 * runs.loglike)


def test_coda_aligns_thinned_monitor_by_iteration(runs):
    chain = runs.read_chain(runs.write_jags_coda())
    assert chain.get_variable("b[1,2]").vector == "b"
    assert_allclose(chain.column("b[1,2]"), np.where(np.arange(24) % 2, np.nan, runs.b))


def test_coda_rejects_missing_line(runs):
    index, second = runs.write_jags_coda(), runs.directory / "CODAchain2.txt"
    second.write_text("".join(second.read_text().splitlines(keepends=True)[1:]))
    with pytest.raises(PostermError, match=r"CODAchain2.txt has 29 .* lists 30"):
        runs.read_chain(index)


def test_coda_error_names_invalid_index_line(runs):
    runs.write_jags_coda()
    with pytest.raises(PostermError, match="line 2"):
        runs.read_chain(runs.write_text("CODAindex.txt", "a 1 12\nb 13\n"))
