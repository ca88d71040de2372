"""Publishes packages to a channel's server over HTTP."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from channelsmith.channel.catalog import Catalog
from channelsmith.channel.connection import Connection, ServerAddress
from channelsmith.channel.inspection import check_file_name
from channelsmith.channel.layout import EVIDENCE_ROUTE, OFFER_ROUTE, SHA256_HEADER, key_of, merged_label
from channelsmith.channel.publish import Candidate, Outcome, check_packages
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.progress import log

PROGRESS_SECONDS = 2


class _Body:
    """A file as a request body, read a piece at a time, anew for each attempt."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._size = file.stat().st_size

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[bytes]:
        reported = float("-inf")
        with self._file.open("rb") as stream:
            while chunk := stream.read(2**20):
                yield chunk
                if stream.tell() == self._size or time.monotonic() - reported >= PROGRESS_SECONDS:
                    reported = time.monotonic()
                    percent = 100 * stream.tell() // self._size
                    log.info("Uploading %s: %d%% of %.1f MB", self._file.name, percent, self._size / 1e6)


def upload(
    packages: Sequence[Path],
    url: str,
    label: str | None = None,
    *,
    evidence_from: Path | None = None,
    audit: bool = False,
) -> list[Outcome]:
    """Uploads packages. All are validated and offered to the server first, then each is published singly."""
    address = ServerAddress.parse(url)
    label = merged_label(label, address.label)
    with closing(Connection(address)) as server:
        return upload_through(server, packages, label, evidence_from=evidence_from, audit=audit)


def upload_through(
    server: Connection,
    packages: Sequence[Path],
    label: str,
    *,
    evidence_from: Path | None = None,
    audit: bool = False,
) -> list[Outcome]:
    # Sizes first: a package that is too large is refused before it is even read.
    for package in packages:
        check_file_name(package)
        server.json("POST", OFFER_ROUTE, json={"file": package.name, "size": package.stat().st_size})
    candidates = check_packages(packages, Catalog())
    wanted = [_is_wanted(server, candidate, label) for candidate in candidates]
    proven = [candidate.evidence(evidence_from, audit=audit) for candidate in candidates]
    outcomes = []
    for candidate, is_wanted, evidence in zip(candidates, wanted, proven, strict=True):
        unchanged = Outcome(candidate.path, candidate.sha256, "unchanged")
        outcomes.append(_send(server, candidate, label) if is_wanted else unchanged)
        if evidence:
            server.json("POST", EVIDENCE_ROUTE, data=evidence.to_bytes())
    return outcomes


def _is_wanted(server: Connection, candidate: Candidate, label: str) -> bool:
    offer = {"file": candidate.file.name, "label": label}
    offer |= {key: candidate.record[key] for key in ("size", "subdir", "sha256")}
    return bool(server.json("POST", OFFER_ROUTE, json=offer).get("wanted", True))


def _send(server: Connection, candidate: Candidate, label: str) -> Outcome:
    key = key_of(label, candidate.path)
    answer = server.json("PUT", key, data=_Body(candidate.file), headers={SHA256_HEADER: candidate.sha256})
    if answer.get("sha256") != candidate.sha256 or "status" not in answer:
        raise ChannelsmithError(f"{server.address.url} did not confirm that it holds {candidate.path}")
    return Outcome(candidate.path, candidate.sha256, answer["status"])
