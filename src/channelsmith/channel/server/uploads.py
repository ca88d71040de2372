"""The routes that receive packages and evidence."""

from pathlib import Path
from typing import Annotated

import anyio
import anyio.from_thread
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from channelsmith.channel.folder import FolderStore
from channelsmith.channel.inspection import inspect_package
from channelsmith.channel.layout import MAIN, PACKAGE_KEY, SHA256_HEADER, checked_label, key_of
from channelsmith.channel.publish import Candidate, NameTakenError, Outcome, add_candidates
from channelsmith.channel.server.access import author
from channelsmith.channel.server.bodies import next_chunk, parsed_body, small_body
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
        return JSONResponse({"wanted": wanted, "max_bytes": self._max_bytes})

    async def package(self, request: Request) -> Response:
        if not (key := PACKAGE_KEY.fullmatch(request.path_params["key"])):
            raise HTTPException(400, "a package goes to [label/LABEL/]SUBDIR/FILE")
        self._check_size(key["file"], int(request.headers.get("content-length", 0)))
        async with self._slots:
            outcome = await run_in_threadpool(
                self._publish, request, key["label"], key["subdir"], key["file"]
            )
        return JSONResponse(vars(outcome), 200 if outcome.status == "unchanged" else 201)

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
        entry = store.catalog().packages.get(path)
        with refusing(self._root):
            label = checked_label(offer.label)
            if entry and entry.sha256 != offer.sha256:
                raise NameTakenError(path)
        if entry is None or label not in entry.labels:
            return True
        return store.stored_sha256(key_of(label, path), trust_cache=True) != entry.sha256

    def _publish(self, request: Request, label: str | None, subdir: str, name: str) -> Outcome:
        store = FolderStore(self._root)
        with (
            refusing(self._root),
            store.reporting_full_disk(),
            store.upload_folder() as folder,
            refusing(self._root, folder),
        ):
            label = checked_label(label)
            # In its platform's folder, so that inspection compares the URL's subdir with the metadata.
            file = folder / subdir / name
            file.parent.mkdir()
            with store.reporting_full_disk():
                self._receive(request, file)
            candidate = Candidate(file, inspect_package(file), disposable=True)
            if request.headers.get(SHA256_HEADER, candidate.sha256).lower() != candidate.sha256:
                raise ChannelsmithError(f"{name} arrived with another sha256 than was announced")
            return add_candidates(store, [candidate], label, author(request))[0]

    def _receive(self, request: Request, file: Path) -> None:
        chunks = request.stream()
        with file.open("wb") as stream:
            while chunk := anyio.from_thread.run(next_chunk, chunks):
                self._check_size(file.name, stream.tell() + len(chunk))
                stream.write(chunk)

    def _merge_evidence(self, body: bytes) -> None:
        store = FolderStore(self._root)
        published = {entry.sha256 for entry in store.catalog().packages.values()}
        with refusing(self._root), store.reporting_full_disk():
            evidence = parse_evidence(body, "the evidence")
            if evidence.sha256 not in published:
                raise ChannelsmithError("the evidence is of no package in this channel")
            store.merge_evidence(evidence)
