"""Draw into existing Axes, and add other artists to them. Usage: python existing_axes.py"""

import matplotlib.pyplot as plt

from posterm import figure, load

chain = load("demo:")
fig, (left_ax, right_ax) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")

figure(chain, x="g", profile=False, ax=left_ax)
figure(chain, x="m_0", y="m_half", kind="posterior-map", ax=right_ax)
right_ax.axhspan(0, 250, color="grey", alpha=0.3, linewidth=0)
right_ax.annotate("Excluded", (0.97, 0.03), xycoords="axes fraction", ha="right")

fig.savefig("existing_axes.pdf")
