"""A project's pins, in the form that `check` judges."""

from pathlib import Path

from channelsmith.conda.platforms import Platform, platform_named
from channelsmith.diagnose.check import Combination
from channelsmith.project import load_project
from channelsmith.project.variants import Pins, pin


def combination_of(pins: Pins, platform: Platform, *, with_cuda: bool = True) -> Combination:
    cuda = pin(pins, "cuda_compiler_version") if with_cuda else None
    return Combination.parse(
        cuda=cuda,
        gcc=pin(pins, "cxx_compiler_version"),
        pytorch=pin(pins, "pytorch_version"),
        python=pin(pins, "python"),
        architectures=(pin(pins, "cuda_arch_list") or "").split() if cuda else (),
        platform=platform.subdir,
        cxx11_abi=pin(pins, "cxx11_abi"),
        pytorch_builder=pin(pins, "pytorch_builder"),
    )


def project_combinations(folder: Path) -> dict[str, Combination]:
    project = load_project(folder)
    return {
        f"{name} {platform.subdir}": combination_of(project.pins(name, platform), platform)
        for name, stack in project.config.stacks.items()
        for platform in map(platform_named, stack.platforms)
    }
