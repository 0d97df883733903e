"""Run one benchmark job with a peer tool, by its shortest code, in the peers' virtualenv.

    python peer_jobs.py TOOL JOB ROOT OUTPUT COLUMNS

ROOT.txt has columns weight, χ² and parameters. COLUMNS lists the zero-based parameters to plot.
"""

import logging
import sys
import warnings
from functools import partial
from pathlib import Path

PROBABILITIES = [0.02275, 0.15866, 0.5, 0.84134, 0.97725]


def run_getdist(job: str, root: str, output: str, columns: list[int], cache: bool) -> None:
    from getdist import loadMCSamples

    chain = loadMCSamples(root, no_cache=not cache, settings={"ignore_rows": 0})
    if job == "summary":
        print(chain.getMargeStats())
        return
    from getdist import plots

    all_names = [line.split()[0] for line in Path(f"{root}.paramnames").read_text().splitlines()]
    names = [all_names[column] for column in columns]
    if job == "each":
        from matplotlib.backends.backend_pdf import PdfPages

        with PdfPages(output) as pages:
            plotter = plots.get_single_plotter()
            for name in filter(chain.paramNames.parWithName, names):  # GetDist drops constants
                plotter.new_plot(close_existing=True)
                plotter.plot_1d(chain, name)
                pages.savefig(plotter.fig)
        return
    if job == "2d":
        plotter = plots.get_single_plotter()
        plotter.plot_2d(chain, *names, filled=True)
    else:
        plotter = plots.get_subplot_plotter()
        plotter.triangle_plot(chain, names, filled=True)
    plotter.export(output)


def run_corner(job: str, root: str, output: str, columns: list[int]) -> None:
    import corner
    import numpy as np
    from matplotlib import pyplot
    from matplotlib.backends.backend_pdf import PdfPages

    rows = np.loadtxt(f"{root}.txt")
    weights, parameters = rows[:, 0], rows[:, 2:]
    plot_options = {"weights": weights, "bins": 70, "plot_datapoints": False, "fill_contours": True}
    if job == "summary":
        print([corner.quantile(values, PROBABILITIES, weights) for values in parameters.T])
    elif job == "each":
        with PdfPages(output) as pages:
            for values in filter(np.ptp, parameters.T):  # corner rejects constants
                pages.savefig(corner.corner(values, **plot_options))
                pyplot.close()
    else:
        if job == "2d":
            corner.hist2d(*(parameters[:, column] for column in columns), **plot_options)
        else:
            corner.corner(parameters[:, columns], **plot_options)
        pyplot.savefig(output)


def run_anesthetic(job: str, root: str, output: str, columns: list[int]) -> None:
    import numpy as np
    from anesthetic import MCMCSamples

    rows = np.loadtxt(f"{root}.txt")
    names = [f"p{column}" for column in range(rows.shape[1] - 2)]
    chain = MCMCSamples(rows[:, 2:], columns=names, weights=rows[:, 0], logL=-rows[:, 1] / 2)
    if job == "summary":
        print(chain.mean(), chain.std(), chain.quantile(PROBABILITIES))
    elif job == "each":
        from matplotlib import pyplot
        from matplotlib.backends.backend_pdf import PdfPages

        with PdfPages(output) as pages:
            for column in (column for column in columns if np.ptp(rows[:, 2 + column])):
                pages.savefig(chain.plot_1d([names[column]]).iloc[0].figure)
                pyplot.close()
    else:
        selected_names = [names[column] for column in columns]
        axes = chain.plot_2d(
            [[name] for name in selected_names] if job == "2d" else selected_names, kind="kde"
        )
        axes.iloc[-1, 0].figure.savefig(output)


TOOLS = {
    "getdist": partial(run_getdist, cache=False),
    "getdist-cached": partial(run_getdist, cache=True),
    "corner": run_corner,
    "anesthetic": run_anesthetic,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    tool, job, root, output, columns = sys.argv[1:]
    TOOLS[tool](job, root, output, [int(column) for column in columns.split(",")])
