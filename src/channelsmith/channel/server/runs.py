"""The routes that `run --to` needs besides uploads: catalog, evidence, rules, promotion and yanks."""

from dataclasses import replace
from pathlib import Path

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from channelsmith.channel.amend import Amendment, yank
from channelsmith.channel.api import PromoteRequest, YankRequest
from channelsmith.channel.folder import FolderStore
from channelsmith.channel.layout import PACKAGE_KEY, SHA256
from channelsmith.channel.promote import Promotion, promote_chosen
from channelsmith.channel.rules import ProjectUpdate
from channelsmith.channel.server.access import author
from channelsmith.channel.server.bodies import parsed_body
from channelsmith.channel.server.errors import refusing
from channelsmith.channel.store import Change


class RunRoutes:
    def __init__(self, root: Path) -> None:
        self._root = root

    def catalog(self, request: Request) -> Response:
        with refusing(self._root):
            catalog = FolderStore(self._root).catalog()
        if request.scope["token"].scope != "write":
            # The whole log would list the site's accounts, machines and write tokens.
            catalog.log = [replace(event, who="an admin") for event in catalog.log]
        return _uncached_json(catalog.to_bytes())

    def evidence(self, request: Request) -> Response:
        if not SHA256.fullmatch(sha256 := request.path_params["sha256"]):
            raise HTTPException(400, "evidence is found by the sha256 of its package")
        with refusing(self._root):
            evidence = FolderStore(self._root).evidence(sha256)
        return _uncached_json(evidence.to_bytes() if evidence else b"null")

    async def project(self, request: Request) -> Response:
        update = await parsed_body(request, ProjectUpdate, "a project's update")
        await run_in_threadpool(self._update, update, author(request))
        return JSONResponse({"status": "stored"})

    async def promote(self, request: Request) -> Response:
        paths = (await parsed_body(request, PromoteRequest, "a list of packages")).paths
        if not all(map(PACKAGE_KEY.fullmatch, paths)):
            raise HTTPException(400, "a package to promote is named as SUBDIR/FILE")
        promotions = await run_in_threadpool(self._promote, paths, author(request))
        return JSONResponse({"promotions": list(map(vars, promotions))})

    async def yank(self, request: Request) -> Response:
        asked = await parsed_body(request, YankRequest, "a list of specs")
        amendments = await run_in_threadpool(self._yank, asked, author(request))
        return JSONResponse({"packages": list(map(vars, amendments))})

    def _yank(self, asked: YankRequest, who: str) -> list[Amendment]:
        with refusing(self._root):
            return yank(self._root, asked.specs, undo=asked.undo, reason=asked.reason, who=who)

    def _update(self, update: ProjectUpdate, who: str) -> None:
        def edit(change: Change) -> None:
            change.who = who
            change.apply(update)

        with refusing(self._root):
            FolderStore(self._root).change(edit)

    def _promote(self, paths: list[str], who: str) -> list[Promotion]:
        with refusing(self._root):
            return promote_chosen(FolderStore(self._root), paths, who)


def _uncached_json(body: bytes) -> Response:
    return Response(body, media_type="application/json", headers={"cache-control": "no-store"})
