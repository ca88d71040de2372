"""Running a package's compiled ops against references, here or on another machine."""
