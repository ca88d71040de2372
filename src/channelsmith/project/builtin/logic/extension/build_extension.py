"""Build a PyTorch extension from its unchanged source, for the stack that the variant's pins describe.

Usage: channelsmith-build-extension [--cpu-only] [--nvcc-flag FLAG]... [--subdirectory FOLDER] [--network]

Runs on the stack's own Python, from 3.7 on. The pins arrive as environment variables.
"""

from __future__ import annotations

import argparse
import atexit
import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from cmake_setup import cmake_environment
from compile_jobs import compile_jobs, nvcc_threads
from compiler_shim import CXX_SUFFIXES
from cross_cuda import for_target, target_flags
from toolchain import CudaToolkit, find_cuda, version_tuple

HERE = Path(__file__).resolve().parent
# The names by which a setup.py or a Makefile calls the compilers, whatever CC and CXX say.
PLAIN_NAMES = {"CC": ("cc", "gcc"), "CXX": ("c++", "g++")}
TORCH_COMPAT = "share/torch-compat"


def pin(name: str) -> str:
    value = os.environ.get(name, "None")
    return "" if value == "None" else value


def cxx_standard() -> int:
    torch = version_tuple(pin("pytorch_version"))
    return 20 if torch >= (2, 12) else 17 if torch >= (2, 1) else 14


def write_script(path: Path, command: list[str]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'#!/bin/sh\nexec {" ".join(map(shlex.quote, command))} "$@"\n')
    path.chmod(0o755)
    return path


def write_shim(path: Path, settings: dict, first_flags: Sequence[str] = ()) -> Path:
    """A compiler that corrects its command line first; see compiler_shim.py."""
    settings_file = path.with_name(path.name + ".json")
    write_script(
        path, [sys.executable, "-S", str(HERE / "compiler_shim.py"), str(settings_file), *first_flags]
    )
    settings_file.write_text(json.dumps(settings))
    return path


def real_compiler(variable: str) -> str:
    path = shutil.which(os.environ.get(variable, ""))
    if not path:
        sys.exit(f"error: ${variable} names no compiler; the recipe needs compiler('c') and compiler('cxx')")
    return path


def cuda_environment(cuda: CudaToolkit, scratch: Path, shim: dict, extra_flags: list[str]) -> dict[str, str]:
    """One CUDA folder in the layout that PyTorch expects, whatever the toolkit's own."""
    home = scratch / "cuda"
    flags = list(extra_flags)
    if cuda.version >= (13, 0):
        # From 13.0, a kernel template that is instantiated in another file no longer links.
        flags.append("-static-global-template-stub=false")
    host = real_compiler("CXX")
    nvcc = {**shim, "compiler": str(cuda.nvcc), "host_compiler": host, "nvcc_flags": flags}
    nvcc.update(cuda_major=cuda.version[0], architectures=pin("cuda_arch_list"))
    first_flags = []
    if "CROSS_ARCH" in os.environ:
        cuda = for_target(cuda, scratch / "target-libraries")
        first_flags = [*target_flags(cuda), f"-L{home}/lib64"]
    write_shim(home / "bin" / "nvcc", nvcc, first_flags)
    cuda.link_into(home)
    env = {"FORCE_CUDA": "1", "CUDA_HOME": str(home), "TORCH_CUDA_ARCH_LIST": pin("cuda_arch_list")}
    # From 11.0 the toolkit has its own CUB, and another one beside it breaks Thrust.
    cub = Path(os.environ["PREFIX"]) / "include" / "nvidiacub"
    if cuda.version < (11, 0) and cub.is_dir():
        env["CUB_HOME"] = str(cub)
    return env


def cross_sysroot() -> str | None:
    """Debian's toolchain is handed its sysroot, and conda's compilers name theirs as they are activated."""
    of_conda = os.environ.get("CONDA_BUILD_SYSROOT") if "CROSS_ARCH" in os.environ else None
    return os.environ.get("CROSS_SYSROOT") or of_conda


def name_toolchain_as_conda_build_does() -> None:
    """The compile cache goes by the real paths of the compiler's headers, so engines must agree on them."""
    old = Path(os.environ.get("BUILD_PREFIX", ""))
    if old.name == "build_env":
        new = old.with_name("_build_env")
        old.rename(new)
        old.symlink_to(new.name)
        # rattler-build would not clear the link away, and fail on it in its next build of that name.
        atexit.register(new.rename, old)
        atexit.register(old.unlink)
        os.environ.update({name: value.replace(str(old), str(new)) for name, value in os.environ.items()})


