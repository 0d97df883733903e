"""The qualifier of a minimum χ², which figures and tables share."""

from posterm.engine.analysis.profile.status import ProfileMethod, ProfileMinimum


def format_minimum_suffix(minimum: ProfileMinimum) -> str:
    """Return the text that follows a minimum χ² that is not the plain χ² of a row, or ""."""
    qualifiers = ["fitted"] if minimum.method is ProfileMethod.SURROGATE else []
    if minimum.has_constraints:
        qualifiers.append("with constraints")
    return f" ({', '.join(qualifiers)})" if qualifiers else ""
