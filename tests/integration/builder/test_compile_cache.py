"""The shared build logic with real GCC, nvcc and ccache, on a header that stands where PyTorch's would."""

import subprocess

import pytest
from projects import builtin_script, write

from channelsmith.builder.compile_cache import compile_cache_variables
from channelsmith.conda.tools import tool_environment
from channelsmith.project import builtin

build = builtin_script(builtin.LOGIC / "extension/build_extension.py")
toolchain = builtin_script(builtin.LOGIC / "extension/toolchain.py")

HEADER = """
#pragma once
#include <cassert>
#include <vector>
#include <scale.h>
inline int first(const std::vector<int>& values) { assert(values[0] > 1); return SCALE * values[0]; }
"""
EXTENSION = "#pragma once\n#include <torch/all.h>\n#include <Python.h>\n"
OP = '#include "ops.h"\nconst char* {0}(int n) {{ return first({{n}}) ? __FILE__ : ""; }}\n'
OP += "const char* python_of_{0}() {{ return PY_VERSION; }}\n"
KERNEL = """
#include <cassert>
namespace { __global__ void twice(int* x) { assert(x); *x *= 2; } }
const char* launch(int* x) { twice<<<1, 1>>>(x); return __FILE__; }
"""


def toolkit(version):
    name = ".".join(map(str, version))
    home = tool_environment(f"nvcc-{name}", (f"cuda-nvcc-impl {name}.*",))
    return toolchain.CudaToolkit(
        home / "bin/nvcc", version, home, home, [home / "targets/x86_64-linux/include"]
    )


class BuildFolder:
    def __init__(self, root, caches, monkeypatch, cuda=None, python="3.12"):
        self.source, self.work = root / "work", root / "work/build/temp"
        # conda-build pads the prefix to one length, so its name differs from folder to folder.
        self.prefix = root / f"host_placeholder_{root.name}"
        self.site = self.prefix / f"lib/python{python}/site-packages"
        write(self.site / "torch/include/torch/all.h", HEADER)
        write(self.site / "torch/include/torch/extension.h", EXTENSION)
        write(self.prefix / "include/Python.h", f'#define PY_VERSION "Python {python}"\n')
        write(self.prefix / "include/scale.h", "#define SCALE 2\n")
        write(self.source / "csrc/ops.h", "// Ours.\n#pragma once\n#include <torch/extension.h>\n")
        write(self.source / "csrc/kernel.cu", KERNEL)
        for name in "abcdefg":
            write(self.source / f"csrc/{name}.cpp", OP.format(name))
        self.work.mkdir(parents=True)
        compilers = tool_environment("gcc-12", ("gxx_impl_linux-64 12.*",)) / "bin/x86_64-conda-linux-gnu-"
        variables = {"PREFIX": self.prefix, "SRC_DIR": self.source, "pytorch_version": "2.11", "MAX_JOBS": 1}
        variables |= {"SP_DIR": self.site, "CC": f"{compilers}gcc", "CXX": f"{compilers}g++"}
        if caches:
            (caches / "headers").mkdir(parents=True, exist_ok=True)
            variables |= compile_cache_variables(offline=False)
            variables |= {"CCACHE_DIR": caches / "objects", "PRECOMPILED_HEADERS": caches / "headers"}
        with monkeypatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(name, str(value))
            kit = toolkit(cuda) if cuda else None
            self.env = build.build_environment(root / "extension-tools", kit, [])
        if kit:
            self.env["PATH"] += f":{kit.nvcc.parents[1]}/nvvm/bin"

    def compile(self, name, *flags):
        """The object's bytes, and what the compiler said."""
        program = f"{self.env['CUDA_HOME']}/bin/nvcc" if name.endswith(".cu") else self.env["CXX"]
        command = [program, *flags, "-Icsrc", f"-I{self.prefix}/include", "-O2", "-DTORCH_EXTENSION_NAME=_C"]
        command += [f"-I{self.site}/torch/include"]
        # As PyTorch's ninja files have it.
        listing = ["--generate-dependencies-with-compile", "--dependency-output"]
        command += [*(listing if name.endswith(".cu") else ["-MMD", "-MF"]), self.work / "out.o.d"]
        command += ["-c", self.source / "csrc" / name, "-o", self.work / "out.o"]
        said = subprocess.run(command, env=self.env, cwd=self.work, capture_output=True, text=True)
        assert said.returncode == 0, said.stderr
        return (self.work / "out.o").read_bytes(), said.stderr

    def link(self):
        subprocess.run([self.env["CXX"], "-shared", "out.o", "-o", "out.so"], cwd=self.work, check=True)
        return (self.work / "out.so").read_bytes()

    def hits(self):
        lines = subprocess.check_output(
            [self.env["COMPILER_CACHE"], "--print-stats"], env=self.env, text=True
        )
        return sum(
            int(line.split()[1]) for line in lines.splitlines() if line.split()[0].endswith("cache_hit")
        )


@pytest.fixture
def folder(tmp_path, monkeypatch):
    def make(name, cached=True, cuda=None, **more):
        return BuildFolder(
            tmp_path / name, tmp_path / "caches" if cached else None, monkeypatch, cuda, **more
        )

    return make


def test_a_precompiled_header_serves_other_folders_and_pythons_and_changes_no_object(folder, tmp_path):
    folder("first", python="3.9").compile("a.cpp", "-H")
    with_header, said = folder("a-second-one").compile("b.cpp", "-H")
    assert said.startswith("! ") and len(list(tmp_path.glob("caches/headers/*.gch"))) == 1
    assert with_header == folder("plain", cached=False).compile("b.cpp")[0]
    assert b"/source/csrc/b.cpp" in with_header and b"Python 3.12" in with_header
    assert b"/site-packages/torch/include/torch/all.h" in with_header


