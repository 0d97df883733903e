"""The reasons for which a surrogate result is withheld."""

from dataclasses import dataclass
from enum import StrEnum, auto

MAX_RMS = 0.3  # of the held-out χ² near the minimum


class Failure(StrEnum):
    NO_PARAMETERS = auto()
    TOO_MANY_PARAMETERS = auto()
    TOO_FEW_ROWS = auto()
    DISCRETE_PARAMETER = auto()
    POOR_FIT = auto()
    BIASED_FIT = auto()
    ROWS_BELOW_FIT = auto()
    HALVES_DISAGREE = auto()
    OPTIMUM_OUTSIDE_SAMPLES = auto()
    OUTSIDE_SAMPLES = auto()
    UNMODELLED_CUT = auto()
    NOT_SMOOTH = auto()  # of a derived variable
    UNRESOLVED = auto()  # of a region that is too thin for its grid


@dataclass(frozen=True, eq=False)
class Rejection:
    failure: Failure
    rms: float | None = None  # the held-out error of χ², if a fit was attempted
