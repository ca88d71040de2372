"""Compilers that note how they were called, for toolchains that no registry serves."""

import json
import sys

from projects import write


def recording_compiler(path, log, version_text=""):
    write(
        path,
        f"""
        #!{sys.executable}
        import json, pathlib, sys
        arguments = sys.argv[1:]
        if "-o" in arguments:
            with open({str(log)!r}, "a") as log:
                print(json.dumps([pathlib.Path(sys.argv[0]).name, *arguments]), file=log)
            pathlib.Path(arguments[arguments.index("-o") + 1]).write_text(".nv_fatbin")
        else:
            print({version_text!r})
        """,
    ).chmod(0o755)
    return path


def recording_cuda(home, log, version):
    recording_compiler(home / "bin/nvcc", log, f"Cuda compilation tools, release {version}, V{version}.89")
    write(home / "include/cuda_runtime.h", "")
    write(home / "lib64/libcudart.so", "")
    return home


def calls(log):
    return [json.loads(line) for line in log.read_text().splitlines()]
