"""Patterns for the column names that suggest a role, which `column_roles` then tests.

Each pattern matches the output of `normalise_name`.
"""

import re

_LOG_LIKELIHOOD = r"(log|ln)(l|likes?|lik|likelihood)"
LIKELIHOOD_BY_CONVENTION = {
    "chi2": rf"(total|tot|delta|d|δ)?(chi(2|sq|square|squared)|χ2)(total|tot)?"
    rf"|deviance|(-|minus|m)2{_LOG_LIKELIHOOD}",
    "nll": rf"nll|(-|minus|neg|negative|m){_LOG_LIKELIHOOD}",
    "loglike": _LOG_LIKELIHOOD,
}
LIKELIHOOD = "|".join(LIKELIHOOD_BY_CONVENTION.values())
LOG_POSTERIOR = r"(log|ln)(post|posterior|prob|probability)|lp"
WEIGHT = r"(sample|posterior|importance)?(weights?|wts?|wgts?|wghts?)|mult|multiplicity"
LOG_WEIGHT = r"(log|ln)(sample|posterior|importance)?(weights?|wts?|wgts?|w)|lw"
WEIGHT_HINT = (  # equally likely to name a parameter
    r"i?w|.*weight.*|counts?|posterior|prob|probability|like|likelihood"
)
SUBCHAIN = r"chain(id|index|number)?|walker(id|index)?"
INDEX = r"|unnamed0|index|draw|iter|iteration"  # dropped, whereas a STEP column stays a variable
STEP = r"step|sample|gen|generation|state"
MARKOV_STEP = r"step|iter|iteration|gen|generation|state"
DIVERGENT = r"divergent|diverging"
BOOKKEEPING = rf"(minus)?({LOG_POSTERIOR}|(log|ln)pr(ior)?)|loglbirth|nlive|{LIKELIHOOD}"
NESTED_BOOKKEEPING = r"nlive|loglbirth"
LONG_FORMAT_KEY = r"variable|parameter|param|term|name|key"
LONG_FORMAT_VALUE = r"value"
_UNIT_SUFFIX = re.compile(r"\s+(\[[^\[\]]*\]|\([^()]*\))$")


def normalise_name(name: str) -> str:
    """Return `name` in lower case, with only its letters, digits and a leading minus sign."""
    name = name.lower().replace("−", "-").replace("²", "2")
    return "-" * name.startswith("-") + re.sub(r"[\W_]", "", name)


def strip_unit(name: str) -> str:
    """Return `name` without a trailing unit such as " [GeV]" or " (km/s)"."""
    return _UNIT_SUFFIX.sub("", name)


def infer_convention_from_name(name: str) -> str | None:
    """Return the --likelihood value that a column's `name` implies, or None if it implies none."""
    name = normalise_name(name)
    for convention, pattern in LIKELIHOOD_BY_CONVENTION.items():
        if re.fullmatch(pattern, name):
            return convention
    return None


def is_log_weight(name: str) -> bool:
    return re.fullmatch(LOG_WEIGHT, normalise_name(name)) is not None
