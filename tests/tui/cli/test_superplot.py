from pathlib import Path

import pytest

from posterm.tui.cli.commands import superplot


def test_superplot_flags_match_equivalent_plot_flags(run_posterm, demo_path):
    superplot_flags = (
        "--xindex=2 --yindex=3 --xlabel='$x$-label' --logy=True --kde=True --bw_method=silverman"
        " --plot_title='Example plot' --bin_limits='[[0,1000],[2,3]]' --nbins=30 --alpha='[0.1]'"
        " --show_posterior_mode=False --leg_position='lower left' --xticks=4"
        " --plot_description='Two-dimensional posterior pdf.' --output_file=superplot.pdf"
    )
    posterm_flags = (
        "-x m_0 -y m_half --x-label '$x$-label' --log-y --kde --bandwidth silverman"
        " --title 'Example plot' --x-bin-limits 0,1000 --y-bin-limits 2,3 --bins 30 --levels 0.9"
        " --no-mode --legend-position 'lower left' --x-ticks 4"
        " --kind posterior-map --theme superplot -o posterm.pdf"
    )
    run_posterm(f"{demo_path} {superplot_flags}", program=superplot.run_superplot_command)
    run_posterm(f"plot {demo_path} {posterm_flags}")
    assert Path("superplot.pdf").read_bytes() == Path("posterm.pdf").read_bytes()


def test_plot_accepts_valueless_switch_and_default_name(run_posterm, demo_path):
    output = run_posterm(
        f"{demo_path} --xindex=2 --logx", program=superplot.run_superplot_command
    ).stdout
    assert Path(output.strip()).read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("flags", "message"), [("", "--xindex"), ("--xindex=2 --nbins=x", "--nbins")]
)
def test_error_uses_superplot_flag_name(run_posterm, demo_path, flags, message):
    assert message in run_posterm(f"{demo_path} {flags}", 2, superplot.run_superplot_command).stderr


def test_summary_accepts_info_file(run_posterm, demo_path):
    Path("my.info").write_text("lab1 = $M_X$ (TeV)\n")
    table = run_posterm(
        f"-d {demo_path} -i my.info", program=superplot.run_superplot_summary
    ).stdout
    assert "M_X" in table


def test_create_home_dir_writes_config_and_example(run_posterm):
    run_posterm("-d home", program=superplot.run_superplot_create_home_dir)
    assert Path("home/config.yml").is_file()
    assert "m_0" in run_posterm("home/example/demo.txt", program=superplot.run_superplot_gui).stdout


def test_paper_commands_run_on_paper_chain(run_posterm, shared):
    chain = shared / "paper-chains/SB_MO_log_allpost.txt"
    output = run_posterm(f"{chain} --xindex=4", program=superplot.run_superplot_command).stdout
    assert output == "SB_MO_log_allpost_1d_A_0.pdf\n"
    run_posterm(
        f"{chain} --xindex=4 --yindex=5 --xlabel='$x$-label' --ylabel='$y$-label' --logy=True"
        " --kde=True --plot_title='Example plot' --output_file='example.pdf'",
        program=superplot.run_superplot_command,
    )
    assert Path("example.pdf").is_file()
