"""Property test: every table layout of one posterior gives the same summary or AmbiguityError."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from posterm.engine import PostermError, load, summarise
from posterm.engine.errors import AmbiguityError

MEANS, SIGMAS = {"H0": 70.0, "w0": -1.0, "r": 0.4}, {"H0": 2.5, "w0": 0.1, "r": 0.08}
UNITS = {"H0": "km/s/Mpc", "w0": "none", "r": "Gyr"}
LIKELIHOOD_FACTORS = {"chi2": 1, "nll": 0.5, "log_likelihood": -0.5, "loglike": 0.5}
SEPARATORS = [",", ";", "\t", " ", "   "]


def make_sample(seed, weight_kind):
    """Return standardised points and weights. Real weights correct a wider, shifted proposal."""
    rng = np.random.default_rng(seed)
    if weight_kind in ("absent", "constant", "counts"):
        points = rng.normal(size=(600, 3))
        return points, rng.geometric(0.4, 600) if weight_kind == "counts" else np.ones(600)
    proposal = rng.normal(size=(600, 3))
    points = 0.3 + 1.3 * proposal
    weights = np.exp((proposal**2 - points**2).sum(axis=1) / 2)
    return points, weights / weights.sum() if weight_kind == "normalised" else weights


@st.composite
def draw_saved_form(draw):
    weight_kind = draw(st.sampled_from(["absent", "constant", "counts", "normalised", "real"]))
    points, weights = make_sample(draw(st.integers(0, 1000)), weight_kind)
    parameters = {name: MEANS[name] + SIGMAS[name] * points[:, i] for i, name in enumerate(MEANS)}
    parameters = {name: parameters[name] for name in draw(st.permutations(list(MEANS)))}
    header = draw(st.sampled_from(["plain", "commented", "absent"]))
    role_columns, chi2 = {}, np.square(points).sum(axis=1)
    if weight_kind != "absent":
        names = ["weight", "wt", "w", "mult"] + ["log_weight", "lnw"] * (header != "absent")
        name = draw(st.sampled_from(names))
        role_columns[name] = np.log(weights) if name.startswith("l") else weights
    if name := draw(st.sampled_from([None, *LIKELIHOOD_FACTORS])):
        role_columns[name] = LIKELIHOOD_FACTORS[name] * chi2
    frame = pd.DataFrame(
        role_columns | parameters if draw(st.booleans()) else parameters | role_columns
    )

    has_index, separator = draw(st.booleans()), draw(st.sampled_from(SEPARATORS))
    lines = frame.to_csv(index=has_index, header=False).splitlines()
    if header != "absent":
        header_rows = [list(frame), [UNITS.get(name, "-") for name in frame]][
            : draw(st.integers(1, 2))
        ]
        prefix = "# " * (header == "commented") + "," * has_index
        lines[:0] = [prefix + ",".join(fields) for fields in header_rows]
    text = "\n".join(lines).replace(",", separator) + "\n"
    return text, parameters, weights, chi2, header != "absent"


@settings(max_examples=200)
@given(form=draw_saved_form())
def test_load_gives_same_summary_or_ambiguity_error(tmp_path_factory, form):
    text, parameters, weights, chi2, has_header = form
    (path := tmp_path_factory.getbasetemp() / "samples.txt").write_text(text)
    try:
        chain = load(path)
    except PostermError as error:
        assert isinstance(error, AmbiguityError)  # noqa: PT017
        assert not has_header or "--weights w if" in str(error)  # noqa: PT017
        return
    assert chain.min_chi2 in (None, pytest.approx(chi2.min()))
    for name, values in parameters.items():
        (variable,) = (
            candidate for candidate in chain.variables if chain.column(candidate)[0] == values[0]
        )
        assert variable.name == name or not has_header
        mean = np.average(values, weights=weights)
        assert summarise(chain, vars=[variable.name])[variable.name].mean == pytest.approx(mean)
