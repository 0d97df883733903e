"""Convergence diagnostics of a Chain, and its verdict."""
