"""Overlay the lines and contours of one pickled figure on another. This needs only matplotlib.

Usage: python overlay_pickles.py BASE.pkl OVERLAY.pkl OUT.pdf

Unpickling executes code, so load only files that you created.
"""

import pickle
import sys
from pathlib import Path

from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch

OVERLAY_COLOUR = "#d55e00"

base_path, overlay_path, output_path = map(Path, sys.argv[1:])
figure = pickle.loads(base_path.read_bytes())
base_ax, overlay_ax = figure.axes[0], pickle.loads(overlay_path.read_bytes()).axes[0]

# An artist belongs to one figure, so create new ones from the overlay's data.
for patch in overlay_ax.patches:
    if not patch.get_fill():
        base_ax.add_patch(PathPatch(patch.get_path(), fill=False, edgecolor=OVERLAY_COLOUR))
for line in overlay_ax.lines:
    if line.get_transform() == overlay_ax.transData:
        style_kwargs = {"linestyle": line.get_linestyle(), "marker": line.get_marker()}
        base_ax.plot(*line.get_data(), color=OVERLAY_COLOUR, **style_kwargs)

x_limits = (*base_ax.get_xlim(), *overlay_ax.get_xlim())
y_limits = (*base_ax.get_ylim(), *overlay_ax.get_ylim())
base_ax.set_xlim(min(x_limits), max(x_limits))
base_ax.set_ylim(min(y_limits), max(y_limits))
handles = [Line2D([], [], color=OVERLAY_COLOUR)]
figure.legend(
    handles, [overlay_path.stem], loc="upper center", bbox_to_anchor=(0.5, 0), frameon=False
)

figure.savefig(output_path, bbox_inches="tight")
