import numpy as np
import pytest

from posterm.engine import PostermError, load, summarise
from posterm.engine.demo import build_demo_chain, save_demo


def test_demo_chain_matches_half_gaussian_moments():
    r = summarise(build_demo_chain())["r"]
    assert r.mean == pytest.approx(0.02 * np.sqrt(2 / np.pi), rel=0.03)
    assert r.std == pytest.approx(0.02 * np.sqrt(1 - 2 / np.pi), rel=0.03)


def test_save_demo_round_trips_without_notes(tmp_path):
    built, saved = build_demo_chain(), load(save_demo(tmp_path)[0])
    assert saved.notes == ()
    assert saved.variables == built.variables
    np.testing.assert_allclose(saved.chi2, built.chi2, rtol=1e-10)
    np.testing.assert_allclose(saved.weights, built.weights, rtol=1e-10)


def test_save_demo_refuses_to_overwrite_foreign_file(tmp_path):
    (tmp_path / "demo.txt").write_text("1 2 3\n")
    with pytest.raises(PostermError, match=r"demo\.txt.*--force"):
        save_demo(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["demo.txt"]
