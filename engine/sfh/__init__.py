"""Star-formation histories: fitting a spectrum as a non-negative sum of stellar templates."""
