"""Conversion of blocks of text lines to arrays."""
