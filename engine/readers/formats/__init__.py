"""One module per format, listed in `registry.READERS`. Modules with a leading `_` are helpers."""
