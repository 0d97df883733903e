import numpy as np
import pytest

from posterm.engine.stats.profile import dependence
from posterm.engine.stats.profile.dependence import (
    MAX_FREE_COLUMNS,
    find_free_columns,
    find_varying_columns,
)


def draw_gaussian(column_count, row_count=3000):
    """Return unit normal columns and their χ²."""
    pulls = np.random.default_rng(column_count).normal(size=(column_count, row_count))
    return list(pulls), np.square(pulls).sum(axis=0)


def make_single_set(count):
    return (tuple(range(count)),)


@pytest.mark.parametrize("free_count", [2, 12])
@pytest.mark.parametrize(
    "derive",
    [
        pytest.param(lambda x, y: x, id="duplicate"),
        pytest.param(lambda x, y: x + 2 * y, id="sum"),
        pytest.param(lambda x, y: x * y, id="product"),
        pytest.param(lambda x, y: x / y, id="ratio"),
        pytest.param(lambda x, y: 1e-30 * np.exp(x + y), id="exponential"),
        pytest.param(lambda x, y: np.log(np.abs(y)), id="logarithm"),
        pytest.param(lambda x, y: (x - 3 * y + 1) ** 2, id="chi2_term"),
        pytest.param(lambda x, y: np.arange(len(x)), id="row_counter"),
        pytest.param(lambda x, y: np.full(len(x), 0.1), id="constant"),
        pytest.param(lambda x, y: np.where(x > 0, np.nan, np.sin(40 * y)), id="often_missing"),
    ],
)
def test_derived_column_is_dropped(free_count, derive):
    columns, chi2 = draw_gaussian(free_count)
    derived = derive(columns[0], columns[-1]).astype(np.float32).astype(float)
    assert find_free_columns([*columns, derived], chi2) == make_single_set(free_count)


@pytest.mark.parametrize("derive", [np.hypot, lambda x, y: (x + 5) / np.sqrt(x + y + 12)])
def test_smooth_function_is_not_in_first_set(derive):
    columns, chi2 = draw_gaussian(6)
    index_sets = find_free_columns([*columns, derive(columns[0], columns[5])], chi2)
    assert index_sets[0] == tuple(range(6))


def test_dense_quadratic_of_thirty_columns_is_dropped():
    columns, chi2 = draw_gaussian(30)
    term = np.square(np.random.default_rng(0).normal(size=(12, 30)) @ columns).sum(axis=0)
    assert find_free_columns([*columns, term], chi2) == make_single_set(30)


def test_rough_terms_that_sum_to_chi2_are_dropped():
    (x, y, z), chi2 = draw_gaussian(3)
    term = 2 * np.sin(50 * x * y * z)
    assert find_free_columns([x, y, z, term, chi2 - term], chi2) == make_single_set(3)


def test_parameter_with_exponential_prior_is_not_a_term_of_the_posterior():
    (x, y), chi2 = draw_gaussian(2)
    scale = np.random.default_rng(0).exponential(size=len(x))
    posterior = chi2 + 2 * scale
    assert find_free_columns([x, y, scale, chi2], chi2, posterior) == make_single_set(3)


@pytest.mark.parametrize("free_count", [2, 20])
@pytest.mark.parametrize("width", [0.014, 1e-4])
@pytest.mark.parametrize("curve", [np.negative, np.square])
def test_parameter_in_narrow_valley_is_free(free_count, width, curve):
    columns, chi2 = draw_gaussian(free_count)
    columns[-1] = curve(columns[0]) + width * columns[-1]
    product = columns[0] * columns[-1]
    assert find_free_columns([*columns, product], chi2) == make_single_set(free_count)


def test_valley_narrower_than_the_fit_error_gives_both_sets():
    (x, y), chi2 = draw_gaussian(2)
    assert find_free_columns([x, np.sin(2 * x) + 1e-4 * y], chi2) == ((0,), (0, 1))


def test_first_derived_column_ends_set_only_if_free_columns_are_first():
    (x, y, z), chi2 = draw_gaussian(3)
    columns = [x, np.ones(len(x)), y, x + y, z]
    assert find_free_columns(columns, chi2) == ((0, 2, 4),)
    assert find_free_columns(columns, chi2, free_columns_first=True) == ((0, 2),)


def test_burn_in_repeats_and_invalid_rows_are_ignored():
    columns, _ = draw_gaussian(4, 1500)
    values = np.array(columns)
    values[:, :500] = np.geomspace(1e6, 10, 500)
    values = values.repeat(3, axis=1)
    chi2 = np.square(values).sum(axis=0)
    values[:, 2000:2500], chi2[2000:2500] = 1e300, np.inf
    values[1, 3000::100] = np.nan
    assert find_free_columns([*values, values[0] + values[3]], chi2) == make_single_set(4)


@pytest.mark.parametrize("shape", [(200,), (5, 5), (300, 200), (3, 40, 40), (6, 6, 6, 6, 6)])
def test_grid_axes_are_free(shape):
    axes = np.indices(shape, dtype=float).reshape(len(shape), -1)
    chi2 = sum((6 * axis / size - 2.7) ** 2 for axis, size in zip(axes, shape, strict=True))
    assert find_free_columns([*axes, 2 * axes[0] + axes[-1]], chi2) == make_single_set(len(shape))


def test_converging_population_keeps_all_parameters():
    columns, _ = draw_gaussian(6, 20_000)
    values = np.array(columns) * np.geomspace(30, 1e-8, 20_000)
    chi2 = np.square(values).sum(axis=0)
    assert find_free_columns([*values, values[0] * values[1]], chi2) == make_single_set(6)


@pytest.mark.parametrize("row_count", [2, 15, 25, 40, 100, 200])
def test_few_rows_drop_no_free_column(row_count):
    columns, chi2 = draw_gaussian(20, row_count)
    assert find_free_columns(columns, chi2) == make_single_set(20)


def test_search_stops_when_too_many_columns_are_free():
    rng = np.random.default_rng(0)
    indices = iter(range(20_000))
    columns = (rng.normal(size=1000) for _ in indices)
    (free,) = find_free_columns(columns, rng.chisquare(9, 1000))
    assert len(free) > MAX_FREE_COLUMNS
    assert next(indices) < 2 * MAX_FREE_COLUMNS


def test_search_stops_after_many_derived_columns():
    (x, y), chi2 = draw_gaussian(2, 300)
    slopes = iter(range(20_000))
    assert find_free_columns((x + slope * y for slope in slopes), chi2) == make_single_set(2)
    assert next(slopes) < 300


def test_column_that_varies_only_in_vetoed_rows_is_constant():
    chi2 = np.append(np.ones(50_000), np.inf)
    vetoed, rare = np.zeros((2, len(chi2)))
    vetoed[-1] = rare[17] = 1
    assert find_varying_columns([vetoed, rare], chi2) == (1,)


def test_doubtful_parameter_is_tried_before_closely_fitted_column(monkeypatch):
    verdict = dependence._Verdict
    verdicts = [verdict.FREE, verdict.DOUBTFUL, verdict.FREE, verdict.UNLIKELY]
    monkeypatch.setattr(dependence, "_classify_columns", lambda *_: verdicts)
    assert find_free_columns(*draw_gaussian(4)) == ((0, 2), (0, 1, 2), (0, 1, 2, 3))
