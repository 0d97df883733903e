import os

import pytest

from posterm.engine import PostermError
from posterm.engine.util.atomic_write import (
    check_destinations,
    claim_path,
    write_atomically,
    write_text,
)
from posterm.engine.util.overwrite import check_outputs


def test_failed_write_preserves_target_without_temporary_file(tmp_path):
    target = tmp_path / "figure.pdf"
    target.write_text("old")

    def write_partial_file():
        with write_atomically(target) as temporary_path:
            temporary_path.write_text("half")
            raise OSError(28, "No space left on device")

    with pytest.raises(PostermError, match=r"figure\.pdf: No space left"):
        write_partial_file()
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("figure.pdf", "old")]


def test_write_text_preserves_symlink(tmp_path):
    (tmp_path / "link").symlink_to("real")
    write_text(tmp_path / "link", "new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_text() == "new"


def test_check_outputs_rejects_symlink_to_input(tmp_path):
    (tmp_path / "chain.txt").touch()
    (tmp_path / "alias.json").symlink_to("chain.txt")
    with pytest.raises(PostermError, match="one of the inputs"):
        check_outputs(
            [tmp_path / "alias.json"],
            lambda path: True,
            inputs=[tmp_path / "chain.txt"],
            force=True,
        )


def test_claim_path_skips_existing_and_claimed_names(tmp_path):
    (tmp_path / "a.pdf").symlink_to("absent")
    with claim_path(tmp_path / "a.pdf") as first, claim_path(tmp_path / "a.pdf") as second:
        assert (first.name, second.name) == ("a-2.pdf", "a-3.pdf")


def test_claim_path_removes_file_on_exception(tmp_path):
    with pytest.raises(KeyboardInterrupt), claim_path(tmp_path / "a.pdf"):
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_write_text_preserves_file_mode(tmp_path):
    (tmp_path / "a").touch(0o600)
    write_text(tmp_path / "a", "new")
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600


def test_check_destinations_rejects_unwritable_paths(tmp_path, monkeypatch):
    # The tests may run as root, for whom os.access ignores permission bits.
    monkeypatch.setattr(os, "access", lambda path, _: path.stat().st_mode & 0o200)
    (tmp_path / "locked_file").touch(0o444)
    (tmp_path / "locked_directory").mkdir(0o555)
    (tmp_path / "loop").symlink_to("loop")
    for name, cause in {
        "locked_file": "it is read-only",
        "locked_directory/a": "its directory is read-only",
        "locked_directory": "it is not a regular file",
        "loop": "it is not a regular file",
        "loop/a": "directory .* does not exist",
    }.items():
        with pytest.raises(PostermError, match=f"{name}: {cause}"):
            check_destinations([tmp_path / name])
