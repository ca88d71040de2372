"""Makes the payload of a self-extracting installer, for platforms without conda-standalone.

The environment is linked here with a placeholder prefix, and packed with lists of where that occurs. The
shell replaces it at the site, so no program for the target platform has to run.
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
from channelsmith.airgap.installer.site_files import PLACEHOLDER, WORK_FOLDER, without_owner
from channelsmith.conda.awaiting import wait_for
from channelsmith.conda.rattler_compat import can_link_for_another_prefix, rattler_subdir
from channelsmith.conda.solver import to_rattler
from channelsmith.util.errors import ChannelsmithError

# gzip is on every cluster. Higher levels take twice the time, for a few percent.
GZIP_LEVEL = 4
_STRING_WITH_PREFIX = re.compile(re.escape(PLACEHOLDER.encode()) + rb"[^\0]*")


def prelink(packages: Sequence[Package], subdir: str, specs: Sequence[str], folder: Path) -> Payload:
    if not can_link_for_another_prefix():
        raise ChannelsmithError(
            "this py-rattler is too old to make a self-extracting installer",
            "Upgrade it to 0.26 or later, or pass the platform's conda-standalone with --conda-standalone.",
        )
    limit, limited_by = prefix_limit(packages) or (len(PLACEHOLDER), "")
    if limit < len(PLACEHOLDER):
        raise ChannelsmithError(f"{limited_by} has room for a prefix of only {limit} characters")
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
            platform=rattler_subdir(subdir),
            execute_link_scripts=False,
            show_progress=False,
            alternative_target_prefix=PLACEHOLDER,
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
            tar.add(path, str(path.relative_to(prefix)), recursive=False, filter=without_owner)
    return Payload("self-extracting", file, 0, {"runs_target_programs": "yes" if scripts else ""})


def _rewrite_records(prefix: Path, packages: Sequence[Package]) -> tuple[list[str], list[str]]:
    """Removes this machine's folders from conda-meta. Returns the text and binary files with the prefix."""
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
        room = len(text) + text.count(PLACEHOLDER.encode()) * (limit - len(PLACEHOLDER))
        yield f"{offset} {len(text)} {room} {path}"


def _post_link_scripts(packages: Sequence[Package]) -> Iterator[str]:
    """`name version number` of each package with a post-link script, in dependency order."""
    with_script = {package.record.name for package in packages if package.link_script("post-link")}
    for record in rattler.PackageRecord.sort_topologically([to_rattler(each.record) for each in packages]):
        if record.name.normalized in with_script:
            yield f"{record.name.normalized} {record.version} {record.build_number}"


def _leaves(prefix: Path) -> Iterator[Path]:
    """Files, links and empty folders. tar creates the other folders, so they inherit the site's group."""
    for parent, folders, files in os.walk(prefix):
        folders.sort()
        links = [name for name in folders if Path(parent, name).is_symlink()]
        yield from (Path(parent, name) for name in sorted([*files, *links]))
        if not folders and not files:
            yield Path(parent)
