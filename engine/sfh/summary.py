"""Summary statistics of an experiment: the content of summary.json, and a text comparison."""

from typing import Any

import numpy as np

from posterm.engine.analysis.convergence.run import diagnose_run
from posterm.engine.analysis.convergence.variable import diagnose_variable
from posterm.engine.sfh.experiment import Experiment
from posterm.engine.sfh.posterior import CHAIN_COUNT
from posterm.engine.util.array_types import FloatArray

type SummaryRecord = dict[str, Any]
QUANTILES = {"q05": 0.05, "q25": 0.25, "q50": 0.5, "q75": 0.75, "q95": 0.95}


def summarise_experiment(experiment: Experiment) -> SummaryRecord:
    problem, library = experiment.problem, experiment.problem.library
    best_beta, max_log_likelihood = experiment.best_fit
    methods = {
        name: {
            "rows": len(beta),
            **_METHOD_SUMMARISERS[name](experiment),
            "beta": _summarise_coefficients(beta),
        }
        for name, beta in experiment.coefficients.items()
    }
    return {
        "templates": {
            "name": library.name,
            "synthetic": library.synthetic,
            "age_gyr": library.ages.tolist(),
            "column_scale": problem.column_scale.tolist(),
        },
        "pixels": len(problem.flux),
        "noise": None if problem.truth is None else experiment.spec.noise,
        "flux_scale": problem.flux_scale,
        "seed": experiment.spec.seed,
        "truth": None if problem.truth is None else problem.truth.tolist(),
        "best_fit": {
            "log_likelihood": max_log_likelihood,
            "chi2": float(np.square(experiment.best_residuals).sum()),
            "beta": best_beta.tolist(),
        },
        "methods": methods,
        "notes": experiment.notes,
    }


def select_featured_templates(experiment: Experiment) -> list[int]:
    """Return the indices of the two largest coefficients: true if known, else best-fit."""
    truth = experiment.problem.truth
    beta = experiment.best_fit[0] if truth is None else truth
    return sorted(int(i) for i in np.argsort(-beta, kind="stable")[:2] if beta[i] > 0) or [0]


