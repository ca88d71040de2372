"""One package file: its metadata, its audit, its conversion to another platform, and its evidence."""
