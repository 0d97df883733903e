"""The text table parser that all text formats use."""
