"""Imports an archive into a mirror. Everything is verified in a private folder before users can see it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from filelock import FileLock, Timeout

from channelsmith.airgap.mirror.manifest import Item, Manifest, read_manifest
from channelsmith.airgap.mirror.merging import merge, refuse_clashes
from channelsmith.airgap.mirror.packing import require_free_space
from channelsmith.airgap.mirror.reading import Archive, some
from channelsmith.channel.catalog import Catalog
from channelsmith.channel.companions import companions_of, set_companions
from channelsmith.channel.folder import FolderStore
from channelsmith.channel.store import Change
from channelsmith.conda.mirror_layout import MANIFEST_FILE, PLAIN_FOLDERS, PRIVATE, Mirror
from channelsmith.package.evidence import Evidence, parse_evidence
from channelsmith.util.errors import ChannelsmithError, InputError
from channelsmith.util.files import link_or_copy, replacing, sha256_of
from channelsmith.util.permissions import Permissions, require_writable
from channelsmith.util.progress import log, step

MAX_DOCUMENT_BYTES = 256 * 2**20


@dataclass(frozen=True)
class Imported:
    # The packages that are new on the site, as "channel/subdir/file".
    added: list[str]
    # How many files an interrupted import had already received.
    resumed: int


def import_archive(archive: Archive, folder: Path) -> Imported:
    mirror, manifest = Mirror(folder.absolute()), archive.manifest
    _check_folder(mirror)
    _check_base(mirror, archive)
    with _import_lock(mirror):
        store = _ObjectStore(mirror)
        try:
            store.require_base_files(archive)
            with step(f"Checking the {len(manifest.carried)} files of {archive.first}"):
                resumed = store.receive(archive)
            update = _Update(mirror, manifest, store)
        except ChannelsmithError:
            store.discard_received()
            raise
        store.keep()
        return Imported(update.apply(), resumed)


def _check_folder(mirror: Mirror) -> None:
    root = mirror.root
    if root.exists() and not root.is_dir():
        raise InputError(f"{root} is a file, not a folder")
    if not mirror.private.is_dir() and any(path.name != "lost+found" for path in root.glob("*")):
        raise InputError(f"{root} holds other things, and no mirror", "Name a new or empty folder.")
    for parent, folders, files in os.walk(root):
        for path in (Path(parent, name) for name in (*folders, *files)):
            if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(root.resolve()):
                raise ChannelsmithError(
                    f"{path} is a link that leads out of {root}, and an import writes nowhere else",
                    "Remove the link. The mirror's folder itself may be one.",
                )


def _check_base(mirror: Mirror, archive: Archive) -> None:
    base = archive.manifest.base
    if base and not (mirror.imported / f"{base.id}.json").exists():
        raise ChannelsmithError(
            f"{archive.first} is an update to the export {base}, which was never imported into {mirror.root}",
            f"Import that one first, or export again with --since a copy of the site's {MANIFEST_FILE}.",
        )


@contextmanager
def _import_lock(mirror: Mirror) -> Iterator[None]:
    """Locks the mirror for one import. If a first import is refused, the folders it made are removed."""
    made = [folder for folder in (mirror.private, *mirror.private.parents) if not folder.exists()]
    permissions = Permissions.creating(mirror.root)
    permissions.prepare_lock(mirror.private / "lock")
    lock = FileLock(mirror.private / "lock", timeout=0, mode=permissions.file_mode)
    try:
        lock.acquire()
    except Timeout as error:
        raise ChannelsmithError(f"another import into {mirror.root} is running") from error
    try:
        yield
    except ChannelsmithError:
        if made and not mirror.objects.exists():
            shutil.rmtree(mirror.private)
            for folder in made[1:]:
                with suppress(OSError):
                    folder.rmdir()
        raise
    finally:
        lock.release()


class _ObjectStore:
    """Files by sha256. New ones wait in `incoming`, where an interrupted import finds them again."""

    def __init__(self, mirror: Mirror) -> None:
        self._mirror = mirror
        self._permissions = Permissions.of(mirror.root)
        self._incoming = mirror.private / "incoming"
        self._verified: dict[str, Path] = {}
        self._received: list[Path] = []

    def __getitem__(self, item: Item) -> Path:
        return self._verified[item.sha256]

    def has(self, item: Item) -> bool:
        for path in (self._mirror.objects / item.sha256, self._incoming / item.sha256):
            if item.sha256 not in self._verified and path.is_file() and sha256_of(path) == item.sha256:
                self._verified[item.sha256] = path
        return item.sha256 in self._verified

    def document(self, item: Item) -> bytes:
        if item.size > MAX_DOCUMENT_BYTES:
            raise InputError(f"{item.path} is over the limit of {MAX_DOCUMENT_BYTES // 2**20} MiB")
        return self[item].read_bytes()

    def require_base_files(self, archive: Archive) -> None:
        left_out = [item for item in archive.manifest.items if item.offset is None]
        if lost := [item.path for item in left_out if not self.has(item)]:
            raise ChannelsmithError(
                f"{archive.first} leaves out what its base brought, but {some(lost)} is gone or damaged here",
                "Import the earlier archives again, which restores their files, or export without --since.",
            )

    def receive(self, archive: Archive) -> int:
        wanted = {item.sha256: item.size for item in archive.manifest.carried if not self.has(item)}
        resumed = sum(path.parent == self._incoming for path in self._verified.values())
        require_free_space(self._mirror.root, sum(wanted.values()))

        @contextmanager
        def sink(item: Item) -> Iterator[IO[bytes] | None]:
            if item.sha256 in self._verified:
                yield None
                return
            self._permissions.make_folder(self._incoming)
            self._received.append(path := self._incoming / item.sha256)
            path.unlink(missing_ok=True)
            with path.open("xb") as stream:
                self._permissions.apply(path)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            self._verified[item.sha256] = path

        archive.read(sink)
        return resumed

    def discard_received(self) -> None:
        for path in self._received:
            path.unlink(missing_ok=True)
        with suppress(OSError):
            self._incoming.rmdir()

    def keep(self) -> None:
        self._permissions.make_folder(self._mirror.objects)
        for sha256, path in self._verified.items():
            if path.parent == self._incoming:
                self._verified[sha256] = path.replace(self._mirror.objects / sha256)
        shutil.rmtree(self._incoming, ignore_errors=True)


class _Update:
    """The changes that an import will make. The constructor runs the last checks and changes nothing."""

    def __init__(self, mirror: Mirror, manifest: Manifest, store: _ObjectStore) -> None:
        self._mirror, self._manifest, self._store = mirror, manifest, store
        earlier = sorted(map(read_manifest, mirror.imported.glob("*.json")), key=lambda m: m.export.created)
        if earlier and earlier[-1].channels[0] != manifest.channels[0]:
            raise ChannelsmithError(
                f"{mirror.root} mirrors {earlier[-1].channels[0]}, and this archive {manifest.channels[0]}",
                "Import it into another folder.",
            )
        self._newer = [other for other in earlier if other.export.created > manifest.export.created]
        self._catalogs = {item.channel: self._catalog(item) for item in manifest.of_kind("catalog")}
        self._evidence: list[tuple[str, Evidence]] = [
            (item.channel, parse_evidence(store.document(item), item.path, Path(item.path).stem))
            for item in manifest.of_kind("evidence")
        ]
        for item in manifest.of_kind("package"):
            entry = self._catalogs[item.channel].packages.get(item.key)
            if entry is None or entry.sha256 != item.sha256 or not entry.labels:
                raise InputError(f"the archive holds {item.path}, but its catalog does not list those bytes")
        for name, catalog in self._catalogs.items():
            channel = FolderStore(mirror.root / name)
            refuse_clashes(channel, channel.find_catalog() or Catalog(), catalog, self._packages(name))
        targets = {mirror.root / item.path for item in manifest.items if item.kind != "package"}
        for folder in sorted({mirror.root, mirror.imported, *(target.parent for target in targets)}):
            require_writable(folder)

    def _catalog(self, item: Item) -> Catalog:
        """The archive's catalog, overridden by those of later exports so that it cannot undo a yank."""
        catalog = Catalog.from_bytes(self._store.document(item), item.path)
        for later in (other for newer in self._newer for other in newer.items if other.path == item.path):
            if self._store.has(later):
                known = Catalog.from_bytes(self._store.document(later), later.path)
                catalog = replace(known, packages=catalog.packages | known.packages)
        return catalog

    def _packages(self, channel: str) -> dict[str, Path]:
        items = self._manifest.of_kind("package")
        return {item.key: self._store[item] for item in items if item.channel == channel}

    def apply(self) -> list[str]:
        """Applies the import, and returns the new packages. It is safe to repeat.

        Our channel is updated last, so its packages never appear before their dependencies.
        """
        root, manifest = self._mirror.root, self._manifest
        ours, *others = manifest.channels
        permissions = Permissions.of(root)
        for name in manifest.channels:
            permissions.make_folder(root / name)
        if self._newer:
            log.warning("a later export was imported before, so this one only fills in what is missing")
        superseded = {item.path for newer in self._newer for item in newer.items}
        for item in manifest.of_kind("plain"):
            target, source = root / item.path, self._store[item]
            if not target.exists() or not (item.path in superseded or target.samefile(source)):
                permissions.make_folder(target.parent)
                with replacing(target) as scratch:
                    link_or_copy(source, scratch)
                    permissions.apply(scratch)
        for name, evidence in self._evidence:
            FolderStore(root / name).merge_evidence(evidence)
        added = [path for name in others for path in self._merge(name)]
        known = companions_of(root / ours)
        # A channel that a stack adds outranks conda-forge, whichever export brought it.
        names = sorted(dict.fromkeys([*(known or ()), *others]), key=lambda name: name == "conda-forge")
        if names != known:
            set_companions(root / ours, names)
        added += self._merge(ours)
        permissions.write(self._mirror.imported / f"{manifest.export.id}.json", manifest.to_bytes())
        if not self._newer:
            permissions.write(root / MANIFEST_FILE, manifest.to_bytes())
        for place in ("", *(f"{folder}/**/" for folder in (PRIVATE, *PLAIN_FOLDERS))):
            for scratch in root.glob(f"{place}.*.partial"):
                scratch.unlink()
        return added

    def _merge(self, name: str) -> list[str]:
        channel, added = FolderStore(self._mirror.root / name), list[str]()
        reason = f"export {self._manifest.export}"

        def edit(change: Change) -> None:
            added[:] = merge(channel, change, self._catalogs[name], self._packages(name), reason)

        channel.change(edit)
        return [f"{name}/{path}" for path in added]
