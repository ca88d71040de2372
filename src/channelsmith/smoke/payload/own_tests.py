"""Runs a package's own tests, its pytest suite and its recipe's commands, and gathers what they showed."""

from __future__ import annotations

import json
import os
import re
import runpy
import shlex
import shutil
import signal
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable, Collection, cast

if TYPE_CHECKING:
    from channelsmith.smoke.manifest import RunnerRequest
    from channelsmith.smoke.result import CheckResult, SuiteCounts

HERE = Path(__file__).resolve().parent
# What each Python of the tests imports, under a name that hides none of the suite's own modules.
OBSERVING = ("observer.py", "compiled_calls.py", "kernels.py", "suite_plugin.py")
COMMANDS_SECONDS = 1800
MOST_FAILURES = 100
# pytest's exit statuses: all passed, some failed, and nothing to run.
PYTEST_RAN = (0, 1, 5)


@dataclass
class Observed:
    failures: list[CheckResult] = field(default_factory=list)
    counts: SuiteCounts | None = None
    # The names of those that passed, as checks.
    passed: list[str] = field(default_factory=list)
    was_called: bool = False
    launched: set[str] = field(default_factory=set)
    calls_unseen: str = ""
    launches_unseen: str = ""
    commonest_skip: str = ""

    def fail(self, name: str, error: str) -> None:
        self.failures.append({"name": name, "passed": False, "max_error": None, "error": error})


