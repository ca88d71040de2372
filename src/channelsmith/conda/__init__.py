"""Talking to the conda ecosystem: the user's settings, solving, and our tool environments."""
