"""The adaptive-bandwidth kernel density estimator."""
