"""Fits and profiles that are read from the disk cache equal those that are computed."""

from unittest.mock import Mock

import pytest
from click.testing import CliRunner

import posterm
from posterm.engine.analysis.profile import tracing
from posterm.engine.stats.surrogate import model
from posterm.engine.util.cache_directory import get_cache_directory
from posterm.tui.cli.main import cli

DEFINITION = ["d=x0 + x1"]


@pytest.fixture
def path(draw_gaussian, write_points, tmp_path):
    return write_points(tmp_path / "run.csv", *draw_gaussian(5, row_count=1200))


@pytest.fixture
def fit_spy(monkeypatch):
    monkeypatch.setattr(model, "fit_surrogate", spy := Mock(wraps=model.fit_surrogate))
    return spy


def list_entries():
    return sorted(get_cache_directory().glob("*.record"))


def compute_results(path, names=("x0", "d"), **options):
    chain = posterm.load(path, **({"define": DEFINITION} if "d" in names else {}) | options)
    summary = posterm.summarise(chain, vars=names)
    return summary.minimum, [
        (v.confidence, v.surrogate_best_fit, v.profile_caveat) for v in summary
    ]


def test_second_load_computes_nothing_and_gives_identical_results(
    draw_gaussian, write_points, build_contours, tmp_path, monkeypatch
):
    points, chi2 = draw_gaussian(5, row_count=1200)
    path = write_points(tmp_path / "run.csv", points, chi2 + chi2**2 / 40)

    def compute_vertices():
        numbers = build_contours(posterm.load(path, define=DEFINITION), "x2", "d")
        assert numbers.profile_method == "surrogate"
        return [vertices.tolist() for region in numbers.regions for vertices in region.paths]

    expected = compute_results(path), compute_vertices()
    monkeypatch.setattr(model, "fit_surrogate", Mock(side_effect=AssertionError))
    for name in "fit_derived_variable", "compute_curve", "compute_plane":
        monkeypatch.setattr(tracing, name, Mock(side_effect=AssertionError))
    assert (compute_results(path), compute_vertices()) == expected


def test_rejection_is_cached_with_its_reason(draw_gaussian, write_points, tmp_path, fit_spy):
    points, chi2 = draw_gaussian(14, row_count=1200)  # too many parameters for the quick screen
    path = write_points(tmp_path / "run.csv", points[:, :11], chi2)
    expected = compute_results(path)
    assert "rms error" in expected[0].reason
    assert compute_results(path) == expected
    assert fit_spy.call_count == 1


@pytest.mark.parametrize(
    "options",
    [
        {"where": "x0 > -0.5"},
        {"add_chi2": "(x0 - 1)**2"},
        {"define": ["d=x0 - x2 / 4"]},
        {"define": ["d=2 * (x0 + x1)"]},
        {"define": [*DEFINITION, "x0=3 * x0"]},
    ],
    ids=str,
)
def test_changed_options_never_reuse_wrong_entry(path, options):
    original = compute_results(path)
    assert (
        original
        != compute_results(path, **options)
        == compute_results(path, cache=False, **options)
    )
    assert compute_results(path) == original


def test_declared_bound_never_reuses_entry_without_it(path):
    options = {"where": "x0 > -0.5"}
    original = compute_results(path, ["x0"], **options)
    options["bounds"] = ["x0=-0.5,"]
    results = compute_results(path, ["x0"], **options)
    assert original != results == compute_results(path, ["x0"], cache=False, **options)


def test_excluded_rows_never_reuse_entry_without_them(path, draw_gaussian, write_points, tmp_path):
    points, chi2 = draw_gaussian(5, row_count=1200)
    rows = points[:, 0] ** 2 + points[:, 1] ** 2 > 0.5
    compute_results(write_points(tmp_path / "subset.csv", points[rows], chi2[rows]), ["x0"])
    minimum, _ = compute_results(path, ["x0"], where="x0**2 + x1**2 > 0.5")
    assert minimum.method != "surrogate"


def test_changed_rows_never_reuse_wrong_entry(path, draw_gaussian, write_points):
    points, chi2 = draw_gaussian(5, row_count=1200)
    original = compute_results(path)
    for rows in (points + 1, chi2), (points, 2 * chi2), (points, chi2 + 5):
        write_points(path, *rows)
        assert original != compute_results(path) == compute_results(path, cache=False)


def test_changed_free_parameters_never_reuse_wrong_entry(draw_gaussian, write_points, tmp_path):
    path = write_points(tmp_path / "run.csv", *draw_gaussian(6, row_count=1200))
    assert compute_results(path)[0].method == "surrogate"
    options = {"free": ["x0", "x1", "x2", "x3", "x4"]}
    results = compute_results(path, **options)
    assert "in 5 free parameters" in results[0].reason
    assert results == compute_results(path, cache=False, **options)


@pytest.mark.parametrize("nuisance", [["a", "cal"], ["cal"], ["none"]], ids=str)
def test_changed_nuisance_parameters_never_reuse_wrong_entry(write_cobaya, tmp_path, nuisance):
    path, names = write_cobaya(tmp_path), ("a", "b")
    original, results = (
        compute_results(path, names),
        compute_results(path, names, nuisance=nuisance),
    )
    assert list_entries()
    assert original != results == compute_results(path, names, nuisance=nuisance, cache=False)


def test_no_cache_option_neither_writes_nor_reads(path, fit_spy):
    result = CliRunner().invoke(cli, ["summary", str(path), "--no-cache", "--dof", "3"])
    assert (result.exit_code, fit_spy.call_count, list_entries()) == (0, 1, [])
    assert compute_results(path) == compute_results(path, cache=False)
    assert fit_spy.call_count == 3


def test_in_memory_chain_writes_nothing(draw_gaussian, load_points):
    assert posterm.summarise(load_points(*draw_gaussian(6)))["x0"].profile_method == "surrogate"
    assert not list(get_cache_directory().iterdir())


def test_truncated_entries_are_recomputed_and_replaced(path, fit_spy):
    expected = compute_results(path)
    for entry in list_entries():
        entry.write_bytes(entry.read_bytes()[:-100])
    assert compute_results(path) == compute_results(path) == expected
    assert fit_spy.call_count == 2


def test_unusable_cache_directory_changes_no_result(path, monkeypatch):
    expected = compute_results(path)
    monkeypatch.setenv("POSTERM_CACHE", str(path / "cache"))  # its parent is a regular file
    assert compute_results(path) == expected


def test_clear_command_removes_entries(path, fit_spy):
    compute_results(path)
    entry_count = len(list_entries())
    result = CliRunner().invoke(cli, ["cache", "clear"])
    assert result.output.startswith(f"Removed {entry_count} cached files")
    assert list_entries() == []
    compute_results(path)
    assert fit_spy.call_count == 2
