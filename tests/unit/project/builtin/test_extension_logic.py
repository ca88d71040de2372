"""The build logic that all extensions share, against recording compilers."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from crafted import elf_header
from projects import builtin_script, write
from recording import calls, recording_compiler, recording_cuda

from channelsmith.project import builtin

build = builtin_script(builtin.LOGIC / "extension/build_extension.py")
jobs = builtin_script(builtin.LOGIC / "extension/compile_jobs.py")
headers = builtin_script(builtin.LOGIC / "extension/leading_headers.py")


@pytest.fixture
def cuda102(tmp_path, monkeypatch):
    """What conda-build hands a build of the stack cuda102 on POWER."""
    log = tmp_path / "calls"
    recording_cuda(tmp_path / "build/pkgs/cuda-toolkit", log, "10.2")
    (tmp_path / "host/include/nvidiacub").mkdir(parents=True)
    variables = {
        "PREFIX": tmp_path / "host",
        "BUILD_PREFIX": tmp_path / "build",
        "SRC_DIR": tmp_path / "work",
        "CC": recording_compiler(tmp_path / "build/bin/powerpc64le-conda-linux-gnu-cc", log),
        "CXX": recording_compiler(tmp_path / "build/bin/powerpc64le-conda-linux-gnu-c++", log),
        "NVCC_PREPEND_FLAGS": "-ccbin=c++",
        "CUDA_HOME": "/usr/local/cuda",
        "pytorch_version": "1.5.0",
        "cuda_arch_list": "6.0 7.0",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    return tmp_path


def environment(folder, version="10.2"):
    return build.build_environment(folder / "scratch", build.find_cuda(version), [])


def call(folder, program, *arguments):
    subprocess.run([program, *arguments, "-o", folder / "out"], check=True)
    return calls(folder / "calls")[-1]


def test_cuda_is_forced_and_comes_from_the_stack(cuda102):
    env = environment(cuda102)
    assert (env["FORCE_CUDA"], env["TORCH_CUDA_ARCH_LIST"]) == ("1", "6.0 7.0")
    assert (cuda102 / env["CUDA_HOME"] / "lib64").resolve() == cuda102 / "build/pkgs/cuda-toolkit/lib64"
    assert env["CUB_HOME"] == str(cuda102 / "host/include/nvidiacub")


def test_nvcc_gets_one_host_compiler_however_many_are_asked_for(cuda102):
    env = environment(cuda102)
    asked = [f"-ccbin={env['CC']}", "-ccbin", env["CC"], "--compiler-bindir=gcc", "-c", "knn.cu"]
    seen = call(cuda102, f"{env['CUDA_HOME']}/bin/nvcc", *asked)
    assert [argument for argument in seen if "ccbin" in argument or "bindir" in argument] == ["-ccbin"]
    assert seen[seen.index("-ccbin") + 1].endswith("build/bin/powerpc64le-conda-linux-gnu-c++")
    assert "NVCC_PREPEND_FLAGS" not in env


@pytest.mark.parametrize(
    ("pytorch", "asked", "given"),
    [
        ("1.5.0", [], "-std=c++14"),
        ("1.5.0", ["-std=gnu++14"], "-std=c++14"),
        ("1.5.0", ["-std=c++17", "-std=c++11"], "-std=c++14"),
        ("2.11.0", ["-std=c++14"], "-std=c++17"),
        ("2.11.0", ["-std=c++2a"], "-std=c++20"),
    ],
)
def test_there_is_one_standard_new_enough_and_never_the_gnu_dialect_with_ieee128(
    cuda102, monkeypatch, pytorch, asked, given
):
    monkeypatch.setenv("pytorch_version", pytorch)
    env = environment(cuda102)
    for program, file in ((f"{env['CUDA_HOME']}/bin/nvcc", "a.cu"), (env["CXX"], "a.cpp")):
        assert [flag for flag in call(cuda102, program, *asked, "-c", file) if "-std" in flag] == [given]


@pytest.mark.parametrize(
    "asked",
    [
        [],
        ["-arch=compute_50"],
        ["-arch", "sm_35", "-code", "sm_35"],
        ["-gencode", "arch=compute_86,code=sm_86", "--generate-code=arch=compute_52,code=[sm_52]"],
        ["-gencode arch=compute_30,code=sm_30"],
    ],
)
def test_the_stacks_architectures_replace_a_sources_own(cuda102, asked):
    nvcc = Path(environment(cuda102)["CUDA_HOME"], "bin/nvcc")
    given = [
        each for each in call(cuda102, nvcc, "-c", "k.cu", *asked) if "sm_" in each or "compute_" in each
    ]
    assert given == [f"-gencode=arch=compute_{sm},code=sm_{sm}" for sm in (60, 70)]


def test_a_hard_coded_cuda_folder_and_compiler_name_lead_to_the_stacks(cuda102):
    (cuda102 / "scratch").mkdir()
    env = environment(cuda102)
    path = build.stacks_programs(cuda102 / "scratch", env)["PATH"]
    given = call(cuda102, shutil.which("g++", path=path), "-c", "a.cpp", "-I/usr/local/cuda-10.0/include")
    assert any(each.endswith("scratch/cuda/include") for each in given) and "/usr/local" not in " ".join(
        given
    )
    assert shutil.which("nvcc", path=path) == f"{env['CUDA_HOME']}/bin/nvcc"


@pytest.mark.parametrize(
    ("file", "asked", "flag"),
    [
        *((file, asked, "-I") for file in ("a.cpp", "a.cu") for asked in ("-Icsrc", "-I csrc")),
        *((file, "-isystem csrc", "-isystem") for file in ("a.cpp", "a.cu")),
        ("a.cpp", "-isystemcsrc", "-isystem"),
        ("a.cpp", "-iquote csrc", "-iquote"),
        ("a.cpp", "--include-directory=csrc", "-I"),
        *(("a.cu", asked, "-I") for asked in ("-I=csrc", "--include-path csrc", "--include-path=csrc,other")),
        *(("a.cu", asked, "-isystem") for asked in ("-isystem=csrc", "--system-include csrc")),
    ],
)
def test_a_relative_include_path_is_taken_from_the_source(cuda102, file, asked, flag):
    env = environment(cuda102)
    program = f"{env['CUDA_HOME']}/bin/nvcc" if file.endswith(".cu") else env["CXX"]
    seen = " ".join(call(cuda102, program, *asked.split(), "-c", file))
    assert Path(re.search(rf" {flag} ?(\S+)", seen)[1]).resolve() == cuda102 / "work/csrc"


def test_a_forced_include_is_taken_from_the_source_if_it_is_there(cuda102):
    write(cuda102 / "work/csrc/first.h", "")
    asked = ["-include", "csrc/first.h", "-include", "cstdint", "-c", "a.cpp"]
    seen = call(cuda102, environment(cuda102)["CXX"], *asked)
    assert (Path(seen[2]).resolve(), seen[4]) == (cuda102 / "work/csrc/first.h", "cstdint")


@pytest.mark.parametrize(
    ("asked", "given"),
    [
        ("-Xcompiler -std=c++14 -O3", ["-Xcompiler=-std=c++17", "-O3", "-std=c++17"]),
        ("--compiler-options=-O3,-std=gnu++11", ["-Xcompiler=-O3,-std=c++17", "-std=c++17"]),
        ("-Xptxas -O3 -std c++14", ["-Xptxas=-O3", "-std=c++17"]),
        ("--std c++20", ["-std=c++20"]),
    ],
)
def test_an_option_in_two_words_stays_whole(cuda102, monkeypatch, asked, given):
    monkeypatch.setenv("pytorch_version", "2.11.0")
    seen = call(cuda102, f"{environment(cuda102)['CUDA_HOME']}/bin/nvcc", *asked.split(), "-c", "a.cu")
    assert [each for each in seen[3:] if re.search(r"c\+\+|O3|-Xcompiler$", each)] == given


def headers_in_reach(folder, file, version="10.2"):
    env = environment(folder, version)
    program = f"{env['CUDA_HOME']}/bin/nvcc" if file.endswith(".cu") else env["CXX"]
    searched = [Path(each[2:]) for each in call(folder, program, "-c", file) if each.startswith("-I")]
    return {path.name for each in searched for path in each.iterdir()}


def libraries_in_reach(folder):
    return {path.name for path in (folder / "scratch/cuda/lib64").iterdir()}


@pytest.mark.parametrize("file", ["a.cpp", "a.cu"])
def test_cudas_libraries_have_their_headers_found_whatever_pytorch_adds(cuda102, file):
    write(cuda102 / "host/targets/ppc64le-linux/include/cuda_runtime.h", "")
    write(cuda102 / "host/targets/ppc64le-linux/include/cusparse.h", "")
    assert "cusparse.h" in headers_in_reach(cuda102, file)


@pytest.mark.parametrize("libraries", ["lib64", "lib/powerpc64le-linux-gnu"])
@pytest.mark.parametrize(("major", "is_taken"), [(10, True), (11, False)])
def test_cuda_10s_cublas_is_found_in_the_system_and_nothing_else_is(
    cuda102, monkeypatch, libraries, major, is_taken
):
    usr = cuda102 / "usr"
    monkeypatch.setenv(
        "SITE_CUDA_HOME", str(recording_cuda(usr / "local/cuda-10.2", cuda102 / "calls", "10.2"))
    )
    write(usr / "include/cublas_api.h", f"#define CUBLAS_VER_MAJOR {major}\n")
    for name in (
        "include/cublas_v2.h",
        "include/stdio.h",
        f"{libraries}/libcublas.so",
        f"{libraries}/libc.so",
    ):
        write(usr / name, "")
    cublas = {"cublas_api.h", "cublas_v2.h"} if is_taken else set()
    assert headers_in_reach(cuda102, "a.cu") == {"cuda_runtime.h", *cublas}
    assert libraries_in_reach(cuda102) == {"libcudart.so", *["libcublas.so"] * is_taken}


def test_a_toolkit_spread_over_usr_brings_no_other_header_or_library(cuda102, monkeypatch):
    usr, ours = cuda102 / "usr", {"cuda_runtime.h", "cusparse.h", "vector_types.h", "thrust"}
    recording_compiler(usr / "bin/nvcc", cuda102 / "calls", "release 11.8,")
    for name in (*ours, "stdio.h", "math.h", "curses.h", "python3.11"):
        write(usr / "include" / name, "")
    for name in ("libcudart.so", "libcurl.so", "libstdc++.so"):
        write(usr / "lib/x86_64-linux-gnu" / name, "")
    monkeypatch.setenv("SITE_CUDA_HOME", str(usr))
    assert headers_in_reach(cuda102, "a.cu", "11.8") == ours
    assert libraries_in_reach(cuda102) == {"libcudart.so"}


def test_a_sites_cuda_is_used_and_from_11_no_other_cub(cuda102, monkeypatch):
    site = recording_cuda(cuda102 / "sw/cuda", cuda102 / "calls", "11.8")
    monkeypatch.setenv("SITE_CUDA_HOME", str(site))
    env = environment(cuda102, "11.8")
    assert (cuda102 / env["CUDA_HOME"] / "include").resolve() == site / "include"
    assert "CUB_HOME" not in env


def test_another_cuda_never_stands_in(cuda102, monkeypatch):
    with pytest.raises(SystemExit, match=r"pins CUDA 11\.8, but .* is 10\.2"):
        build.find_cuda("11.8")
    monkeypatch.setenv("BUILD_PREFIX", str(cuda102 / "empty"))
    monkeypatch.setenv("PATH", str(cuda102 / "build/pkgs/cuda-toolkit/bin"))
    with pytest.raises(SystemExit, match="nvcc is in none of"):
        build.find_cuda("10.2")


def test_in_a_cross_build_system_folders_are_the_targets(cuda102, monkeypatch):
    monkeypatch.setenv("CROSS_SYSROOT", "/sysroot")
    own = f"-I{cuda102}/host/include"
    asked = ["-I/usr/include/python3.11", "-isystem", "/usr/include", "-L/usr/lib", own, "-c", "a.cpp"]
    seen = call(cuda102, environment(cuda102)["CXX"], *asked)
    assert seen[1:6] == [
        "-I/sysroot/usr/include/python3.11",
        "-isystem",
        "/sysroot/usr/include",
        "-L/sysroot/usr/lib",
        f"-I{os.path.relpath(cuda102)}/scratch/prefix/include",
    ]


@pytest.mark.parametrize(
    ("free_gib", "limit", "with_cuda", "expected"),
    [
        (500, "max", True, 32),
        (16, "max", False, 8),
        (16, "max", True, 4),
        (500, 9 * 2**30, True, 2),
        (1, "max", True, 1),
    ],
)
def test_compile_jobs_follow_free_memory_and_a_batch_jobs_limit(
    tmp_path, monkeypatch, free_gib, limit, with_cuda, expected
):
    write(tmp_path / "proc/meminfo", f"MemFree: 1 kB\nMemAvailable: {free_gib * 2**20} kB\n")
    write(tmp_path / "proc/self/cgroup", "0::/slurm/job_7/step_0\n")
    write(tmp_path / "sys/fs/cgroup/slurm/job_7/memory.max", f"{limit}\n")
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(32))
    monkeypatch.delenv("MAX_JOBS", raising=False)
    assert jobs.compile_jobs(with_cuda, tmp_path) == expected


@pytest.mark.parametrize(
    ("free_gib", "files", "expected"),
    [(64, 1, 2), (64, 3, 3), (64, 4, 2), (64, 5, 3), (64, 40, 2), (8, 3, 2)],
)
def test_a_last_round_leaves_no_core_idle_if_memory_allows(tmp_path, monkeypatch, free_gib, files, expected):
    write(tmp_path / "proc/meminfo", f"MemFree: {free_gib * 2**20} kB\n")
    monkeypatch.setenv("COMPILE_SHARE", "2")
    monkeypatch.delenv("MAX_JOBS", raising=False)
    assert jobs.compile_jobs(False, tmp_path, files) == expected


@pytest.mark.parametrize(
    ("free_gib", "compilers", "limit", "expected"),
    [
        (22, 2, None, 2),
        (15, 2, None, 1),
        (1, 0, None, 1),
        (500, 3, None, 8),
        (500, 3, "MAX_JOBS", 1),
        (500, 3, "COMPILE_SHARE", 1),
    ],
)
def test_nvcc_gets_threads_only_from_memory_that_nobody_else_counts_on(
    tmp_path, monkeypatch, free_gib, compilers, limit, expected
):
    write(tmp_path / "proc/meminfo", f"MemFree: {free_gib * 2**20} kB\n")
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(8))
    for name in ("MAX_JOBS", "COMPILE_SHARE"):
        monkeypatch.setenv(name, "4" if name == limit else "")
    assert jobs.nvcc_threads(compilers, tmp_path) == expected


@pytest.mark.parametrize(
    ("version", "asked", "expected"),
    [
        ("12.0", [], ["--threads=3"]),
        ("12.0", ["-time=log"], ["--threads=3", "-time=log"]),
        ("12.0", ["--threads", "4"], ["--threads"]),
        ("12.0", ["-t4"], ["-t4"]),
        ("10.2", [], []),
    ],
)
def test_nvcc_is_told_of_threads_once_if_it_knows_them(cuda102, monkeypatch, version, asked, expected):
    recording_cuda(cuda102 / "site", cuda102 / "calls", version)
    monkeypatch.setenv("SITE_CUDA_HOME", str(cuda102 / "site"))
    monkeypatch.setattr(build, "nvcc_threads", lambda _: 3)
    seen = call(cuda102, f"{environment(cuda102, version)['CUDA_HOME']}/bin/nvcc", *asked, "-c", "knn.cu")
    assert sorted(argument for argument in seen if argument.startswith(("--threads", "-t"))) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "/* A licence. */\n#include <vector>\n#include <torch/all.h>\n#include <map>",
            ["vector", "torch/all.h"],
        ),
        ('\ufeff#include "guarded.h"\r\n#include <ATen/ATen.h>\r\n', ["torch/extension.h"]),
        ('#include "torch/extension.h"\nint x;\n#include <ATen/ATen.h>', ["torch/extension.h"]),
        ("#define TORCH_ASSERT_NO_OPERATORS\n#include <torch/extension.h>", []),
        ("#ifdef WITH_TORCH\n#include <torch/extension.h>\n#endif", []),
        ("// goes on \\\n#include <torch/extension.h>", []),
        ('#include "a.cpp"\n#include <torch/extension.h>', []),
        ("#include <vector>", []),
    ],
)
def test_only_headers_that_nothing_comes_before_are_precompiled(tmp_path, text, expected):
    write(
        tmp_path / "guarded.h",
        "#ifndef OPS_H_\n#define OPS_H_\n#include <torch/extension.h>\nint f();\n#endif",
    )
    (tmp_path / "a.cpp").write_bytes(text.encode())
    assert headers.leading_headers(tmp_path / "a.cpp", []) == expected


def test_a_cross_build_takes_this_machines_nvcc_and_the_targets_libraries(cuda102, monkeypatch):
    toolkit, arm = cuda102 / "build/pkgs/cuda-toolkit", elf_header(183)
    (toolkit / "targets/x86_64-linux/include").mkdir(parents=True)
    (toolkit / "lib64/libcudart.so").write_bytes(elf_header(62))
    write(cuda102 / "host/bin/python", "").write_bytes(arm)
    monkeypatch.setenv("CROSS_ARCH", "aarch64")
    monkeypatch.setenv("CUDA_TARGET", "sbsa-linux")
    with pytest.raises(SystemExit, match="libcudart for that processor is in none of"):
        build.build_environment(cuda102 / "tools", build.find_cuda("10.2"), [])

    vendored = write(cuda102 / "host/lib/python3.7/site-packages/torch/lib/libcudart-80664282.so.10.2", "")
    vendored.write_bytes(arm)
    home = Path(build.build_environment(cuda102 / "tools", build.find_cuda("10.2"), [])["CUDA_HOME"])
    assert (home / "lib64/libcudart.so").resolve() == vendored
    assert "--target-directory=x86_64-linux" in call(cuda102, home / "bin/nvcc", "-c", "a.cu")


def test_the_link_to_libtorch_cuda_is_kept_and_no_other(cuda102):
    seen = call(cuda102, environment(cuda102)["CXX"], "-Wl,--as-needed", "a.o", "-ltorch_cuda", "-lm")
    assert seen[3:7] == ["-Wl,--push-state,--no-as-needed", "-ltorch_cuda", "-Wl,--pop-state", "-lm"]


def test_rattler_builds_toolchain_has_conda_builds_name_only_during_the_build(tmp_path):
    write(tmp_path / "build_env/bin/gcc", "")
    script = "import build_extension as b, os; b.name_toolchain_as_conda_build_does(); os.system('ls $CC')"
    env = {"BUILD_PREFIX": f"{tmp_path}/build_env", "CC": f"{tmp_path}/build_env/bin/gcc"}
    said = subprocess.check_output(
        [sys.executable, "-B", "-c", script], cwd=builtin.LOGIC / "extension", env=env
    )
    assert said.decode() == f"{tmp_path}/_build_env/bin/gcc\n"
    assert [(path.name, path.is_symlink()) for path in tmp_path.iterdir()] == [("build_env", False)]
