"""Computes each visible run's ProfileReport, when the runs or the profile options change."""

from functools import partial

from posterm.engine.analysis.profile.status import ProfileMinimum
from posterm.engine.model.chain import Chain
from posterm.tui.state.browser_state import BrowserState
from posterm.tui.state.notification import format_error
from posterm.tui.state.profile_report import (
    ProfileReport,
    compute_profile_report,
    make_report_key,
)
from posterm.tui.workers.profile_worker import ProfileClient, ProfileJob, ProfileWorker


class ProfileReportWorker:
    def __init__(self, state: BrowserState, profile_worker: ProfileWorker) -> None:
        self._state, self._profile_worker = state, profile_worker
        self._submitted_inputs: object = None
        state.changed.subscribe(self._submit_jobs)

    def _submit_jobs(self) -> None:
        state = self._state
        inputs = state.chains, state.spec.profile_method, state.spec.levels
        if state.plot.result and inputs != self._submitted_inputs:  # the first plot has priority
            self._submitted_inputs = inputs
            chains = (chain for chain in state.chains if chain.min_chi2 is not None)
            self._profile_worker.set_jobs(ProfileClient.HEADER, map(self._create_job, chains))

    def _create_job(self, chain: Chain) -> ProfileJob[ProfileReport]:
        spec = self._state.spec
        store_report = partial(self._state.runs.set_profile_report, make_report_key(chain, spec))

        def store_error(error: Exception) -> None:
            store_report(ProfileReport(ProfileMinimum(None, reason=format_error(error))))

        return ProfileJob(
            (), partial(compute_profile_report, chain, spec), store_report, store_error
        )
