"""Finds the PyTorch extensions in an environment, and checks that each can load and run there."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from elftools.elf.elffile import ELFFile

from channelsmith.conda.platforms import host_platform
from channelsmith.diagnose.doctor.agreement import unsupported_gpu_findings
from channelsmith.diagnose.doctor.interpreter import Python, Pytorch, load_errors
from channelsmith.diagnose.doctor.machine import Gpu
from channelsmith.diagnose.explain import explain_text
from channelsmith.package.audit.binaries import Binary, read_binary
from channelsmith.util.findings import Finding
from channelsmith.util.findings.catalogue import make_finding

_USES_PYTORCH = re.compile(rb"\0(?:libc10\.so|libtorch\w*\.so|_ZNK?(?:3c10|2at|5torch|6caffe2))")
_PYTORCH_ITSELF = ("torch", "functorch")


@dataclass(frozen=True)
class Extension:
    name: str
    path: Path
    binary: Binary

    @property
    def package(self) -> str:
        return self.name.partition(".")[0]


def editable_folders(python: Python) -> list[Path]:
    """The checkouts that were installed with `pip install -e`. They need not be on sys.path."""
    folders = []
    for entry in python.path:
        for record in Path(entry).glob("*.dist-info/direct_url.json"):
            try:
                origin = json.loads(record.read_bytes())
                if origin["dir_info"]["editable"]:
                    folders.append(Path(unquote(urlsplit(origin["url"]).path)))
            except (OSError, ValueError, LookupError, TypeError):
                continue
    return folders


def installed_extensions(python: Python) -> list[Extension]:
    editable = [root for folder in editable_folders(python) for root in (folder / "src", folder)]
    extensions: dict[Path, Extension] = {}
    for root in [*map(Path, python.path), *editable]:
        for path in libraries_under(root):
            if path.resolve() not in extensions and _uses_pytorch(path):
                name = ".".join([*path.parent.relative_to(root).parts, path.name.partition(".")[0]])
                with path.open("rb") as stream:
                    extensions[path.resolve()] = Extension(name, path, read_binary(str(path), "ELF", stream))
    return list(extensions.values())


def libraries_under(root: Path) -> Iterator[Path]:
    """Shared libraries in the folders that Python could import from `root`."""
    for parent, folders, names in os.walk(root):
        skipped = (*_PYTORCH_ITSELF, "build") if Path(parent) == root else ()
        folders[:] = sorted(name for name in folders if name.isidentifier() and name not in skipped)
        yield from (Path(parent, name) for name in sorted(names) if name.endswith(".so"))


def _uses_pytorch(path: Path) -> bool:
    try:
        with path.open("rb") as stream:
            names = ELFFile(stream).get_section_by_name(".dynstr")
            return bool(names and _USES_PYTORCH.search(names.data()))
    except Exception:
        # pyelftools raises nearly any exception on a damaged file, and we cannot tell if that used PyTorch.
        return False


def extension_findings(
    extensions: list[Extension], python: Python, pytorch: Pytorch, gpus: list[Gpu]
) -> Iterator[Finding]:
    importable = {item.name for item in extensions if _suffix(item) in python.suffixes}
    loadable = []
    for item in extensions:
        if host_platform().elf_machine not in item.binary.machines:
            machines = ", ".join(item.binary.machines)
            yield make_finding(
                "doctor", "extension-for-other-machine", name=item.name, path=item.path, machine=machines
            )
        elif _suffix(item) in python.suffixes or not _suffix(item).startswith(".cpython-"):
            loadable.append(item)
        elif item.name not in importable:
            yield make_finding(
                "doctor", "extension-for-other-python", name=item.name, path=item.path, python=python.version
            )
    errors = load_errors(python, [(str(item.path), item.package) for item in loadable]) if loadable else {}
    for item in loadable:
        if error := errors[str(item.path)]:
            yield _load_failure(item, error, pytorch)
            continue
        yield from unsupported_gpu_findings(
            "extension-lacks-gpu-code", item.name, item.binary.gpu_images, gpus
        )
        runtimes = (re.fullmatch(r"libcudart\.so\.(\d+).*", library) for library in item.binary.needed)
        for major in (match[1] for match in runtimes if match):
            if pytorch.cuda and major != pytorch.cuda.partition(".")[0]:
                yield make_finding(
                    "doctor", "extension-for-other-cuda", name=item.name, major=major, cuda=pytorch.cuda
                )


def _suffix(extension: Extension) -> str:
    return "." + extension.path.name.partition(".")[2]


def _load_failure(extension: Extension, error: str, pytorch: Pytorch) -> Finding:
    log = f"torch {pytorch.version}\n_GLIBCXX_USE_CXX11_ABI: {pytorch.cxx11_abi}\nImportError: {error}\n"
    reasons = explain_text(log).findings
    reason = reasons[0].cause.partition("\n")[0] if reasons else None
    finding = make_finding("doctor", "extension-cannot-load", name=extension.name, error=error, reason=reason)
    return replace(finding, fix=reasons[0].fix) if reasons else finding