def machine_code(prefix: Path, files: Collection[str]) -> list[Path]:
    def is_elf(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(4) == b"\x7fELF"

    paths = (prefix / name for name in files if not name.endswith((".py", ".pyc", ".h")))
    return [path for path in paths if path.is_file() and not path.is_symlink() and is_elf(path)]


def emulated_programs(prefix: Path, launcher: list[str]) -> dict[str, list[str]]:
    """How to start each program of an environment that is for another processor."""
    commands = {}
    for path in filter(Path.is_file, prefix.glob("bin/*")):
        with path.open("rb") as file:
            head = file.read(1024)
        if head.startswith(b"\x7fELF"):
            commands[path.name] = [*launcher, str(path)]
        # With a long prefix, conda starts a script's Python from its second line.
        elif re.match(rb"#!(.*python|/bin/sh\n'''exec' .*python)", head):
            commands[path.name] = [*launcher, str(prefix / "bin" / "python"), str(path)]
    return commands


def top_modules(files: Collection[str]) -> list[str]:
    found = (re.search(r"site-packages/(\w+)(?:/.*)?(?:\.py|\.so|\.[\w-]+\.so)$", name) for name in files)
    return sorted({match[1] for match in found if match} - {"test", "tests", "__pycache__"})


def without_network(env: dict[str, str]) -> Callable[[], object] | None:
    """What cuts a new process off, so that a suite gives the same result at a site with no internet."""
    namespace = runpy.run_path(str(HERE / "net_namespace.py"))
    reason = namespace["why_not_allowed"]()
    if reason:
        print(f"The suite can reach the network, as this machine allows no user namespace ({reason})")
        return None
    for name in [name for name in env if name.lower().endswith("_proxy")]:
        del env[name]
    return cast("Callable[[], object]", namespace["cut_network"])


class OwnTests:
    """Works in the current folder, which is empty."""

    def __init__(self, request: RunnerRequest, files: Collection[str]) -> None:
        self._request, self._package = request, request["package"]
        self._prefix = Path(request["prefix"]).resolve()
        self._code = machine_code(self._prefix, files)
        self._modules = top_modules(files)
        self._site_packages = sorted(
            {each.resolve() for each in self._prefix.glob("lib/python*/site-packages")}
        )
        self._python = [*request["launcher"], sys.executable]
        self._emulated = emulated_programs(self._prefix, request["launcher"]) if request["launcher"] else {}
        self._tools, self._work = Path("tools").resolve(), Path("work").resolve()
        self.observed = Observed()

    def run(self) -> Observed:
        suite, commands = self._package.get("suite"), self._package.get("commands")
        if not (suite or commands):
            return self.observed
        copied = HERE / "suites" / self._package["name"]
        if copied.exists():
            # Copied, as tests write beside themselves and an installed self-test is read-only.
            shutil.copytree(copied, self._work)
        self._work.mkdir(exist_ok=True)
        env = self._prepare()
        if commands:
            self._run_commands(commands, env)
        if suite:
            targets = [self._installed_or_copied(each) for each in suite["tests"]]
            options = ["-p", "channelsmith_smoke.suite_plugin", "-p", "no:cacheprovider", "-o", "addopts="]
            options += ["-q", "--tb=short", "--disable-warnings", "--continue-on-collection-errors"]
            command = [*self._python, "-m", "pytest", *options, *suite["arguments"], *targets]
            before = None if suite["network"] else without_network(env)
            error = self._call(command, env, 60 * suite["minutes"], PYTEST_RAN, before)
        self._read_events()
        if suite and error and not self.observed.failures:
            self.observed.fail("test suite", f"pytest {error}")
        return self.observed

    def _installed_or_copied(self, target: str) -> str:
        """Tests inside a package may import their neighbours by relative names, which only works in there."""
        inside = re.sub("^src/", "", target)
        for folder in self._site_packages if inside.partition("/")[0] in self._modules else ():
            if (folder / inside.partition("::")[0]).exists():
                return str(folder / inside)
        return target

    def _prepare(self) -> dict[str, str]:
        request, tools = self._request, self._tools
        for folder in ("events", "bin", "path/channelsmith_smoke"):
            (tools / folder).mkdir(parents=True)
        for name in OBSERVING:
            shutil.copyfile(HERE / name, tools / "path/channelsmith_smoke" / name)
        (tools / "path/sitecustomize.py").write_text(
            "from channelsmith_smoke import observer\nobserver.start()\n"
        )
        pythons = {"python": self._python, "python3": self._python, "pytest": [*self._python, "-m", "pytest"]}
        for name, command in {**self._emulated, **pythons}.items():
            words = " ".join(map(shlex.quote, command))
            (tools / "bin" / name).write_text(f'#!/bin/sh\nexec {words} "$@"\n')
            (tools / "bin" / name).chmod(0o755)
        site_packages = list(map(str, self._site_packages))
        settings = {
            "events": str(tools / "events"),
            "libraries": [str(path) for path in self._code if ".so" in path.name],
            "kernels": self._package.get("kernels", []) if request["device"] == "gpu" else [],
            "modules": self._modules,
            "site_packages": site_packages,
            "roots": [str(self._work), *site_packages],
            "support": [str(HERE / "support")],
            "suite": self._package.get("suite"),
            "device": request["device"],
            # A bundle or a self-test, where nothing can be installed for the tests.
            "is_elsewhere": (HERE / "manifest.json").exists(),
        }
        (tools / "settings.json").write_text(json.dumps(settings))
        path = [str(tools / "path"), *(site_packages if request["runtime"] == "site" else ())]
        env = {
            **os.environ,
            "CHANNELSMITH_OBSERVE": str(tools / "settings.json"),
            "PYTHONPATH": os.pathsep.join(filter(None, [*path, os.environ.get("PYTHONPATH")])),
            "PYTHONDONTWRITEBYTECODE": "1",
            "PATH": os.pathsep.join([str(tools / "bin"), str(self._prefix / "bin"), os.environ["PATH"]]),
        }
        if request["runtime"] == "installed":
            env["PYTHONNOUSERSITE"] = "1"
        if request["device"] == "cpu":
            env["CUDA_VISIBLE_DEVICES"] = ""
        return env

    def _run_commands(self, script: str, env: dict[str, str]) -> None:
        name, version, _ = self._package["file"].rsplit("-", 2)
        env = {
            **env,
            **{"PREFIX": str(self._prefix), "PYTHON": str(self._tools / "bin/python"), "SHLIB_EXT": ".so"},
            **{"SRC_DIR": str(self._work), "RECIPE_DIR": str(self._work), "CPU_COUNT": "1"},
            **{"PKG_NAME": name, "PKG_VERSION": version, "PY_VER": "{}.{}".format(*sys.version_info)},
            "SP_DIR": str(next(iter(self._site_packages), "")),
        }
        programs = {path.name for path in self._code if ".so" not in path.name}
        if programs:
            # The dynamic loader then names each program that it starts.
            env.update(LD_DEBUG="libs", LD_DEBUG_OUTPUT=str(self._tools / "loader"))
        activate = 'for hook in "$PREFIX"/etc/conda/activate.d/*.sh; do [ ! -f "$hook" ] || . "$hook"; done'
        # bash looks for a function before a file, even under a name such as $PREFIX/bin/tool.
        by_path = "".join(
            f'{path}() {{ {shlex.quote(str(self._tools / "bin" / path.name))} "$@"; }}\n'
            for path in (self._prefix / "bin" / name for name in self._emulated)
            if shlex.quote(str(path)) == str(path) and "=" not in str(path)
        )
        (self._tools / "commands.sh").write_text(f"{by_path}{activate}\nset -ex\n{script}\n")
        error = self._call(["bash", str(self._tools / "commands.sh")], env, COMMANDS_SECONDS, (0,))
        if error:
            self.observed.fail("test commands", f"they {error}")
            return
        self.observed.passed.append("test commands")
        for log in self._tools.glob("loader.*"):
            started = re.findall(r"transferring control: (.+)", log.read_text(errors="replace"))
            self.observed.was_called |= any(Path(each).name in programs for each in started)

    def _call(
        self,
        command: list[str],
        env: dict[str, str],
        seconds: float,
        fine: Collection[int],
        before: Callable[[], object] | None = None,
    ) -> str:
        """Runs it, and says what went wrong, if anything."""
        sys.stdout.flush()
        with subprocess.Popen(
            command, cwd=self._work, env=env, stdin=subprocess.DEVNULL, preexec_fn=before
        ) as process:
            try:
                status = process.wait(seconds)
            except subprocess.TimeoutExpired:
                process.send_signal(signal.SIGINT)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(10)
                process.kill()
                self.observed.fail("time limit", f"the tests did not end in {seconds / 60:g} minutes")
                return "did not end in time"
        return "" if status in fine else f"ended with exit status {status}"

    def _read_events(self) -> None:
        observed = self.observed
        tests: dict[str, dict[str, Any]] = {}
        for file in sorted((self._tools / "events").iterdir()):
            for event in map(json.loads, file.read_text().splitlines()):
                observed.was_called |= event.get("called", False)
                observed.launched.update(event.get("launched", ()))
                observed.calls_unseen = event.get("calls_unseen", observed.calls_unseen)
                observed.launches_unseen = event.get("launches_unseen", observed.launches_unseen)
                if "test" in event:
                    tests[event["test"]] = event
        if not self._package.get("suite"):
            return
        counts = Counter(event["outcome"] for event in tests.values())
        observed.counts = {
            "passed": counts["passed"],
            "failed": counts["failed"],
            "skipped": counts["skipped"],
            "known_failures": counts["known_failures"],
        }
        for event in [each for each in tests.values() if each["outcome"] == "failed"][:MOST_FAILURES]:
            observed.fail(event["test"], event["reason"])
        skips = Counter(event["reason"] for event in tests.values() if event["outcome"] == "skipped")
        observed.commonest_skip = skips.most_common(1)[0][0][:200] if skips else ""
        if counts["passed"] and not counts["failed"]:
            observed.passed.append("test suite")
