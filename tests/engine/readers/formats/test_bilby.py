import gzip
import tracemalloc

import pytest
from numpy.testing import assert_allclose, assert_array_equal

from posterm.engine.errors import PostermError
from posterm.engine.model.chain import Evidence, VariableRole
from posterm.engine.options.load_spec import LoadSpec
from posterm.engine.readers.base import ReadRequest, RunFiles
from posterm.engine.readers.formats import bilby


@pytest.fixture(params=["bilby_json", "bilby_hdf5"])
def write_result(runs, request):
    return runs.writers[request.param]


def test_bilby_reads_posterior_priors_labels_and_evidence(runs, write_result):
    chain = runs.read_chain(write_result())
    z, b = chain.variables[:2]
    assert (chain.format, chain.evidence, chain.notes) == ("bilby", Evidence(-9.5, 0.25), ())
    assert (z.name, z.label, z.lower, z.upper, z.periodic) == ("z", "$a$ [s]", -4, 4, True)
    assert (b.name, b.role, len(chain.variables)) == ("b", VariableRole.DERIVED, 4)
    assert_array_equal(chain.column(z), runs.a)
    assert_allclose(chain.chi2, -2 * runs.loglike)


@pytest.mark.parametrize(("use_ratio", "noise"), [(True, -100), (False, 0), (None, 0)])
def test_bilby_adds_noise_evidence_to_likelihood_ratio(runs, write_result, use_ratio, noise):
    chain = runs.read_chain(write_result(use_ratio=use_ratio, log_noise_evidence=-100.0))
    assert_allclose(chain.chi2, -2 * (runs.loglike + noise))


def test_bilby_parses_bounds_from_prior_source_text(runs):
    prior = "Uniform(minimum=-4, maximum=4.0, name='z', boundary='periodic')"
    z = runs.read_chain(runs.write_bilby_json(priors={"z": prior})).get_variable("z")
    assert (z.lower, z.upper, z.periodic) == (-4, 4, True)


def test_bilby_reads_gzipped_json(runs):
    gzip_path = runs.directory / "packed_result.json.gz"
    gzip_path.write_bytes(gzip.compress(runs.write_bilby_json().read_bytes()))
    assert_array_equal(runs.read_chain(gzip_path).column("z"), runs.a)


def test_bilby_rejects_result_without_samples(runs, write_result):
    with pytest.raises(PostermError, match="no posterior"):
        runs.read_chain(write_result(posterior={}))


def test_bilby_rejects_columns_of_unequal_length(runs, write_result):
    with pytest.raises(PostermError, match=r"equal length, got lengths \[23, 24\]"):
        runs.read_chain(write_result(posterior={"z": runs.a, "b": runs.b[1:]}))


@pytest.mark.parametrize("is_gzipped", [False, True])
def test_bilby_rejects_oversized_json_without_loading_it(runs, monkeypatch, is_gzipped):
    monkeypatch.setattr(bilby, "MAX_JSON_MB", 16)
    content = runs.write_bilby_json().read_bytes().ljust(16 * 2**20 + 1)
    path = runs.directory / f"large_result.json{'.gz' * is_gzipped}"
    path.write_bytes(gzip.compress(content) if is_gzipped else content)
    tracemalloc.start()
    try:
        with pytest.raises(PostermError, match="larger than the limit of 16 MB"):
            bilby.read_chain(ReadRequest(RunFiles(path, (path,)), LoadSpec()))
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < len(content) / 2
