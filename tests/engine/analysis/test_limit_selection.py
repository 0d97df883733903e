import numpy as np
import pytest
from scipy import stats

from posterm.engine.analysis.limits.selection import select_frequentist_limit
from posterm.engine.analysis.marginal import create_marginal
from posterm.engine.analysis.settings import EstimatorSettings, VariableRef
from posterm.engine.analysis.summary import summarise
from posterm.engine.model.chain import Variable
from posterm.engine.options.plot_spec import PlotSpec
from posterm.engine.stats.limit_kind import LimitKind
from posterm.engine.tables import format_summaries

X = VariableRef("x")


def draw_truncated_gaussian(rng, size, bound_distance):
    values = rng.normal(bound_distance, size=3 * size)
    return values[values > 0][:size]


SHAPES = {
    "gaussian": (lambda rng, n: rng.normal(size=n), {}, LimitKind.TWO_SIDED),
    "distant bound": (
        lambda rng, n: draw_truncated_gaussian(rng, n, 3),
        {"lower": 0},
        LimitKind.TWO_SIDED,
    ),
    "skewed": (lambda rng, n: rng.gamma(3, size=n), {"lower": 0}, LimitKind.TWO_SIDED),
    "counts": (lambda rng, n: rng.poisson(4, n), {"lower": 0}, LimitKind.DISCRETE),
    "u-shaped": (
        lambda rng, n: rng.beta(0.3, 0.3, n),
        {"lower": 0, "upper": 1},
        LimitKind.TWO_SIDED,
    ),
    "spike and peak": (
        lambda rng, n: np.where(rng.random(n) < 0.2, rng.random(n) / 5, rng.normal(6, 1, n)),
        {"lower": 0},
        LimitKind.TWO_SIDED,
    ),
    "half gaussian": (
        lambda rng, n: draw_truncated_gaussian(rng, n, 0),
        {"lower": 0, "upper": 9},
        LimitKind.UPPER,
    ),
    "rounded": (
        lambda rng, n: draw_truncated_gaussian(rng, n, 0).round(2),
        {"lower": 0},
        LimitKind.UPPER,
    ),
    "rising": (lambda rng, n: -rng.exponential(size=n), {}, LimitKind.LOWER),
    "uniform": (lambda rng, n: rng.random(n), {}, LimitKind.UNCONSTRAINED),
    "uniform angle": (
        lambda rng, n: rng.random(n),
        {"lower": 0, "upper": 1, "periodic": True},
        LimitKind.UNCONSTRAINED,
    ),
}


@pytest.mark.parametrize("size", [1000, 30_000])
@pytest.mark.parametrize("shape", SHAPES)
def test_limit_kind_matches_posterior_shape(make_declared_chain, rng, shape, size):
    draw, declarations, kind = SHAPES[shape]
    for _ in range(5):
        assert (
            create_marginal(make_declared_chain(draw(rng, size), **declarations), X)
            .get_limit()
            .kind
            is kind
        )


def test_peak_near_bound_is_one_sided_only_at_wide_level(make_declared_chain, rng):
    values = draw_truncated_gaussian(rng, 30_000, 1.5)
    for chain in (make_declared_chain(values, lower=0), make_declared_chain(1e9 * values)):
        result = create_marginal(chain, X)
        assert (result.get_limit(0).kind, result.get_limit(1).kind) == (
            LimitKind.TWO_SIDED,
            LimitKind.UPPER,
        )


# At prime sizes no quantile lies between two rows, where mirroring would select the other row.
@pytest.mark.parametrize("size", [101, 401, 5003])
@pytest.mark.parametrize("bound_distance", [0, 1, 1.8])
def test_linear_function_inherits_limit_kind(make_chain, rng, size, bound_distance):
    variables = (Variable("x", "x", 2, lower=0), Variable("y", "y", 3), Variable("z", "z", 4))
    mirrored_kinds = {LimitKind.UPPER: LimitKind.LOWER, LimitKind.TWO_SIDED: LimitKind.TWO_SIDED}
    for _ in range(5):
        x = draw_truncated_gaussian(rng, size, bound_distance)
        chain = make_chain({"x": x, "y": 1e9 * x, "z": 1 - x}, variables=variables)
        for index in (0, 1):
            kinds = [
                create_marginal(chain, VariableRef(name)).get_limit(index).kind for name in "xyz"
            ]
            assert kinds == [kinds[0], kinds[0], mirrored_kinds[kinds[0]]]


