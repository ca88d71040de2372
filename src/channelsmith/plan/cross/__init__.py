"""Building and running for another architecture, with tools unpacked from Debian's packages."""
