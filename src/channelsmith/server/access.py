"""The gate in front of every route: it finds the token, checks it, and logs the request without it."""

import base64
import re
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from channelsmith.channel.tokens import Token, TokenChecker
from channelsmith.errors import ChannelsmithError
from channelsmith.progress import log
from channelsmith.redact import redact

HEALTH_PATH = "/health"

_TOKEN_PREFIX = re.compile(r"/t/([^/]*)(.*)", re.DOTALL)
# The page's own address may hold a token, which a Referer header would pass on.
_EVERY_RESPONSE = [(b"x-content-type-options", b"nosniff"), (b"referrer-policy", b"no-referrer")]

access_log = log.getChild("access")


@dataclass(frozen=True)
class Caller:
    token: Token
    # "/t/<token>", if that is how the token came.
    path_prefix: str


def refusal(status: int, message: str, advice: str = "") -> JSONResponse:
    headers = {"cache-control": "no-store"}
    if status == 401:
        headers["www-authenticate"] = 'Basic realm="channelsmith", charset="UTF-8"'
    return JSONResponse({"error": redact(message), "advice": advice}, status, headers)


class Gate:
    """Routes behind it see the path without its token, and a `Caller` in scope["caller"]."""

    def __init__(self, app: ASGIApp, tokens: TokenChecker) -> None:
        self._app = app
        self._tokens = tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        in_path = _TOKEN_PREFIX.fullmatch(scope["path"])
        path = in_path[2] or "/" if in_path else scope["path"]
        scope = {**scope, "path": path, "raw_path": None}

        async def send_logged(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_EVERY_RESPONSE]
                _log_request(scope, message["status"])
            await send(message)

        app = self._app
        if path != HEALTH_PATH:
            secrets = [in_path[1]] if in_path else _header_secrets(Headers(scope=scope))
            app = self._admit(scope, secrets, f"/t/{in_path[1]}" if in_path else "")
        await app(scope, receive, send_logged)

    def _admit(self, scope: Scope, secrets: list[str], path_prefix: str) -> ASGIApp:
        try:
            token = next(filter(None, map(self._tokens.active, secrets)), None)
        except (ChannelsmithError, OSError) as error:
            log.warning("every request is refused, since the tokens cannot be read: %s", error)
            return refusal(503, "the server cannot read its tokens")
        if token is None:
            problem = "the token is wrong, expired or revoked" if secrets else "this channel needs a token"
            return refusal(401, problem, "The channel's keeper makes one with 'channelsmith token add'.")
        scope["caller"] = Caller(token, path_prefix)
        if scope["method"] not in ("GET", "HEAD") and token.scope != "write":
            return refusal(403, f"the token '{token.name}' may only read", "Use one with --scope write.")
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
    caller: Caller | None = scope.get("caller")
    # Whatever a stranger typed may be a secret in the wrong place, so only known callers' paths are shown.
    path = redact(scope["path"])[:300] if caller or scope["path"] == HEALTH_PATH else "-"
    access_log.info(
        "%s %s %s %s %d",
        scope["client"][0] if scope.get("client") else "-",
        caller.token.name if caller else "-",
        scope["method"],
        path.encode("unicode_escape").decode(),
        status,
    )
