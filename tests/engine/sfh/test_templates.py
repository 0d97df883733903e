import numpy as np
import pytest
from astropy.io import fits

from posterm.engine.errors import PostermError
from posterm.engine.sfh.templates import read_library


def write_npz(path, library, **overrides):
    arrays = {"wavelength": library.wavelength, "flux": library.flux, "age_gyr": library.ages}
    np.savez(path, **(arrays | overrides))
    return [path]


def write_fits_files(directory, library, family="Eku1.30", metal="p0.06"):
    header = fits.Header({"CRVAL1": 4010.0, "CDELT1": 10.0, "CRPIX1": 2})
    for age, flux in zip(library.ages, library.flux.T, strict=True):
        fits.writeto(directory / f"{family}Z{metal}T{age:07.4f}_iTp0.00.fits", flux, header)


def assert_libraries_equal(actual, expected):
    np.testing.assert_allclose(actual.wavelength, expected.wavelength)
    np.testing.assert_allclose(actual.flux, expected.flux)
    np.testing.assert_allclose(actual.ages, expected.ages)


def test_read_library_sorts_templates_by_age(tmp_path, small_library):
    paths = write_npz(
        tmp_path / "a.npz",
        small_library,
        flux=small_library.flux[:, ::-1],
        age_gyr=small_library.ages[::-1],
    )
    assert_libraries_equal(read_library(paths), small_library)


def test_read_library_selects_metallicity_in_ppxf_file(tmp_path, small_library):
    path, masses = tmp_path / "ppxf.npz", np.arange(1, 9).reshape(4, 2) / 10
    cube = np.stack([2 * small_library.flux, small_library.flux], axis=2)
    np.savez(
        path,
        templates=cube,
        lam=small_library.wavelength,
        ages=small_library.ages,
        metals=[-0.4, 0],
        masses=masses,
    )
    solar_library = read_library([path])
    assert_libraries_equal(solar_library, small_library)
    assert solar_library.surviving_fraction.tolist() == masses[:, 1].tolist()
    assert "+0.00" in solar_library.notes[0]
    np.testing.assert_allclose(read_library([path], -0.4).flux, 2 * small_library.flux)
    with pytest.raises(PostermError, match=r"-0.40, \+0.00"):
        read_library([path], 0.3)


def test_read_library_accepts_miles_directory_or_pattern(tmp_path, small_library):
    write_fits_files(tmp_path, small_library)
    write_fits_files(tmp_path, small_library, metal="m0.25")
    assert_libraries_equal(read_library([tmp_path]), small_library)
    write_fits_files(tmp_path, small_library, family="Iku1.30")
    assert_libraries_equal(read_library([tmp_path / "Iku*"]), small_library)
    with pytest.raises(PostermError, match=r"one model set, got Eku1\.30, Iku1\.30"):
        read_library([tmp_path])


def test_read_library_gives_same_emiles_flux_in_all_formats(shared, emiles_library):
    fits_library = read_library([shared / "ssp/fits/Eku*"])
    assert fits_library.ages.tolist() == [1, 12]
    resampled_flux = fits_library.resample_flux(emiles_library.wavelength, np.full(6000, 0.9))
    np.testing.assert_allclose(resampled_flux, emiles_library.flux[:, [21, 49]], rtol=1e-3)
    np.testing.assert_array_equal(
        read_library([shared / "ssp/emiles_3z_27.npz"]).flux, emiles_library.flux[:, ::2]
    )


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"flux": np.ones((4, 300))}, r"shape \(4, 300\)"),
        ({"age_gyr": [1, 2, 2, 3]}, "got 2 Gyr twice"),
        ({"age_gyr": [1e7, 1e8, 1e9, 1e10]}, "in Gyr"),
        ({"flux": np.full((300, 4), np.nan)}, "finite pixels"),
        ({"flux": np.array([{}])}, "expected an .npz"),
        ({"mstar": [1, 2]}, "expected an .npz"),
    ],
)
def test_read_library_rejects_invalid_arrays(tmp_path, small_library, overrides, message):
    with pytest.raises(PostermError, match=message):
        read_library(write_npz(tmp_path / "a.npz", small_library, **overrides))


def test_read_library_rejects_truncated_or_missing_file(tmp_path, small_library):
    write_fits_files(tmp_path, small_library)
    for path in (*write_npz(tmp_path / "a.npz", small_library), next(tmp_path.glob("*.fits"))):
        content = path.read_bytes()
        for length in (0, 50, 3000):
            path.write_bytes(content[:length])
            with pytest.raises(PostermError, match="cannot read templates"):
                read_library([path])
    with pytest.raises(PostermError, match="no such file"):
        read_library([tmp_path / "none/b.npz"])
