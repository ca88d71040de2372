"""Gives a CUDA toolkit that shares /usr with the system, as Debian's does, a folder of its own for one build.

Such an nvcc counts on the host compiler to search /usr/include, which conda's compilers never do. It also has
the linker search /usr/lib first, which would put the system's C library in place of the stack's.
"""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from channelsmith.project import builtin
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.files import write_text

# nvcc finds some of these through the PATH, where another toolkit may come first.
_PROGRAMS = (
    "bin2c",
    "cu++filt",
    "cudafe++",
    "cuobjdump",
    "fatbinary",
    "nvdisasm",
    "nvlink",
    "nvprune",
    "ptxas",
)
# The build logic knows which files are CUDA's.
_LINK_FILES = """\
import pathlib, sys
from toolchain import find_cuda
find_cuda(sys.argv[1]).link_into(pathlib.Path(sys.argv[2]))
"""
# nvcc.profile adds to these variables. No build folder is named, as the compile cache goes by this text.
_NVCC = """\
#!/bin/sh
TOP=$(dirname "$(dirname "$(readlink -f "$0")")")
INCLUDES="\\"-I$TOP/include\\""
LIBRARIES="\\"-L$TOP/lib64\\""
if [ -n "${{CONDA_BUILD_SYSROOT:-}}" ]; then
    LIBRARIES="$LIBRARIES \\"-L$CONDA_BUILD_SYSROOT/usr/lib64\\" \\"-L$CONDA_BUILD_SYSROOT/lib64\\""
fi
export INCLUDES LIBRARIES PATH="$TOP/bin:$PATH"
exec {nvcc} "$@"
"""


def separate_toolkit(site: Path, version: str, folder: Path) -> Path:
    """The toolkit as a build should see it: `site` if that holds only CUDA, or else the new `folder`."""
    if not (site / "include" / "stdio.h").exists():
        return site
    (folder / "bin").mkdir(parents=True)
    variables = {"PREFIX": folder, "SITE_CUDA_HOME": site, "PYTHONPATH": builtin.LOGIC / "extension"}
    result = subprocess.run(
        [sys.executable, "-B", "-c", _LINK_FILES, version, folder],
        env=os.environ | {name: str(path) for name, path in variables.items()},
        cwd=folder,
        capture_output=True,
        text=True,
    )
    if result.returncode:
        reason = result.stderr.strip().rpartition("\n")[2].removeprefix("error: ")
        raise ChannelsmithError(reason, "Check the stack's cuda_home with 'channelsmith doctor --stack'.")
    for program in (site / "bin" / name for name in _PROGRAMS):
        if program.exists():
            (folder / "bin" / program.name).symlink_to(program)
    write_text(folder / "bin" / "nvcc", _NVCC.format(nvcc=shlex.quote(str(site / "bin" / "nvcc"))))
    (folder / "bin" / "nvcc").chmod(0o755)
    return folder
