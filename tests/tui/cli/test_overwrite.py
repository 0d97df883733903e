"""The rule on which existing files the commands overwrite."""

import io
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from pypdf import PdfReader, PdfWriter

from posterm.engine import load, save
from posterm.engine.export.signatures import is_plot_output
from posterm.engine.render import encode
from posterm.engine.sfh.signatures import is_sfh_output
from posterm.tui.cli.commands import superplot

CHAIN = "0.5 1.0 2.0\n0.5 2.0 3.0\n"
RECIPE = "posterm_recipe: 1\nchains: ['demo:']\nplot: {x: g}\n"
# As 0.1.0 saved it, with no checksum.
RECIPE_0_1_0 = """\
posterm_recipe: 1
chains:
- path: demo/demo.txt
  name: demo
plot:
  x: g
output: g.pdf
"""


def read_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(run_posterm, line, name, **options):
    before = read_files()
    result = run_posterm(line, 1, **options)
    [message] = result.stderr.splitlines()
    assert name in message
    assert "--force" in message
    assert result.stdout == ""
    assert read_files() == before


@pytest.mark.parametrize("flag", ["--text", "--stats", "--recipe", "--pickle"])
def test_chain_file_is_overwritten_only_with_force(run_posterm, flag):
    Path("a.txt").write_text(CHAIN)
    assert_refused(run_posterm, f"plot -x g {flag} a.txt demo:", "a.txt")
    run_posterm(f"plot -x g {flag} a.txt demo: --force")
    assert is_plot_output(Path("a.txt"))


@pytest.mark.parametrize("flags", ["-x g", "--each variable -o plots"])
def test_overwrite_check_precedes_loading(run_posterm, flags):
    Path("a.txt").write_text(CHAIN)
    assert_refused(run_posterm, f"plot missing.txt {flags} --text a.txt", "a.txt")
    assert not Path("plots").exists()


@pytest.mark.parametrize("name", ["demo.txt", "demo.paramnames"])
def test_force_never_overwrites_input(run_posterm, demo_path, name):
    shutil.copytree(demo_path.parent, "run")
    before = read_files()
    message = run_posterm(f"plot run/demo -x g --text run/{name} --force", 1).stderr
    assert f"{name} is one of the inputs" in message
    assert read_files() == before


@pytest.mark.parametrize(
    ("suffix", "flags"),
    [("pdf", "-x g"), ("png", "-x g -y r -z phi"), ("svg", "--vars g,r --kind violin")],
)
def test_posterm_outputs_are_overwritten(run_posterm, suffix, flags):
    line = f"plot demo: -o f.{suffix} --stats f.json --text f.txt --pickle f.pkl --recipe f.yml"
    run_posterm(f"{line} {flags}")
    before = read_files()
    assert all(map(is_plot_output, before))
    run_posterm(f"{line} -x m_0")
    assert all(path.read_bytes() != content for path, content in before.items())


def test_explicit_figure_path_is_overwritten(run_posterm, demo_path):
    for write_figure in (
        lambda: run_posterm("plot demo: -x g -o f.pdf"),
        lambda: run_posterm("plot demo: --each variable --vars g -o f.pdf"),
        lambda: run_posterm(
            f"{demo_path} --xindex=2 --output_file f.pdf", 0, superplot.run_superplot_command
        ),
        lambda: save(load("demo:"), "f.pdf", x="g"),
    ):
        Path("f.pdf").write_text("another program's")
        write_figure()
        assert is_plot_output(Path("f.pdf"))


def test_is_plot_output_rejects_similar_foreign_files(run_posterm):
    figure = Figure()
    figure.subplots().plot([1, 2])
    for suffix in ("pdf", "png", "svg"):
        figure.savefig(f"other.{suffix}")
    Path("figure.pkl").write_bytes(pickle.dumps(figure))
    Path("chain.pkl").write_bytes(pickle.dumps({"posterm": np.ones(3)}))
    Path("dashboard.json").write_text('{"panels": [{"id": 1}]}\n')
    Path("notes.txt").write_text("Chain: run 3, plotted with posterm\n")
    Path("broken.pdf").write_text("%PDF-1.4\n/Creator (posterm)")
    Path("empty.txt").touch()
    # pdfTeX copies an included figure's metadata into the paper.
    save(load("demo:"), "paper.pdf", x="g")
    paper = PdfWriter(PdfReader(io.BytesIO(Path("paper.pdf").read_bytes())), incremental=True)
    paper.add_metadata({"/Creator": "TeX"})
    paper.write("paper.pdf")
    assert b"/Creator (posterm)" in Path("paper.pdf").read_bytes()
    assert [path for path in Path().iterdir() if is_plot_output(path)] == []


