"""Report pages on the template weights that each method recovers."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from posterm.engine.model.scene import (
    Axis,
    Curve,
    Interval,
    Mark,
    Marker,
    MarkRole,
    Panel,
    Points,
    Rule,
    Scene,
    StyleKey,
)
from posterm.engine.options.plot_spec import PlotSpec
from posterm.engine.plotting import build_scene
from posterm.engine.sfh.experiment import Experiment
from posterm.engine.sfh.report import common
from posterm.engine.sfh.report.common import (
    METHOD_TITLES,
    REFERENCE_STYLE,
    TRUTH_STYLE,
    make_style_key,
)
from posterm.engine.sfh.summary import QUANTILES, select_featured_templates

_MAX_SCATTER_POINTS = 2000


def build_components_scene(experiment: Experiment) -> Scene:
    counts = experiment.bootstrap_fits["nnls"].component_counts
    edges = np.arange(counts.min() - 0.5, counts.max() + 1)
    histogram = common.make_histogram("nnls", counts, edges)
    median = Rule(REFERENCE_STYLE, float(np.median(counts)))
    x_axis = replace(
        common.make_axis("Templates with a weight above zero", edges),
        integer_ticks=True,
        max_ticks=16,
    )
    panel = Panel(x_axis, common.make_count_axis(histogram, "Fits"), (histogram, median))
    title = f"Components in {len(counts):,} NNLS fits"
    return Scene(
        "sfh-components", (panel,), common.make_legend({"Median": median}), title, aspect=0.55
    )


def build_intervals_scene(experiment: Experiment) -> Scene:
    ages, truth = experiment.problem.library.ages, experiment.problem.truth
    probabilities = list(QUANTILES.values())
    quantiles = {
        name: np.quantile(beta, probabilities, axis=0)
        for name, beta in experiment.coefficients.items()
    }
    truth_marks: list[Mark] = []
    if truth is not None:
        truth_marks = [
            Marker(StyleKey(MarkRole.BEST_FIT), truth[i], int(i)) for i in np.flatnonzero(truth)
        ]
    x_axis = common.make_axis(
        r"$\beta$", *quantiles.values(), np.zeros(1) if truth is None else truth
    )
    y_axis = Axis("Age (Gyr)", -1, len(ages), categories=tuple(f"{age:.3g}" for age in ages))
    panels = []
    for column, (method, method_quantiles) in enumerate(quantiles.items()):
        marks: list[Mark] = []
        for i, (q05, q25, median, q75, q95) in enumerate(method_quantiles.T):
            marks += [
                Interval(make_style_key(method, MarkRole.CREDIBLE, 1, 2), q05, q95, i),
                Interval(make_style_key(method, MarkRole.CREDIBLE, 0, 2), q25, q75, i),
                Marker(make_style_key(method, MarkRole.MEAN), median, i),
            ]
        panel_y_axis = replace(y_axis, has_labels=column == 0)
        panels.append(
            Panel(
                x_axis,
                panel_y_axis,
                (*marks, *truth_marks),
                title=METHOD_TITLES[method],
                column=column,
            )
        )
    entries = dict(zip(("90%", "50%", "Median"), panels[0].marks, strict=False))
    legend = common.make_legend(
        entries | ({"Truth": truth_marks[0]} if truth_marks else {}), "outside"
    )
    aspect = len(panels) * max(len(ages) / 45, 0.4)
    return Scene("sfh-intervals", tuple(panels), legend, "The mix", shared_axes=True, aspect=aspect)


def build_posterior_pairs_scene(experiment: Experiment) -> Scene:
    chain, truth = experiment.chains["posterior"], experiment.problem.truth
    names = {i: chain.variables[i].name for i in _select_neighbouring_templates(experiment)}
    spec = PlotSpec(
        kind="triangle",
        vars=tuple(names.values()),
        limit_titles=False,
        title="Posterior around the bursts",
    )
    if truth is not None:
        spec = spec.with_values(reference={name: float(truth[i]) for i, name in names.items()})
    scene = build_scene([chain], spec)
    entries = [
        replace(entry, text="Truth") if entry.sample.style_key.role is MarkRole.REFERENCE else entry
        for entry in scene.legend.entries
    ]
    return replace(scene, legend=replace(scene.legend, entries=tuple(entries)))


def build_nnls_pairs_scene(experiment: Experiment) -> Scene:
    """Use scatter plots and histograms: most coefficients are exactly 0, which a KDE hides."""
    indices, truth = _select_neighbouring_templates(experiment), experiment.problem.truth
    beta = experiment.coefficients["nnls"][:, indices]
    true_values = np.zeros(len(indices)) if truth is None else truth[indices]
    labels = [experiment.chains["nnls"].variables[i].label for i in indices]
    axes = [common.make_axis(label, beta[:, k], true_values[[k]]) for k, label in enumerate(labels)]
    thinned_beta, last_index = common.thin_rows(beta, _MAX_SCATTER_POINTS), len(indices) - 1

    def make_truth_rules(*positions: int) -> list[Mark]:
        axis_positions = () if truth is None else enumerate(positions)
        return [
            Rule(REFERENCE_STYLE, true_values[k], vertical=axis_index == 0)
            for axis_index, k in axis_positions
        ]

    panels = []
    for k, x_axis in enumerate(axes):
        histogram = common.make_histogram("nnls", beta[:, k], np.linspace(0, x_axis.upper, 25))
        y_axis = replace(common.make_count_axis(histogram, ""), has_ticks=False, has_labels=False)
        x_axis = replace(x_axis, has_labels=k == last_index)
        panels.append(Panel(x_axis, y_axis, (histogram, *make_truth_rules(k)), row=k, column=k))
    for column, row in combinations(range(len(indices)), 2):
        scatter = Points(
            make_style_key("nnls", MarkRole.SAMPLES), thinned_beta[:, column], thinned_beta[:, row]
        )
        x_axis = replace(axes[column], has_labels=row == last_index)
        y_axis = replace(axes[row], has_labels=column == 0)
        panels.append(
            Panel(x_axis, y_axis, (scatter, *make_truth_rules(column, row)), row=row, column=column)
        )
    legend = common.make_legend({} if truth is None else {"Truth": make_truth_rules(0)[0]})
    title = "NNLS fits around the bursts"
    return Scene("sfh-pairs", tuple(panels), legend, title, shared_axes=True, aspect=1.0)


def build_mass_growth_scene(experiment: Experiment) -> Scene:
    problem = experiment.problem
    # The cumulative mass is a step function, with a step at each template's age.
    ages = np.repeat(np.r_[0, problem.library.ages], 2)[1:-1]
    truth_marks = []
    if problem.truth is not None:
        truth_marks = [
            Curve(TRUTH_STYLE, ages, np.repeat(problem.compute_mass_growth(problem.truth), 2))
        ]
    x_axis = common.make_axis("Look-back time (Gyr)", ages, margin=0)
    mass_label = "mass formed" if problem.library.surviving_fraction is None else "stellar mass"
    panels = []
    for column, (method, beta) in enumerate(experiment.coefficients.items()):
        quantiles = np.repeat(
            common.compute_central_quantiles(problem.compute_mass_growth(beta)), 2, axis=1
        )
        y_axis = Axis(f"Share of the {mass_label}", -0.03, 1.03, has_labels=column == 0)
        marks = (*common.make_envelope_marks(method, ages, quantiles), *truth_marks)
        panels.append(Panel(x_axis, y_axis, marks, title=METHOD_TITLES[method], column=column))
    entries = dict(zip(("95%", "Median", "Truth"), panels[0].marks, strict=False))
    legend, aspect = common.make_legend(entries, "outside"), 0.38 * len(panels)
    return Scene(
        "sfh-growth", tuple(panels), legend, "Mass growth", shared_axes=True, aspect=aspect
    )


def _select_neighbouring_templates(experiment: Experiment) -> list[int]:
    indices = {i + offset for i in select_featured_templates(experiment) for offset in (-1, 0, 1)}
    return sorted(indices & set(range(len(experiment.problem.library.ages))))
