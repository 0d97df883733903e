import pytest

from posterm.engine.errors import OptionError
from posterm.engine.options.plot_spec import KINDS, PlotSpec
from posterm.engine.theming import superplot_options
from posterm.engine.theming.superplot_options import OPTION_NAMES, translate_options

FIELD_BY_SHOW_FLAG = {
    "show_best_fit": "best_fit",
    "show_posterior_mean": "mean",
    "show_posterior_median": "median",
    "show_posterior_mode": "mode",
    "show_conf_intervals": "confidence",
    "show_credible_regions": "credible",
    "show_posterior_pdf": "posterior",
    "show_prof_like": "profile",
}
CASES = [
    *((f"{axis}index", "4", {axis: "4"}) for axis in "xyz"),
    *((f"log{axis}", "True", {f"log_{axis}": True}) for axis in "xyz"),
    *((f"{axis}label", "[1.0]", {f"{axis}_label": "[1.0]"}) for axis in "xyz"),
    *((flag, "False", {name: False}) for flag, name in FIELD_BY_SHOW_FLAG.items()),
    ("kde", "True", {"kde": True}),
    ("kde_pdf", "0", {"kde": False}),
    ("bw_method", "0.1", {"bandwidth": 0.1}),
    ("bw_method", "'silverman'", {"bandwidth": "silverman"}),
    ("nbins", "30", {"bins": 30}),
    ("bin_limits", "[[0,1000],[0,2e3]]", {"x_bin_limits": (0, 1000), "y_bin_limits": (0, 2000)}),
    ("bin_limits", "[0, 5]", {"x_bin_limits": (0, 5)}),
    ("bin_limits", "None", {}),
    ("plot_limits", "[0,0.2,-1,1.3]", {"x_limits": (0, 0.2), "y_limits": (-1, 1.3)}),
    ("cb_limits", "(1, 2)", {"z_limits": (1, 2)}),
    ("xticks", "3", {"x_ticks": 3}),
    ("yticks", "4", {"y_ticks": 4}),
    ("cbticks", "5", {"z_ticks": 5}),
    ("alpha", "[0.25, 0.5]", {"levels": (0.5, 0.75)}),
    ("alpha", "0.25", {"levels": (0.75,)}),
    ("tau", "2", {"tau": 2}),
    ("plot_title", "Example plot", {"title": "Example plot"}),
    ("title_position", "left", {"title_position": "left"}),
    ("leg_title", "2016", {"legend_title": "2016"}),
    ("leg_position", "no legend", {"legend_position": "none"}),
    ("leg_position", "3", {"legend_position": "lower left"}),
    ("plot_description", "Two-dimensional posterior pdf.", {"kind": "posterior-map"}),
    ("line_file", "limit.dat", {"curve": PlotSpec(curve="limit.dat").curve}),
    ("line_label", "$x$", {"curve_label": "$x$"}),
]


@pytest.mark.parametrize(("flag", "raw", "expected"), CASES)
def test_translate_options_converts_flag(flag, raw, expected):
    assert translate_options({flag: raw}) == expected


def test_cases_cover_every_flag_and_kind():
    assert {flag for flag, _, _ in CASES} == set(OPTION_NAMES)
    assert len(set(superplot_options.SUPERPLOT_KINDS) & set(KINDS)) == 7


@pytest.mark.parametrize(
    ("flag", "raw"),
    [
        ("alpha", "[2]"),
        ("bin_limits", "[1,2,3]"),
        ("plot_limits", "[2,1,0,1]"),
        ("nbins", "__import__('os').getpid()"),
        ("plot_description", "Pie chart."),
    ],
)
def test_translate_options_error_names_superplot_flag(flag, raw):
    with pytest.raises(OptionError) as exc_info:
        translate_options({flag: raw})
    assert exc_info.value.option == flag
