"""Publishes packages to a channel, all or none. A published file is never overwritten."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from channelsmith.channel.address import open_store
from channelsmith.channel.catalog import Catalog, Entry
from channelsmith.channel.folder import FolderStore
from channelsmith.channel.hashing import cached_sha256
from channelsmith.channel.inspection import check_file_name, check_folder, inspect_package
from channelsmith.channel.layout import channel_of_label, enclosing_channel, key_of, merged_label
from channelsmith.channel.store import Change, Placement, Store
from channelsmith.package.evidence import Evidence, EvidenceStore
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.findings import described, errors_in
from channelsmith.util.progress import log

Status = Literal["published", "unchanged", "restored"]


class NameTakenError(ChannelsmithError):
    def __init__(self, path: str) -> None:
        super().__init__(
            f"{path} is already published with other bytes, and a published file never changes",
            "Rebuild with a higher build number. 'channelsmith yank' hides the old file from solvers.",
        )


@dataclass(frozen=True)
class Candidate:
    """A local file that is fit to be published."""

    file: Path
    record: dict[str, Any]
    disposable: bool = False

    @property
    def path(self) -> str:
        return f"{self.record['subdir']}/{self.file.name}"

    @property
    def sha256(self) -> str:
        return str(self.record["sha256"])

    def evidence(self, source: Path | None = None, *, audit: bool = False) -> Evidence | None:
        """This file's evidence from the channel `source`, or else from the channel that the file is in.

        With `audit`, a package that has never had one is audited now.
        """
        source = source or enclosing_channel(self.file)
        known = EvidenceStore(source).get(self.sha256) if source else None
        if not audit or _is_audited(known):
            return known
        # Loaded late: the server, and a publish of audited packages, have no use for it.
        from channelsmith.package.audit import audit_package
        from channelsmith.package.audit.proof import proof_of

        report = audit_package(self.file)
        for finding in errors_in(report.findings):
            log.warning("%s fails its audit, so promote will refuse it: %s", self.path, described(finding))
        fresh = Evidence(sha256=self.sha256, file=self.file.name, proofs=[proof_of(report)])
        return known.merged(fresh) if known else fresh


def _is_audited(evidence: Evidence | None) -> bool:
    return evidence is not None and any(proof.level == "audited" for proof in evidence.proofs)


@dataclass(frozen=True)
class Outcome:
    path: str
    sha256: str
    status: Status


def publish(
    packages: Sequence[Path],
    channel: Path | str,
    label: str | None = None,
    *,
    evidence_from: Path | None = None,
    audit: bool = False,
) -> list[Outcome]:
    """Publishes to a folder or an s3:// address. After a refusal, nothing has been changed or created."""
    store, in_address = open_store(channel), None
    if isinstance(store, FolderStore) and (parent := channel_of_label(store.root)):
        store, in_address = FolderStore(parent), store.root.absolute().name
    label = merged_label(label, in_address)
    candidates = check_packages(packages, store.find_catalog() or Catalog())
    proven = [
        item.evidence(evidence_from, audit=audit and not _is_audited(store.evidence(item.sha256)))
        for item in candidates
    ]
    outcomes = add_candidates(store, candidates, label)
    for evidence in filter(None, proven):
        store.merge_evidence(evidence)
    return outcomes


def check_packages(packages: Sequence[Path], known: Catalog) -> list[Candidate]:
    """Validates each package, except those that `known` already lists with the same sha256."""
    subdirs = known.subdirs()
    candidates: dict[str, Candidate] = {}
    for package in packages:
        check_file_name(package)
        same_name = [entry for subdir in subdirs if (entry := known.packages.get(f"{subdir}/{package.name}"))]
        sha256 = cached_sha256(package) if same_name else None
        record = next((entry.record for entry in same_name if entry.sha256 == sha256), None)
        candidate = Candidate(package, record or inspect_package(package))
        check_folder(package, candidate.record["subdir"])
        if (first := candidates.setdefault(candidate.path, candidate)).sha256 != candidate.sha256:
            raise ChannelsmithError(f"{first.file} and {package} differ, but both would be {candidate.path}")
    return list(candidates.values())


def add_candidates(
    store: Store, candidates: Sequence[Candidate], label: str, who: str | None = None
) -> list[Outcome]:
    outcomes: list[Outcome] = []

    def edit(change: Change) -> None:
        change.who = who or change.who
        outcomes[:] = [
            Outcome(item.path, item.sha256, _add(store, change, item, label)) for item in candidates
        ]
        for action, status in (("publish", "published"), ("restore", "restored")):
            change.record(action, [item.path for item in outcomes if item.status == status], label=label)

    store.change(edit)
    return outcomes


def _add(store: Store, change: Change, candidate: Candidate, label: str) -> Status:
    entry = change.catalog.packages.setdefault(candidate.path, Entry(candidate.record, labels=[]))
    if entry.sha256 != candidate.sha256:
        raise NameTakenError(candidate.path)
    if entry.yanked:
        log.warning("%s stays yanked; 'channelsmith yank --undo' lists it again", candidate.path)
    key = key_of(label, candidate.path)
    stored = store.stored_sha256(key, trust_cache=True)
    is_listed = label in entry.labels
    if stored not in (None, candidate.sha256) and not entry.labels:
        raise ChannelsmithError(
            f"{store.location}/{key} exists with other bytes, though the channel does not list it",
            "Move that file away, or rebuild with a higher build number.",
        )
    if stored != candidate.sha256:
        change.placements.append(
            Placement(key, candidate.file, candidate.sha256, candidate.disposable, is_listed)
        )
    if is_listed:
        return "unchanged" if stored == candidate.sha256 else "restored"
    entry.labels.append(label)
    return "published"
