"""doctor on a real PyTorch with really compiled libraries. Only nvidia-smi is a stand-in."""

import json
import os

import pytest

# Declared by hand, since PyTorch's headers take half a minute to compile.
WORKING = "namespace at { int get_num_threads(); }\nint f() { return at::get_num_threads(); }"
OTHER_VERSION = "namespace c10 { void gone(int); }\nvoid f() { c10::gone(1); }"
STRING_ARGUMENT = """
#include <string>
namespace c10::detail { void torchCheckFail(const char*, const char*, unsigned, const std::string&); }
void f() { c10::detail::torchCheckFail("", "", 0, ""); }
"""
CRASHING = WORKING + "\n__attribute__((constructor)) void start() { __builtin_trap(); }"


@pytest.fixture
def doctor(channelsmith, tools, tmp_path):
    """Runs doctor with tmp_path/site on the path, and with tools that do not depend on this machine."""
    (tmp_path / "bin").mkdir()

    def run(prefix, expect, **env):
        settings = {
            "PATH": f"{tmp_path / 'bin'}{os.pathsep}{prefix / 'bin'}",
            "PYTHONPATH": str(tmp_path / "site"),
            "CUDA_HOME": str(tools.nvcc().parent.parent),
            "CC": str(tools.gxx()),
            "CXX": str(tools.gxx()),
        }
        return json.loads(
            channelsmith("-C", tmp_path, "doctor", "--json", expect=expect, env=settings | env).stdout
        )

    return run


@pytest.fixture
def extension(tools, pytorch_prefix):
    libraries = (f"-L{pytorch_prefix / 'lib'}", "-Wl,--no-as-needed", "-lc10", "-ltorch_cpu")
    return lambda path, source, *flags: tools.library(path, source, *flags, *libraries)


def test_healthy_environment(doctor, tools, extension, tmp_path, pytorch_prefix):
    extension(tmp_path / "site/good/_C.cpython-312-x86_64-linux-gnu.so", STRING_ARGUMENT)
    tools.library(tmp_path / "site/unrelated.so", "void gone(); void f() { gone(); }")
    report = doctor(pytorch_prefix, 0)
    assert report["findings"] == []
    found = report["environment"]
    assert found["python"]["path"] == str(pytorch_prefix / "bin" / "python")
    assert found["pytorch"]["version"].startswith("2.10.")
    assert found["nvcc"]["version"] == "12.0"
    assert found["gxx"]["version"].startswith("12.")
    assert [extension["name"] for extension in found["extensions"]] == ["good._C"]


def test_each_broken_extension_gets_its_own_reason(doctor, tools, extension, tmp_path, pytorch_prefix):
    site = tmp_path / "site"
    extension(site / "a_crash/_C.so", CRASHING)
    extension(site / "old_abi/_C.so", STRING_ARGUMENT, "-D_GLIBCXX_USE_CXX11_ABI=0")
    extension(site / "old_torch/_C.so", OTHER_VERSION)
    working = extension(site / "old_python/_C.cpython-38-x86_64-linux-gnu.so", WORKING)
    (site / "power.so").write_bytes(working.read_bytes()[:18] + b"\x15\0" + working.read_bytes()[20:])

    runtime = tools.nvcc().parent.parent / "lib"
    for name, sm in (("ampere", "80"), ("volta", "70")):
        assert (
            tools.cuda(
                "__global__ void k(int* i) { *i = 1; }", f"-arch=sm_{sm}", "-Xcompiler=-fPIC"
            ).returncode
            == 0
        )
        extension(site / f"{name}.so", WORKING, "op.o", f"-L{runtime}", "-lcudart", f"-Wl,-rpath,{runtime}")
    extension(site / "no_runtime.so", WORKING, "op.o", f"-L{runtime}", "-l:libcudart.so.12")
    (site / "no_runtime.so").write_bytes(
        (site / "no_runtime.so").read_bytes().replace(b"libcudart.so.12", b"libcudart.so.99")
    )
    smi = tmp_path / "bin" / "nvidia-smi"
    smi.write_text('#!/bin/sh\n[ $# = 0 ] && echo "CUDA Version: 12.2" || echo "Tesla V100, 535.1, 7.0"\n')
    smi.chmod(0o755)

    report = doctor(pytorch_prefix, 1)
    errors = {item["cause"].split()[0]: item for item in report["findings"] if item["severity"] == "error"}
    assert {name: item["id"] for name, item in errors.items()} == {
        "a_crash._C": "extension-cannot-load",
        "old_abi._C": "extension-cannot-load",
        "old_torch._C": "extension-cannot-load",
        "no_runtime": "extension-cannot-load",
        "old_python._C": "extension-for-other-python",
        "power": "extension-for-other-machine",
        "ampere": "extension-lacks-gpu-code",
    }
    assert "SIGILL" in errors["a_crash._C"]["cause"]
    assert "-D_GLIBCXX_USE_CXX11_ABI=1" in errors["old_abi._C"]["fix"]
    assert "different PyTorch version" in errors["old_torch._C"]["cause"]
    assert "from CUDA 99" in errors["no_runtime"]["cause"]
    assert "gpu-unused-by-pytorch" in [item["id"] for item in report["findings"]]


@pytest.mark.full
def test_real_nvcc_with_too_new_a_gcc(doctor, tools, pytorch_prefix):
    report = doctor(pytorch_prefix, 1, CC=str(tools.gxx("13")))
    assert [item["id"] for item in report["findings"]] == ["gcc-too-new-for-cuda"]
