"""Computes the sparkline and the estimate of each visible row of the variable list."""

import weakref
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from posterm.engine.analysis.convergence.variable import diagnose_variable
from posterm.engine.analysis.estimates import EstimateName
from posterm.engine.analysis.limits.monte_carlo import estimate_error
from posterm.engine.analysis.limits.selection import format_estimate
from posterm.engine.analysis.marginal import Marginal, create_marginal
from posterm.engine.analysis.settings import DeferredTasks, EstimatorSettings, VariableRef
from posterm.engine.formatting.numbers import NumberFormat
from posterm.engine.model.chain import VariableRole
from posterm.engine.stats.binning import bin_weights
from posterm.engine.stats.limit_kind import LimitKind
from posterm.engine.util.array_types import FloatArray
from posterm.tui.state.browser_state import BrowserState
from posterm.tui.state.variable_index import VariableRow
from posterm.tui.state.variable_list import VariablePreview
from posterm.tui.workers.profile_worker import ProfileClient, ProfileJob, ProfileWorker
from posterm.tui.workers.task_queue import CoalescingTaskQueue

_BIN_COUNT = 40
_BATCH_SIZE = 4
_ERROR_PREVIEW = VariablePreview(("?",))  # the variable's plot shows the error

type _PreviewRequest = tuple[VariableRow, EstimatorSettings]
type _PreviewResult = tuple[VariablePreview, DeferredTasks]


class PreviewWorker:
    def __init__(
        self,
        state: BrowserState,
        queue: CoalescingTaskQueue,
        plot_queue: CoalescingTaskQueue,
        profile_worker: ProfileWorker,
    ) -> None:
        self._state, self._queue, self._plot_queue = state, queue, plot_queue
        self._profile_worker = profile_worker
        self._requests: list[_PreviewRequest] = []
        self._versions: dict[str, object] = {}  # the inputs of each stored preview
        self._profile_jobs: dict[str, ProfileJob[VariablePreview]] = {}  # of provisional previews
        self._is_computing = False
        state.previews_requested.subscribe(self._replace_requests)

    def _replace_requests(self, visible_rows: Sequence[VariableRow]) -> None:
        settings = EstimatorSettings.from_spec(self._state.view.options)
        self._requests = [(row, settings) for row in visible_rows if not row.elements]
        self._submit_profile_jobs()
        self._submit_batch()

    def _submit_batch(self) -> None:
        if self._is_computing:
            return
        batch = [
            (row, settings)
            for row, settings in self._requests
            if self._versions.get(row.name) != _make_version(row, settings)
        ][:_BATCH_SIZE]
        if batch:
            self._is_computing = True
            self._queue.submit(
                "previews", partial(self._compute_batch, batch), partial(self._apply_batch, batch)
            )

    def _compute_batch(self, batch: Sequence[_PreviewRequest]) -> list[_PreviewResult]:
        results: list[_PreviewResult] = []
        for row, settings in batch:
            self._plot_queue.wait_until_idle()
            tasks: DeferredTasks = []
            try:
                preview = compute_preview(row, replace(settings, deferred_tasks=tasks))
            except Exception:  # an invalid column must not stop the others
                preview, tasks = _ERROR_PREVIEW, []
            results.append((preview, tasks))
        return results

    def _apply_batch(
        self, batch: Sequence[_PreviewRequest], results: Sequence[_PreviewResult]
    ) -> None:
        state, previews = self._state, {}
        for (row, settings), (preview, tasks) in zip(batch, results, strict=True):
            self._versions[row.name] = _make_version(row, settings)
            self._profile_jobs.pop(row.name, None)
            if not tasks:
                previews[row.name] = preview
                continue
            self._profile_jobs[row.name] = self._create_profile_job(row, settings, tasks)
            # A followed run retains its previous estimate, which would otherwise flicker.
            if not (state.runs.is_following and row.name in state.variable_list.previews):
                previews[row.name] = replace(preview, estimates=("…",))
        self._is_computing = False
        self._submit_profile_jobs()
        self._submit_batch()
        state.variable_list.add_previews(previews)

    def _create_profile_job(
        self, row: VariableRow, settings: EstimatorSettings, tasks: DeferredTasks
    ) -> ProfileJob[VariablePreview]:
        def apply_preview(preview: VariablePreview) -> None:
            del self._profile_jobs[row.name]
            self._state.variable_list.add_previews({row.name: preview})

        compute_result = partial(compute_preview, row, settings)
        return ProfileJob(
            tasks, compute_result, apply_preview, lambda _: apply_preview(_ERROR_PREVIEW)
        )

    def _submit_profile_jobs(self) -> None:
        """Drop the jobs of rows that are hidden or stale; they are recomputed when requested."""
        current_names = {
            row.name
            for row, settings in self._requests
            if self._versions.get(row.name) == _make_version(row, settings)
        }
        for name in self._profile_jobs.keys() - current_names:
            del self._profile_jobs[name], self._versions[name]
        self._profile_worker.set_jobs(ProfileClient.PREVIEWS, self._profile_jobs.values())


