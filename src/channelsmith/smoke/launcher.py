"""Start conda, and let it link from our store the packages that are unpacked there already.

Usage: launcher.py STORE_ENTRY_MODULE STORE SERVER PIPE ARGUMENT...

This runs on conda's own Python, and so imports nothing of ours. It uses only conda's interface for plugins.
"""

import hashlib
import importlib
import json
import os
import runpy
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

plugins, context = (importlib.import_module(f"conda.{name}") for name in ("plugins", "base.context"))


class StoreLinks:
    def __init__(self, module: str, store: str, server: str, pipe: str) -> None:
        self._entries, self._store, self._server = runpy.run_path(module), Path(store), server
        self._pipe = Path(pipe)

    @plugins.hookimpl  # type: ignore[untyped-decorator]
    def conda_post_solves(self) -> Iterator[Any]:
        yield importlib.import_module("conda.plugins.types").CondaPostSolve("channelsmith-store", self._show)

    def _show(self, index_name: str, unlinked: Sequence[Any], linked: Sequence[Any]) -> None:
        self._wait_for_the_store(linked)
        pkgs_dir = Path(context.context.pkgs_dirs[0])
        for record in linked:
            entry = self._store / (record.get("sha256") or "unknown")
            folder = pkgs_dir / f"{record.name}-{record.version}-{record.build}"
            if not folder.exists() and self._entries["intact_seal"](entry) and self._is_delivered(record):
                self._entries["show_to_conda"](entry, folder, record.dump())
        importlib.import_module("conda.api").PackageCacheData(str(pkgs_dir)).reload()

    def _wait_for_the_store(self, linked: Sequence[Any]) -> None:
        """Only now is it known what the test needs. store_requests.py makes room for it, and unpacks it."""
        keys = ("subdir", "fn", "size", "sha256")
        records = [{key: each.get(key) for key in keys} for each in linked if each.get("sha256")]
        self._pipe.with_suffix(".json").write_text(json.dumps(records))
        os.write(1, b"\nWaiting for the package store\n")
        self._pipe.read_bytes()

    def _is_delivered(self, record: Any) -> bool:
        """The test has to show that our own server delivers the file. If not, conda will say why."""
        if not record.url.startswith(self._server):
            return True
        session = importlib.import_module("conda.gateways.connection.session").get_session(record.url)
        digest = hashlib.sha256()
        try:
            with session.get(record.url, stream=True, timeout=60) as response:
                for chunk in response.iter_content(2**20):
                    digest.update(chunk)
        except OSError:
            return False
        return bool(digest.hexdigest() == record.sha256)


def main() -> None:
    context.context.plugin_manager.register(StoreLinks(*sys.argv[1:5]))
    del sys.argv[1:5]
    sys.exit(importlib.import_module("conda.cli.main").main())


if __name__ == "__main__":
    main()
