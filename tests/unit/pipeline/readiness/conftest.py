"""A site that has all that the stock stack cuda102 needs on x86. Each test takes something away."""

import os
import platform
import shutil
from types import SimpleNamespace

import pytest
from projects import write
from site_channels import channel, use_local_registries

from channelsmith.conda.tools import installed_tool
from channelsmith.pipeline.readiness import examine_stack
from channelsmith.project.stock import create_project
from channelsmith.util.yamlio import dump_yaml

PYTORCH = "pytorch 1.5.0 py3.7_cuda10.2.89_0; python 3.7.*"
TORCHVISION = "torchvision 0.6.0; pytorch 1.5.0"
COMMON = ("python 3.7.12", "pip 1", "wheel 1", "setuptools 68", "libxcrypt 4", "ninja 1")
COMPILERS = ("gcc_linux-64 8.5.0", "gxx_linux-64 8.5.0", "sysroot_linux-64 2.17")
TOOLKIT = ("cuda_runtime.h", "cublas_v2.h", "cusparse.h")


class Site:
    def __init__(self, root):
        self.root, self.project = root, root / "project"
        create_project(self.project)
        self.channel("conda-forge", *COMMON, *COMPILERS)
        self.channel("vendor", PYTORCH, TORCHVISION)
        self.toolkit = self.install_toolkit("cuda", "10.2")
        self.gpu("Tesla V100", "7.0", "10.2")
        self.settings = {"platforms": ["linux-64"], "evidence": "ran-gpu", "hint": "Ask the vendor."}
        self.settings |= {"extra_channels": ["vendor"], "cuda_home": str(self.toolkit)}

    def channel(self, name, *packages, subdir="linux-64"):
        return channel(self.root / "channels" / name, subdir, *packages)

    def serve(self, *packages):
        """The vendor's channel has these too."""
        self.channel("vendor", PYTORCH, TORCHVISION, *packages)

    def program(self, path, script):
        write(self.root / path, f"#!/bin/sh\n{script}\n").chmod(0o755)

    def install_toolkit(self, folder, version):
        self.program(f"{folder}/bin/nvcc", f"echo 'Cuda compilation tools, release {version}, V{version}.89'")
        for file in ("lib64/libcudart.so", *(f"include/{header}" for header in TOOLKIT)):
            write(self.root / folder / file, "")
        return self.root / folder

    def gpu(self, name, capability, cuda):
        cases = f"--query*) echo '{name}, 440.33, {capability}';; *) echo 'CUDA Version: {cuda}';;"
        self.program("bin/nvidia-smi", f'case "$1" in {cases} esac')

    def recipe(self, name, text):
        write(self.project / f"recipes/{name}/meta.yaml", f"package: {{name: {name}, version: 1}}\n{text}")
        self.settings.setdefault("recipes", []).append(name)

    def save(self, stack="cuda102", **settings):
        config = {"name": "ourchannel", "stacks": {stack: self.settings | settings}}
        write(self.project / "channel/channel.yaml", dump_yaml(config))

    def examine(self, stack="cuda102", *, offline=False, sources=(), **settings):
        self.save(stack, **settings)
        self.report = examine_stack(self.project, stack, offline=offline, sources=sources)
        return self.report

    def lacks(self, *arguments, **settings):
        """The ids of the findings, with a ? after each warning."""
        findings = self.examine(*arguments, **settings).findings
        return [each.id + "?" * (each.severity == "warning") for each in findings]

    def text(self, rule):
        return "\n".join(f"{each.cause} {each.fix}" for each in self.report.findings if each.id == rule)


@pytest.fixture
def site(tmp_path, monkeypatch):
    installed_tool("ccache")
    use_local_registries(tmp_path, monkeypatch)
    for name in ("CUDA_HOME", "CUDA_PATH", "IBM_POWERAI_LICENSE_ACCEPT", "CHANNELSMITH_MIRROR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setenv("CHANNELSMITH_DEBIAN_KEYRING", str(tmp_path / "no-keyring"))
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=2**40))
    monkeypatch.setattr(platform, "libc_ver", lambda: ("glibc", "2.28"))
    return Site(tmp_path)
