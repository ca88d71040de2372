"""The folder, in a worker's cache, through which the agent and one errand talk."""

from dataclasses import dataclass
from pathlib import Path

from channelsmith.util.cache import cache_dir

ORDER_FORMAT = 1


def errand_folders() -> Path:
    return cache_dir("cluster", "errands")


@dataclass(frozen=True)
class TaskFolder:
    root: Path

    @classmethod
    def named(cls, name: str) -> "TaskFolder":
        return cls(errand_folders() / name)

    @property
    def order(self) -> Path:
        return self.root / "order.json"

    @property
    def result(self) -> Path:
        return self.root / "result.json"

    @property
    def progress(self) -> Path:
        return self.root / "progress.log"

    @property
    def lease(self) -> Path:
        """Rewritten each time the project's machine asks for news. The errand stops if that ends."""
        return self.root / "lease"

    @property
    def running(self) -> Path:
        """The errand holds a lock on this for as long as it lives."""
        return self.root / "running.lock"

    @property
    def project(self) -> Path:
        return self.root / "project"

    @property
    def output(self) -> Path:
        return self.root / "output"

    def parcel(self, sha256: str) -> Path:
        return self.root / "parcels" / sha256
