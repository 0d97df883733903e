import math

import pytest
from scipy.stats import chi2

from posterm.engine.stats.wilks import compute_chi2_p_value, compute_delta_chi2


@pytest.mark.parametrize("dimensions", [1, 2])
@pytest.mark.parametrize("level", [0.01, 0.6827, 0.95, 1 - 5.7e-7])
def test_delta_chi2_matches_chi2_quantile(level, dimensions):
    assert compute_delta_chi2(level, dimensions) == pytest.approx(chi2.ppf(level, dimensions), 1e-8)


def test_p_value_matches_closed_form_and_rejects_negative_chi2():
    assert compute_chi2_p_value(7.0, 2) == pytest.approx(math.exp(-3.5))
    assert compute_chi2_p_value(-4000.0, 2) is None


def test_delta_chi2_rejects_three_dimensions():
    with pytest.raises(ValueError, match="dimensions must be 1 or 2, got 3"):
        compute_delta_chi2(0.95, 3)
