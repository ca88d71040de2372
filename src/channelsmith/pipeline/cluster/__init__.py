"""Builds and smoke tests on the workers of a Dask cluster.

The machine that holds the project plans, locks, audits and publishes. For each build or test it chooses a
worker (`pool`), sends what that worker lacks (`parcels`, `dispatch`), and has it run `errand`. Only `link`,
`batch` and `agent` know Dask, and everything that crosses the network is plain data.
"""
