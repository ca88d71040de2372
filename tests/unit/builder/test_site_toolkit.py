"""A toolkit that shares /usr with the system. The twin of `opence` builds with a real one."""

import shlex
import subprocess

import pytest
from projects import write
from recording import recording_cuda

from channelsmith.builder.site_toolkit import separate_toolkit
from channelsmith.util.errors import ChannelsmithError

# The code that nvcc generates includes the second.
HEADERS = {"cuda_runtime.h", "fatbinary_section.h", "cublas_v2.h", "thrust"}


@pytest.fixture
def usr(tmp_path):
    usr = tmp_path / "the usr"
    script = '#!/bin/sh\necho "release 11.8,"\necho "$INCLUDES $LIBRARIES"\nptxas\n'
    write(usr / "bin/nvcc", script).chmod(0o755)
    write(usr / "bin/ptxas", "#!/bin/sh\necho its own\n").chmod(0o755)
    for name in (*HEADERS, "stdio.h", "zlib.h"):
        write(usr / "include" / name, "")
    for name in ("libcudart.so", "libc.so"):
        write(usr / "lib/x86_64-linux-gnu" / name, "")
    return usr


def test_nvcc_finds_cudas_files_and_the_stacks_c_library_and_its_own_ptxas(usr, tmp_path):
    home = separate_toolkit(usr, "11.8", tmp_path / "cuda")
    assert {path.name for path in (home / "include").iterdir()} == HEADERS
    assert [path.name for path in (home / "lib64").iterdir()] == ["libcudart.so"]
    write(tmp_path / "module/ptxas", "#!/bin/sh\necho another\n").chmod(0o755)
    env = {"PATH": f"{tmp_path}/module:/usr/bin:/bin", "CONDA_BUILD_SYSROOT": "/sysroot"}
    _, flags, ptxas = subprocess.check_output([home / "bin/nvcc"], env=env, text=True).splitlines()
    libraries = [f"-L{home}/lib64", "-L/sysroot/usr/lib64", "-L/sysroot/lib64"]
    assert shlex.split(flags) == [f"-I{home}/include", *libraries] and ptxas == "its own"


def test_a_toolkit_with_a_folder_of_its_own_is_used_as_it_is(tmp_path):
    site = recording_cuda(tmp_path / "site", tmp_path / "calls", "11.8")
    assert separate_toolkit(site, "11.8", tmp_path / "cuda") == site


def test_another_version_is_refused(usr, tmp_path):
    with pytest.raises(ChannelsmithError, match=r"^the stack pins CUDA 12\.0, but .*nvcc is 11\.8$"):
        separate_toolkit(usr, "12.0", tmp_path / "cuda")
