"""Authenticates every request by its token, and logs it without the token."""

import base64
import re
from collections.abc import Callable

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from channelsmith.channel.api import VERSION, VERSION_HEADER
from channelsmith.channel.tokens import Token
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.progress import log
from channelsmith.util.redact import redact

HEALTH_PATH = "/health"

_TOKEN_PREFIX = re.compile(r"/t/([^/]*)(.*)", re.DOTALL)
# The page's own address may hold a token, which a Referer header would pass on.
_SECURITY_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"referrer-policy", b"no-referrer")]
_API_VERSION = (VERSION_HEADER.encode(), str(VERSION).encode())


def author(request: Request) -> str:
    """Who the channel's log names for a change that this request makes."""
    return f"token {request.scope['token'].name}"


def refusal(status: int, message: str) -> PlainTextResponse:
    """A plain-text error: the cause, and maybe a line of advice. conda 26.5 crashes on a JSON error."""
    headers = {"cache-control": "no-store"}
    if status == 401:
        headers["www-authenticate"] = 'Basic realm="channelsmith", charset="UTF-8"'
    if status == 413:
        headers["connection"] = "close"
    return PlainTextResponse(f"{redact(message).strip()}\n".encode(errors="replace"), status, headers)


class TokenMiddleware:
    """Checks the token. Routes see the path without it, and the accepted `Token` in scope["token"]."""

    def __init__(
        self, app: ASGIApp, find_token: Callable[[str], Token | None], *, log_requests: bool
    ) -> None:
        self._log_requests = log_requests
        self._app = app
        self._find_token = find_token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        in_path = _TOKEN_PREFIX.fullmatch(scope["path"])
        path = in_path[2] or "/" if in_path else scope["path"]
        scope = {**scope, "path": path, "raw_path": None}

        async def send_logged(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_SECURITY_HEADERS, _API_VERSION]
                if self._log_requests:
                    _log_request(scope, message["status"])
            await send(message)

        try:
            secrets = [in_path[1]] if in_path else _header_secrets(Headers(scope=scope))
            await self._authorize(scope, secrets)(scope, receive, send_logged)
        except Exception as error:
            # uvicorn would log a traceback for each client that meets the same fault.
            log.warning("a request failed: %s", redact(repr(error.__cause__ or error)))

    def _authorize(self, scope: Scope, secrets: list[str]) -> ASGIApp:
        is_health_check = scope["path"] == HEALTH_PATH
        try:
            # A health check looks up no real token, but does notice if that is impossible.
            token = next(filter(None, map(self._find_token, [""] if is_health_check else secrets)), None)
        except (ChannelsmithError, OSError) as error:
            log.warning("every request is refused, since the tokens cannot be read: %s", error)
            return refusal(503, "the server cannot read its tokens")
        if is_health_check:
            return self._app
        if token is None:
            problem = "the token is wrong, expired or revoked" if secrets else "this channel needs a token"
            return refusal(401, f"{problem}\nThe channel's admin makes one with 'channelsmith token add'.")
        scope["token"] = token
        if scope["method"] not in ("GET", "HEAD") and token.scope != "write":
            return refusal(403, f"the token '{token.name}' may only read\nUse one with --scope write.")
        return self._app


def _header_secrets(headers: Headers) -> list[str]:
    scheme, _, value = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return [value.strip()]
    if scheme.lower() != "basic":
        return []
    try:
        user, _, password = base64.b64decode(value).decode().partition(":")
    except ValueError:
        return [value]
    return [password, user]


def _log_request(scope: Scope, status: int) -> None:
    token: Token | None = scope.get("token")
    # The path of an unauthenticated request may hold a misplaced token, so it is not logged.
    path = redact(scope["path"])[:300] if token or scope["path"] == HEALTH_PATH else "-"
    log.info(
        "%s %s %s %s %d",
        scope["client"][0] if scope.get("client") else "-",
        token.name if token else "-",
        scope["method"],
        path.encode("unicode_escape").decode(),
        status,
    )
