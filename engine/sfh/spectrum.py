"""Reading an observed spectrum, and validating and scaling it for the fit."""

from pathlib import Path

import numpy as np

from posterm.engine.errors import PostermError
from posterm.engine.readers.data_file import read_data_file
from posterm.engine.sfh.problem import FitProblem
from posterm.engine.sfh.template_library import TemplateLibrary
from posterm.engine.sfh.templates import MAX_PIXELS
from posterm.engine.util.array_types import BoolArray, FloatArray

# Beyond this ratio, double-precision rounding error is comparable to the noise.
_MAX_DYNAMIC_RANGE = 1e10


def read_spectrum(path: Path) -> FloatArray:
    """Return the columns wavelength, flux and error, selected by the header if there is one."""
    wavelength_names = ("wavelength", "wave", "lambda", "lam", "wl")
    return np.column_stack(read_data_file(path, wavelength_names, ("flux",), "required"))


def build_observed_problem(
    table: FloatArray, source_name: str, library: TemplateLibrary, scale: float | None = None
) -> FitProblem:
    """Return the problem of fitting `table`: wavelength (Å, rest frame), flux and error.

    Flux and error are divided by `scale`, by default the root mean square of the flux.
    """
    if len(table) > MAX_PIXELS:
        raise PostermError(f"{source_name} has {len(table):,} pixels; the limit is {MAX_PIXELS:,}")
    rows = table[np.isfinite(table[:, 0])]
    wavelength, flux, error = rows[np.argsort(rows[:, 0], kind="stable")].T
    is_valid = np.isfinite(flux) & np.isfinite(error)
    if is_valid.sum() <= len(library.ages):
        raise PostermError(
            f"{source_name} has {is_valid.sum()} finite pixels; expected more than "
            f"the template count, {len(library.ages)}"
        )
    if (has_invalid_error := is_valid & (error <= 0)).any():
        raise PostermError(
            f"{source_name} has an error that is not positive in {has_invalid_error.sum():,} "
            f"pixels, the first at {wavelength[has_invalid_error][0]:g} Å; "
            "write nan for a bad pixel"
        )
    notes = []
    if invalid_count := len(table) - int(is_valid.sum()):
        notes.append(f"Left out {invalid_count:,} bad pixels of {source_name}.")
    is_used = is_valid & _select_covered_pixels(wavelength, is_valid, source_name, library)
    if outside_count := int(is_valid.sum() - is_used.sum()):
        notes.append(
            f"Left out {outside_count:,} pixels of {source_name} that lie beyond the templates."
        )

    # The distance to the nearer neighbour is the pixel width, even at the edge of a gap.
    gaps = np.diff(wavelength, prepend=-np.inf, append=np.inf)
    widths = np.minimum(gaps[:-1], gaps[1:])[is_used]
    flux, error = flux[is_used], error[is_used]
    if not (flux > 0).any():
        raise PostermError(f"{source_name} has no positive flux to fit")
    max_flux = float(np.abs(flux).max())
    scale = scale or max_flux * float(np.sqrt(np.square(flux / max_flux).mean()))
    if not max_flux / _MAX_DYNAMIC_RANGE < error.min() < max_flux * _MAX_DYNAMIC_RANGE:
        raise PostermError(
            f"expected the flux and error of {source_name} in the same units, got a maximum "
            f"flux of {max_flux:g} and a minimum error of {error.min():g}"
        )
    if not 1 / _MAX_DYNAMIC_RANGE < max_flux / scale < _MAX_DYNAMIC_RANGE:
        raise PostermError(
            f"expected --flux-scale within a factor of {_MAX_DYNAMIC_RANGE:g} of the maximum "
            f"flux of {source_name} ({max_flux:g}), got {scale:g}"
        )
    return FitProblem(
        library=library,
        wavelength=wavelength[is_used],
        templates=library.resample_flux(wavelength[is_used], widths),
        flux=flux / scale,
        error=error / scale,
        flux_scale=scale,
        notes=tuple(notes),
    )


def _select_covered_pixels(
    wavelength: FloatArray, is_valid: BoolArray, source_name: str, library: TemplateLibrary
) -> BoolArray:
    """Return a mask of the pixels in the library's range.

    The overlap must include half of the valid pixels, or span half of the library's range.
    """
    first, second, last = library.wavelength[[0, 1, -1]]
    tolerance = (second - first) / 10  # for wavelengths that were rounded when written as text
    is_inside = (wavelength >= first - tolerance) & (wavelength <= last + tolerance)
    overlap = wavelength[is_inside & is_valid]
    if len(overlap) <= len(library.ages) or (
        len(overlap) < is_valid.sum() / 2 and np.ptp(overlap) < (last - first) / 2
    ):
        raise PostermError(
            f"the wavelengths of {source_name} ({wavelength[0]:g} to {wavelength[-1]:g}) do not "
            f"match the templates' ({first:g} to {last:g}); expected Å, in the rest frame"
        )
    return np.asarray(is_inside)
