"""Real builds of small sources in the styles that the extensions from PyPI do not cover."""

import pytest
from json_outputs import validated
from projects import stock_project, write

HELPER = {
    "pyproject.toml": """
        [project]
        name = "tiny-helper"
        dynamic = ["version"]
        [tool.setuptools.dynamic]
        version = {attr = "tiny_helper.__version__"}
        """,
    "src/tiny_helper/__init__.py": "__version__ = '0.3'\nOFFSET = 10\n",
}
# Cython, NumPy's headers, no licence, an undeclared import, and a CUDAExtension with no other choice.
OPS = {
    "setup.cfg": """
        [metadata]
        name = tiny_ops
        version = file: VERSION
        description = Sums {{ things }} # [win]
        """,
    "VERSION": "1.10\n",
    "setup.py": """
        import numpy
        from Cython.Build import cythonize
        from setuptools import Extension, setup
        from torch.utils.cpp_extension import BuildExtension, CUDAExtension

        fast = Extension("tiny_ops.fast", ["src/tiny_ops/fast.pyx"], include_dirs=[numpy.get_include()])
        where = CUDAExtension("tiny_ops.where", ["where.cpp", "kernel.cu"], define_macros=[("WITH_CUDA", 1)])
        setup(
            package_dir={"": "src"},
            packages=["tiny_ops"],
            ext_modules=[*cythonize([fast]), where],
            cmdclass={"build_ext": BuildExtension},
        )
        """,
    "kernel.cu": "int kernel() { return 1; }\n",
    "where.cpp": """
        #include <Python.h>
        #include <c10/cuda/CUDAGuard.h>
        #ifdef WITH_CUDA
        int kernel();
        #else
        int kernel() { return 2; }
        #endif
        static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "where", nullptr, -1};
        PyMODINIT_FUNC PyInit_where() {
          PyObject* module = PyModule_Create(&definition);
          PyModule_AddIntConstant(module, "KERNEL", kernel());
          return module;
        }
        """,
    "src/tiny_ops/__init__.py": "import numpy\nfrom tiny_helper import OFFSET\n",
    "src/tiny_ops/fast.pyx": "cimport numpy\ndef axes(numpy.ndarray array):\n    return array.ndim\n",
}
CHECK = """
from smokekit import check

@check("cpu")
def parts(smoke):
    ops = smoke.load("tiny_ops")
    smoke.compare("parts", [ops.fast.axes(ops.numpy.eye(3)), ops.where.KERNEL, ops.OFFSET], [2, 2, 10], 0)
"""


@pytest.mark.full
def test_added_folders_build_and_run(channelsmith, tmp_path):
    project = stock_project(tmp_path / "project")
    for folder, files in (("helper", HELPER), ("ops", OPS)):
        for name, text in files.items():
            write(tmp_path / folder / name, text)
        channelsmith("-C", project, "add", tmp_path / folder, "--stack", "cpu")
    channelsmith("-C", project, "build", "tiny-ops")
    with (project / "recipes/tiny-ops/smoke.py").open("a") as smoke_file:
        smoke_file.write(CHECK)
    (result,) = validated("smoke", channelsmith("-C", project, "smoke", "tiny-ops", "--json").stdout)[
        "results"
    ]
    (outcome,) = (each for each in result["packages"] if each["name"] == "tiny-ops")
    assert outcome["file"].startswith("tiny-ops-1.10-cpu_")
    assert [check["passed"] for check in outcome["checks"]] == [True]
