"""Training and tagging on a Dask cluster, which is the optional extra `crftag[dask]`."""
