"""Records that state which method produced a profile likelihood, or why it is withheld."""

from dataclasses import dataclass
from enum import StrEnum


class ProfileMethod(StrEnum):
    SURROGATE = "surrogate"
    SAMPLES = "samples"


@dataclass(frozen=True)
class ProfileStatus:
    """The outcome of the checks on the profile of one variable or pair."""

    method: ProfileMethod | None  # None if every level is withheld
    passed: tuple[bool, ...]  # for each level of the settings
    reason: str | None = None  # why a level is withheld, as a lower-case clause
    is_pending: bool = False  # the checks were deferred, and every level is withheld until then


@dataclass(frozen=True)
class ProfileMinimum:
    """The minimum χ² from which the p-value is computed."""

    method: ProfileMethod | None  # None if it is withheld
    chi2: float | None = None
    has_constraints: bool = False  # `chi2` includes Gaussian constraint terms
    reason: str | None = None  # why it is withheld, as a lower-case clause
    is_pending: bool = False


PENDING_REASON = "the profile likelihood is being computed"


class PendingError(Exception):
    """A result is not in the chain's cache, and its computation was deferred."""
