"""Where each of a channel's packages stands, and what to do next. `status` and the web page show this."""

import shlex
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from channelsmith.channel.gate import Gate, Objection
from channelsmith.channel.rules import FailedBuild
from channelsmith.package.evidence import Proof, level_of

State = Literal[
    "not-built", "outdated", "build-failed", "built", "staged", "test-failed", "promoted", "yanked"
]


@dataclass(frozen=True)
class PackageStatus:
    state: State
    reason: str
    # The command to run next. None if there is nothing to do.
    next: str | None


@dataclass(frozen=True)
class Commands:
    """Writes commands that can be pasted as they are."""

    # The project's folder and the channel's address, where they are not the default ones.
    project: str | None = None
    channel: str | None = None

    def _line(self, *words: str) -> str:
        return shlex.join(["channelsmith", *(["-C", self.project] if self.project else []), *words])

    def _on_channel(self, option: str, *words: str) -> str:
        return self._line(*words, *([option, self.channel] if self.channel else []))

    def run(self, recipe: str, stack: str | None, platform: str | None) -> str:
        return self._on_channel("--to", "run", *_selection(recipe, stack, platform))

    def smoke(self, recipe: str, stack: str | None, platform: str | None, *options: str) -> str:
        return self._line("smoke", *_selection(recipe, stack, platform), *options)

    def change(self, *words: str) -> str:
        return self._on_channel("--channel", *words)


def _selection(recipe: str, stack: str | None, platform: str | None) -> list[str]:
    for_platform = ["--platform", platform] if platform and platform != "noarch" else []
    return [recipe, *(["--stack", stack] if stack else []), *for_platform]


def failed_build_status(failure: FailedBuild, commands: Commands) -> PackageStatus:
    return PackageStatus(
        "build-failed", failure.reason, commands.run(failure.recipe, failure.stack, failure.platform)
    )


class ChannelStatus:
    """Gives the status of packages, by their "subdir/file"."""

    def __init__(self, gate: Gate, commands: Commands) -> None:
        self._gate = gate
        self._releases = gate.releases
        self._packages = gate.releases.catalog.packages
        self._commands = commands

    @cached_property
    def _waiting(self) -> set[str]:
        """The staged packages that would supersede what users get now."""
        newest = self._releases.newest(path for path, entry in self._packages.items() if not entry.yanked)
        return {path for path in newest if not self._releases.is_released(path)}

    @cached_property
    def _held(self) -> dict[str, Objection]:
        return self._gate.held_back(self._waiting)

    def of(self, path: str) -> PackageStatus:
        if self._packages[path].yanked:
            events = (
                e for e in reversed(self._releases.catalog.log) if e.action == "yank" and path in e.subjects
            )
            how = next((f" by {e.who}{f': {e.reason}' if e.reason else ''}" for e in events), "")
            return PackageStatus(
                "yanked", f"It was yanked{how}.", self._commands.change("yank", "--undo", path)
            )
        if self._releases.is_released(path):
            return self._of_released(path)
        objection = self._objection(path)
        if objection is None:
            return PackageStatus("staged", "It has its evidence, and is not promoted yet.", self._run(path))
        state: State = "test-failed" if objection.cause == "failed" else "staged"
        return PackageStatus(state, f"It {objection.reason}{_details(objection.failure)}.", self._next(path))

    def _objection(self, path: str) -> Objection | None:
        return (self._held if path in self._waiting else self._gate.held_back([path])).get(path)

    def _of_released(self, path: str) -> PackageStatus:
        failures = self._gate.failures(path)
        if ours := [each for each in failures if not self._gate.staleness(path, each)]:
            reason = f"Users still get it, though it failed {ours[0].description}{_details(ours[0])}."
            return PackageStatus("test-failed", reason, self._commands.change("yank", path))
        if failures:
            why = self._gate.staleness(path, failures[0])
            reason = f"Users get it. It failed {failures[0].description}, but {why}."
            return PackageStatus("promoted", reason, self._repeat(path, failures[0]))
        if objection := self._gate.own_objection(path):
            return PackageStatus(
                "promoted", f"Users get it, but it {objection.reason}.", self._test(path, objection)
            )
        level = level_of(self._gate.current(path))
        return PackageStatus("promoted", f"Users get it, and it has the evidence '{level}'.", None)

    def _next(self, path: str) -> str:
        """The step for the package at the end of the chain that this one waits for."""
        seen = {path}
        while (objection := self._objection(path)) and objection.cause == "dependency":
            if objection.other is None or objection.other in seen:
                break
            seen.add(path := objection.other)
        return self._test(path, objection) if objection else self._run(path)

    def _test(self, path: str, objection: Objection) -> str:
        if objection.cause == "failed" and objection.failure:
            return self._repeat(path, objection.failure)
        if objection.needs == "ran-gpu" and objection.cause in ("untested", "stale"):
            return self._bundle(path, "gpu")
        return self._run(path)

    def _repeat(self, path: str, failure: Proof) -> str:
        """Only the same kind of run takes a failure back."""
        device = "gpu" if failure.level == "ran-gpu" else "cpu"
        if failure.runtime == "site":
            return self._bundle(path, device)
        # `run` would take the GPU, if there is one.
        if failure.level == "ran-cpu" and self._releases.required(path) == "ran-gpu":
            return self._commands.smoke(*self._job(path), "--device", device)
        return self._run(path)

    def _job(self, path: str) -> tuple[str, str | None, str]:
        recipe, record = self._releases.recipe(path), self._releases.record(path)
        return recipe.recipe if recipe else record["name"], self._releases.stack(path), record["subdir"]

    def _bundle(self, path: str, device: str) -> str:
        return self._commands.smoke(*self._job(path), "--device", device, "--bundle", "smoke.pyz")

    def _run(self, path: str) -> str:
        if self._releases.recipe(path):
            return self._commands.run(*self._job(path))
        # No project builds it, so only its keeper can vouch for it.
        vouch = ["--override", "REASON"] if self._objection(path) else []
        return self._commands.change("promote", path, *vouch)


def _details(failure: Proof | None) -> str:
    """The first check that failed. Evidence may come from anywhere, so nothing of its shape is trusted."""
    for key, text in (("checks", "name"), ("findings", "id")):
        items = failure.details.get(key) if failure else None
        for item in items if isinstance(items, list) else ():
            if isinstance(item, dict) and (item.get("passed") is False or item.get("severity") == "error"):
                return f" ({str(item.get(text))[:100]})"
    return ""
