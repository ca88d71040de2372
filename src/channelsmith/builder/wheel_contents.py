"""Where each file of some wheels goes in a conda package, by the rules of the wheel format."""

import base64
import csv
import io
import os
import posixpath
import re
import stat
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import PathDistribution
from pathlib import Path
from typing import IO

from channelsmith.builder.engine_marks import entry_point_script
from channelsmith.builder.normalise import NEUTRAL_PREFIX
from channelsmith.conda import archive
from channelsmith.util.errors import InputError

CXX_RUNTIME = ("libstdc++.so.6", "libgcc_s.so.1")
_LICENCE_NAMES = ("license", "licence", "copying", "notice")
_SHARED_OBJECT = re.compile(r"\.so(\.\d+)*$")
_PYTHON_LINE = re.compile(rb"#!python[^\n]*")


@dataclass(frozen=True)
class File:
    """Either a member of a wheel, or bytes that were made for the package."""

    content: tuple[zipfile.ZipFile, zipfile.ZipInfo] | bytes
    is_executable: bool = False
    # Whether it names the environment's folder, which conda fills in.
    has_prefix: bool = False

    @property
    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content[1].file_size

    def open(self) -> IO[bytes]:
        if isinstance(self.content, bytes):
            return io.BytesIO(self.content)
        return self.content[0].open(self.content[1])

    def read(self, size: int = -1) -> bytes:
        with self.open() as stream:
            return stream.read(size)


class WheelContents:
    """The files of one package, by their path in it. Of two wheels with the same file, the later wins."""

    def __init__(self, site_packages: str) -> None:
        self.site_packages = site_packages
        self.files: dict[str, File] = {}
        self.licences: dict[str, bytes] = {}
        # For each wheel's RECORD, the files that it lists.
        self.records: dict[str, list[str]] = {}

    def add(self, wheel: zipfile.ZipFile) -> None:
        path, members = Path(str(wheel.filename)), [each for each in wheel.infolist() if not each.is_dir()]
        if (
            len(members) > archive.MAX_MEMBERS
            or sum(m.file_size for m in members) > archive.MAX_UNPACKED_BYTES
        ):
            limits = f"{archive.MAX_MEMBERS:,} files or {archive.MAX_UNPACKED_BYTES // 2**30} GiB"
            raise InputError(f"{path.name} unpacks to more than the limit of {limits}")
        found = {top for m in members if (top := m.filename.partition("/")[0]).endswith(".dist-info")}
        if len(found) != 1:
            raise InputError(f"{path.name} is no wheel: it has {len(found)} .dist-info folders, and not one")
        metadata = found.pop()
        own = dict(self._placed(wheel, member, metadata) for member in members)
        for each in PathDistribution(zipfile.Path(wheel, f"{metadata}/")).entry_points:
            if each.group in ("console_scripts", "gui_scripts"):
                if not (each.pattern.match(each.value) and each.attr) or "/" in each.name:
                    raise InputError(
                        f"{path.name} has the script '{each.name} = {each.value}', which is invalid"
                    )
                script = entry_point_script(NEUTRAL_PREFIX, each.module, each.attr)
                own[f"bin/{each.name}"] = File(script, is_executable=True, has_prefix=True)
        folder = f"{self.site_packages}/{metadata}"
        own |= {f"{folder}/INSTALLER": File(b"conda"), f"{folder}/REQUESTED": File(b"")}
        own = {name: file for name, file in own.items() if "/__pycache__/" not in name}
        own.pop(f"{folder}/RECORD", None)
        for name in sorted(own):
            if name.startswith(f"{folder}/") and posixpath.basename(name).lower().startswith(_LICENCE_NAMES):
                inside = name.removeprefix(f"{folder}/").removeprefix("licenses/").replace("/", "-")
                self.licences[f"{metadata.removesuffix('.dist-info')}-{inside}"] = own[name].read()
        self.records[f"{folder}/RECORD"] = list(own)
        self.files |= own

    def _placed(self, wheel: zipfile.ZipFile, member: zipfile.ZipInfo, metadata: str) -> tuple[str, File]:
        mode, (top, *parts) = member.external_attr >> 16, posixpath.normpath(member.filename).split("/")
        file = File((wheel, member), is_executable=stat.S_ISREG(mode) and bool(mode & 0o111))
        folders = {
            **dict.fromkeys(("purelib", "platlib"), self.site_packages),
            **{"scripts": "bin", "data": ""},
            "headers": f"include/{self.site_packages.split('/')[1]}/{metadata.partition('-')[0]}",
        }
        scheme, *parts = parts if top.endswith(".data") and parts else ["purelib", top, *parts]
        name = posixpath.join(folders.get(scheme, ""), *parts)
        if (
            top in ("", "..")
            or scheme not in folders
            or not parts
            or name.startswith(("info/", "conda-meta/"))
        ):
            raise InputError(
                f"{Path(str(wheel.filename)).name} holds {member.filename!r}, which has no place"
            )
        if scheme == "scripts" and _PYTHON_LINE.match(file.read(8)):
            script = _PYTHON_LINE.sub(f"#!{NEUTRAL_PREFIX}/bin/python".encode(), file.read(), count=1)
            return name, File(script, is_executable=True, has_prefix=True)
        return name, File(file.content, file.is_executable or scheme == "scripts")

    def cxx_runtime_links(self) -> dict[str, str]:
        """What `channelsmith-link-wheels cxx-runtime` adds: each link, and where it leads."""
        libraries = (name for name in self.files if name.startswith(self.site_packages))
        folders = {posixpath.dirname(name) for name in libraries if _SHARED_OBJECT.search(name)}
        return {
            f"{folder}/{name}": posixpath.relpath(f"/lib/{name}", f"/{folder}")
            for folder in folders
            for name in CXX_RUNTIME
            if folder.endswith(("/lib", ".libs")) and f"{folder}/{name}" not in self.files
        }

    def record(self, name: str, hashes: Mapping[str, str]) -> bytes:
        """The RECORD by which pip knows a wheel's files. `hashes` has each file's sha256."""
        rows: list[tuple[str, str, int | str]] = []
        for each in sorted([*self.records[name], name]):
            path = posixpath.relpath(f"/{each}", f"/{self.site_packages}")
            if each == name or self.files[each].has_prefix:
                rows.append((path, "", ""))
            else:
                digest = base64.urlsafe_b64encode(bytes.fromhex(hashes[each])).rstrip(b"=").decode()
                rows.append((path, f"sha256={digest}", self.files[each].size))
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
        return os.fsencode(text.getvalue())
