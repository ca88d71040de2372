"""Finding out why a build or an import fails: `check`, `explain` and `doctor`."""
