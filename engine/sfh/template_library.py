"""A library of stellar templates at one metallicity, sorted by age."""

from dataclasses import dataclass

import numpy as np

from posterm.engine.util.array_types import FloatArray


@dataclass(frozen=True, eq=False)
class TemplateLibrary:
    name: str
    wavelength: FloatArray  # Å, ascending
    flux: FloatArray  # [pixel][age], per unit mass formed
    ages: FloatArray  # Gyr, ascending
    surviving_fraction: FloatArray | None = None  # of the mass formed, the fraction still in stars
    synthetic: bool = False
    notes: tuple[str, ...] = ()

    def resample_flux(self, centres: FloatArray, widths: FloatArray) -> FloatArray:
        """Return the mean flux in each output pixel; narrower pixels are interpolated."""
        wavelength = self.wavelength
        midpoints = (wavelength[1:] + wavelength[:-1]) / 2
        edges = np.r_[
            2 * wavelength[0] - midpoints[0], midpoints, 2 * wavelength[-1] - midpoints[-1]
        ]
        widths = np.maximum(widths, np.interp(centres, wavelength, np.diff(edges)))
        pixel_bounds = np.clip([centres - widths / 2, centres + widths / 2], edges[0], edges[-1])
        integrals = (np.r_[0, np.cumsum(column * np.diff(edges))] for column in self.flux.T)
        sums = [
            np.diff(np.interp(pixel_bounds, edges, integral), axis=0)[0] for integral in integrals
        ]
        return np.asarray(np.transpose(sums / (pixel_bounds[1] - pixel_bounds[0])))
