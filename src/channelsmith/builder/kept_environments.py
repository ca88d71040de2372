"""Spares conda-build from making again an environment that an earlier build made.

launcher.py runs this on the engine's own Python, so it imports nothing of ours.
"""

import hashlib
import importlib
import runpy
import shutil
import subprocess
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

KEPT_ENVIRONMENTS = 12


class KeptEnvironments:
    """Keeps a copy of each new environment, made of hard links, for the next build that wants the same."""

    def __init__(self, install: Callable[[str, Sequence[Any]], None], settings: dict[str, Any]) -> None:
        self._install, self._entries = install, runpy.run_path(settings["module"])
        self._folder, self._seals = Path(settings["folder"]), settings["seals"]

    def install(self, prefix: str, records: Sequence[Any]) -> None:
        # The others are new with each build, such as the package that is to be tested.
        known = [each for each in records if each.get("sha256") in self._seals]
        others = [each for each in records if each.get("sha256") not in self._seals]
        needed = {spec.split()[0] for each in known for spec in each.depends}
        if not known or any(each.name in needed for each in others):
            self._install(prefix, records)
            return
        seals = [f"{each.sha256} {self._seals[each.sha256]}" for each in known]
        entry = self._folder / hashlib.sha256("\n".join([prefix, *sorted(seals)]).encode()).hexdigest()[:16]
        if self._restore(entry, Path(prefix)):
            print(f"Reusing an earlier environment of these {len(known)} packages")
        else:
            self._install(prefix, known)
            self._keep(Path(prefix), entry, known)
        if others:
            # conda appends to it, which would change the kept copy too.
            history = Path(prefix, "conda-meta/history")
            Path(shutil.copy(history, history.with_suffix(".own"))).replace(history)
            importlib.import_module("conda.core.prefix_data").PrefixData(prefix).reload()
            self._install(prefix, others)

    def _restore(self, entry: Path, prefix: Path) -> bool:
        """Checks the copy while it is linked, which takes about as long."""
        if not (entry / "stamp").exists():
            return False
        with ThreadPoolExecutor(1) as pool:
            seal = pool.submit(self._entries["intact_seal"], entry)
            if _link_tree(entry / "files", prefix) and seal.result():
                return True
        _empty(prefix)
        return False

    def _keep(self, prefix: Path, entry: Path, records: Sequence[Any]) -> None:
        self._folder.mkdir(exist_ok=True)
        by_use = sorted(self._folder.iterdir(), key=_last_use, reverse=True)
        for old in (entry, *by_use[KEPT_ENVIRONMENTS - 1 :]):
            shutil.rmtree(old, ignore_errors=True)
        entry.mkdir()
        # The cache drops an environment together with any of its packages.
        (entry / "packages").write_text("\n".join(each.sha256 for each in records))
        if _link_tree(prefix, entry / "files"):
            self._entries["seal"](entry)
        else:
            shutil.rmtree(entry)


def _last_use(entry: Path) -> float:
    return max((path.stat().st_mtime for path in entry.glob("stamp")), default=0)


def _link_tree(source: Path, target: Path) -> bool:
    """False on a file system that has no hard links."""
    target.mkdir(parents=True, exist_ok=True)
    return subprocess.run(["cp", "-al", f"{source}/.", target], stderr=subprocess.DEVNULL).returncode == 0


def _empty(folder: Path) -> None:
    shutil.rmtree(folder)
    folder.mkdir()
