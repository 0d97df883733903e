"""Statistics of a Chain, computed on demand and stored in `Chain.cache`."""
