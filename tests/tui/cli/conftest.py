import shlex

import pytest
from click.testing import CliRunner

from posterm.engine.demo import save_demo
from posterm.tui.cli.main import cli


@pytest.fixture(scope="session")
def demo_path(tmp_path_factory):
    return save_demo(tmp_path_factory.mktemp("example"))[0]


@pytest.fixture
def run_posterm(tmp_path, monkeypatch):
    """Return a function that runs a command line in an empty directory and checks its status."""
    monkeypatch.chdir(tmp_path)

    def run_command(line, status=0, program=cli):
        result = CliRunner().invoke(program, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run_command
