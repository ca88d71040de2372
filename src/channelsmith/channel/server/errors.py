"""Turns the library's errors into HTTP answers that show none of the server's paths."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from channelsmith.channel.folder import DiskFullError
from channelsmith.channel.publish import NameTakenError
from channelsmith.channel.server.access import refusal
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.progress import log


@contextmanager
def refusing(root: Path, folder: Path | None = None) -> Iterator[None]:
    """Gives the client a ChannelsmithError's text. Paths in it become relative to `folder` or `root`."""
    try:
        yield
    except ChannelsmithError as error:
        kinds = ((NameTakenError, 409), (DiskFullError, 507))
        status = next((status for kind, status in kinds if isinstance(error, kind)), 422)
        text = f"{error.message}\n{error.advice}".replace(f"{folder or root}/", "")
        raise HTTPException(status, text.replace(str(root), "the channel")) from error


async def _answer(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail)
    if isinstance(error, ClientDisconnect):
        return refusal(400, "the request broke off")
    log.warning("%s", error)
    return refusal(500, "the server cannot read or write the channel; its log says why")


async def _answer_unforeseen(request: Request, error: Exception) -> Response:
    """Starlette raises the error again afterwards, and TokenMiddleware logs it."""
    return refusal(500, "the server failed; its log says why")


HANDLERS = dict.fromkeys((HTTPException, ClientDisconnect, ChannelsmithError, OSError), _answer) | {
    Exception: _answer_unforeseen
}
