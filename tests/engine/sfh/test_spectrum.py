from dataclasses import replace

import numpy as np
import pytest

from posterm.engine.errors import PostermError
from posterm.engine.sfh.spectrum import build_observed_problem


@pytest.fixture
def table(small_library):
    return np.column_stack(
        [small_library.wavelength, small_library.flux @ [0, 1, 0, 2], np.full(300, 0.1)]
    )


def test_observed_problem_is_invariant_to_units_and_row_order(small_library, table):
    original, rescaled = (
        build_observed_problem(table, "s", small_library),
        build_observed_problem(table[::-1] * [1, 1e-170, 1e-170], "s", small_library),
    )
    assert np.square(original.flux).mean() == pytest.approx(1)
    np.testing.assert_allclose([rescaled.flux, rescaled.error], [original.flux, original.error])
    np.testing.assert_array_equal(
        build_observed_problem(table, "s", small_library, 1).flux, table[:, 1]
    )
    assert original.notes == ()


def test_observed_problem_preserves_pixels_next_to_gaps(small_library, table):
    table[10, 1], table[20, 2], table[30, 1:] = np.nan, np.inf, (np.nan, 0)
    problem = build_observed_problem(
        np.vstack([table[:100], table[150:], [9000, 1, 1]]), "s", small_library
    )
    retained_pixels = np.delete(np.arange(300), [10, 20, 30, *range(100, 150)])
    np.testing.assert_allclose(problem.templates, small_library.flux[retained_pixels])
    assert [note.split()[2] for note in problem.notes] == ["3", "1"]


def test_resample_flux_averages_or_interpolates_by_pixel_width(small_library):
    random_library = replace(small_library, flux=np.random.default_rng(0).random((300, 4)))
    wide_pixel_flux = random_library.resample_flux(
        small_library.wavelength[1::3], np.full(100, 30.0)
    )
    np.testing.assert_allclose(wide_pixel_flux, random_library.flux.reshape(100, 3, 4).mean(axis=1))
    fine_wavelength = np.linspace(4100, 4200, 77)
    expected = np.interp(fine_wavelength, small_library.wavelength, random_library.flux[:, 0])
    np.testing.assert_allclose(
        random_library.resample_flux(fine_wavelength, np.ones(77))[:, 0], expected
    )


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (lambda table: table * [0.1, 1, 1], r"\(400 to 699\) do not match"),
        (lambda table: table * [1.6, 1, 1], "do not match"),
        (lambda table: table * [1, 1, 0], "not positive in 300"),
        (lambda table: table * [1, -1, 1], "no positive flux"),
        (lambda table: table * [1, 1e-17, 1], "same units"),
        (lambda table: table * [1, np.nan, 1], "0 finite pixels"),
    ],
)
def test_observed_problem_rejects_invalid_spectrum(small_library, table, transform, message):
    with pytest.raises(PostermError, match=message):
        build_observed_problem(transform(table), "s", small_library)
