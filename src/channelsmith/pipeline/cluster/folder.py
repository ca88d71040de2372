"""A remote task's folder in the worker's cache. The agent and the task communicate through its files."""

from dataclasses import dataclass
from pathlib import Path

from channelsmith.util.cache import cache_dir


def task_folders() -> Path:
    return cache_dir("cluster", "tasks")


@dataclass(frozen=True)
class TaskFolder:
    root: Path

    @classmethod
    def named(cls, name: str) -> "TaskFolder":
        return cls(task_folders() / name)

    @property
    def request(self) -> Path:
        return self.root / "request.json"

    @property
    def outcome(self) -> Path:
        return self.root / "outcome.json"

    @property
    def progress(self) -> Path:
        return self.root / "progress.log"

    @property
    def lease(self) -> Path:
        """Rewritten each time the client polls. The task stops if it is deleted, or no longer changes."""
        return self.root / "lease"

    @property
    def running(self) -> Path:
        """The task holds a lock on this file while it runs."""
        return self.root / "running.lock"

    @property
    def project(self) -> Path:
        return self.root / "project"

    @property
    def output(self) -> Path:
        """The package that a build made."""
        return self.root / "output"

    def blob(self, sha256: str) -> Path:
        return self.root / "blobs" / sha256
