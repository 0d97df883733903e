"""Restyle the uncalibrated profiles of a Scene that also has calibrated ones."""

from dataclasses import replace

from posterm.engine.model.scene import (
    ANY_SERIES,
    Image,
    Interval,
    LegendEntry,
    Mark,
    MarkRole,
    Region,
    Scene,
    StyleKey,
)

_PROFILE_ROLES = (MarkRole.PROFILE, MarkRole.CONFIDENCE, MarkRole.CHI2)


def distinguish_uncalibrated_marks(scene: Scene) -> Scene:
    """Return `scene` with its uncalibrated profiles in grey or dotted, if others are calibrated."""
    profile_keys = {
        mark.style_key
        for panel in scene.panels
        for mark in panel.marks
        if mark.style_key.role in _PROFILE_ROLES
    }
    calibrated_series = {key.series for key in profile_keys if not key.is_uncalibrated}
    if not calibrated_series or not any(key.is_uncalibrated for key in profile_keys):
        return scene
    # The series that the legend represents by a profile, and that have no calibrated one.
    legend_keys = (entry.sample.style_key for entry in scene.legend.entries)
    flagged_series = {key.series for key in legend_keys if key.is_uncalibrated}
    flagged_series -= {*calibrated_series, ANY_SERIES}

    def restyle_mark(mark: Mark) -> Mark:
        key = mark.style_key
        if not key.is_uncalibrated or isinstance(mark, Image):
            return mark
        if isinstance(mark, Interval):
            # A bar has no dashes, so it is grey unless the legend's name of its series flags it.
            series = key.series if key.series in flagged_series else None
            return replace(mark, style_key=replace(key, role=MarkRole.GUIDE, series=series))
        outline = replace(mark, filled=False) if isinstance(mark, Region) else mark
        return replace(
            outline, style_key=StyleKey(MarkRole.GUIDE, key.series, is_uncalibrated=True)
        )

    def restyle_entry(entry: LegendEntry) -> LegendEntry:
        is_flagged = entry.sample.style_key.series in flagged_series
        text = f"{entry.text} (best samples)" if is_flagged else entry.text
        return LegendEntry(text, restyle_mark(entry.sample))

    panels = tuple(
        replace(panel, marks=tuple(map(restyle_mark, filter(_is_retained, panel.marks))))
        for panel in scene.panels
    )
    legend = replace(scene.legend, entries=tuple(map(restyle_entry, scene.legend.entries)))
    return replace(scene, panels=panels, legend=legend)


def _is_retained(mark: Mark) -> bool:
    """Return False for the fill of an uncalibrated region, whose outline is a separate mark."""
    return not (mark.style_key.is_uncalibrated and isinstance(mark, Region) and mark.filled)
