"""Profile likelihoods from a polynomial surrogate of χ², with held-out checks."""
