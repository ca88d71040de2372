import subprocess
from functools import cache
from itertools import count

import pytest
from packages import make_package

from channelsmith.conda.tools import tool_environment
from channelsmith.package.audit import audit_package

COMPILERS = ("gxx_linux-64 14.*", "sysroot_linux-64 2.28.*", "cuda-nvcc 13.0.*", "cuda-cuobjdump 13.0.*")


class Toolchain:
    """Compiles tiny sources, once each, and returns the bytes."""

    def __init__(self, prefix, folder):
        self.prefix, self.folder = prefix, folder
        self._numbers = count()
        self._compile = cache(self._compile)
        # conda-forge's GCC adds an RPATH to its own prefix, which conda-build would take out again.
        self._no_rpath = "-specs=" + self.save("built-in.specs", self.run("g++", "-dumpspecs").encode())

    def program(self, name):
        prefixed = self.prefix / "bin" / f"x86_64-conda-linux-gnu-{name}"
        return prefixed if prefixed.exists() else self.prefix / "bin" / name

    def run(self, name, *arguments):
        result = subprocess.run(
            [self.program(name), *arguments], cwd=self.folder, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    def save(self, name, data):
        (self.folder / name).write_bytes(data)
        return name

    def _compile(self, compiler, suffix, source, flags):
        name = self.save(f"source{next(self._numbers)}{suffix}", source.encode())
        self.run(compiler, name, "-o", f"{name}.out", *flags)
        return (self.folder / f"{name}.out").read_bytes()

    def cxx(self, source, *flags):
        return self._compile("g++", ".cpp", source, (self._no_rpath, "-fPIC", *flags))

    def library(self, source, *flags):
        return self.cxx(source, "-shared", *flags)

    def nvcc(self, source, *flags):
        return self._compile(
            "nvcc", ".cu", source, ("-ccbin", self.program("g++"), "-Xcompiler", "-fPIC", *flags)
        )

    def cuda_library(self, source, *flags):
        """Linked by nvcc, which adds empty fatbins of its own."""
        return self.nvcc(source, "-shared", "--cudart=shared", "-Xcompiler", self._no_rpath, *flags)


@pytest.fixture(scope="session")
def toolchain(tmp_path_factory):
    return Toolchain(tool_environment("audit-compilers", COMPILERS), tmp_path_factory.mktemp("compiled"))


@pytest.fixture
def audit(tmp_path):
    """Packs files, audits the package, and returns each finding's cause by its id."""

    def run(files, claims=None, depends=(), **index):
        declared = [spec.partition(" ")[0] for spec in depends]
        usual = [
            spec for spec in ("__glibc >=2.28", "libstdcxx >=14") if spec.partition(" ")[0] not in declared
        ]
        package = make_package(tmp_path, files=files, depends=[*usual, *depends], **index)
        return {finding.id: finding.cause for finding in audit_package(package, claims).findings}

    return run
