"""Serves a bucket's channel by reading through to it, for a run's tests."""

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from channelsmith.channel.server.downloads import is_public
from channelsmith.channel.server.errors import HANDLERS
from channelsmith.channel.store import Store


def bucket_app(store: Store, name: str) -> ASGIApp:
    """It belongs behind a TokenMiddleware. A Range header is ignored, as HTTP allows."""

    def download(request: Request) -> Response:
        key = request.path_params["key"]
        if not is_public(key) or (content := store.read(key)) is None:
            raise HTTPException(404, "no such file in this channel")
        return Response(content, headers={"cache-control": "private, max-age=0, must-revalidate"})

    return Starlette(routes=[Route(f"/{name}/{{key:path}}", download)], exception_handlers=HANDLERS)
