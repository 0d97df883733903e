"""A synthetic template library for testing the methods. It is not a physical model.

Each template is a weighted sum of black bodies with temperature-dependent breaks and absorption
lines. As in real libraries, the templates of adjacent ages are nearly collinear.
"""

import numpy as np

from posterm.engine.sfh.template_library import TemplateLibrary
from posterm.engine.util.array_types import FloatArray

_SECOND_RADIATION_CONSTANT = 1.4388e8  # Å K
_BALMER_WAVELENGTHS = 3646.0 / (1 - 4 / np.arange(3, 16) ** 2)
_METAL_LINE_WAVELENGTHS = (3934, 3968, 4227, 4304, 4384, 5175, 5270, 5893, 8498, 8542, 8662)
_WEAK_LINE_COUNT = 1500


def build_synthetic_library() -> TemplateLibrary:
    """Return a deterministic library of 54 ages and 6,000 pixels."""
    rng = np.random.default_rng(54)
    wavelength = 3464.9 + 0.9 * np.arange(6000)
    age_ranges = ((0.03, 0.01, 7), (0.1, 0.05, 8), (0.5, 0.1, 5), (1, 0.25, 12), (4, 0.5, 21))
    ages = np.concatenate(
        [[0.01], *(first + step * np.arange(count) for first, step, count in age_ranges)]
    )
    log_temperature = np.linspace(np.log(3000), np.log(30_000), 70)

    def compute_temperature_weights(temperature: FloatArray | float, width: float) -> FloatArray:
        return np.asarray(
            np.exp(-0.5 * ((log_temperature[:, None] - np.log(temperature)) / width) ** 2)
        )

    turn_off_temperature = 4500 + 3300 * ages**-0.42
    giant_weights = 0.55 * ages**0.25 * compute_temperature_weights(4500 * ages**-0.03, 0.12)
    # The scatter imitates short-lived evolutionary phases, which differ between adjacent ages.
    star_weights = (
        compute_temperature_weights(turn_off_temperature, 0.12) + giant_weights
    ) * rng.lognormal(0, 0.12, (len(log_temperature), len(ages)))
    flux = (
        _make_stellar_spectra(wavelength, log_temperature, rng)
        @ (star_weights / star_weights.sum(axis=0))
        * ages**-0.8
    )
    flux *= rng.normal(1, 5e-5, flux.shape)  # as if stored with five digits
    surviving_fraction = 0.68 - 0.1 * np.log10(ages)
    return TemplateLibrary(
        "synthetic", wavelength, flux, ages.round(2), surviving_fraction, synthetic=True
    )


def _make_stellar_spectra(
    wavelength: FloatArray, log_temperature: FloatArray, rng: np.random.Generator
) -> FloatArray:
    """Return spectra of unit mean, [pixel][temperature]."""
    wavelength_column = wavelength[:, None]

    def evaluate_gaussian(offset: FloatArray, width: FloatArray | float) -> FloatArray:
        return np.asarray(np.exp(-0.5 * np.minimum((offset / width) ** 2, 200)))

    hydrogen_strength, metal_strength = (
        evaluate_gaussian(log_temperature - np.log(9500), 0.3),
        evaluate_gaussian(log_temperature - np.log(4000), 0.35),
    )
    optical_depth = hydrogen_strength * (
        1 / (1 + ((wavelength_column - _BALMER_WAVELENGTHS) / 7) ** 2)
    ).sum(axis=1, keepdims=True)
    optical_depth += (
        metal_strength
        * 0.7
        * evaluate_gaussian(wavelength_column - np.array(_METAL_LINE_WAVELENGTHS), 4.5).sum(
            axis=1, keepdims=True
        )
    )
    optical_depth += hydrogen_strength * 0.5 * (1 - np.tanh((wavelength_column - 3740) / 60))
    optical_depth += metal_strength * 0.3 * (1 - np.tanh((wavelength_column - 3970) / 70))

    centres = wavelength[0] + np.ptp(wavelength) * rng.random(_WEAK_LINE_COUNT) ** 1.7
    strengths = rng.exponential(0.2, _WEAK_LINE_COUNT) * (centres / 4000) ** -1.5
    peak_log_temperatures = np.log(3000) + rng.exponential(0.4, (_WEAK_LINE_COUNT, 1))
    responses = evaluate_gaussian(
        log_temperature - peak_log_temperatures, rng.uniform(0.05, 0.3, (_WEAK_LINE_COUNT, 1))
    )
    optical_depth += (strengths * evaluate_gaussian(wavelength_column - centres, 1.3)) @ responses
    # Independent noise in each spectrum keeps the library from being singular.
    optical_depth += rng.normal(0, 0.05, optical_depth.shape) * (0.3 + metal_strength)

    planck = wavelength_column**-5 / np.expm1(
        _SECOND_RADIATION_CONSTANT / (wavelength_column * np.exp(log_temperature))
    )
    spectra = planck * np.exp(-optical_depth)
    return np.asarray(spectra / spectra.mean(axis=0))
