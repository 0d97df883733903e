"""The model of all methods: flux = design @ beta + Gaussian noise of known σ, with beta ≥ 0."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from posterm.engine.errors import OptionError, PostermError
from posterm.engine.options import parsers
from posterm.engine.sfh.spec import SfhSpec
from posterm.engine.sfh.template_library import TemplateLibrary
from posterm.engine.util.array_types import FloatArray

# The maximum ratio between the age of a burst and that of the nearest template.
_MAX_AGE_RATIO = 1.5


@dataclass(frozen=True, eq=False, kw_only=True)
class FitProblem:
    """A spectrum, its errors, and the templates at its wavelengths."""

    library: TemplateLibrary
    wavelength: FloatArray
    templates: FloatArray  # the library's flux at these wavelengths
    flux: FloatArray
    error: FloatArray
    truth: FloatArray | None = None  # the simulated coefficients
    flux_scale: float = 1.0  # the divisor that was applied to the input flux and error
    notes: tuple[str, ...] = ()

    @cached_property
    def column_scale(self) -> FloatArray:
        return _compute_column_scale(self.templates, self.library)

    @cached_property
    def design(self) -> FloatArray:
        return self.templates / self.column_scale

    @cached_property
    def qr_factors(self) -> tuple[FloatArray, FloatArray]:
        """The QR factors of `design / error`: χ² = |R beta − Qᵀ (flux / error)|² + constant."""
        q, r = np.linalg.qr(self.design / self.error[:, None])
        return q, r

    @property
    def prior_scale(self) -> FloatArray:
        """Half-normal scales proportional to age bin width: roughly constant star formation."""
        return 4 * np.diff(self.library.ages, prepend=0)

    @property
    def reference_flux(self) -> FloatArray:
        """The spectrum to which the bootstrap adds noise: the true one if known, else the data."""
        return self.flux if self.truth is None else self.design @ self.truth

    def project_spectra(self, spectra: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return (projections, offsets) for the rows of `spectra`.

        A projection is Qᵀ (flux / error). An offset is the ln L of the unconstrained fit.
        """
        q, whitened = self.qr_factors[0], spectra / self.error
        projections = whitened @ q
        whitened -= projections @ q.T
        log_normalisation = -np.log(math.sqrt(2 * math.pi) * self.error).sum()
        return projections, log_normalisation - np.einsum("ij,ij->i", whitened, whitened) / 2

    def compute_log_likelihood(
        self, beta: FloatArray, projections: FloatArray, offsets: FloatArray
    ) -> FloatArray:
        """Return ln L for each row of `beta`, given `project_spectra` of one spectrum or each."""
        return np.asarray(offsets - np.square(beta @ self.qr_factors[1].T - projections).sum(1) / 2)

    def compute_mass_growth(self, beta: FloatArray) -> FloatArray:
        """Return the fraction of the stellar mass that is at least as old as each template."""
        surviving_fraction = self.library.surviving_fraction
        mass = beta * (1 if surviving_fraction is None else surviving_fraction) / self.column_scale
        cumulative_mass = np.cumsum(mass[..., ::-1], axis=-1)[..., ::-1]
        total_mass = np.maximum(cumulative_mass[..., :1], np.finfo(float).tiny)
        return np.asarray(cumulative_mass / total_mass)


def _compute_column_scale(templates: FloatArray, library: TemplateLibrary) -> FloatArray:
    """Return each column's root mean square with divisor n − 1, as in R's scale(center=FALSE)."""
    scale: FloatArray = np.sqrt(np.square(templates).sum(axis=0) / (len(templates) - 1))
    if not scale.all():
        age = library.ages[scale.argmin()]
        raise PostermError(
            f"the {age:g} Gyr template of {library.name} is zero in every pixel used"
        )
    return scale


def simulate_problem(library: TemplateLibrary, spec: SfhSpec) -> FitProblem:
    """Return a problem whose flux is the sum of `spec.burst`, plus `spec.noise`."""
    truth, notes = np.zeros(len(library.ages)), []
    for burst in spec.burst:
        age, amount = _parse_age(burst.name), burst.value
        log_distances = np.abs(np.log(library.ages / age))
        nearest_age = library.ages[log_distances.argmin()]
        if log_distances.min() > math.log(_MAX_AGE_RATIO):
            reason = (
                f"expected an age within a factor of {_MAX_AGE_RATIO:g} of a template, got "
                f"{age:g} Gyr; the nearest template is {nearest_age:g} Gyr old"
            )
            raise OptionError("burst", reason)
        if log_distances.min() > 1e-4:
            notes.append(f"The burst at {age:g} Gyr goes to the template of {nearest_age:g} Gyr.")
        truth[log_distances.argmin()] += amount
    if not truth.any():
        raise OptionError("burst", "expected at least one burst, got none")
    error = np.full(len(library.wavelength), spec.noise)
    noise = np.random.default_rng(spec.seed).normal(0, error)
    return FitProblem(
        library=library,
        wavelength=library.wavelength,
        templates=library.flux,
        flux=library.flux / _compute_column_scale(library.flux, library) @ truth + noise,
        error=error,
        truth=truth,
        notes=tuple(notes),
    )


def _parse_age(age: str) -> float:
    try:
        return float(parsers.POSITIVE.parse(age))
    except ValueError:
        raise OptionError("burst", f"expected a positive age in Gyr, got {age!r}") from None
