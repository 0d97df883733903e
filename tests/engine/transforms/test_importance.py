import json

import numpy as np
import pytest
from scipy import stats

from posterm.engine import PostermError, build, summarise, table
from posterm.engine.analysis.marginal import create_marginal
from posterm.engine.analysis.settings import VariableRef
from posterm.engine.model.chain import SamplingMethod
from posterm.engine.model.scene import Band, Curve, Interval, Marker
from posterm.engine.options.load_spec import LoadSpec
from posterm.engine.options.plot_spec import PlotSpec
from posterm.engine.stats.bounds import UNBOUNDED
from posterm.engine.tables import format_correlations
from posterm.engine.transforms import apply_transforms

SIZE = 20_000
X = np.random.default_rng(0).permutation(stats.norm.ppf((np.arange(SIZE) + 0.5) / SIZE))
TENSION, WIDENING = "(x - 5.66)^2", "-x^2 * 8/9"


@pytest.fixture
def make_reweighted_chain(make_chain):
    def reweight_chain(expression, x=X, **fields):
        chain = make_chain({"x": x}, chi2=x**2, **fields)
        return apply_transforms(chain, LoadSpec(add_chi2=expression, burn_in=0))

    return reweight_chain


@pytest.mark.parametrize("sampling", [SamplingMethod.DRAWS, SamplingMethod.MCMC])
@pytest.mark.parametrize("expression", [TENSION, WIDENING, "(x - 50)^2"])
def test_unreliable_posterior_is_withheld_from_all_outputs(
    make_reweighted_chain, expression, sampling
):
    chain = make_reweighted_chain(expression, sampling=sampling)
    assert "Pareto k̂" in chain.withheld_reason
    assert [note for note in chain.notes if chain.withheld_reason in note]
    for table_format in ("table", "markdown", "latex", "json"):
        assert "withheld" in table(chain, table_format)
    (variable,) = json.loads(table(chain, "json"))["variables"]
    assert {variable[key] for key in ("mean", "std", "median", "mode", "best_fit")} == {None}
    assert variable["credible"] == variable["confidence"] == []
    for kind in ("1d", "intervals"):
        (panel,) = build(chain, x="x", kind=kind).panels
        assert not [
            mark for mark in panel.marks if isinstance(mark, Band | Curve | Interval | Marker)
        ]
    with pytest.raises(PostermError, match="unreliable"):
        format_correlations(chain, PlotSpec())


@pytest.mark.parametrize(
    ("expression", "mean", "std"),
    [
        ("(x - 3)^2", 1.5, 0.5**0.5),
        ("-2 * x", 1, 1),
        ("-x^2 / 4", 0, 0.75**-0.5),
        ("(x / 0.004)^2", 0, 0.004),  # bounded weights, which k̂ alone would reject
        ("0.1 * (x > 3)", 0, 1),
        ("7", 0, 1),
    ],
)
def test_reliable_reweighting_matches_closed_form(make_reweighted_chain, expression, mean, std):
    result = summarise(make_reweighted_chain(expression))["x"]
    assert (result.mean, result.std) == pytest.approx((mean, std), abs=0.03 * std)


def test_efficiency_ignores_multiplicities(make_reweighted_chain):
    repeats = np.random.default_rng(1).geometric(0.2, SIZE).astype(float)
    chain = make_reweighted_chain(
        "(x - 1)^2", sampling=SamplingMethod.MCMC, raw_weights=repeats, repeats=repeats
    )
    assert "efficiency is 73." in chain.notes[0]


def test_nested_run_supports_widening_and_retains_profile_on_failure(make_reweighted_chain):
    x = np.linspace(-20, 20, SIZE)
    fields = {"raw_weights": np.exp(-(x**2) / 2), "sampling": SamplingMethod.NESTED}
    assert summarise(make_reweighted_chain(WIDENING, x, **fields))["x"].std == pytest.approx(
        3, abs=0.01
    )
    result = summarise(make_reweighted_chain("((x - 2) / 0.002)^2", x, **fields))["x"]
    assert (result.mean, result.best_fit) == (None, pytest.approx(2, abs=0.002))


def test_reweighting_does_not_detect_last_sample_as_bound(make_reweighted_chain):
    result = create_marginal(make_reweighted_chain("(x - 4.4)^2"), VariableRef("x"))
    assert result.support == UNBOUNDED
    assert result.get_limit().centre == pytest.approx(2.2, abs=0.05)


@pytest.mark.parametrize(("x", "expression"), [(np.abs(X), "x^2"), (X, "x^2 + 200 * (x < 0)")])
def test_reweighting_detects_original_bound_and_new_cut(make_reweighted_chain, x, expression):
    limit = summarise(make_reweighted_chain(expression, x))["x"].limit
    assert (limit.kind, limit.upper) == ("upper", pytest.approx(2**0.5, abs=0.01))
