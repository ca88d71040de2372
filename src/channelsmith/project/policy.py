"""What a project demands of a package before its users may see it."""

from dataclasses import dataclass
from pathlib import Path

from channelsmith.package.build_string import ANY_STACK, BuildString
from channelsmith.package.evidence import DEFAULT_EVIDENCE, Level
from channelsmith.project import CONFIG_FILE, Project, load_project
from channelsmith.project.stock import stock_folder


@dataclass(frozen=True)
class Policy:
    """The rules by which `promote` judges a package, given its name and build string."""

    project: Project

    def stack_of(self, name: str, build: str) -> str | None:
        stack = BuildString.parse(build).stack
        return stack if stack in self.project.config.stacks else None

    def required_evidence(self, name: str, build: str) -> Level:
        config = self.project.config
        if name in (*config.support, f"{config.name}-stack", f"{config.name}-devel"):
            return "audited"
        stack = self.stack_of(name, build)
        # A built-in recipe has no ops to run, and the user should not have to list it.
        if (stack or BuildString.parse(build).stack == ANY_STACK) and self.project.is_builtin(name):
            return "audited"
        return config.stacks[stack].evidence if stack else DEFAULT_EVIDENCE

    def label_of(self, name: str, build: str) -> str | None:
        stack = self.stack_of(name, build)
        return self.project.config.stacks[stack].label if stack else None

    def dependency_channels(self, name: str, build: str) -> list[str]:
        return self.project.dependency_channels(self.stack_of(name, build) or "")


def load_policy(project_folder: Path) -> Policy:
    """The policy of the project in that folder; where there is none, the stock project's."""
    return Policy(load_project(project_folder if (project_folder / CONFIG_FILE).exists() else stock_folder()))
