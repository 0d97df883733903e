"""The plot kinds. Each module declares `PLOT_KINDS` and is listed in `plots.registry`."""
