"""A conda channel: its catalog, its storage in a folder or bucket, and the commands that change it."""
