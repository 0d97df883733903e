"""Rendering of a Scene as a matplotlib Figure that references no posterm class.

Importing this package must not import matplotlib: `private_api` has to run first.
"""
