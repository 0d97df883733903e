"""The footer, with key hints and background activity, and the notification above it."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment
from rich.text import Text
from textual.strip import Strip

from posterm.engine.formatting.labels import replace_unprintable
from posterm.tui.actions.keymap import KeyHint
from posterm.tui.state.browser_state import BrowserState
from posterm.tui.state.notification import Notification
from posterm.tui.widgets.text_styles import TextStyles, measure_width

_PROGRESS_BAR_WIDTH = 8
_MAX_NOTIFICATION_LINES = 4
_MAX_NOTIFICATION_LENGTH = 2000


def render_footer(
    state: BrowserState, hints: Sequence[KeyHint], styles: TextStyles, width: int
) -> Strip:
    """Drop `hints` from the right until they fit, but always keep the last two."""
    activity = [*styles.join_parts(_render_activity(state, styles)), Segment(" ")]
    available_width, hints = width - measure_width(activity), list(hints)
    while (
        len(hints) > 2 and sum(cell_len(f" {k} {label} ") for k, label in hints) > available_width
    ):
        del hints[-3]
    segments = []
    for keys, label in hints:
        segments += [styles.make_segment(f" {keys}", styles.key), styles.make_segment(f" {label} ")]
    return Strip([*styles.fit_line(segments, available_width), *activity])


def render_notification(
    notification: Notification | None, styles: TextStyles, console: Console, width: int
) -> list[Strip]:
    if notification is None:
        return []
    style = styles.error if notification.is_error else styles.bold
    text = Text(replace_unprintable(notification.text)[:_MAX_NOTIFICATION_LENGTH])
    strips = []
    for index, line in enumerate(text.wrap(console, max(width - 4, 1))[:_MAX_NOTIFICATION_LINES]):
        segment = styles.make_segment(f" {' ' if index else '▶'} {line.plain}", style)
        strips.append(Strip(styles.fit_line([segment], width)))
    return strips


def _render_activity(state: BrowserState, styles: TextStyles) -> list[list[Segment]]:
    parts = []
    if state.runs.load_progress is not None:
        parts.append(_render_progress("reading", state.runs.load_progress, styles))
    if fractions := list(state.exports.pending.values()):
        label = "exporting" if len(fractions) == 1 else f"exporting 1 of {len(fractions)}"
        parts.append(_render_progress(label, fractions[0], styles))
    if state.runs.is_following and state.runs.follow_error:
        parts.append([styles.make_segment("● waiting for the files", styles.warning)])
    elif state.runs.is_following:
        parts.append([styles.make_segment("● following", styles.success)])
    return parts


def _render_progress(label: str, fraction: float, styles: TextStyles) -> list[Segment]:
    bar = ("█" * round(fraction * _PROGRESS_BAR_WIDTH)).ljust(_PROGRESS_BAR_WIDTH, "░")
    return [styles.make_segment(f"{label} "), styles.make_segment(bar, styles.accent)]
