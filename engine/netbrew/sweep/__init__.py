"""A grid of settings times seeds, trained here or on a Dask cluster."""
