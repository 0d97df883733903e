"""Sparse polynomial regression, with terms that are selected by held-out error."""
