"""Panel builders that the plot kinds share."""