def build_environment(
    scratch: Path, cuda: CudaToolkit | None, nvcc_flags: list[str], subdirectory: str = "."
) -> dict[str, str]:
    prefix, source = Path(os.environ["PREFIX"]), Path(os.environ["SRC_DIR"])
    shutil.rmtree(scratch, ignore_errors=True)
    compat = prefix / TORCH_COMPAT / "include"
    # The first has PyTorch's headers under a name that is the same for every Python.
    links = {"site-packages": os.environ["SP_DIR"]} if "SP_DIR" in os.environ else {}
    links.update(prefix=str(prefix), source=str(source))
    if os.environ.get("BUILD_PREFIX"):
        links["toolchain"] = os.environ["BUILD_PREFIX"]
    precompiler = write_script(scratch / "precompiler", [sys.executable, "-S", str(HERE / "precompiled.py")])
    for name, folder in links.items():
        (scratch / name).symlink_to(folder)
    shim = {
        "source": str(source),
        "project": str(source / subdirectory),
        "standard": cxx_standard(),
        "cache": os.environ.get("COMPILER_CACHE"),
        "header_cache": os.environ.get("PRECOMPILED_HEADERS"),
        "precompiler": str(precompiler),
        "scratch": str(scratch),
        "links": links,
        # conda-forge's PyTorch does not put CUDA_HOME's headers on the search path.
        "last_includes": [str(each) for each in (scratch / "cuda/include", *cuda.extra_includes)]
        if cuda
        else [],
        "sysroot": cross_sysroot(),
        "own_folders": [*links.values(), str(scratch)],
        "compat": str(compat) if compat.is_dir() else None,
    }
    # conda's nvcc activation passes -ccbin through these, which would make it twice.
    dropped = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "CUB_HOME", "CUDA_HOME", "CUDA_PATH")
    env = {name: value for name, value in os.environ.items() if name not in dropped}
    for variable in ("CC", "CXX"):
        compiler = real_compiler(variable)
        env[variable] = str(write_shim(scratch / "bin" / Path(compiler).name, {**shim, "compiler": compiler}))
    files = sum(
        path.suffix in CXX_SUFFIXES and bool(cuda or path.suffix != ".cu") for path in source.rglob("*")
    )
    jobs = compile_jobs(with_cuda=cuda is not None, files=files)
    env.update(
        FORCE_CUDA="0",
        MAX_JOBS=str(jobs),
        CCACHE_BASEDIR=str(scratch.parent),
        CCACHE_COMPILERCHECK="content",
        # The first only takes the build's folder out of the object. ccache knows that of GCC's spelling.
        CCACHE_IGNOREOPTIONS="-Xcompiler=-ffile-prefix-map=* --threads=*",
        CCACHE_NOHASHDIR="1",
        CCACHE_SLOPPINESS="include_file_ctime,include_file_mtime",
    )
    if cuda:
        shim["threads"] = nvcc_threads(min(jobs, files))
        env.update(cuda_environment(cuda, scratch, shim, nvcc_flags))
    return env


def stacks_programs(scratch: Path, env: dict[str, str]) -> dict[str, str]:
    """Variables with which a build that looks for compilers by itself finds the stack's, and no others."""
    for variable, names in PLAIN_NAMES.items():
        for name in names:
            write_script(scratch / "programs" / name, [env[variable]])
    folders = env["PATH"].split(os.pathsep)
    if "CUDA_HOME" not in env:
        # A toolkit has a folder of its own. /usr/bin, where Debian puts nvcc, has to stay.
        ours = str(scratch.parent)
        folders = [each for each in folders if each.startswith(ours) or not Path(each, "../nvvm").exists()]
        return {"PATH": os.pathsep.join([str(scratch / "programs"), *folders])}
    nvcc = Path(env["CUDA_HOME"], "bin", "nvcc")
    return {
        "PATH": os.pathsep.join([str(scratch / "programs"), str(nvcc.parent), *folders]),
        "CUDACXX": str(nvcc),
    }


def target_python(scratch: Path) -> str:
    """The stack's own Python, which in a cross-build runs under an emulator and calls native compilers."""
    python = str(Path(os.environ["PREFIX"]) / "bin" / "python")
    emulator = os.environ.get("CROSS_EMULATOR")
    return str(write_script(scratch / "bin" / "target-python", [emulator, python])) if emulator else python


def main() -> None:
    # The folder _shared/backend.
    sys.path.append(str(HERE.with_name("backend")))
    from build_wheel import add_options, run_backend

    parser = argparse.ArgumentParser()
    add_options(parser)
    parser.add_argument("--cpu-only", action="store_true")
    parser.add_argument("--nvcc-flag", action="append", default=[])
    options = parser.parse_args()
    name_toolchain_as_conda_build_does()
    prefix, source = Path(os.environ["PREFIX"]), Path(os.environ["SRC_DIR"])
    wants_cuda = pin("accelerator") == "cuda" and not options.cpu_only
    cuda = find_cuda(pin("cuda_compiler_version")) if wants_cuda else None

    rewrite = prefix / TORCH_COMPAT / "rewrite.py"
    if rewrite.exists():
        subprocess.run([sys.executable, str(rewrite), str(source)], check=True)

    # A fixed place beside the source, because it ends up in compile commands, which the cache goes by.
    scratch = source.parent / "extension-tools"
    env = build_environment(scratch, cuda, options.nvcc_flag, options.subdirectory)
    print(f"Compiling with {env['MAX_JOBS']} jobs, {'with' if cuda else 'without'} CUDA", flush=True)
    python = target_python(scratch)
    env.update(stacks_programs(scratch, env))
    env.update(cmake_environment(source, scratch, python, env))
    sys.exit(run_backend([python, str(HERE / "make_wheel.py"), python, pin("cxx11_abi")], options, env))


if __name__ == "__main__":
    main()