def test_objects_are_found_again_from_another_folder(folder):
    first, second = folder("first"), folder("a-second-one")
    assert first.compile("a.cpp")[0] == second.compile("a.cpp")[0]
    assert second.hits() == 1


def test_a_cuda_object_is_found_again_from_another_folder(folder):
    first, second = folder("first", cuda=(13, 0)), folder("a-second-one", cuda=(13, 0))
    assert first.compile("kernel.cu")[0] == second.compile("kernel.cu")[0]
    assert second.hits() == 1


@pytest.mark.parametrize("cuda", [(12, 0), (13, 0)], ids=["12.0", "13.0"])
def test_nvccs_threads_change_neither_a_module_nor_a_cache_key(folder, monkeypatch, cuda):
    flags = ["-Xcompiler=-fPIC", *(f"-gencode=arch=compute_{sm},code=sm_{sm}" for sm in (80, 86, 90))]
    modules = []
    for number, (threads, cached) in enumerate([(1, True), (3, True), (3, False)]):
        monkeypatch.setattr(build, "nvcc_threads", lambda _, threads=threads: threads)
        each = folder(f"folder-{number}", cached, cuda)
        each.compile("kernel.cu", *flags)
        modules.append(each.link())
        assert not cached or each.hits() == number
    assert len(set(modules)) == 1


@pytest.mark.parametrize(
    "branch", ["__CUDA_ARCH__ == 800", "__CUDA_ARCH__ == 900", "!defined(__CUDA_ARCH__)"]
)
def test_an_edit_that_only_one_of_nvccs_passes_sees_is_compiled(folder, branch):
    both = folder("both", cuda=(13, 0))
    write(
        both.source / "csrc/one.cu", '#include "value.cuh"\n__global__ void set(int* x) { *x = value(); }\n'
    )
    for number, hits in ((1, 0), (2, 0), (1, 1)):
        body = f"#if {branch}\nreturn {number};\n#endif\nreturn 0;"
        write(both.source / "csrc/value.cuh", f"__host__ __device__ int value() {{\n{body}\n}}\n")
        both.compile("one.cu", *(f"-gencode=arch=compute_{sm},code=sm_{sm}" for sm in (80, 90)))
        assert both.hits() == hits


def test_an_edit_to_a_header_outside_the_source_is_compiled_by_nvcc(folder):
    one = folder("one", cuda=(13, 0))
    write(one.source / "csrc/one.cu", "#include <scale.h>\n__global__ void set(int* x) { *x = SCALE; }\n")
    for number, hits in ((2, 0), (3, 0), (2, 1)):
        write(one.prefix / "include/scale.h", f"#define SCALE {number}\n")
        one.compile("one.cu", *(f"-gencode=arch=compute_{sm},code=sm_{sm}" for sm in (80, 90)))
        assert one.hits() == hits


@pytest.mark.parametrize("cuda", [(12, 0), (13, 0)], ids=["12.0", "13.0"])
def test_a_cuda_module_is_the_same_from_any_folder(folder, cuda):
    modules = []
    for name in ("first", "a-second-one"):
        clean = folder(name, cached=False, cuda=cuda)
        clean.compile("kernel.cu", "-Xcompiler=-fPIC")
        modules.append(clean.link())
    assert modules[0] == modules[1]


@pytest.mark.parametrize("place", ["work/csrc", "host_placeholder_second/include"])
def test_a_changed_or_hidden_header_is_never_served_from_a_cache(folder, tmp_path, place):
    before, _ = folder("first").compile("a.cpp")
    second = folder("second")
    write(tmp_path / "second" / place / "scale.h", "#define SCALE 0\n")
    after, _ = second.compile("a.cpp")
    assert b"/source/csrc/a.cpp" in before and b"/source/csrc/a.cpp" not in after


def test_an_edit_to_a_header_that_came_precompiled_is_compiled(folder):
    first = folder("first")
    first.compile("a.cpp", "-H")
    before, said = first.compile("b.cpp", "-H")
    assert said.startswith("! ") and first.compile("b.cpp", "-H")[0] == before and first.hits() == 1
    second = folder("second")
    write(second.prefix / "include/scale.h", "#define SCALE 0\n")
    assert second.compile("b.cpp", "-H")[0] != before


@pytest.mark.parametrize(
    ("files", "compilers", "alike_jobs", "headers"),
    [(6, 1, "", 0), (7, 3, "", 1), (7, 4, "", 0), (7, 4, "1", 1), (3, 2, "2", 0), (3, 2, "3", 1)],
)
def test_a_header_is_precompiled_only_where_it_pays(folder, tmp_path, files, compilers, alike_jobs, headers):
    some = folder("some")
    for name in "abcdefg"[files:]:
        (some.source / f"csrc/{name}.cpp").unlink()
    some.env |= {"MAX_JOBS": str(compilers), "COMPILE_CROWDED": alike_jobs}
    some.compile("a.cpp")
    assert len(list(tmp_path.glob("caches/headers/*.gch"))) == headers


def test_a_damaged_header_is_passed_over(folder, tmp_path):
    first = folder("first")
    first.compile("a.cpp")
    (header,) = tmp_path.glob("caches/headers/*.gch")
    header.write_bytes(header.read_bytes()[:100_000])
    assert first.compile("b.cpp")[0] == folder("plain", cached=False).compile("b.cpp")[0]
