"""Automatic burn-in on the output of real samplers."""

import numpy as np
import pytest

from posterm.engine.loading import load_sources
from posterm.engine.model.source import Source


@pytest.mark.parametrize("case", ["cobaya/two_chains", "emcee/blobs", "montepython/planck"])
def test_auto_burn_in_removes_initial_transient(shared, case):
    (chain,) = load_sources([Source((shared / "chains" / case,))])
    scores = chain.chi2 if chain.minus2_log_posterior is None else chain.minus2_log_posterior
    retained_scores = scores[chain.weights > 0]
    assert retained_scores.max() - retained_scores.min() < 70 < np.ptp(scores)
    assert len(retained_scores) > 0.5 * chain.row_count
    assert sum("Burn-in" in note for note in chain.notes) == 1


def test_auto_burn_in_leaves_published_chain_unchanged(shared):
    (chain,) = load_sources([Source((shared / "chains/cosmomc/planck18",))])
    assert not any(subchain.burn_in for subchain in chain.subchains)
