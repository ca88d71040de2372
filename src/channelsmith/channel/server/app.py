"""The server's routes."""

from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from channelsmith.channel.api import CATALOG_ROUTE, PROJECT_ROUTE, PROMOTE_ROUTE, PROVENANCE_ROUTE, YANK_ROUTE
from channelsmith.channel.companions import companion_folders
from channelsmith.channel.layout import EVIDENCE_ROUTE, OFFER_ROUTE, PLAIN_INDEX
from channelsmith.channel.permissions import unreadable_index
from channelsmith.channel.server.access import HEALTH_PATH, refusal
from channelsmith.channel.server.downloads import Download
from channelsmith.channel.server.errors import HANDLERS
from channelsmith.channel.server.page import Pages
from channelsmith.channel.server.runs import RunRoutes
from channelsmith.channel.server.uploads import Uploads
from channelsmith.util.errors import suggest
from channelsmith.util.progress import log


def folder_app(root: Path, name: str, *, max_upload_bytes: int) -> ASGIApp:
    """The routes of a channel folder. They belong behind a TokenMiddleware."""
    uploads, pages, runs = Uploads(root, max_upload_bytes), Pages(root, name), RunRoutes(root)

    def health(request: Request) -> Response:
        for folder in (root, *companion_folders(root).values()):
            if key := unreadable_index(folder):
                log.warning("%s cannot be read by all who need it; see 'channelsmith verify'", folder / key)
                return refusal(503, "an index of the channel cannot be read; the server's log names it")
        if not (root / "noarch" / PLAIN_INDEX).is_file():
            return refusal(503, "the channel has no index")
        return JSONResponse({"status": "ok"})

    async def to_page(request: Request) -> Response:
        # Relative, so that it keeps a /t/<token>/ without repeating it.
        return RedirectResponse(f"{name}/")

    async def download(request: Request) -> Response:
        return Download(root, request.path_params["key"])

    async def download_from_companion(request: Request) -> Response:
        # Looked up each time, since an import may add one while the server runs.
        other = request.path_params["other"]
        if other == name:
            raise HTTPException(405, "this route takes no such request")
        companions = companion_folders(root)
        if other not in companions:
            advice = suggest(other[:64], [name, *companions])
            raise HTTPException(404, f"this server has no channel of that name\n{advice}")
        if request.method not in ("GET", "HEAD"):
            raise HTTPException(405, f"'{other}' is a mirror's copy, which only 'mirror import' changes")
        return Download(companions[other], request.path_params.get("key", ""), companion=other)

    routes = [
        Route(HEALTH_PATH, health),
        Route("/", to_page),
        Route(f"/{name}", to_page),
        Route(f"/{name}/", pages.matrix),
        Route(f"/{name}/packages/{{package}}", pages.package),
        Route(f"/{name}/{OFFER_ROUTE}", uploads.offer, methods=["POST"]),
        Route(f"/{name}/{EVIDENCE_ROUTE}", uploads.evidence, methods=["POST"]),
        Route(f"/{name}/{EVIDENCE_ROUTE}/{{sha256}}", runs.evidence),
        Route(f"/{name}/{PROVENANCE_ROUTE}/{{key:path}}", uploads.provenance, methods=["POST"]),
        Route(f"/{name}/{CATALOG_ROUTE}", runs.catalog),
        Route(f"/{name}/{PROJECT_ROUTE}", runs.project, methods=["POST"]),
        Route(f"/{name}/{PROMOTE_ROUTE}", runs.promote, methods=["POST"]),
        Route(f"/{name}/{YANK_ROUTE}", runs.yank, methods=["POST"]),
        Route(f"/{name}/{{key:path}}", download),
        Route(f"/{name}/{{key:path}}", uploads.package, methods=["PUT"]),
        Route("/{other}/{key:path}", download_from_companion, methods=["GET", "POST", "PUT"]),
        Route("/{other}", download_from_companion),
    ]
    app = Starlette(routes=routes, exception_handlers=HANDLERS)
    app.router.redirect_slashes = False
    return app
