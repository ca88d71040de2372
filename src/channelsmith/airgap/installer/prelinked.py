"""The payload for a platform without conda-standalone: an environment that is linked here already.

It holds a stand-in for its prefix, with lists of the places. The shell can fill those in, so nothing of
the target's has to run, here or there.
"""

import io
import json
import mmap
import os
import re
import tarfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import rattler

from channelsmith.airgap.installer.packages import Package, prefix_limit
from channelsmith.airgap.installer.payload import Payload
from channelsmith.airgap.installer.site_files import STAND_IN, WORK_FOLDER, anonymous
from channelsmith.conda.awaiting import wait_for
from channelsmith.conda.rattler_compat import can_link_for_another_prefix
from channelsmith.conda.solver import to_rattler
from channelsmith.util.errors import ChannelsmithError

# gzip is on every cluster. Higher levels take twice the time, for a few percent.
GZIP_LEVEL = 4
_STRING_WITH_PREFIX = re.compile(re.escape(STAND_IN.encode()) + rb"[^\0]*")


def prelink(packages: Sequence[Package], subdir: str, specs: Sequence[str], folder: Path) -> Payload:
    if not can_link_for_another_prefix():
        raise ChannelsmithError(
            "this py-rattler is too old to make a self-extracting installer",
            "Upgrade it to 0.30, or pass a conda-standalone for the platform with --conda-standalone.",
        )
    limit, decider = prefix_limit(packages) or (len(STAND_IN), "")
    if limit < len(STAND_IN):
        raise ChannelsmithError(f"{decider} has room for a prefix of only {limit} characters")
    for package in packages:
        if script := package.link_script("pre-link"):
            raise ChannelsmithError(
                f"{package.record.file} has {script}, which a self-extracting installer cannot run",
                "Pass a conda-standalone for the platform with --conda-standalone.",
            )
    prefix = folder / "prefix"
    wait_for(
        rattler.install(
            [to_rattler(package.record, package.file.as_uri()) for package in packages],
            prefix,
            cache_dir=folder / "cache",
            platform=rattler.Platform(subdir),
            execute_link_scripts=False,
            show_progress=False,
            alternative_target_prefix=STAND_IN,
        )
    )
    # It tells backup programs to leave the folder out.
    (prefix / "CACHEDIR.TAG").unlink(missing_ok=True)
    texts, binaries = _rewrite_records(prefix, packages)
    (prefix / "conda-meta/history").write_text(
        f"==> 1980-01-02 00:00:00 <==\n# update specs: {list(specs)}\n"
    )
    scripts = list(_post_link_scripts(packages))
    lists = {
        "text-files": texts,
        "binary-strings": [line for path in binaries for line in _binary_strings(prefix, path, limit)],
        "post-link": scripts,
    }
    file = folder / "payload.tar.gz"
    with tarfile.open(file, "w:gz", compresslevel=GZIP_LEVEL) as tar:
        for name, lines in lists.items():
            data = "".join(f"{line}\n" for line in lines).encode()
            member = tarfile.TarInfo(f"{WORK_FOLDER}/{name}")
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
        for path in _leaves(prefix):
            tar.add(path, str(path.relative_to(prefix)), recursive=False, filter=anonymous)
    return Payload("self-extracting", file, 0, {"runs_target_programs": "yes" if scripts else ""})


def _rewrite_records(prefix: Path, packages: Sequence[Package]) -> tuple[list[str], list[str]]:
    """Take this machine's folders out of conda-meta; the text and the binary files that hold the prefix."""
    by_name = {package.record.name: package for package in packages}
    texts: set[str] = set()
    binaries: set[str] = set()
    for file in sorted(prefix.glob("conda-meta/*.json")):
        record = json.loads(file.read_text())
        for key in ("package_tarball_full_path", "extracted_package_dir", "link"):
            record.pop(key, None)
        for entry in record["paths_data"]["paths"]:
            if "prefix_placeholder" in entry or entry["path_type"] == "unix_python_entry_point":
                (binaries if entry.get("file_mode") == "binary" else texts).add(entry["_path"])
                entry.pop("sha256_in_prefix", None)
        file.write_text(json.dumps(record | by_name[record["name"]].conda_record))
    if broken := [path for path in texts | binaries if "\n" in path]:
        raise ChannelsmithError(f"{broken[0]!r} has a line break in its name, and cannot be relocated")

    def files(paths: set[str]) -> list[str]:
        return sorted(path for path in paths if not (prefix / path).is_symlink())

    return files(texts), files(binaries)


def _binary_strings(prefix: Path, path: str, limit: int) -> Iterator[str]:
    """`offset length room path` of each C string with the prefix. Zeros fill the room after its length."""
    if not (prefix / path).stat().st_size:
        return
    with (prefix / path).open("rb") as stream, mmap.mmap(stream.fileno(), 0, prot=mmap.PROT_READ) as data:
        found = [(match.start(), match[0]) for match in _STRING_WITH_PREFIX.finditer(data)]
    for offset, text in found:
        room = len(text) + text.count(STAND_IN.encode()) * (limit - len(STAND_IN))
        yield f"{offset} {len(text)} {room} {path}"


def _post_link_scripts(packages: Sequence[Package]) -> Iterator[str]:
    """`name version number` of each package that has one, after those that it depends on."""
    having = {package.record.name for package in packages if package.link_script("post-link")}
    for record in rattler.PackageRecord.sort_topologically([to_rattler(each.record) for each in packages]):
        if record.name.normalized in having:
            yield f"{record.name.normalized} {record.version} {record.build_number}"


def _leaves(prefix: Path) -> Iterator[Path]:
    """Other folders are left for tar to make, so that they inherit the group of a shared file system."""
    for parent, folders, files in os.walk(prefix):
        folders.sort()
        links = [name for name in folders if Path(parent, name).is_symlink()]
        yield from (Path(parent, name) for name in sorted([*files, *links]))
        if not folders and not files:
            yield Path(parent)