@pytest.mark.parametrize("declarations", [{}, {"lower": 0}])
@pytest.mark.parametrize(("sigma", "kind"), [(0.5, LimitKind.TWO_SIDED), (1.5, LimitKind.UPPER)])
def test_log_normal_limit_kind_is_independent_of_sample_size(
    make_declared_chain, rng, declarations, sigma, kind
):
    for size in (300, 4000, 50_000, 400_000):
        chain = make_declared_chain(rng.lognormal(0, sigma, size), **declarations)
        assert create_marginal(chain, X).get_limit().kind is kind


def test_short_uniform_run_with_one_bound_is_two_sided(make_declared_chain):
    chain = make_declared_chain((np.arange(150) + 0.5) / 150, lower=0)
    assert create_marginal(chain, X).get_limit().kind is LimitKind.TWO_SIDED


def test_three_levels_have_separate_limits(make_declared_chain):
    # The density at the upper bound is 8% of the peak: it matters at 99% but not at 95%.
    distribution = stats.truncexpon(2.5)
    chain = make_declared_chain(
        distribution.ppf((np.arange(20_000) + 0.5) / 20_000), lower=0, upper=2.5
    )
    summary = summarise(chain, PlotSpec(levels="68%,95%,99%"))
    expected_row = (
        f"| x | < {distribution.ppf(0.68):.2f} | < {distribution.ppf(0.95):.1f} | unconstrained |"
    )
    assert expected_row in format_summaries(summary, "markdown")
    assert summary["x"].limit.text == f"< {distribution.ppf(0.95):.1f} (95%)"


def test_limit_respects_one_sided_and_exact_level(make_declared_chain, rng):
    chain = make_declared_chain(draw_truncated_gaussian(rng, 30_000, 0))
    assert (
        create_marginal(chain, X, EstimatorSettings(one_sided=False)).get_limit().kind
        is LimitKind.TWO_SIDED
    )
    assert create_marginal(chain, X).get_limit(exact_level=True).upper == pytest.approx(1, abs=0.02)


def test_limit_is_unconstrained_if_opposite_bound_sets_it(make_declared_chain, rng):
    values = rng.exponential(size=60_000)
    limit = create_marginal(
        make_declared_chain(values[values < 1.3], lower=0, upper=1.3), X
    ).get_limit()
    assert limit.kind is LimitKind.UNCONSTRAINED


def test_distant_bound_gives_no_limit_with_few_samples(make_declared_chain, rng):
    for _ in range(20):
        result = create_marginal(
            make_declared_chain(draw_truncated_gaussian(rng, 200, 4), lower=0), X
        )
        assert result.get_limit(0).kind is result.get_limit(1).kind is LimitKind.TWO_SIDED


def test_tail_at_bound_gives_no_limit_in_short_chain(make_declared_chain, rng):
    for _ in range(20):
        result = create_marginal(
            make_declared_chain(draw_truncated_gaussian(rng, 120, 2.2), lower=0), X
        )
        assert result.get_limit(1).kind is LimitKind.TWO_SIDED
    assert (
        create_marginal(make_declared_chain(rng.exponential(size=120), lower=0), X).get_limit().kind
        is LimitKind.UPPER
    )


def test_centre_has_same_digits_at_every_level(make_declared_chain, rng):
    draws = 700 * rng.normal(size=10_000)
    result = create_marginal(make_declared_chain(540 + np.append(draws, -draws)), X)
    assert result.get_limit(0).text.split()[0] == result.get_limit(1).text.split()[0] == "540"


def test_frequentist_limit_is_best_fit_for_single_sample(make_chain):
    chain = make_chain({"x": [1.5, 9.0]}, chi2=np.array([0.0, 5000]), raw_weights=None)
    limit = select_frequentist_limit(create_marginal(chain, X))
    assert (limit.kind, limit.text) == (LimitKind.BEST_FIT, "1.5")
