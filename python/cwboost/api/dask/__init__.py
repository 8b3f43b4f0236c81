"""The estimators' methods on Dask collections."""
