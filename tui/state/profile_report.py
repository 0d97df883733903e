"""What the header and the details dialog state about a run's profile likelihood."""

from dataclasses import dataclass

from posterm.engine.analysis.limits.profile_text import format_minimum_suffix
from posterm.engine.analysis.profile.objective import describe_constraints
from posterm.engine.analysis.profile.status import PENDING_REASON, ProfileMethod, ProfileMinimum
from posterm.engine.analysis.summary import summarise
from posterm.engine.model.chain import Chain
from posterm.engine.options.plot_spec import PlotSpec

_MAX_LISTED_PARAMETERS = 60
_METHOD_DESCRIPTIONS = {
    ProfileMethod.SURROGATE: "surrogate (a polynomial fit of χ²)",
    ProfileMethod.SAMPLES: "samples (the best sample in each bin)",
}


@dataclass(frozen=True)
class ProfileReport:
    minimum: ProfileMinimum
    free_parameters: tuple[str, ...] = ()
    constraints: str | None = None  # a sentence that names the constraint terms


PENDING_REPORT = ProfileReport(ProfileMinimum(None, reason=PENDING_REASON, is_pending=True))


def make_report_key(chain: Chain, spec: PlotSpec) -> object:
    """Return the inputs of a report but for the rows, so that it outlives a followed update."""
    return chain.name, chain.source, spec.profile_method, spec.levels


def compute_profile_report(chain: Chain, spec: PlotSpec) -> ProfileReport:
    """It may fit the surrogate, so call it in the profile worker."""
    summary = summarise(chain, PlotSpec(profile_method=spec.profile_method, levels=spec.levels))
    constraints = None if spec.profile_method == "samples" else describe_constraints(chain)
    return ProfileReport(summary.minimum, summary.free_parameters, constraints)


def format_min_chi2(chain: Chain, report: ProfileReport) -> str:
    """Return the minimum χ² or, if that is withheld, the χ² of the best row."""
    minimum = report.minimum
    if chain.min_chi2 is None:
        return ""
    if minimum.is_pending:
        return "χ²min …"
    if minimum.chi2 is None:
        return f"best sample's χ² {_format_chi2(chain.min_chi2)}"
    return f"χ²min {_format_chi2(minimum.chi2)}{format_minimum_suffix(minimum)}"


def list_profile_properties(chain: Chain, report: ProfileReport) -> list[tuple[str, str]]:
    """Return (name, text) pairs; empty if `chain` has no likelihood."""
    minimum, names = report.minimum, report.free_parameters
    if chain.min_chi2 is None:
        return []
    if minimum.is_pending:
        return [("profile", "being computed")]
    method = _METHOD_DESCRIPTIONS[minimum.method] if minimum.method else None
    properties = [("profile", method or f"withheld: {minimum.reason}")]
    if minimum.method is ProfileMethod.SURROGATE or minimum.has_constraints:
        properties.append(("best sample", f"χ² {_format_chi2(chain.min_chi2)}"))
    if names:
        omitted_count = len(names) - _MAX_LISTED_PARAMETERS
        suffix = f" and {omitted_count:,} more" if omitted_count > 0 else ""
        text = ", ".join(names[:_MAX_LISTED_PARAMETERS]) + suffix
        properties.append(("free parameters", f"{len(names):,}: {text}"))
    return [*properties, ("constraint terms", report.constraints or "none")]


def _format_chi2(chi2: float) -> str:
    return f"{chi2:z.2f}".replace("-", "−")
