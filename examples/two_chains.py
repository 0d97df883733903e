"""Compare a chain with and without a new measurement. Usage: python two_chains.py"""

from posterm import figure, load

before = load("demo:", name="Before")
after = load("demo:", name="With new data", add_chi2="((m_0 - 600) / 150)**2")

figure([before, after], vars=["m_0", "m_half", "g"]).savefig("two_chains.pdf")
