"""Many recordings in one call: on this machine's cores or on a Dask cluster."""
