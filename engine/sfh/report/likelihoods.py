"""Report pages that compare each method's ln L with the maximum."""

import numpy as np

from posterm.engine.model.scene import Curve, Panel, Rule, Scene
from posterm.engine.plots.axes import extend_axis
from posterm.engine.sfh.experiment import Experiment
from posterm.engine.sfh.report import common

_MIN_SHORTFALL = 1e-6


def build_log_likelihood_scene(experiment: Experiment) -> Scene:
    values = experiment.posterior_log_likelihood
    histogram = common.make_histogram("posterior", values, np.histogram_bin_edges(values, 60))
    maximum_rule = Rule(common.REFERENCE_STYLE, experiment.best_fit[1])
    x_axis = extend_axis(common.make_axis(r"$\ln L$", values, margin=0), [maximum_rule.position])
    panel = Panel(x_axis, common.make_count_axis(histogram, "Draws"), (histogram, maximum_rule))
    legend = common.make_legend({"Posterior": histogram, "NNLS maximum": maximum_rule})
    return Scene("sfh-likelihood", (panel,), legend, "Log-likelihood of the draws", aspect=0.55)


def build_evolution_scene(experiment: Experiment) -> Scene:
    fits = experiment.bootstrap_fits["de"]
    assert fits.history is not None
    shortfall = 100 * fits.shortfalls / np.abs(fits.max_log_likelihood)
    label, lower_edge = r"Shortfall in $\ln L$ (%)", 0.0
    # On a linear scale, a few stalled fits would put all the others in one bin.
    if shortfall.max() > 10 * np.median(shortfall) > 0:
        shortfall = np.log10(np.maximum(shortfall, _MIN_SHORTFALL))
        label, lower_edge = r"$\log_{10}$ of the shortfall in $\ln L$ (%)", float(shortfall.min())
    edges = np.linspace(lower_edge, max(shortfall.max(), lower_edge + 1e-9), 16)
    histogram = common.make_histogram("de", shortfall, edges)
    x_axis = common.make_axis(label, histogram.x)
    final_panel = Panel(x_axis, common.make_count_axis(histogram, "Fits"), (histogram,))

    log_shortfalls = np.log10(
        np.maximum(fits.max_log_likelihood[:, None] - fits.history, _MIN_SHORTFALL)
    )
    generations = np.arange(float(log_shortfalls.shape[1]))
    quantiles = common.compute_central_quantiles(log_shortfalls)
    band = common.make_envelope_marks("de", generations, quantiles)[0]
    first_fit_curve = Curve(common.make_style_key("de"), generations, log_shortfalls[0])
    y_axis = common.make_axis(
        r"$\log_{10}$ of the shortfall in $\ln L$", quantiles, log_shortfalls[0]
    )
    history_panel = Panel(
        common.make_axis("Generation", generations, margin=0),
        y_axis,
        (band, first_fit_curve),
        column=1,
    )
    legend = common.make_legend({"95% of fits": band, "The first fit": first_fit_curve}, "outside")
    return Scene(
        "sfh-evolution", (final_panel, history_panel), legend, "Differential evolution against NNLS"
    )
