"""The plugin that was compiled when this package was built."""

import importlib
from types import ModuleType


def get_plugin(gl: bool = False) -> ModuleType:
    if gl:
        raise RuntimeError("this build of nvdiffrast has no OpenGL rasteriser; use RasterizeCudaContext")
    return importlib.import_module("nvdiffrast._plugin")
