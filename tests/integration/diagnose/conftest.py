import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from channelsmith.conda.tools import tool_environment


@dataclass
class Tools:
    """Real compilers from conda-forge, run in one scratch folder."""

    folder: Path

    @staticmethod
    def gxx(version="12"):
        prefix = tool_environment(f"gcc-{version}", (f"gxx_impl_linux-64 {version}.*",))
        return prefix / "bin" / "x86_64-conda-linux-gnu-g++"

    @staticmethod
    def nvcc(version="12.0"):
        # Apart from GCC, since conda-forge would not solve the pairs that are meant to fail.
        return tool_environment(f"nvcc-{version}", (f"cuda-nvcc-impl {version}.*",)) / "bin" / "nvcc"

    def run(self, *command, env=None):
        return subprocess.run(
            list(map(str, command)),
            cwd=self.folder,
            env={**os.environ, **(env or {})},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def cxx(self, source, *flags):
        (self.folder / "op.cpp").write_text(source)
        return self.run(self.gxx(), "op.cpp", *flags)

    def cuda(self, source, *flags, cuda="12.0", gcc="12"):
        (self.folder / "op.cu").write_text(source)
        nvcc = self.nvcc(cuda)
        # A conda build finds the toolkit's parts through these; here nothing is activated.
        prefix = nvcc.parent.parent
        path = os.pathsep.join([str(prefix / "nvvm" / "bin"), os.environ["PATH"]])
        include = prefix / "targets" / "x86_64-linux" / "include"
        return self.run(
            nvcc, "-ccbin", self.gxx(gcc), f"-I{include}", "-c", "op.cu", *flags, env={"PATH": path}
        )

    def library(self, path, source, *flags):
        path.parent.mkdir(parents=True, exist_ok=True)
        result = self.cxx(source, "-shared", "-fPIC", "-o", path, *flags)
        assert result.returncode == 0, result.stdout
        return path


@pytest.fixture
def tools(tmp_path):
    (tmp_path / "work").mkdir()
    return Tools(tmp_path / "work")


@pytest.fixture(scope="session")
def pytorch_prefix():
    return tool_environment("pytorch-cpu", ("python 3.12.*", "pytorch 2.10.* cpu_*"))
