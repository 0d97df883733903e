"""Translation of Superplot's options, from its config.yml or command line, to PlotSpec's."""

import ast
from collections.abc import Callable, Mapping
from typing import Any

from posterm.engine.errors import OptionError, format_suggestions
from posterm.engine.options import parsers
from posterm.engine.options.plot_spec import PlotSpec

_MAX_LITERAL_LENGTH = 1000  # characters

_FIELD_BY_OPTION = {
    **{f"{axis}index": axis for axis in "xyz"},
    **{f"log{axis}": f"log_{axis}" for axis in "xyz"},
    **{f"{axis}label": f"{axis}_label" for axis in "xyz"},
    "xticks": "x_ticks",
    "yticks": "y_ticks",
    "cbticks": "z_ticks",
    "cb_limits": "z_limits",
    "nbins": "bins",
    "kde": "kde",
    "kde_pdf": "kde",
    "bw_method": "bandwidth",
    "tau": "tau",
    "plot_title": "title",
    "title_position": "title_position",
    "leg_title": "legend_title",
    "show_best_fit": "best_fit",
    "show_posterior_mean": "mean",
    "show_posterior_median": "median",
    "show_posterior_mode": "mode",
    "show_conf_intervals": "confidence",
    "show_credible_regions": "credible",
    "show_posterior_pdf": "posterior",
    "show_prof_like": "profile",
    "line_file": "curve",
    "line_label": "curve_label",
}

# For each plot kind: Superplot's --plot_description and the name of its style sheet.
SUPERPLOT_KINDS = {
    "1d": ("One-dimensional plot.", "OneDimStandard"),
    "chi2": ("One-dimensional chi-squared plot.", "OneDimChiSq"),
    "posterior-contours": (
        "Two-dimensional posterior pdf, filled contours only.",
        "TwoDimPlotFilledPDF",
    ),
    "profile-contours": (
        "Two-dimensional profile likelihood, filled contours only.",
        "TwoDimPlotFilledPL",
    ),
    "posterior-map": ("Two-dimensional posterior pdf.", "TwoDimPlotPDF"),
    "profile-map": ("Two-dimensional profile likelihood.", "TwoDimPlotPL"),
    "scatter": ("Three-dimensional scatter plot.", "Scatter"),
}

# Legend locations, indexed by matplotlib's location code.
_LEGEND_CODES = (
    *("best", "upper right", "upper left", "lower left", "lower right", "center right"),
    *("center left", "center right", "lower center", "upper center", "center"),
)
_LEGEND_NAMES = {"right": "center right", "no legend": "none"} | {
    str(code): name for code, name in enumerate(_LEGEND_CODES)
}


def _convert_plot_description(raw: Any) -> dict[str, Any]:
    kind_by_description = {
        description.rstrip(".").lower(): kind for kind, (description, _) in SUPERPLOT_KINDS.items()
    }
    text = str(raw).strip().rstrip(".").lower()
    if text not in kind_by_description and text not in SUPERPLOT_KINDS:
        suggestions = format_suggestions(text, kind_by_description)
        raise ValueError(f"expected a plot description, got {raw!r}{suggestions}")
    return {"kind": kind_by_description.get(text, text)}


def _convert_alpha(raw: Any) -> dict[str, Any]:
    alphas = [parsers.parse_number(item) for item in parsers.split_items(raw)]
    if not all(0 < alpha < 1 for alpha in alphas):
        raise ValueError(f"expected a list of probabilities between 0 and 1, got {raw!r}")
    return {"levels": [1 - alpha for alpha in alphas]}


def _make_limits_converter(x_field: str, y_field: str) -> Callable[[Any], dict[str, Any]]:
    def convert_limits(raw: Any) -> dict[str, Any]:
        bounds = [
            bound
            for item in parsers.split_items(raw)
            for bound in (item if isinstance(item, list | tuple) else [item])
        ]
        if len(bounds) not in (2, 4):
            raise ValueError(f"expected [xmin, xmax] or [[xmin, xmax], [ymin, ymax]], got {raw!r}")
        return {x_field: bounds[:2]} | ({y_field: bounds[2:]} if bounds[2:] else {})

    return convert_limits


_CONVERTER_BY_OPTION: dict[str, Callable[[Any], dict[str, Any]]] = {
    "alpha": _convert_alpha,
    "plot_description": _convert_plot_description,
    "plot_limits": _make_limits_converter("x_limits", "y_limits"),
    "bin_limits": _make_limits_converter("x_bin_limits", "y_bin_limits"),
    "leg_position": lambda raw: {"legend_position": _LEGEND_NAMES.get(str(raw), raw)},
}

# The plot options of Superplot's command line.
OPTION_NAMES = (*_FIELD_BY_OPTION, *_CONVERTER_BY_OPTION)


def translate_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return validated PlotSpec options. PlotSpec's names are accepted too; None means unset.

    An OptionError names the option as `options` spells it.
    """
    spec_options = PlotSpec.get_options()
    translated = {}
    for key, raw in options.items():
        name = str(key).replace("-", "_")
        if name not in spec_options and name not in OPTION_NAMES:
            raise OptionError(
                key, f"no such option{format_suggestions(name, [*spec_options, *OPTION_NAMES])}"
            )
        try:
            for field_name, value in _convert_option(name, raw).items():
                translated[field_name] = spec_options[field_name].parse(value)
        except OptionError as error:
            raise OptionError(key, error.reason) from None
        except ValueError as error:
            raise OptionError(key, str(error)) from None
    return translated


def _convert_option(name: str, raw: Any) -> dict[str, Any]:
    if name in OPTION_NAMES:
        raw = _evaluate_literal(raw, is_text=name.endswith(("label", "title", "file")))
    if raw is None:
        return {}
    return (
        _CONVERTER_BY_OPTION[name](raw)
        if name in _CONVERTER_BY_OPTION
        else {_FIELD_BY_OPTION.get(name, name): raw}
    )


def _evaluate_literal(raw: Any, is_text: bool) -> Any:
    """Evaluate `raw` if it is a Python literal, as Superplot does. Text options stay strings."""
    if raw == "None":
        return None
    if is_text or not isinstance(raw, str) or len(raw) > _MAX_LITERAL_LENGTH or "\\" in raw:
        return raw
    try:
        return ast.literal_eval(raw.strip())
    except ValueError, SyntaxError, TypeError, MemoryError, RecursionError:
        return raw
