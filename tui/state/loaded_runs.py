"""The runs that the user requested, those that are loaded, and the status of loading."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from posterm.engine.model.chain import Chain
from posterm.engine.model.source import Source
from posterm.tui.state.profile_report import ProfileReport
from posterm.tui.state.run_diagnostics import DiagnosticsReport
from posterm.tui.state.signals import Signal
from posterm.tui.state.variable_index import VariableIndex


@dataclass(frozen=True)
class RunSettings:
    """The user's settings for one run. An empty `name` selects the name from its files."""

    source: Source
    name: str = ""
    is_hidden: bool = False

    def with_load_options(self, **options: object) -> RunSettings:
        spec = self.source.spec.with_values(options)
        return replace(self, source=replace(self.source, spec=spec))


@dataclass(frozen=True, eq=False)
class LoadedRun:
    settings: RunSettings
    chain: Chain


class LoadedRuns:
    """An immutable set of runs. The constructor reads columns, so call it off the UI thread."""

    def __init__(self, runs: Sequence[LoadedRun]) -> None:
        self.runs = tuple(runs)
        self.settings = tuple(run.settings for run in runs)
        self.all_chains = tuple(run.chain for run in runs)
        self.visible_chains = tuple(run.chain for run in runs if not run.settings.is_hidden)
        self.variable_index = VariableIndex(self.visible_chains)


class RunState:
    def __init__(self, loaded: LoadedRuns, changed: Signal[()]) -> None:
        self.load_requested = Signal[tuple[RunSettings, ...]]()
        self.recipe_requested = Signal[Path]()
        self.poll_requested = Signal[()]()
        self._changed = changed

        self.loaded = loaded
        self.requested_settings = loaded.settings
        self.diagnostics = DiagnosticsReport()
        self.profile_reports: dict[object, ProfileReport] = {}  # keyed by `make_report_key`
        self.load_progress: float | None = None  # None unless files are being read
        self.is_following = False
        self.follow_error: str | None = None  # why a followed run is currently unreadable

    def request_load(self, settings: tuple[RunSettings, ...]) -> None:
        if settings != self.requested_settings:
            self.requested_settings = settings
            self.load_requested.emit(settings)

    def request_recipe(self, path: Path) -> None:
        self.recipe_requested.emit(path)

    def complete_request(self, settings: tuple[RunSettings, ...]) -> None:
        """Record that the latest request ended with `settings` in effect."""
        self.requested_settings = settings

    def set_loaded(self, loaded: LoadedRuns) -> None:
        self.loaded = loaded
        self.set_load_progress(None)

    def set_load_progress(self, fraction: float | None) -> None:
        self.load_progress = fraction
        self._changed.emit()

    def set_diagnostics(self, diagnostics: DiagnosticsReport) -> None:
        self.diagnostics = diagnostics
        self._changed.emit()

    def set_profile_report(self, key: object, report: ProfileReport) -> None:
        self.profile_reports[key] = report
        self._changed.emit()

    def set_following(self, is_following: bool) -> None:
        self.is_following = is_following
        self.poll_requested.emit()
        self._changed.emit()

    def set_follow_error(self, error_message: str | None) -> None:
        if error_message != self.follow_error:
            self.follow_error = error_message
            self._changed.emit()
