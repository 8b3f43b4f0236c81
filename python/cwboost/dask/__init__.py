"""The estimators on Dask collections: the same rounds, with sums that come from the workers."""
