"""One shell file that installs an environment on a machine with no conda, no root and no network."""
