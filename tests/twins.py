"""Twins of the POWER stacks on x86: PyTorch from an extra channel, an old GCC, and the site's own nvcc."""

import re
import shutil
from dataclasses import dataclass, replace
from unittest.mock import patch

from projects import stock_project, write

from channelsmith.conda.platforms import host_platform
from channelsmith.conda.solver import Solver, write_index
from channelsmith.plan.cross.apt import Apt
from channelsmith.plan.cross.parts import Part, debian_settings
from channelsmith.plan.cross.unpack import unpacked
from channelsmith.util.yamlio import Document, dump_yaml


@dataclass(frozen=True)
class Twin:
    """The nearest that the registries have to a stock stack. It keeps that stack's Python and GCC."""

    stack: str
    python: str
    pytorch: str
    torchvision: str
    cuda: str
    # The Debian release that has this nvcc.
    suite: str
    # "debian" for a toolkit that shares /usr with the system, or "nvidia" for a folder of its own.
    layout: str


TWINS = [
    Twin("opence", "3.10", "2.1.2", "0.16.1", "11.8", "bookworm", "debian"),
    Twin("cuda102", "3.7", "1.9.1", "0.10.1", "11.2", "bullseye", "nvidia"),
]
RECIPES = ["fcos", "chamferdist", "cuda-probe"]


def _unpacked_usr(twin, more=()):
    host = host_platform()
    names = [
        "nvidia-cuda-toolkit",
        "nvidia-cuda-dev",
        "libcudart11.0",
        "libnvvm4",
        "libcub-dev",
        "libthrust-dev",
    ]
    names += ["libcu++-dev"] if twin.suite == "bookworm" else []
    keep = ["etc/nvcc.profile", "usr/bin/*", "usr/include/*", "usr/lib/nvidia-cuda-toolkit/*"]
    keep += [
        f"usr/lib/{host.triplet}/lib{name}*"
        for name in ("cudart", "cudadevrt", "nvvm", "c.", "m.", "pthread.")
    ]
    packages = {host.debian_arch: [*names, *more]}
    part = Part("toolkit", host.subdir, packages, closure=False, without=[], keep=keep)
    with patch.dict(debian_settings(), suite=twin.suite):
        apt = Apt()
        return unpacked(part, apt.resolve(part), apt, offline=False) / "usr"


def debian_layout(twin, folder):
    """Debian's /usr, moved into `folder`. It has the C library's files too, which no build may use."""
    shutil.copytree(_unpacked_usr(twin, ["libc6-dev"]).parent, folder, symlinks=True)
    usr, profile = folder / "usr", folder / "etc/nvcc.profile"
    for file in (usr / "bin/nvcc", profile):
        file.write_text(file.read_text().replace("/usr/", f"{usr}/"))
    # The real /usr is searched for programs and libraries without being named.
    searched = f"PATH += {usr}/bin:\nLD_LIBRARY_PATH += {usr}/lib/{host_platform().triplet}:\n"
    profile.write_text(profile.read_text() + searched)
    return usr


def nvidia_layout(twin, home):
    """The same files, arranged as NVIDIA's installer does in /usr/local/cuda."""
    usr, host = _unpacked_usr(twin), host_platform()
    private, target = usr / "lib/nvidia-cuda-toolkit", f"targets/{host.cuda_target}"
    shutil.copytree(usr / "bin", home / "bin")
    shutil.copytree(private / "bin/crt", home / "bin/crt")
    for name in ("nvcc", "cicc"):
        shutil.copy(private / "bin" / name, home / "bin")
    shutil.copytree(private / "libdevice", home / "nvvm/libdevice")
    for name, link, files in (("include", "include", "include"), ("lib", "lib64", f"lib/{host.triplet}")):
        shutil.copytree(usr / files, home / target / name, symlinks=True)
        (home / link).symlink_to(f"{target}/{name}")
    write(
        home / "bin/nvcc.profile",
        f"""
        TOP = $(_HERE_)/..
        NVVMIR_LIBRARY_DIR = $(TOP)/nvvm/libdevice
        PATH += $(_HERE_):
        LD_LIBRARY_PATH += $(TOP)/lib64:
        INCLUDES += "-I$(TOP)/{target}/include"
        LIBRARIES =+ $(_SPACE_) "-L$(TOP)/{target}/lib"
        """,
    )
    return home


def vendor_channel(twin, folder):
    """conda-forge's CUDA PyTorch and torchvision, in a channel of their own as IBM's and Open-CE's are."""
    build, solver = f"*cuda{twin.cuda.replace('.', '')}*", Solver()
    specs = [
        f"python {twin.python}.*",
        f"pytorch {twin.pytorch} {build}",
        f"torchvision {twin.torchvision} {build}",
    ]
    solved = solver.solve(specs, ["conda-forge"], "linux-64", {"__glibc": "2.17", "__cuda": twin.cuda})
    records = [record for record in solved if "torch" in record.name]
    write_index(folder, ["linux-64"], [replace(record, channel=str(folder)) for record in records])
    for record, file in zip(records, solver.fetch(records), strict=True):
        (folder / record.subdir / record.file).symlink_to(file)
    return folder


def twin_project(twin, folder):
    """The stock project, with the stack's versions moved to the twin's and its platform to x86."""
    project = stock_project(folder / "project")
    pins = {
        "pytorch_version": twin.pytorch,
        "pytorch_build": f"cuda{twin.cuda.replace('.', '')}*",
        "torchvision_version": twin.torchvision,
        "cuda_compiler_version": twin.cuda,
        "cuda_arch_list": "7.0",
        "cxx11_abi": "1",
    }
    text = (project / "conda_build_config.yaml").read_text()
    for key, value in pins.items():
        text, count = re.subn(
            rf"(?m)^({key}:\n(?:  - .*\n)*?  - )[^#\n]*(# {twin.stack})", rf'\1"{value}" \2', text
        )
        assert count == 1
    (project / "conda_build_config.yaml").write_text(text)
    layout = {"debian": debian_layout, "nvidia": nvidia_layout}[twin.layout]
    config = Document.read(project / "channel/channel.yaml").data
    config["stacks"][twin.stack] |= {
        "platforms": ["linux-64"],
        "recipes": RECIPES,
        "extra_channels": [str(vendor_channel(twin, folder / "vendor"))],
        "cuda_home": str(layout(twin, folder / "cuda")),
    }
    (project / "channel/channel.yaml").write_text(dump_yaml(config))
    return project
