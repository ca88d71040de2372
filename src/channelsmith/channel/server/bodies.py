"""Reads request bodies, with limits on their size and on how long they may stall."""

from collections.abc import AsyncIterator
from typing import TypeVar

import anyio
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request

from channelsmith.util.units import format_size

MAX_JSON_BYTES = 4 * 2**20
STALL_SECONDS = 120

_Model = TypeVar("_Model", bound=BaseModel)


async def next_chunk(chunks: AsyncIterator[bytes]) -> bytes:
    with anyio.move_on_after(STALL_SECONDS):
        return await anext(chunks, b"")
    raise HTTPException(408, f"nothing arrived for {STALL_SECONDS} s")


async def small_body(request: Request) -> bytes:
    body, chunks = bytearray(), request.stream()
    while chunk := await next_chunk(chunks):
        body += chunk
        if len(body) > MAX_JSON_BYTES:
            raise HTTPException(413, f"the request is over the limit of {format_size(MAX_JSON_BYTES)}")
    return bytes(body)


async def parsed_body(request: Request, model: type[_Model], what: str) -> _Model:
    return parsed(await small_body(request), model, what)


def parsed(body: bytes, model: type[_Model], what: str) -> _Model:
    try:
        return model.model_validate_json(body)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))[:200]
        advice = "Upgrade channelsmith on the server." if first["type"] == "extra_forbidden" else ""
        raise HTTPException(400, f"not {what}: {place and f'{place}: '}{first['msg']}\n{advice}") from error
