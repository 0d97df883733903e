"""The pages of report.pdf, as Scenes. A page is omitted if its method was not run."""

from dataclasses import replace

from posterm.engine.model.scene import Scene
from posterm.engine.sfh.experiment import Experiment
from posterm.engine.sfh.report import likelihoods, spectra, weights


def build_report_scenes(experiment: Experiment) -> list[Scene]:
    methods = experiment.coefficients
    pages = [
        ("nnls" in methods, weights.build_components_scene),
        (True, weights.build_intervals_scene),
        ("posterior" in methods, weights.build_posterior_pairs_scene),
        ("nnls" in methods, weights.build_nnls_pairs_scene),
        (True, weights.build_mass_growth_scene),
        ("posterior" in methods, likelihoods.build_log_likelihood_scene),
        ("de" in methods, likelihoods.build_evolution_scene),
        ("posterior" in methods, spectra.build_predictive_scene),
        (True, spectra.build_residuals_scene),
        ("posterior" in methods, spectra.build_distributions_scene),
    ]
    suffix = " (synthetic templates)" if experiment.problem.library.synthetic else ""
    scenes = [build_page(experiment) for is_included, build_page in pages if is_included]
    return [replace(scene, title=scene.title + suffix, double_column=True) for scene in scenes]
