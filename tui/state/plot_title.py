"""The title of the plot pane, which names the kind of plot and what it draws."""

from posterm.engine.model.scene import MarkRole, Scene
from posterm.engine.plots import get_plot_kind

_POSTERIOR_ROLES = {MarkRole.POSTERIOR, MarkRole.CREDIBLE}
_PROFILE_ROLES = {MarkRole.PROFILE, MarkRole.CONFIDENCE, MarkRole.CHI2}
_UNCALIBRATED_TITLES = {
    "chi2": "Δχ² of the best samples",
    "profile-contours": "Best samples, filled contours",
    "profile-map": "Map of the best samples",
}


def format_plot_title(kind_name: str, scene: Scene | None) -> str:
    kind_title = get_plot_kind(kind_name).title
    if scene is None or kind_name not in ("1d", *_UNCALIBRATED_TITLES):
        return kind_title
    style_keys = [mark.style_key for panel in scene.panels for mark in panel.marks]
    profile_keys = [key for key in style_keys if key.role in _PROFILE_ROLES]
    is_uncalibrated = bool(profile_keys) and all(key.is_uncalibrated for key in profile_keys)
    if kind_name != "1d":
        return _UNCALIBRATED_TITLES[kind_name] if is_uncalibrated else kind_title
    contents = ["posterior"] if any(key.role in _POSTERIOR_ROLES for key in style_keys) else []
    if profile_keys:
        contents.append("best samples" if is_uncalibrated else "profile likelihood")
    return " and ".join(contents).capitalize() or "One variable"
