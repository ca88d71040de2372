"""The server's routes."""

from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from channelsmith.channel.companions import companion_folders
from channelsmith.channel.layout import EVIDENCE_ROUTE, OFFER_ROUTE, PLAIN_INDEX
from channelsmith.channel.server.access import HEALTH_PATH, TokenMiddleware, refusal
from channelsmith.channel.server.downloads import Download
from channelsmith.channel.server.page import Pages
from channelsmith.channel.server.uploads import Uploads
from channelsmith.channel.tokens import TokenChecker
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.progress import log


def create_app(root: Path, name: str, *, max_upload_bytes: int, log_requests: bool) -> ASGIApp:
    uploads, pages = Uploads(root, max_upload_bytes), Pages(root, name)

    def health(request: Request) -> Response:
        is_healthy = (root / "noarch" / PLAIN_INDEX).is_file()
        return JSONResponse({"status": "ok"}) if is_healthy else refusal(503, "the channel has no index")

    async def to_page(request: Request) -> Response:
        # Relative, so that it keeps a /t/<token>/ without repeating it.
        return RedirectResponse(f"{name}/")

    async def download(request: Request) -> Response:
        return Download(root, request.path_params["key"])

    async def download_from_companion(request: Request) -> Response:
        # Looked up each time, since an import may add one while the server runs.
        other = request.path_params["other"]
        if (folder := companion_folders(root).get(other)) is None:
            raise HTTPException(404)
        return Download(folder, request.path_params["key"], companion=other)

    routes = [
        Route(HEALTH_PATH, health),
        Route("/", to_page),
        Route(f"/{name}", to_page),
        Route(f"/{name}/", pages.matrix),
        Route(f"/{name}/packages/{{package}}", pages.package),
        Route(f"/{name}/{OFFER_ROUTE}", uploads.offer, methods=["POST"]),
        Route(f"/{name}/{EVIDENCE_ROUTE}", uploads.evidence, methods=["POST"]),
        Route(f"/{name}/{{key:path}}", download),
        Route(f"/{name}/{{key:path}}", uploads.package, methods=["PUT"]),
        Route("/{other}/{key:path}", download_from_companion),
    ]
    handled = (HTTPException, ClientDisconnect, ChannelsmithError, OSError)
    app = Starlette(routes=routes, exception_handlers=dict.fromkeys(handled, _answer_error))
    app.router.redirect_slashes = False
    return TokenMiddleware(app, TokenChecker(root), log_requests=log_requests)


async def _answer_error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail)
    if isinstance(error, ClientDisconnect):
        return refusal(400, "the request broke off")
    log.warning("%s", error)
    return refusal(500, "the server cannot read or write the channel; its log says why")
