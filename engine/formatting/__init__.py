"""Numbers, limits, ticks and labels as text."""
