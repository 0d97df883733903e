import pytest
from numpy.testing import assert_allclose

from posterm.engine.errors import PostermError
from posterm.engine.model.chain import Evidence


@pytest.mark.parametrize(
    "relative_path", ["", "chains", "chains/weighted_post.txt", "info/results.json"]
)
def test_ultranest_opens_weighted_samples(runs, relative_path):
    chain = runs.read_chain(runs.write_ultranest() / relative_path)
    assert (chain.name, chain.format, chain.notes) == ("fit", "ultranest", ())
    assert chain.evidence == Evidence(-9.5, 0.25)
    assert_allclose(chain.weights, runs.counts / runs.counts.sum())
    assert_allclose(chain.chi2, -2 * runs.loglike)


def test_ultranest_equal_weights_have_no_likelihood(runs):
    chain = runs.read_chain(runs.write_ultranest() / "chains/equal_weighted_post.txt")
    assert chain.chi2 is None
    assert_allclose(chain.column("a"), runs.a)


def test_ultranest_names_allow_spaces_and_tex(runs):
    chain = runs.read_chain(runs.write_ultranest(["line width", r"$\beta$"]))
    assert [(variable.name, variable.label) for variable in chain.variables] == [
        ("line width", "line width"),
        ("beta", r"$\beta$"),
    ]


def test_ultranest_rejects_unit_cube_file(runs):
    with pytest.raises(PostermError, match="unit-cube"):
        runs.read_chain(runs.write_ultranest() / "chains/weighted_post_untransformed.txt")


def test_ultranest_reads_samples_despite_invalid_results(runs):
    directory = runs.write_ultranest()
    runs.write_text("fit/info/results.json", '{"logz": -9')
    chain = runs.read_chain(directory)
    assert (chain.evidence, chain.variables[0].name, len(chain.notes)) == (None, "a", 1)
