"""Parsers of the metadata files that accompany a chain."""
