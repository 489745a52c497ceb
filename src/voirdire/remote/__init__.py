"""Calling judges and running code checks on the workers of a Dask cluster."""
