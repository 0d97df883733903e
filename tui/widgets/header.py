"""The header: the open chains and their convergence verdicts."""

from rich.segment import Segment
from textual.strip import Strip

from posterm.engine.model.chain import Chain
from posterm.tui.state.browser_state import BrowserState
from posterm.tui.state.profile_report import format_min_chi2
from posterm.tui.state.run_diagnostics import DiagnosticsReport, format_sample_count, has_verdict
from posterm.tui.widgets.text_styles import TextStyles, measure_width

_MAX_CHAIN_LINES = 3
_TITLE = " posterm  "


def render_header(state: BrowserState, styles: TextStyles, width: int) -> list[Strip]:
    chains, diagnostics = state.chains, state.runs.diagnostics
    available_width = width - len(_TITLE)
    if len(chains) == 1:
        lines = [_render_chain(state, chains[0], [], styles, available_width)]
        if has_verdict(chains[0]):
            lines.append(_render_verdict(chains[0], diagnostics, styles))
    else:
        lines = [
            _render_chain(
                state, chain, _render_verdict(chain, diagnostics, styles), styles, available_width
            )
            for chain in chains[:_MAX_CHAIN_LINES]
        ]
        if len(chains) > _MAX_CHAIN_LINES:
            omitted_count = len(chains) - _MAX_CHAIN_LINES + 1
            lines[-1] = [styles.make_segment(f"and {omitted_count} more chains", styles.dim)]
        if sum(chain.evidence is not None for chain in chains) > 1:
            texts = diagnostics.bayes_factor_texts
            lines.append(styles.join_parts([styles.make_segment(text)] for text in texts))
    title = styles.make_segment(_TITLE, styles.key)
    strips = [Strip([title, *styles.fit_line(lines[0], available_width)])]
    for line in lines[1:]:
        indent = len(_TITLE) if measure_width(line) <= available_width or len(chains) > 1 else 1
        strips.append(Strip(styles.fit_line([Segment(" " * indent), *line], width)))
    return strips


def _render_chain(
    state: BrowserState, chain: Chain, verdict: list[Segment], styles: TextStyles, width: int
) -> list[Segment]:
    note_count = len(chain.notes)
    fields = {
        "name": (styles.fit_text(chain.name, width // 2).rstrip(), styles.bold),
        "format": (chain.format, None),
        "size": (format_sample_count(chain), None),
        "chi2": (format_min_chi2(chain, state.get_profile_report(chain)), None),
        "notes": (
            f"{note_count} note{'s' * (note_count > 1)}" if note_count else "",
            styles.warning,
        ),
    }
    parts = {
        name: [styles.make_segment(text, style)] for name, (text, style) in fields.items() if text
    }
    if verdict:
        parts["verdict"] = verdict
    for optional_field in ("format", "chi2", "size"):
        if measure_width(styles.join_parts(parts.values())) > width:
            parts.pop(optional_field, None)
    return styles.join_parts(parts.values())


def _render_verdict(
    chain: Chain, diagnostics: DiagnosticsReport, styles: TextStyles
) -> list[Segment]:
    if not has_verdict(chain):
        return []
    if (convergence := diagnostics.runs.get(chain.name)) is None:
        return [styles.make_segment("…", styles.dim)]
    if convergence.converged is None:
        return [styles.make_segment(convergence.verdict)]
    symbol, style = ("✓", styles.success) if convergence.converged else ("✗", styles.warning)
    return [styles.make_segment(f"{symbol} {convergence.verdict}", style)]