def _make_version(row: VariableRow, settings: EstimatorSettings) -> object:
    # A strong reference would retain a copy of a followed run for every update.
    return weakref.ref(row.chain), settings


def compute_preview(row: VariableRow, settings: EstimatorSettings) -> VariablePreview:
    distribution = create_marginal(row.chain, VariableRef(row.name), settings)
    if (fixed_value := distribution.fixed_value) is not None:
        return VariablePreview((f"{fixed_value:.10g}", f"{fixed_value:.4g}"), is_fixed=True)
    convergence = None
    if row.variable.role is not VariableRole.BOOKKEEPING:
        convergence = diagnose_variable(row.chain, row.variable)
    return VariablePreview(
        estimates=format_estimates(distribution),
        histogram=_compute_histogram(distribution),
        is_unconverged=convergence is not None and convergence.converged is False,
    )


def _compute_histogram(distribution: Marginal) -> FloatArray | None:
    """Return the posterior mass in equal bins, since the density's grid may be non-uniform."""
    if masses := distribution.samples.mass_function:
        return bin_weights(
            [masses.values], masses.probabilities, [masses.display_range], [_BIN_COUNT]
        )
    if (density := distribution.density) is None:
        return None
    areas = np.diff(density.x) * (density.values[1:] + density.values[:-1])
    edges = np.linspace(*(distribution.posterior_range or density.x_range), _BIN_COUNT + 1)
    cumulative: FloatArray = np.interp(edges, density.x, np.concatenate([[0], np.cumsum(areas)]))
    return cumulative[1:] - cumulative[:-1]


def format_estimates(distribution: Marginal) -> tuple[str, ...]:
    """Return the limit text and shorter alternatives, because a truncated number would mislead."""
    limit = distribution.get_limit()
    if limit.kind is LimitKind.UNCONSTRAINED:
        return limit.text, "no limit"
    if limit.kind in (LimitKind.UPPER, LimitKind.LOWER):
        return limit.text, limit.text.rpartition(" (")[0]
    if limit.kind in (LimitKind.PROBABILITY, LimitKind.DISCRETE):
        return limit.text, limit.text.replace(" ", ""), "discrete"
    if limit.kind is LimitKind.UNAVAILABLE:  # a withheld limit must not be replaced by a number
        return limit.text, "n/a"
    statistic: EstimateName = "best_fit" if distribution.median is None else "median"
    if (centre := distribution.get_estimate(statistic)) is None:
        return (limit.text,)
    error = estimate_error(distribution, statistic)
    number_format = NumberFormat.from_estimate(centre, abs(centre)).cap_precision(error)
    rounded_centre = (
        round(centre, -number_format.last_digit_exponent) + 0.0
    )  # the sum turns -0.0 into 0.0
    return limit.text, f"~{format_estimate(distribution, statistic)}", f"~{rounded_centre:.3g}"
