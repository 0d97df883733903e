"""Load a chain, print two statistics and save a figure. Usage: python load_to_figure.py"""

from posterm import figure, load, summarise

chain = load("demo:")  # or the path of a chain file
m_0 = summarise(chain)["m_0"]
print(f"m_0 has mean {m_0.mean:.0f} and best fit {m_0.best_fit:.0f}")

figure(chain, x="m_0", y="m_half").savefig("contours.pdf")
