import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from posterm.engine.errors import PostermError
from posterm.engine.model.scene import MarkRole, StyleKey
from posterm.engine.render.mplstyle import load_rc_values
from posterm.engine.theming import list_theme_names, load_theme
from posterm.engine.theming.loader import load_default_spec
from posterm.tui.cli.commands.config import command, init_config_directory


def run_config(*args):
    return CliRunner().invoke(command, list(map(str, args)), catch_exceptions=False).output


def replace_in_file(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def snapshot_themes():
    themes = map(load_theme, list_theme_names())
    return [
        (theme.schemes, load_default_spec(theme.name), load_rc_values(theme, "1d"))
        for theme in themes
    ]


def get_best_fit_colour(theme):
    return load_theme(theme).get_style(StyleKey(MarkRole.BEST_FIT)).colour


@pytest.mark.parametrize("theme", ["journal", "superplot"])
def test_unedited_copies_do_not_change_themes(tmp_path, theme):
    before = snapshot_themes()
    init_config_directory(tmp_path, theme)
    assert snapshot_themes() == before


def test_config_edits_apply_survive_init_and_revert_on_delete():
    config_directory = Path(os.environ["POSTERM_CONFIG"])
    assert f"wrote {config_directory / 'config.yml'}" in run_config("init")
    replace_in_file(
        config_directory / "config.yml", "best_fit: {colour: '#e69f00'", "best_fit: {colour: red"
    )
    replace_in_file(config_directory / "styles/default.mplstyle", "#font.size: 10", "font.size: 11")
    replace_in_file(
        config_directory / "themes/slides/config.yml", "best_fit: {", "best_fit: {colour: blue, "
    )
    assert "wrote" not in run_config("init")
    colours = [get_best_fit_colour(theme) for theme in ("journal", "superplot", "slides")]
    assert colours == ["#ff0000", "#ff0000", "#0000ff"]
    assert load_rc_values(load_theme("journal"), "1d")["font.size"] == 11
    (config_directory / "config.yml").unlink()
    assert get_best_fit_colour("journal") == "#e69f00"


def test_latest_config_directory_is_active_while_it_exists(tmp_path):
    for name, bins in (("first", 11), ("second", 22)):
        init_config_directory(tmp_path / name, "superplot")
        replace_in_file(tmp_path / name / "config.yml", "nbins: 70", f"nbins: {bins}")
        assert load_default_spec("superplot").bins == bins
        assert run_config("path").strip() == str(tmp_path / name)
    shutil.rmtree(tmp_path / "second")
    assert load_default_spec("superplot").bins == 70
    assert run_config("path").strip() == os.environ["POSTERM_CONFIG"]


def test_init_error_names_blocking_file_and_keeps_active_directory(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(PostermError, match=r"cannot write .*file"):
        run_config("init", tmp_path / "file")
    assert run_config("path").strip() == os.environ["POSTERM_CONFIG"]
