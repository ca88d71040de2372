"""Serves a bucket's channel by reading through to it, for a run's tests."""

from collections.abc import Iterator
from contextlib import closing
from typing import IO

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp

from channelsmith.channel.server.downloads import CHUNK_BYTES, is_public
from channelsmith.channel.server.errors import HANDLERS
from channelsmith.channel.store import Store


def _chunks(stream: IO[bytes], *, is_wanted: bool) -> Iterator[bytes]:
    with closing(stream):
        while is_wanted and (chunk := stream.read(CHUNK_BYTES)):
            yield chunk


def bucket_app(store: Store, name: str) -> ASGIApp:
    """It belongs behind a TokenMiddleware. A Range header is ignored, as HTTP allows."""

    def download(request: Request) -> Response:
        key = request.path_params["key"]
        if not is_public(key) or (stream := store.open(key)) is None:
            raise HTTPException(404, "no such file in this channel")
        return StreamingResponse(
            _chunks(stream, is_wanted=request.method == "GET"),
            headers={"cache-control": "private, max-age=0, must-revalidate"},
        )

    return Starlette(routes=[Route(f"/{name}/{{key:path}}", download)], exception_handlers=HANDLERS)
