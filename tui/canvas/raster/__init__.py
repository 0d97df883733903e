"""Rasterisation of geometry into terminal cells."""
