"""The routes that receive packages and evidence."""

import re
from pathlib import Path
from typing import Annotated

import anyio
import anyio.from_thread
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from channelsmith.channel.api import PROVENANCE_HEADER, VERSION
from channelsmith.channel.folder import FolderStore
from channelsmith.channel.layout import MAIN, PACKAGE_KEY, SHA256_HEADER, checked_label, key_of
from channelsmith.channel.provenance import Provenance
from channelsmith.channel.publish import Candidate, Outcome, add_candidates, require_free_name
from channelsmith.channel.server.access import author
from channelsmith.channel.server.bodies import MAX_JSON_BYTES, next_chunk, parsed, parsed_body, small_body
from channelsmith.channel.server.errors import refusing
from channelsmith.package.evidence import parse_evidence
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.units import format_size

# Each upload holds a thread; the rest wait, so that the page always finds one.
PARALLEL_UPLOADS = 8


class _Offer(BaseModel):
    file: Annotated[str, Field(max_length=255)]
    size: Annotated[int, Field(ge=0, lt=2**63)]
    subdir: str | None = None
    sha256: str | None = None
    label: str = MAIN


def _package_key(request: Request) -> re.Match[str]:
    if not (key := PACKAGE_KEY.fullmatch(request.path_params["key"])):
        raise HTTPException(400, "a package goes to [label/LABEL/]SUBDIR/FILE")
    return key


class Uploads:
    def __init__(self, root: Path, max_bytes: int) -> None:
        self._root = root
        self._max_bytes = max_bytes
        self._slots = anyio.Semaphore(PARALLEL_UPLOADS)

    async def offer(self, request: Request) -> Response:
        """Tells a client whether a file would be accepted. Most clients read no response while uploading."""
        offer = await parsed_body(request, _Offer, "an offer")
        self._check_size(offer.file, offer.size)
        wanted = await run_in_threadpool(self._is_wanted, offer) if offer.sha256 else True
        return JSONResponse({"wanted": wanted, "max_bytes": self._max_bytes, "api": VERSION})

    async def package(self, request: Request) -> Response:
        key, skipped = _package_key(request), request.headers.get(PROVENANCE_HEADER, "0")
        if not re.fullmatch(r"[0-9]{1,7}", skipped) or int(skipped) > MAX_JSON_BYTES:
            raise HTTPException(400, f"{PROVENANCE_HEADER} must be a number up to {MAX_JSON_BYTES}")
        self._check_size(key["file"], int(request.headers.get("content-length", 0)) - int(skipped))
        async with self._slots:
            outcome = await run_in_threadpool(self._publish, request, key, int(skipped))
        return JSONResponse(vars(outcome), 200 if outcome.status == "unchanged" else 201)

    async def provenance(self, request: Request) -> Response:
        """Takes what goes along with a package that need not be sent, as the channel has it."""
        key, provenance = _package_key(request), await parsed_body(request, Provenance, "a provenance")
        return JSONResponse(vars(await run_in_threadpool(self._republish, request, key, provenance)))

    async def evidence(self, request: Request) -> Response:
        await run_in_threadpool(self._merge_evidence, await small_body(request))
        return JSONResponse({"status": "merged"})

    def _check_size(self, file: str, size: int) -> None:
        if size > self._max_bytes:
            raise HTTPException(
                413,
                f"{file} is over this server's limit of {format_size(self._max_bytes)}\n"
                "Its admin can raise that with 'serve --max-upload'.",
            )

    def _is_wanted(self, offer: _Offer) -> bool:
        store, path = FolderStore(self._root), f"{offer.subdir}/{offer.file}"
        catalog = store.catalog()
        entry = catalog.packages.get(path)
        with refusing(self._root):
            label = checked_label(offer.label)
            require_free_name(catalog, path, offer.sha256 or "")
        if entry is None or label not in entry.labels:
            return True
        return store.stored_sha256(key_of(label, path), trust_cache=True) != entry.sha256

    def _publish(self, request: Request, key: re.Match[str], provenance_bytes: int) -> Outcome:
        store = FolderStore(self._root)
        with (
            refusing(self._root),
            store.reporting_full_disk(),
            store.upload_folder() as folder,
            refusing(self._root, folder),
        ):
            label = checked_label(key["label"])
            # In its platform's folder, so that inspection compares the URL's subdir with the metadata.
            file = folder / key["subdir"] / key["file"]
            file.parent.mkdir()
            with store.reporting_full_disk():
                head = self._receive(request, provenance_bytes, file)
            provenance = parsed(head or b"{}", Provenance, "a provenance")
            return self._add(request, Candidate.inspect(file, disposable=True), label, provenance)

    def _republish(self, request: Request, key: re.Match[str], provenance: Provenance) -> Outcome:
        with refusing(self._root):
            label = checked_label(key["label"])
            entry = FolderStore(self._root).catalog().packages.get(f"{key['subdir']}/{key['file']}")
            if entry is None or label not in entry.labels:
                raise ChannelsmithError(f"{key[0]} is not published", "Run the command again.")
            candidate = Candidate(self._root / key[0], entry.record, run_exports=entry.run_exports)
            return self._add(request, candidate, label, provenance)

    def _add(self, request: Request, candidate: Candidate, label: str, provenance: Provenance) -> Outcome:
        if request.headers.get(SHA256_HEADER, candidate.sha256).lower() != candidate.sha256:
            raise ChannelsmithError(f"{candidate.file.name} arrived with another sha256 than was announced")
        (outcome,) = add_candidates(
            FolderStore(self._root),
            [candidate],
            label,
            author(request),
            evidence=provenance.evidence_of(candidate.sha256),
            inherited=provenance.inherited,
        )
        return outcome

    def _receive(self, request: Request, head_bytes: int, file: Path) -> bytes:
        """Returns the first bytes of the body, and writes the rest to `file`."""
        chunks, head = request.stream(), bytearray()
        with file.open("wb") as stream:
            while chunk := anyio.from_thread.run(next_chunk, chunks):
                missing = head_bytes - len(head)
                head += chunk[:missing]
                self._check_size(file.name, stream.tell() + len(chunk) - missing)
                stream.write(chunk[missing:])
        return bytes(head)

    def _merge_evidence(self, body: bytes) -> None:
        store = FolderStore(self._root)
        published = {entry.sha256 for entry in store.catalog().packages.values()}
        with refusing(self._root), store.reporting_full_disk():
            evidence = parse_evidence(body, "the evidence")
            if evidence.sha256 not in published:
                raise ChannelsmithError("the evidence is of no package in this channel")
            store.merge_evidence(evidence)
