"""Carrying channels, and what it takes to rebuild them, to a site without internet."""
