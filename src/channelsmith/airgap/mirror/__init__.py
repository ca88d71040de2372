"""Exports channels and build inputs to a signed archive, and imports it on a site without internet."""
