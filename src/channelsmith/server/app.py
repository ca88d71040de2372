"""The server's routes."""

from pathlib import Path

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from channelsmith.channel.layout import channel_name
from channelsmith.channel.tokens import TokenChecker
from channelsmith.server.access import HEALTH_PATH, Gate
from channelsmith.server.downloads import Download


def create_app(channel: Path) -> ASGIApp:
    name, root = channel_name(channel), channel.resolve()

    async def health(request: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def download(request: Request) -> Response:
        return Download(root, request.path_params["key"])

    routes = [Route(HEALTH_PATH, health), Route(f"/{name}/{{key:path}}", download)]
    return Gate(Starlette(routes=routes), TokenChecker(root))
