"""The part of a smoke test that runs beside the package: standard library and PyTorch only, Python 3.7 on."""
