"""channelsmith-install-wheels for another platform, whose Python cannot run here.

The build machine's Python, which has the same version, runs pip. That is many times faster than an emulator.
"""

from __future__ import annotations

import os
import runpy
import subprocess
import sys
from pathlib import Path

INSTALL_WHEELS = Path(__file__).resolve().parents[2] / "_shared/wheel/install_wheels.py"

# pip learns from the standard library which wheels fit, and which Python a script's first line must name.
PIP_AS_ON_TARGET = """\
import os, runpy, sys
sys.executable, site_packages, glibc = sys.argv[1:4]
del sys.argv[1:4]
sys.path.append(site_packages)
if glibc != "None":
    confstr = os.confstr
    os.confstr = lambda name: "glibc " + glibc if name == "CS_GNU_LIBC_VERSION" else confstr(name)
runpy.run_module("pip", run_name="__main__", alter_sys=True)
"""


def install(wheels: list[Path]) -> None:
    native = runpy.run_path(str(INSTALL_WHEELS))
    prefix = Path(os.environ["PREFIX"])
    site_packages = prefix / "lib" / "python{}.{}".format(*sys.version_info) / "site-packages"
    before = set(site_packages.glob("*.dist-info"))
    target = [str(prefix / "bin" / "python"), str(site_packages), os.environ.get("c_stdlib_version", "None")]  # noqa: SIM112
    options = ["--no-deps", "--no-index", "--no-compile", "--no-cache-dir", "--ignore-installed"]
    pip = [sys.executable, "-c", PIP_AS_ON_TARGET, *target, "install", f"--prefix={prefix}", *options]
    env = {**os.environ, "_PYTHON_HOST_PLATFORM": "linux-" + os.environ["CROSS_ARCH"]}
    subprocess.run([*pip, *map(str, wheels)], env=env, check=True)
    for metadata in sorted(set(site_packages.glob("*.dist-info")) - before):
        native["forget_build_folder"](metadata)
        native["collect_licences"](metadata)


if __name__ == "__main__":
    found = sorted(Path(sys.argv[1] if sys.argv[1:] else os.environ["SRC_DIR"]).rglob("*.whl"))
    if not found:
        sys.exit(
            "error: the source holds no wheel; this recipe repacks one, so --source must name a .whl file"
        )
    install(found)
