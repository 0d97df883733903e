from dataclasses import replace

import numpy as np
import pytest

from posterm.engine.errors import OptionError
from posterm.engine.model.chain import Evidence, SamplingMethod, VariableRole, tile_subchains
from posterm.engine.model.source import Source
from posterm.engine.options.load_spec import LoadSpec
from posterm.engine.transforms import apply_source_transforms, apply_transforms

X = np.random.default_rng(0).normal(size=40_000)


@pytest.fixture
def chain(make_chain):
    subchains = tile_subchains(["1", "2"], [30_000, 10_000])
    return make_chain({"x": X}, chi2=X**2, sampling=SamplingMethod.MCMC, subchains=subchains)


def transform_chain(chain, **options):
    return apply_transforms(chain, LoadSpec(**options))


def test_auto_burn_in_leaves_stationary_chain_unchanged(chain):
    result = transform_chain(chain)
    assert (result.notes, result.subchains) == ((), chain.subchains)
    assert result.column("x") is chain.column("x")


@pytest.mark.parametrize(
    ("amount", "expected_burn_ins"), [(0.3, [9000, 3000]), (1, [1, 1]), (20_000, [20_000, 10_000])]
)
def test_burn_in_affects_posterior_but_not_profile(chain, amount, expected_burn_ins):
    result = transform_chain(chain, burn_in=amount)
    assert [s.burn_in for s in result.subchains] == expected_burn_ins
    assert np.count_nonzero(result.weights) == chain.row_count - sum(expected_burn_ins)
    assert result.chi2 is chain.chi2
    assert result.source.spec.burn_in == amount


@pytest.mark.parametrize("fields", [{"sampling": SamplingMethod.NESTED}, {"warmup_removed": True}])
@pytest.mark.parametrize("amount", ["auto", 0.5])
def test_burn_in_skips_nested_and_warmed_up_runs(chain, fields, amount):
    transient_chain = replace(chain, chi2=X**2 + 1e4 * 0.99 ** np.arange(len(X)), **fields)
    result = transform_chain(transient_chain, burn_in=amount)
    assert result.weights.min() > 0
    assert len(result.notes) == (amount != "auto")


def test_auto_burn_in_applies_only_to_subchain_with_transient(chain):
    x = X + 50 * 0.99 ** np.arange(len(X))
    result = transform_chain(replace(chain, read_column=lambda _: x, chi2=None))
    assert 400 < result.subchains[0].burn_in < 1500
    assert result.subchains[1].burn_in == 0
    assert str(result.subchains[0].burn_in) in result.notes[0]


def test_auto_burn_in_reads_bounded_column_count(make_chain):
    read_indices = []
    chain = make_chain({f"x{i}": X[:100] for i in range(2000)}, sampling=SamplingMethod.MCMC)
    transform_chain(replace(chain, read_column=lambda i: read_indices.append(i) or X[:100]))
    assert 0 < len(read_indices) <= 32


def test_exclude_removes_subchain_from_posterior_and_profile(chain):
    result = transform_chain(chain, exclude="1")
    assert not result.weights[:30_000].any()
    assert result.min_chi2 == np.min(X[30_000:] ** 2)


def test_where_accepts_defined_variables(chain):
    result = transform_chain(
        replace(chain, evidence=Evidence(1)), define=["y=2*x", "z=y+1"], where="z>3"
    )
    assert result.sample_count == np.sum(X > 1)
    assert result.weights @ X == pytest.approx(X[X > 1].mean())
    assert result.min_chi2 == X[X > 1].min() ** 2
    assert result.get_variable("z").role is VariableRole.DERIVED
    assert result.evidence is None
    assert chain.cut_mask is None


def test_reweighting_multiplies_two_gaussians(chain):
    result = transform_chain(replace(chain, evidence=Evidence(0, 0.1)), add_chi2="(x-1)^2 + 4000")
    assert result.weights @ X == pytest.approx(0.5, abs=0.015)
    assert result.weights @ (X - 0.5) ** 2 == pytest.approx(0.5, abs=0.015)
    assert X[result.best_row] == pytest.approx(0.5, abs=1e-3)
    assert result.evidence.log_z == pytest.approx(-2000.25 - np.log(2) / 2, abs=0.015)
    # Kish's efficiency is E[w]² / E[w²] = √3 / 2 · exp(−1/6).
    assert f"efficiency is {100 * np.sqrt(3) / 2 * np.exp(-1 / 6):.0f}." in result.notes[0]
    assert "effective samples" not in result.notes[0]


def test_reweighting_changes_scan_profile(make_chain):
    scan = make_chain({"x": X}, chi2=X**2, raw_weights=None, sampling=SamplingMethod.SCAN)
    result = transform_chain(scan, add_chi2="(sqrt(x) - 1)^2")
    assert result.weights is None
    assert np.isposinf(result.chi2[X < 0]).all()
    assert f"undefined in {np.sum(X < 0):,} rows" in result.notes[1]


def test_label_bounds_and_period_update_variables(chain):
    options = {"define": "t=x", "period": "t=0,2", "label": "x=$a=b$", "bounds": "x=0,"}
    result = transform_chain(chain, where="x>0", **options)
    x, t = result.variables
    assert (x.label, x.lower, x.upper) == ("$a=b$", 0, None)
    assert (t.periodic, t.lower, t.upper) == (True, 0, 2)
    np.testing.assert_allclose(result.column("t"), X % 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"burn_in": 50_000}, "burn_in: 50000 removes every row"),
        ({"exclude": "3"}, "it has 1, 2"),
        ({"exclude": "1,2"}, "removes every row"),
        ({"where": "x>99"}, "where: no row"),
        ({"where": "xx>0"}, "did you mean x"),
        ({"define": "2=x"}, "expected a variable name.*got '2'"),
        ({"define": "chi2=x"}, "built in"),
        ({"define": "y=log(-1)"}, "finite in no row"),
        ({"add_chi2": "inf"}, "finite in no row"),
        ({"bounds": "x=0,"}, "50% of the posterior"),
        ({"label": "y=Y"}, "no variable 'y'"),
    ],
)
def test_invalid_option_raises_option_error(chain, options, message):
    with pytest.raises(OptionError, match=message):
        transform_chain(chain, **options)


def test_transform_is_skipped_for_chain_without_variable(make_chain):
    source = Source(spec=LoadSpec(where="x>0", add_chi2="x^2", label="y=Y"))
    chains = [make_chain({name: X}, source=source) for name in "xy"]
    with_x, with_y = apply_source_transforms(chains)
    assert with_x.sample_count == np.sum(X > 0)
    assert with_y.get_variable("y").label == "Y"
    assert with_y.notes == (
        "--where x>0 was not applied here: it has no x.",
        "--add-chi2 x^2 was not applied here: it has no x.",
    )


def test_burn_in_applies_to_generic_table_only_if_explicit(make_chain):
    table = make_chain({"x": X + 50 * 0.99 ** np.arange(len(X))})
    assert transform_chain(table).weights.min() > 0
    assert np.count_nonzero(transform_chain(table, burn_in=0.25).weights) == 30_000
