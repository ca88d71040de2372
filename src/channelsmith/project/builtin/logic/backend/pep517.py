"""Builds the wheel of the source in the working folder, with its own back end and in this process."""

from __future__ import annotations

import http.client
import importlib
import importlib.machinery
import importlib.util
import os
import runpy
import sys
import tempfile
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

INSTALL_WHEELS = Path(__file__).resolve().parents[2] / "_shared/wheel/install_wheels.py"
# It also lets a setup.py import the modules beside it.
SETUPTOOLS = "setuptools.build_meta:__legacy__"
# These would build in a new temporary folder each time, which the compile cache cannot recognise.
SETTINGS = dict.fromkeys(("scikit_build_core.build", "mesonpy"), {"build-dir": "_build"})  # noqa: RUF024


class ThroughProxy(urllib.request.BaseHandler):
    """Asks offline.py's proxy in plain text, so that it learns the whole address and can serve the file."""

    handler_order = 0

    def https_open(self, request: urllib.request.Request) -> http.client.HTTPResponse:
        connection = http.client.HTTPConnection(os.environ["OFFLINE_PROXY"])
        connection.request(request.get_method(), request.full_url)
        response = connection.getresponse()
        vars(response).update(url=request.full_url, msg=response.reason)
        return response


def pips_tomli() -> Any:
    """pip's TOML parser, without pip. Importing pip makes setuptools swap its distutils in mid-build."""
    pip = importlib.machinery.PathFinder.find_spec("pip")
    if not pip or not pip.origin:
        sys.exit(
            "error: before Python 3.11, pyproject.toml is read with pip. Add it to the host requirements."
        )
    spec = importlib.util.spec_from_file_location(
        "_pips_tomli", Path(pip.origin).parent / "_vendor/tomli/__init__.py"
    )
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def build_system() -> dict[str, Any]:
    if not Path("pyproject.toml").is_file():
        return {}
    toml = importlib.import_module("tomllib") if sys.version_info >= (3, 11) else pips_tomli()
    return dict(toml.loads(Path("pyproject.toml").read_text(encoding="utf-8-sig")).get("build-system", {}))


def load_backend() -> tuple[Any, dict[str, str] | None]:
    """The back end, and the settings for it."""
    declared = build_system()
    name = declared.get("build-backend", SETUPTOOLS)
    module, _, attributes = (SETUPTOOLS if name == "setuptools.build_meta" else name).partition(":")
    sys.path[:0] = [str(Path(folder).resolve()) for folder in declared.get("backend-path", ())]
    try:
        backend = importlib.import_module(module)
    except ModuleNotFoundError as error:
        sys.exit(
            f"error: the source's build back end {name} cannot be loaded: {error}. "
            f"Add it to the recipe's host requirements. The source asks for {declared.get('requires')}."
        )
    for attribute in filter(None, attributes.split(".")):
        backend = getattr(backend, attribute)
    return backend, SETTINGS.get(module)


def build_and_install(check: Callable[[Path], None]) -> None:
    """`check` is given the wheel before it is installed."""
    if "OFFLINE_PROXY" in os.environ:
        urllib.request.install_opener(urllib.request.build_opener(ThroughProxy))
    helpers = Path(os.environ["PREFIX"], "share/torch-compat/build_helpers.py")
    if helpers.exists():
        runpy.run_path(str(helpers), run_name="__main__")
    backend, settings = load_backend()
    with tempfile.TemporaryDirectory() as folder:
        wheel = Path(folder, backend.build_wheel(folder, settings))
        check(wheel)
        runpy.run_path(str(INSTALL_WHEELS))["install"]([wheel])


def require_pure(wheel: Path) -> None:
    if not wheel.stem.endswith("-any"):
        print(f"warning: {wheel.name} is for one platform; compiled code needs channelsmith-build-extension")


if __name__ == "__main__":
    # The source's modules must not be hidden by ours.
    del sys.path[0]
    build_and_install(require_pure)
