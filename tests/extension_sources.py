"""Small extension sources, and a channel and a package index on disk, for the tests of `add`."""

import shutil

from projects import write

from channelsmith.conda.record import Record
from channelsmith.conda.solver import write_index

OFFERED = {
    **{
        "numpy": "2.1",
        "scipy": "1.14",
        "py-opencv": "4.10",
        "cython": "3.0",
        "pillow": "11.0",
        "tqdm": "4.66",
    },
    **{"pyyaml": "6.0", "setuptools_scm": "8.0", "some_thing": "1.0", "dataclasses": "0.8", "cmake": "3.30"},
}
MIT_TEXT = (
    "Permission is hereby granted, free of charge...\nThe above copyright notice and this permission notice"
)
IMPORTS = """\
import os
import torch
from setuptools import setup, find_packages
from torch.utils.cpp_extension import CppExtension, CUDAExtension
"""
CPU_MODULE = "ext_modules=[CppExtension('ops._C', ['csrc/ops.cpp'])]"


def setup_py(arguments="", before="", modules=CPU_MODULE, identity="name='ops', version='1.0'"):
    return f"{IMPORTS}{before}\nsetup({', '.join(filter(None, [identity, modules, arguments]))})\n"


def make_source(folder, files=None):
    """A CPU extension named ops; `files` replace its own, and None removes one."""
    usual = {
        "setup.py": setup_py(),
        "ops/__init__.py": "import torch\n",
        "csrc/ops.cpp": "#include <torch/extension.h>\nPYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {}\n",
        "LICENSE": MIT_TEXT,
    }
    for name, text in (usual | (files or {})).items():
        if isinstance(text, bytes):
            write(folder / name, "").write_bytes(text)
        elif text is not None:
            write(folder / name, text)
    return folder


def make_sdist(folder, stem, files=None):
    make_source(folder / "unpacked" / stem, files)
    return shutil.make_archive(str(folder / stem), "gztar", folder / "unpacked", stem)


def local_registries(folder):
    """The environment in which conda-forge and pip's index are folders under `folder`."""
    indexes = [
        {"name": name, "version": version, "build": "0", "build_number": 0, "depends": []}
        for name, version in OFFERED.items()
    ]
    records = [Record("", "noarch", f"{each['name']}-{each['version']}-0.conda", each) for each in indexes]
    write_index(folder / "channels/conda-forge", ["linux-64"], records)
    condarc = write(
        folder / "condarc", f"custom_channels:\n  conda-forge: {(folder / 'channels').as_uri()}\n"
    )
    return {
        "CONDARC": str(condarc),
        "CHANNELSMITH_CACHE": str(folder / "cache"),
        "PIP_CONFIG_FILE": "/dev/null",
        "PIP_INDEX_URL": (folder / "index").as_uri(),
        "PIP_EXTRA_INDEX_URL": "",
        "PIP_FIND_LINKS": "",
    }