def format_comparison(experiment: Experiment, record: SummaryRecord) -> str:
    """Format `record`, the result of `summarise_experiment`, as lines for a terminal."""
    library, truth = experiment.problem.library, experiment.problem.truth
    template_count = len(library.ages)
    library_text = (
        f"{template_count} synthetic templates"
        if library.synthetic
        else f"{template_count} templates of {library.name}"
    )
    lines = [
        f"{library_text}, {record['pixels']:,} pixels; the best fit "
        f"has χ² = {record['best_fit']['chi2']:,.1f}",
        "",
    ]
    indices = select_featured_templates(experiment)
    rows = [["median [5%, 95%]", *(f"beta[{i}], {library.ages[i]:.3g} Gyr" for i in indices)]]
    name, beta = ("best fit", experiment.best_fit[0]) if truth is None else ("truth", truth)
    rows.append([name, *(f"{beta[i]:.3g}" for i in indices)])
    for name, method in record["methods"].items():
        low, median, high = (method["beta"][key] for key in ("q05", "q50", "q95"))
        decimal_counts = [
            int(np.clip(1 - np.floor(np.log10(high[i] - low[i] or 0.1)), 2, 9)) for i in indices
        ]
        cells = (
            f"{median[i]:.{decimals}f} [{low[i]:.{decimals}f}, {high[i]:.{decimals}f}]"
            for i, decimals in zip(indices, decimal_counts, strict=True)
        )
        rows.append([name, *cells])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines += ["   ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in rows]
    lines.append("")
    for name, method in record["methods"].items():
        first_line, *other_lines = _describe_method(name, method)
        lines += [f"{name:<11}{first_line}", *(" " * 11 + line for line in other_lines)]
    return "\n".join(lines)


def _describe_method(name: str, method: SummaryRecord) -> list[str]:
    fit_count_text = f"{method['rows']:,} refit{'s' * (method['rows'] > 1)}"
    if name == "nnls":
        counts = method["components"]
        counts_text = f"median {counts['median']:g} components, mean {counts['mean']:.2f}"
        return [f"{fit_count_text}: {counts_text}"]
    if name == "de":
        median = _format_percentage(method["median_fractional_shortfall"])
        worst = _format_percentage(method["worst_fractional_shortfall"])
        shortfall_text = f"ln L {median} short of NNLS in the median fit, and {worst} in the worst"
        return [f"{fit_count_text} of {method['generations']:,} generations", shortfall_text]
    percentage = _format_percentage(method["fractional_shortfall"])
    shortfall_text = f"{method['shortfall']:,.1f} ({percentage}) short of NNLS"
    coverage = method["predictive_coverage"]
    true_coverage_text = (
        "" if coverage["true"] is None else f" and {coverage['true']:.1%} of the true spectrum"
    )
    return [
        f"{method['rows']:,} draws. {method['verdict']}",
        f"mean ln L {shortfall_text}",
        f"its 95% band holds {coverage['observed']:.1%} of the data{true_coverage_text}",
    ]


def _format_percentage(fraction: float) -> str:
    return f"{100 * fraction:.2g}%" if fraction < 0.1 else f"{fraction:,.0%}"


def _summarise_coefficients(beta: FloatArray) -> SummaryRecord:
    quantiles = np.quantile(beta, list(QUANTILES.values()), axis=0).tolist()
    moments = {"mean": beta.mean(axis=0).tolist(), "sd": beta.std(axis=0).tolist()}
    return moments | dict(zip(QUANTILES, quantiles, strict=True))


def _summarise_shortfall(
    max_log_likelihood: FloatArray | float, log_likelihood: FloatArray
) -> SummaryRecord:
    shortfall = np.mean(max_log_likelihood - log_likelihood)
    return {
        "shortfall": float(shortfall),
        "fractional_shortfall": float(shortfall / np.abs(max_log_likelihood).mean()),
    }


def _summarise_posterior(experiment: Experiment) -> SummaryRecord:
    chain, problem = experiment.chains["posterior"], experiment.problem
    results = [diagnose_variable(chain, variable) for variable in chain.select_variables("beta")]
    diagnostics = {
        "r_hat": [result.r_hat if result else None for result in results],
        "ess_bulk": [result.ess_bulk if result else None for result in results],
        "ess_tail": [result.ess_tail if result else None for result in results],
        "mcse_mean": [result.mcse_mean if result else None for result in results],
    }
    low, _, high = experiment.predictive_quantiles

    def compute_coverage(flux: FloatArray) -> float:
        return float(((low <= flux) & (flux <= high)).mean())

    return {
        "chains": CHAIN_COUNT,
        "converged": diagnose_run(chain).converged,
        "verdict": diagnose_run(chain).verdict,
        "max_r_hat": max(filter(None, diagnostics["r_hat"]), default=None),
        "min_ess_bulk": min(filter(None, diagnostics["ess_bulk"]), default=None),
        "mean_log_likelihood": float(experiment.posterior_log_likelihood.mean()),
        **_summarise_shortfall(experiment.best_fit[1], experiment.posterior_log_likelihood),
        "predictive_coverage": {
            "observed": compute_coverage(problem.flux),
            "true": None if problem.truth is None else compute_coverage(problem.reference_flux),
        },
        "convergence": diagnostics,
    }


def _summarise_nnls(experiment: Experiment) -> SummaryRecord:
    counts = experiment.bootstrap_fits["nnls"].component_counts
    frequencies = {f"{n:.0f}": int((counts == n).sum()) for n in np.unique(counts)}
    averages = {"median": float(np.median(counts)), "mean": float(counts.mean())}
    return {"components": {**averages, "counts": frequencies}}


def _summarise_de(experiment: Experiment) -> SummaryRecord:
    fits = experiment.bootstrap_fits["de"]
    options = {"generations": experiment.spec.de_generations}
    # A few stalled fits can dominate the mean, so the median is reported too.
    fractional_shortfalls = fits.shortfalls / np.abs(fits.max_log_likelihood)
    order_statistics = {
        "median_fractional_shortfall": float(np.median(fractional_shortfalls)),
        "worst_fractional_shortfall": float(fractional_shortfalls.max()),
    }
    return (
        options
        | _summarise_shortfall(fits.max_log_likelihood, fits.log_likelihood)
        | order_statistics
    )


_METHOD_SUMMARISERS = {
    "posterior": _summarise_posterior,
    "nnls": _summarise_nnls,
    "de": _summarise_de,
}
