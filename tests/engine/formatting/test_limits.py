import pytest

from posterm.engine.formatting.limits import format_one_sided, format_segments, format_two_sided
from posterm.engine.stats.limit_kind import LimitKind


@pytest.mark.parametrize(
    ("centre_and_endpoints", "text", "tex"),
    [
        ((708.2, 613.1, 828.4), "708 +120 −95", "708^{+120}_{-95}"),
        ((-1.0, -1.51, -0.51), "−1.00 ± 0.50", r"-1.00 \pm 0.50"),
        ((5e-45, 4e-45, 6e-45), "(5.0 ± 1.0)×10⁻⁴⁵", r"\left(5.0 \pm 1.0\right)\times 10^{-45}"),
        ((1e-3, 2e-6, 30.0), "[2.0×10⁻⁶, 30]", r"[2.0\times 10^{-6}, 30]"),
        ((1.0, 1.0, 3.0), "1.0 +2.0 −0.0", "1.0^{+2.0}_{-0.0}"),
    ],
)
def test_format_two_sided_writes_unicode_and_tex(centre_and_endpoints, text, tex):
    limit = format_two_sided(*centre_and_endpoints, 0.68)
    assert (limit.text, limit.tex) == (text, tex)


def test_format_one_sided_digits_follow_distance_from_bound():
    assert (
        format_one_sided(LimitKind.UPPER, 0.03612, 0, 0.95, show_level=True).text == "< 0.036 (95%)"
    )
    assert format_one_sided(LimitKind.LOWER, 0.99871, 1, 0.95, show_level=False).text == "> 0.9987"
    assert format_one_sided(LimitKind.UPPER, -7.31, -20, 0.95, show_level=False).text == "< −7.3"


@pytest.mark.parametrize(
    ("segments", "text"),
    [
        ([(-5.1, -4.9), (4.9, 5.12)], "[−5.10, −4.90] ∪ [4.90, 5.12]"),
        ([(-40, 1.001), (1.003, 40)], "[−40.000, 1.001] ∪ [1.003, 40.000]"),
        ([(4.31e-12, 1.45e-7)], "[4.3×10⁻¹², 1.45×10⁻⁷]"),
        ([(60.1, 406), (730, 3924)], "[60, 410] ∪ [730, 3900]"),
        ([(i, i + 0.5) for i in range(6)], "[0.0, 5.5] in 6 pieces"),
        ([(11, 41), (63, 63)], "[11, 41] ∪ {63}"),
    ],
)
def test_format_segments_resolves_gaps_and_small_endpoints(segments, text):
    assert format_segments(segments, 0.68).text == text


def test_format_segments_rounds_nested_levels_alike():
    segments_by_level = [[(104, 396)], [(103, 400), (401, 900)]]
    texts = [
        format_segments(segments, 0.68, segments_by_level).text for segments in segments_by_level
    ]
    assert texts == ["[104, 396]", "[103, 400] ∪ [401, 900]"]


def test_format_segments_adds_no_digits_near_zero_with_both_signs():
    assert format_segments([(0.00083, 1.59)], 0.95, has_both_signs=True).text == "[0.00, 1.59]"


def test_format_segments_braces_negative_upper_endpoint_in_tex():
    assert format_segments([(-0.54, -0.31)], 0.68).tex == "[-0.54, {-}0.31]"
