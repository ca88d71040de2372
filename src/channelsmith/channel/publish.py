"""Publishes packages to a channel, all or none. A published file is never overwritten."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

from channelsmith.channel.address import open_store
from channelsmith.channel.aliases import listing_label
from channelsmith.channel.catalog import Catalog, Entry, now
from channelsmith.channel.folder import FolderStore
from channelsmith.channel.hashing import cached_sha256
from channelsmith.channel.inheritance import Inheritance, inherit, read_inheritance
from channelsmith.channel.inspection import check_file_name, check_folder, inspect_package
from channelsmith.channel.layout import channel_of_label, enclosing_channel, key_of, merged_label, twin_of
from channelsmith.channel.mistyped import refuse_part_of_channel
from channelsmith.channel.publish_warnings import listed_apart, outranked, untested
from channelsmith.channel.rules import Policy
from channelsmith.channel.run_exports import RunExports, run_exports_of
from channelsmith.channel.store import Change, Placement, Store
from channelsmith.package.evidence import Evidence, EvidenceStore
from channelsmith.package.metadata import PackageMetadata
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.findings import described, errors_in
from channelsmith.util.progress import log

Status = Literal["published", "unchanged", "restored"]


class NameTakenError(ChannelsmithError):
    def __init__(self, path: str, problem: str = "is already published with other bytes") -> None:
        super().__init__(
            f"{path} {problem}, and a published file never changes",
            "Rebuild with a higher build number. 'channelsmith yank' hides the old file from solvers.",
        )


def require_free_name(catalog: Catalog, path: str, sha256: str, *, allow_twin: bool = False) -> None:
    """Refuses a "subdir/file" that stands, or once stood, for other bytes."""
    if entry := catalog.packages.get(path):
        if entry.sha256 != sha256:
            raise NameTakenError(path)
    elif path in catalog.pruned:
        if catalog.pruned[path] != sha256:
            raise NameTakenError(path, "was published with other bytes before it was pruned")
    elif not allow_twin and ((twin := twin_of(path)) in catalog.packages or twin in catalog.pruned):
        raise NameTakenError(path, f"would take the place of {twin.partition('/')[2]} for clients")


@dataclass(frozen=True)
class Candidate:
    """A local file that is fit to be published."""

    file: Path
    record: dict[str, Any]
    disposable: bool = False
    run_exports: RunExports | None = None

    @classmethod
    def inspect(cls, file: Path, *, disposable: bool = False) -> Self:
        """Validates a package file."""
        metadata = PackageMetadata(file)
        return cls(file, inspect_package(file, metadata), disposable, run_exports_of(metadata))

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
            log.warning("%s fails its audit: %s", self.path, described(finding))
        fresh = Evidence(sha256=self.sha256, file=self.file.name, proofs=[proof_of(report)])
        return known.merged(fresh) if known else fresh


def _is_audited(evidence: Evidence | None) -> bool:
    return evidence is not None and any(proof.level == "audited" for proof in evidence.proofs)


@dataclass(frozen=True)
class Outcome:
    path: str
    sha256: str
    status: Status
    # What the publisher should know, such as that users get the package untested.
    warnings: list[str] = field(default_factory=list)


def publish(
    packages: Sequence[Path],
    channel: Path | str,
    label: str | None = None,
    *,
    evidence_from: Path | None = None,
    audit: bool = False,
    policy: Policy | None = None,
    may_link: bool = False,
) -> list[Outcome]:
    """Publishes to a folder or an s3:// address. After a refusal, nothing has been changed or created.

    Each outcome's warnings are logged too. `policy` is as for `promote`, and decides only what is warned of.
    With `may_link`, the caller promises never to write to the files, so a folder can hard-link them.
    """
    store, in_address = open_store(channel), None
    if isinstance(store, FolderStore) and (parent := channel_of_label(store.root)):
        store, in_address = FolderStore(parent), store.root.absolute().name
    if isinstance(store, FolderStore):
        refuse_part_of_channel(store.root)
    label = merged_label(label, in_address)
    candidates = check_packages(packages, store.find_catalog() or Catalog())
    candidates = [replace(item, disposable=may_link) for item in candidates]
    proven = [
        item.evidence(evidence_from, audit=audit and not _is_audited(store.evidence(item.sha256)))
        for item in candidates
    ]
    own = store.root if isinstance(store, FolderStore) else None
    inherited = inheritance_of(candidates, evidence_from, own)
    evidence = list(filter(None, proven))
    outcomes = add_candidates(store, candidates, label, evidence=evidence, inherited=inherited, policy=policy)
    for outcome in outcomes:
        for warning in outcome.warnings:
            log.warning("%s", warning)
    return outcomes


def inheritance_of(
    candidates: Sequence[Candidate], source: Path | None = None, destination: Path | None = None
) -> Inheritance:
    """The yanks, patches and rules that go along from the channel `source`, or from the one each is in.

    Rules come only from a channel that a file is in. A run names its project's channel as the `source`, and
    has just given the destination newer rules than that one may have.
    """
    by_channel: dict[Path, dict[str, str]] = {}
    for item in candidates:
        channel = source or enclosing_channel(item.file)
        if channel and not (destination and channel.resolve() == destination.resolve()):
            by_channel.setdefault(channel.resolve(), {})[item.path] = item.sha256
    homes = (enclosing_channel(item.file) for item in candidates)
    return read_inheritance(by_channel, rules_from={home.resolve() for home in homes if home})


def check_packages(packages: Sequence[Path], known: Catalog) -> list[Candidate]:
    """Validates each package, except those that `known` already lists with the same sha256."""
    subdirs = known.subdirs()
    candidates: dict[str, Candidate] = {}
    for package in packages:
        check_file_name(package)
        same_name = [entry for subdir in subdirs if (entry := known.packages.get(f"{subdir}/{package.name}"))]
        sha256 = cached_sha256(package) if same_name else None
        same = next((entry for entry in same_name if entry.sha256 == sha256), None)
        candidate = (
            Candidate(package, same.record, run_exports=same.run_exports)
            if same
            else Candidate.inspect(package)
        )
        check_folder(package, candidate.record["subdir"])
        if (first := candidates.setdefault(candidate.path, candidate)).sha256 != candidate.sha256:
            raise ChannelsmithError(f"{first.file} and {package} differ, but both would be {candidate.path}")
        if (twin := candidates.get(twin_of(candidate.path))) and candidate.path not in known.packages:
            raise ChannelsmithError(
                f"{twin.file} and {package} are one package to clients, so a channel takes only one of them",
                "Publish the .conda file alone.",
            )
    return list(candidates.values())


def add_candidates(
    store: Store,
    candidates: Sequence[Candidate],
    label: str,
    who: str | None = None,
    *,
    evidence: Sequence[Evidence] = (),
    inherited: Inheritance | None = None,
    policy: Policy | None = None,
) -> list[Outcome]:
    """Lists the candidates under `label` as one change. The caller shows each outcome's warnings.

    An alias goes to its stack's counterpart of that label.
    """
    outcomes: list[Outcome] = []
    labels = {item.path: listing_label(item.record, label) for item in candidates}
    brought = {each.sha256: each for each in evidence}

    def evidence_of(sha256: str) -> Evidence | None:
        known, new = store.evidence(sha256), brought.get(sha256)
        return known.merged(new) if known and new else known or new

    def edit(change: Change) -> None:
        change.who = who or change.who
        change.evidence += evidence
        catalog = change.catalog
        statuses = {item.path: _place(store, change, item, labels[item.path]) for item in candidates}
        new = [path for path, status in statuses.items() if status == "published"]
        start = len(catalog.log)
        notes = [inherit(change, inherited or Inheritance(), list(statuses)), outranked(catalog, new, label)]
        notes.append(ungated := untested(catalog, new, label, evidence_of, policy))
        notes.append(listed_apart(labels, label))
        for path in new:
            catalog.packages[path].labels.append(labels[path])
        # The log tells of a package's arrival before its yank or patch.
        later, catalog.log[start:] = catalog.log[start:], []
        for place in dict.fromkeys(labels.values()):
            here = [path for path in statuses if labels[path] == place]
            details = [line for path in here for line in ungated.get(path, ())]
            change.record(
                "publish",
                [path for path in here if statuses[path] == "published"],
                label=place,
                details=details,
            )
            change.record("restore", [path for path in here if statuses[path] == "restored"], label=place)
        catalog.log += [replace(event, at=now()) for event in later]
        outcomes[:] = [
            Outcome(
                item.path,
                item.sha256,
                statuses[item.path],
                [line for each in notes for line in each.get(item.path, ())],
            )
            for item in candidates
        ]

    store.change(edit)
    return outcomes


def _place(store: Store, change: Change, candidate: Candidate, label: str) -> Status:
    """Enters a package in the catalog and plans its file's copy. It is not listed under `label` yet."""
    catalog = change.catalog
    require_free_name(catalog, candidate.path, candidate.sha256)
    catalog.pruned.pop(candidate.path, None)
    fresh = Entry(candidate.record, labels=[], run_exports=candidate.run_exports)
    entry = catalog.packages.setdefault(candidate.path, fresh)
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
    return "published"
