"""One module per table format."""
