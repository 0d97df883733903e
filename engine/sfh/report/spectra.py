"""Report pages on the fit to the spectrum. Residuals are in units of the error."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from posterm.engine.model.scene import Band, Curve, MarkRole, Panel, Rule, Scene, StyleKey
from posterm.engine.sfh.bootstrap import generate_realisations
from posterm.engine.sfh.experiment import Experiment
from posterm.engine.sfh.report import common
from posterm.engine.sfh.report.common import METHOD_TITLES, make_style_key
from posterm.engine.stats.density.kde import estimate_density_1d
from posterm.engine.util.array_types import FloatArray

_WAVELENGTH_LABEL, _RESIDUAL_LABEL = "Wavelength (Å)", r"Residual / $\sigma$"
_MAX_BAND_VALUES = 6_000_000  # rows × pixels used to compute one band
_MAX_DISTRIBUTION_DRAWS = 100
_DETAIL_PIXELS = 300


def build_predictive_scene(experiment: Experiment) -> Scene:
    problem = experiment.problem
    x, flux = _mask_gaps(problem.wavelength), problem.reference_flux
    low, _, high = experiment.predictive_quantiles
    band = Band(make_style_key("posterior", level=0, level_count=2), x, low, high)
    line = Curve(StyleKey(MarkRole.DATA), x, flux)
    # The band is too thin to see at full range, so the window of most variation is enlarged.
    width = min(_DETAIL_PIXELS, len(x) - 1)
    start = int(np.convolve(np.abs(np.diff(flux)), np.ones(width), "valid").argmax())
    panels = tuple(
        Panel(
            common.make_axis(_WAVELENGTH_LABEL, x[pixels], margin=0),
            common.make_axis("Scaled flux", low[pixels], high[pixels], flux[pixels]),
            (band, line),
            row=row,
        )
        for row, pixels in enumerate((slice(None), slice(start, start + width + 1)))
    )
    line_label = "Data" if problem.truth is None else "True spectrum"
    legend = common.make_legend({"95% posterior predictive": band, line_label: line}, "outside")
    return Scene("sfh-spectrum", panels, legend, "The spectrum", aspect=0.4)


def build_residuals_scene(experiment: Experiment) -> Scene:
    x = _mask_gaps(experiment.problem.wavelength)
    bands = list(_iterate_residual_bands(experiment))
    panels = []
    for row, (method, title, quantiles) in enumerate(bands):
        marks = common.make_envelope_marks(method, x, quantiles, MarkRole.SAMPLES)
        x_axis = replace(
            common.make_axis(_WAVELENGTH_LABEL, x, margin=0), has_labels=row == len(bands) - 1
        )
        y_axis = common.make_axis(_RESIDUAL_LABEL, quantiles)
        zero_rule = Rule(StyleKey(MarkRole.GUIDE), 0, vertical=False)
        panels.append(Panel(x_axis, y_axis, (*marks, zero_rule), title=title, row=row))
    legend = common.make_legend(
        dict(zip(("95%", "Median"), panels[0].marks, strict=False)), "outside"
    )
    return Scene("sfh-residuals", tuple(panels), legend, "Residuals", aspect=0.2)


def build_distributions_scene(experiment: Experiment) -> Scene:
    problem = experiment.problem
    models = (
        common.thin_rows(experiment.coefficients["posterior"], _MAX_DISTRIBUTION_DRAWS)
        @ problem.design.T
    )
    residuals = np.vstack([experiment.best_residuals, (problem.flux - models) / problem.error])
    half_range = max(4.0, float(np.quantile(np.abs(residuals), 0.995)))
    x = np.linspace(-half_range, half_range, 201)
    weights = np.full(residuals.shape[1], 1 / residuals.shape[1])
    densities = (estimate_density_1d(row, weights, bandwidth="silverman") for row in residuals)
    curves_by_label = {
        "Density": [
            np.interp(x, density.x, density.values, left=0, right=0) for density in densities
        ],
        "Cumulative share": [np.searchsorted(np.sort(row), x) / len(row) for row in residuals],
    }
    normal_curves = [
        np.array([function(value) for value in x])
        for function in (NormalDist().pdf, NormalDist().cdf)
    ]
    panels = []
    for column, (label, raw_curves) in enumerate(curves_by_label.items()):
        # The two curves nearly coincide, so a second row shows their difference from the normal.
        views = [(label, np.zeros_like(x)), (f"{label} − normal", normal_curves[column])]
        for row, (y_label, baseline) in enumerate(views):
            curves = np.array(raw_curves) - baseline
            (low, _, high), best_fit_curve = common.compute_central_quantiles(curves[1:]), curves[0]
            marks = (
                Band(make_style_key("posterior"), x, low, high),
                Curve(make_style_key("nnls"), x, best_fit_curve),
            )
            axes = (
                common.make_axis(_RESIDUAL_LABEL, x, margin=0),
                common.make_axis(y_label, low, high, best_fit_curve),
            )
            panels.append(Panel(*axes, marks, row=row, column=column))
    entries = dict(zip(("Posterior, 95%", "NNLS"), panels[0].marks, strict=True))
    legend = common.make_legend(entries, "outside")
    return Scene("sfh-distributions", tuple(panels), legend, "Distribution of the residuals")


def _iterate_residual_bands(experiment: Experiment) -> Iterator[tuple[str, str, FloatArray]]:
    problem = experiment.problem
    max_rows = max(_MAX_BAND_VALUES // len(problem.flux), 40)
    if "posterior" in experiment.coefficients:
        models = common.compute_central_quantiles(
            common.thin_rows(experiment.coefficients["posterior"], max_rows) @ problem.design.T
        )
        comparisons = {
            "Data − posterior model": (problem.flux, models),
            "Data − posterior predictive": (problem.flux, experiment.predictive_quantiles),
        }
        if problem.truth is not None:
            comparisons["Truth − posterior predictive"] = (
                problem.reference_flux,
                experiment.predictive_quantiles,
            )
        for title, (flux, quantiles) in comparisons.items():
            yield "posterior", title, (flux - quantiles[::-1]) / problem.error
    for method, fits in experiment.bootstrap_fits.items():
        beta = fits.beta[:max_rows]
        residuals = np.concatenate(
            list(generate_realisations(problem, len(beta), experiment.spec.seed))
        )
        residuals -= beta @ problem.design.T
        title = f"{METHOD_TITLES[method]}: each realisation − its fit"
        yield method, title, common.compute_central_quantiles(residuals) / problem.error


def _mask_gaps(wavelength: FloatArray) -> FloatArray:
    """Return `wavelength` with NaN at the start of each gap, so that no line crosses a gap."""
    steps = np.diff(wavelength, append=wavelength[-1])
    return np.where(
        steps > max(10 * np.median(steps), np.ptp(wavelength) / 200), np.nan, wavelength
    )
