"""Load a pickled figure and edit it. This needs only matplotlib.

Usage: python edit_pickle.py FIGURE.pkl OUT.pdf

Unpickling executes code, so load only files that you created.
"""

import pickle
import sys
from pathlib import Path

pickle_path, output_path = map(Path, sys.argv[1:])
figure = pickle.loads(pickle_path.read_bytes())

ax = figure.axes[0]
lower, upper = ax.get_xlim()
ax.set_xlim(lower, (lower + upper) / 2)  # the ticks follow the limits
ax.set_xlabel("Custom label")  # any power of ten or offset is separate, and stays
ax.annotate("Preliminary", (0.5, 0.5), xycoords="axes fraction", ha="center", color="grey")

figure.savefig(output_path, bbox_inches="tight")
