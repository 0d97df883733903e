"""Reading template libraries: .npz files (pPXF's too) and MILES FITS files."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from posterm.engine.errors import OptionError, PostermError
from posterm.engine.sfh.template_library import TemplateLibrary
from posterm.engine.util.array_types import FloatArray

MAX_AGES = 300
MAX_PIXELS = 300_000
_METALLICITY_TOLERANCE = 0.05  # dex: covers rounding, but not an adjacent grid value
_MILES_NAME_PATTERN = re.compile(
    r"(?P<family>.*)Z(?P<sign>[mp])(?P<metal>\d+\.\d+)T(?P<age>\d+\.\d+)"
)


class _TemplateGrid(NamedTuple):
    """All templates in the input files. Every field but `wavelength` has a template axis."""

    wavelength: FloatArray
    flux: FloatArray
    ages: FloatArray
    metallicities: FloatArray | None = None
    surviving_fraction: FloatArray | None = None


def find_template_files(paths: Sequence[Path]) -> list[Path]:
    """Expand `paths` (files, directories and glob patterns) to a list of files."""
    files: list[Path] = []
    for path in paths:
        if path.is_file():
            files.append(path)
            continue
        matches = path.iterdir() if path.is_dir() else path.parent.glob(path.name)
        if not (fits_files := sorted(match for match in matches if _is_fits(match))):
            reason = "it contains no FITS file" if path.is_dir() else "no such file"
            raise PostermError(f"cannot read templates from {path}: {reason}")
        files += fits_files
    return list(dict.fromkeys(files))


def read_library(paths: Sequence[Path], metallicity: float | None = None) -> TemplateLibrary:
    """Read the templates in `paths` that have `metallicity` ([M/H]; default nearest solar)."""
    files = find_template_files(paths)
    if all(map(_is_fits, files)):
        name, grid = _read_miles(files)
    elif len(files) == 1:
        name, grid = files[0].name, _read_npz(files[0])
    else:
        name = next(path.name for path in files if not _is_fits(path))
        raise OptionError(
            "templates",
            f"expected one .npz file or only FITS files, got {len(files)} files including {name}",
        )

    notes = []
    indices = np.arange(len(grid.ages))
    if grid.metallicities is not None:
        selected_metallicity = _find_nearest_metallicity(name, grid.metallicities, metallicity)
        indices = indices[grid.metallicities == selected_metallicity]
        if len(indices) < len(grid.ages) and metallicity is None:
            notes.append(
                f"Using [M/H] = {selected_metallicity:+.2f} of {name}; --metallicity picks another."
            )
    elif metallicity is not None:
        raise OptionError("metallicity", f"{name} does not list its metallicities")
    indices = indices[np.argsort(grid.ages[indices])]
    flux = grid.flux[:, indices]
    pixel_indices = np.flatnonzero(np.isfinite(grid.wavelength) & np.isfinite(flux).all(axis=1))
    pixel_indices = pixel_indices[np.argsort(grid.wavelength[pixel_indices])]
    if dropped_count := len(flux) - len(pixel_indices):
        notes.append(f"{dropped_count:,} pixels of {name} are not finite and are left out.")
    surviving_fraction = (
        None if grid.surviving_fraction is None else grid.surviving_fraction[indices]
    )
    if (
        surviving_fraction is not None
        and not ((surviving_fraction > 0) & np.isfinite(surviving_fraction)).all()
    ):
        surviving_fraction = None
    wavelength, ages = grid.wavelength[pixel_indices], grid.ages[indices]
    return _validate_library(
        TemplateLibrary(
            name, wavelength, flux[pixel_indices], ages, surviving_fraction, notes=tuple(notes)
        )
    )


def _validate_library(library: TemplateLibrary) -> TemplateLibrary:
    pixel_count, age_count = library.flux.shape
    ages = library.ages
    if not 2 <= age_count <= MAX_AGES:
        reason = f"expected 2 to {MAX_AGES} ages, got {age_count}"
    elif not age_count < pixel_count <= MAX_PIXELS:
        reason = f"expected {age_count + 1} to {MAX_PIXELS:,} finite pixels, got {pixel_count:,}"
    elif not (ages[0] > 0 and ages[-1] < 100):
        reason = f"expected ages in Gyr between 0 and 100, got {ages[0]:g} to {ages[-1]:g}"
    elif not np.diff(ages).all():
        reason = f"expected distinct ages, got {ages[np.diff(ages).argmin()]:g} Gyr twice"
    elif not np.diff(library.wavelength).all():
        duplicate = library.wavelength[np.diff(library.wavelength).argmin()]
        reason = f"expected distinct wavelengths, got {duplicate:g} Å twice"
    else:
        return library
    raise PostermError(f"cannot use the templates of {library.name}: {reason}")


def _find_nearest_metallicity(
    name: str, metallicities: FloatArray, requested: float | None
) -> float:
    nearest = float(metallicities[np.abs(metallicities - (requested or 0)).argmin()])
    if requested is not None and abs(nearest - requested) > _METALLICITY_TOLERANCE:
        choices = ", ".join(f"{value:+.2f}" for value in np.unique(metallicities))
        raise OptionError(
            "metallicity", f"expected one of {choices} for {name}, got {requested:+g}"
        )
    return nearest


def _is_fits(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith((".fits", ".fit"))


@contextmanager
def _convert_read_errors(path: Path, expected_format: str) -> Iterator[None]:
    """Raise PostermError for the many exception types of numpy, zipfile and astropy."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except PostermError, MemoryError:
        raise
    except Exception as error:
        reason = (isinstance(error, OSError) and error.strerror) or f"expected {expected_format}"
        raise PostermError(f"cannot read templates from {path}: {reason}") from error


