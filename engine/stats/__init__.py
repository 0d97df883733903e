"""Statistical functions that take arrays and return arrays or small records."""
