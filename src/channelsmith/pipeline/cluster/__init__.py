"""Builds and smoke tests on the workers of a Dask cluster.

The client is the machine that holds the project: it plans, locks, audits and publishes. For each build or
test it chooses a worker (`pool`) and sends the files that the worker lacks (`blobs`, `dispatch`). The `agent`
in the Dask worker stores them, and `remote_task` does the work in a process of its own. `messages` has the
models of what they send each other.
"""