def _read_npz(path: Path) -> _TemplateGrid:
    expected_format = (
        "an .npz of wavelength, flux[pixel, age] and age_gyr, or one of pPXF's, or FITS"
    )
    with _convert_read_errors(path, expected_format), np.load(path, allow_pickle=False) as archive:

        def read_array(key: str) -> FloatArray:
            return np.asarray(archive[key], dtype=np.float64)

        def read_optional_array(key: str) -> FloatArray | None:
            return read_array(key).ravel() if key in archive else None

        if "templates" in archive:
            ages, metallicities = np.meshgrid(
                read_array("ages"), read_array("metals"), indexing="ij"
            )
            flux = read_array("templates")
            if flux.shape[1:] != ages.shape:
                raise ValueError
            flux = flux.reshape(len(flux), -1)
            grid = _TemplateGrid(
                read_array("lam"),
                flux,
                ages.ravel(),
                metallicities.ravel(),
                read_optional_array("masses"),
            )
        else:
            columns = read_array("wavelength"), read_array("flux"), read_array("age_gyr")
            grid = _TemplateGrid(
                *columns, read_optional_array("metallicity"), read_optional_array("mstar")
            )
        if grid.flux.shape != (*grid.wavelength.shape, *grid.ages.shape) or grid.flux.ndim != 2:
            raise PostermError(
                f"cannot read templates from {path}: expected flux for {grid.wavelength.size:,} "
                f"wavelengths and {grid.ages.size} templates, got shape {grid.flux.shape}"
            )
        optional_arrays = (
            None if values is None else np.broadcast_to(values, grid.ages.shape)
            for values in (grid.metallicities, grid.surviving_fraction)
        )
        return _TemplateGrid(grid.wavelength, grid.flux, grid.ages, *optional_arrays)


def _read_miles(files: Sequence[Path]) -> tuple[str, _TemplateGrid]:
    from astropy.io import fits

    matches = []
    for path in files:
        if not (match := _MILES_NAME_PATTERN.match(path.name)):
            raise PostermError(
                f"{path} has no metallicity and age in its name; expected, e.g., Zp0.06T12.0"
            )
        matches.append(match)
    if len(families := sorted({match["family"] for match in matches})) > 1:
        raise PostermError(
            f"expected one model set, got {', '.join(families[:5])}; select one, as in "
            f"--templates '{files[0].parent / families[0]}*'"
        )
    wavelength, spectra = None, []
    for path in files:
        with (
            _convert_read_errors(path, "a 1D FITS image with CRVAL1 and CDELT1"),
            fits.open(path) as hdu_list,
        ):
            header, (pixel_count,) = hdu_list[0].header, hdu_list[0].data.shape
            offsets = np.arange(pixel_count) + 1.0 - header.get("CRPIX1", 1)
            file_wavelength = header["CRVAL1"] + header["CDELT1"] * offsets
            spectra.append(np.array(hdu_list[0].data, dtype=np.float64))
        if wavelength is not None and not np.array_equal(file_wavelength, wavelength):
            raise PostermError(f"{path} and {files[0].name} have different wavelengths")
        wavelength = file_wavelength
    ages = np.array([float(match["age"]) for match in matches])
    metallicities = np.array(
        [float(match["metal"]) * (-1 if match["sign"] == "m" else 1) for match in matches]
    )
    grid = _TemplateGrid(file_wavelength, np.column_stack(spectra), ages, metallicities)
    return f"MILES {families[0]}".strip(), grid
