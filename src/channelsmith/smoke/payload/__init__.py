"""The code that runs on the tested package's own Python.

It must work on Python 3.7, and may import only the standard library and PyTorch.
"""