def test_overwrite_check_never_unpickles(run_posterm):
    class TouchOnUnpickle:
        def __reduce__(self):
            return Path.touch, (Path("loaded").absolute(),)

    figure = Figure()
    figure.extra = TouchOnUnpickle()
    Path("f.pkl").write_bytes(pickle.dumps(figure))
    assert_refused(run_posterm, "plot demo: -x g --pickle f.pkl", "f.pkl")


def test_handwritten_and_edited_recipes_are_foreign(run_posterm):
    line = "plot demo: -x g -o f.svg --recipe f.yml"
    Path("f.yml").write_text(RECIPE_0_1_0)
    run_posterm(line)
    edited = Path("f.yml").read_text().replace("x: g", "x: r")
    for text in (RECIPE, edited, RECIPE_0_1_0 + "# for the paper\n", "posterm_recipe: ["):
        Path("f.yml").write_text(text)
        assert_refused(run_posterm, line, "f.yml")


def test_render_checks_every_output_before_rendering(run_posterm):
    Path("a.yml").write_text(RECIPE)
    Path("b.yml").write_text(RECIPE + "output: paper.pdf\n")
    Figure().savefig("paper.pdf")
    assert_refused(run_posterm, "render a.yml b.yml", "paper.pdf")
    run_posterm("render b.yml --force")
    assert run_posterm("render b.yml").stdout == "paper.pdf\n"


@pytest.mark.parametrize("directory", ["plots", "plots.pdf", "."])
def test_plot_each_accepts_existing_directory(run_posterm, directory):
    Path(directory).mkdir(exist_ok=True)
    line = f"plot demo: --each variable --vars g -o {directory}"
    [name] = run_posterm(line).stdout.split()
    assert Path(name).parent == Path(directory)
    run_posterm(line)
    Path(name).write_text(CHAIN)
    assert_refused(run_posterm, line, name)
    run_posterm(f"{line} --force")


def test_sfh_overwrites_only_its_outputs(run_posterm):
    wavelength = np.linspace(4000, 7000, 400)
    flux = 2 + np.sin(wavelength[:, None] / [90, 200, 330])
    np.savez("ssp.npz", wavelength=wavelength, flux=flux, age_gyr=[1, 4, 12])
    line = (
        "sfh simulate --templates ssp.npz -o toy"
        " --draws 50 --nnls-runs 20 --de-runs 1 --de-generations 2"
    )
    run_posterm(line)
    assert [is_sfh_output(path) for path in Path("toy").iterdir()] == [True] * 5
    assert_refused(run_posterm, "plot -x g --text toy/posterior.csv demo:", "posterior.csv")
    Path("toy/posterior.csv").write_text("chain,log_likelihood,beta[0]\n1,-3.5,0.2\n4,-2.5,0.3\n")
    assert_refused(run_posterm, line, "posterior.csv")
    run_posterm(f"{line} --force")


def test_demo_overwrites_chain_only_with_force(run_posterm):
    Path("example").mkdir()
    Path("example/demo.txt").write_text(CHAIN)
    assert_refused(run_posterm, "demo --save example", "demo.txt")
    assert_refused(run_posterm, "-d .", "demo.txt", program=superplot.run_superplot_create_home_dir)
    run_posterm("demo --save example --force")
    run_posterm("demo --save example")


@pytest.mark.parametrize(
    ("flags", "stem"),
    [("-x g --recipe f.yml", "demo_1d_g"), ("--each variable --vars g", "demo_each-variable")],
)
def test_default_name_created_during_rendering_is_preserved(run_posterm, monkeypatch, flags, stem):
    encode_image = encode.encode_image
    function_name = encode_image.__name__

    def create_file_and_encode(*arguments):
        Path(f"{stem}.pdf").write_text("the other plot")
        return encode_image(*arguments)

    monkeypatch.setattr(encode, function_name, create_file_and_encode)
    assert run_posterm(f"plot demo: {flags}").stdout == f"{stem}-2.pdf\n"
    assert Path(f"{stem}.pdf").read_text() == "the other plot"
    assert all(f"{stem}-2.pdf" in path.read_text() for path in Path().glob("*.yml"))


def test_concurrent_plots_get_distinct_names(tmp_path):
    command = [sys.executable, "-m", "posterm", "plot", "demo:", "-x", "g", "--title"]
    processes = {
        title: subprocess.Popen([*command, title], cwd=tmp_path, stdout=subprocess.PIPE, text=True)
        for title in ("first", "second", "third")
    }
    names = {title: process.communicate()[0].strip() for title, process in processes.items()}
    for title, name in names.items():
        assert title in PdfReader(tmp_path / name).pages[0].extract_text()


def test_failed_write_removes_claimed_path(run_posterm, monkeypatch):
    def raise_disk_full(path, content):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", raise_disk_full)
    assert "No space left" in run_posterm("plot demo: -x g", 1).stderr
    assert not list(Path().iterdir())
