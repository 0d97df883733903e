"""Diagnostics of Markov chains."""
