"""Exports in subprocesses and on Dask clusters."""
