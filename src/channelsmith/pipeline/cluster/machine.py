"""What a worker's machine is, and what a piece of work asks of one."""

from dataclasses import dataclass

from packaging.version import Version

from channelsmith.diagnose.doctor.agreement import runs_on
from channelsmith.package.audit.gpu_code import images_named


@dataclass(frozen=True)
class Machine:
    python: str
    platform: str
    glibc: str
    cores: int
    memory: int
    # How many jobs it takes at once.
    slots: int
    # The first GPU's compute capability, and the newest CUDA that its driver runs; empty without a GPU.
    gpu: str = ""
    cuda: str = ""


@dataclass(frozen=True)
class WorkerRequirements:
    platform: str
    glibc: str = "0"
    gpu: bool = False
    # Each package's TORCH_CUDA_ARCH_LIST; an empty one fits any GPU.
    gpu_architectures: tuple[tuple[str, ...], ...] = ()
    cuda: str = "0"

    def objection(self, machine: Machine) -> str:
        """Why the machine will not do; empty if it will."""
        if machine.platform != self.platform:
            return f"it is {machine.platform}"
        if Version(machine.glibc) < Version(self.glibc):
            return f"its glibc {machine.glibc} is older than {self.glibc}"
        if not self.gpu:
            return ""
        if not machine.gpu:
            return "it has no GPU"
        # A driver runs every CUDA of its own major version.
        if Version(machine.cuda).major < Version(self.cuda).major:
            return f"its driver runs CUDA up to {machine.cuda}, not {self.cuda}"
        for listed in filter(None, self.gpu_architectures):
            if not any(runs_on(image, Version(machine.gpu).release) for image in images_named(listed)):
                return f"its GPU is sm {machine.gpu}, and the code is for {' '.join(listed)}"
        return ""

    def __str__(self) -> str:
        return f"a {self.platform} worker{' with a GPU' if self.gpu else ''}"
