"""Writing one job as a conda-smithy feedstock, for teams that build on a CI service."""
