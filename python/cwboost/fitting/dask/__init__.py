"""Sums over rows that stay on Dask workers."""
