"""Offline inspection of recordings, here or on a Dask cluster."""
