"""Inference of column roles, likelihood conventions and sampling methods from the data."""
