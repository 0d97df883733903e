import numpy as np
import pytest

from posterm.engine.errors import PostermError
from posterm.engine.readers.sidecars.paramnames import read_info

INFO_TEXT = "# remark\nlabel_style = 2\nlab1= m_0 (GeV)\n"


def test_superbayes_finds_info_file_with_different_stem(tmp_path, read_single_run, nested_rows):
    np.savetxt(tmp_path / "scanpost.txt", nested_rows)
    (tmp_path / "scan.info").write_text(INFO_TEXT + "lab2 = f(x=1)\n")
    for name in ("scanpost.txt", "scan.info"):
        chain = read_single_run(tmp_path / name)
        assert (chain.format, chain.variables[0].name) == ("superbayes", "m_0")
        assert "=" in chain.variables[1].label


def test_superbayes_uses_other_info_file_only_on_request(tmp_path, read_single_run, nested_rows):
    np.savetxt(tmp_path / "run10.txt", nested_rows)
    (tmp_path / "run1.info").write_text(INFO_TEXT)
    assert read_single_run(tmp_path / "run10.txt").variables[0].name == "p2"
    chain = read_single_run(tmp_path / "run10.txt", info=tmp_path / "run1.info")
    assert [variable.name for variable in chain.variables] == ["m_0", "p3"]
    assert chain.notes == ("run1.info labels 1 columns, but the chain has 2.",)
    with pytest.raises(PostermError, match=r"absent\.info"):
        read_single_run(tmp_path / "run10.txt", info=tmp_path / "absent.info")


def test_superbayes_reads_paper_chain(shared, read_single_run):
    chain = read_single_run(shared / "paper-chains/SB_MO_log_allpost.txt")
    assert (chain.row_count, len(chain.variables)) == (26_863, 61)
    assert chain.min_chi2 == pytest.approx(11.899, abs=1e-3)
    assert chain.weights @ chain.column("m_0") == pytest.approx(708.89, abs=0.01)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_read_info_accepts_any_line_ending(tmp_path, newline):
    (tmp_path / "run.info").write_bytes(f"lab1=a{newline}lab2=b{newline}".encode())
    assert [column.key for column in read_info(tmp_path / "run.info")] == [0, 1]
