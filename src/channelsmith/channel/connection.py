"""The HTTP client for a channel's server: its address, its token, retries and errors."""

import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

import requests

from channelsmith.channel.api import VERSION_HEADER
from channelsmith.channel.client_settings import TOKEN_VARIABLE
from channelsmith.conda.settings import CondaSettings
from channelsmith.util.errors import ChannelsmithError, InputError
from channelsmith.util.progress import log

ATTEMPTS = 4
FIRST_PAUSE_SECONDS = 0.5
# The server answers an upload only once it has unpacked and checked the whole package.
TIMEOUT_SECONDS = (15, 1800)
READ_TIMEOUT_SECONDS = (15, 120)
MAX_ERROR_BYTES = 2**16
_BUSY = (408, 429, 500, 502, 503, 504)
_ADDRESS = re.compile(
    r"(?P<before>.*?)(?:/t/(?P<token>[^/]+))?/(?P<name>[^/]+?)(?:/label/(?P<label>[^/]+))?/*"
)

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class ServerAddress:
    """A channel's address with the token taken out, so that no message can hold it."""

    base_url: str
    name: str
    token: str = field(repr=False)
    label: str | None

    @property
    def url(self) -> str:
        return f"{self.base_url}/{self.name}"

    @classmethod
    def parse(cls, text: str) -> "ServerAddress":
        try:
            parts = urlsplit(text)
            match = _ADDRESS.fullmatch(parts.path) if parts.hostname and parts.port != 0 else None
        except ValueError:
            match = None
        if not match or match["before"].endswith("/t"):
            raise InputError("that address names no channel", "Write it as https://HOST:PORT/CHANNEL.")
        in_address = unquote(match["token"] or parts.password or parts.username or "")
        token = (in_address or os.environ.get(TOKEN_VARIABLE, "")).strip()
        if not re.fullmatch(r"[!-~]*", token):
            raise InputError("the token holds characters that no token has")
        host = parts.netloc.rpartition("@")[2]
        return cls(f"{parts.scheme}://{host}{match['before']}", match["name"], token, match["label"])


class Connection:
    """Sends requests to one channel. All are safe to repeat, so one that breaks off is sent again."""

    def __init__(self, address: ServerAddress) -> None:
        self.address = address
        self._session = CondaSettings.of_user().session()

    def close(self) -> None:
        self._session.close()

    def json(self, method: str, route: str, **options: Any) -> dict[str, Any]:
        return self.request(method, route, self._json_object, **options)

    def request(
        self, method: str, route: str, read: Callable[[requests.Response], _Result], **options: Any
    ) -> _Result:
        """Returns what `read` makes of a successful response, whose body it may stream."""
        url = f"{self.address.url}/{route}"
        for attempt in range(1, ATTEMPTS + 1):
            try:
                with self._session.request(
                    method,
                    url,
                    auth=self._authorize if self.address.token else None,
                    timeout=READ_TIMEOUT_SECONDS if method == "GET" else TIMEOUT_SECONDS,
                    allow_redirects=False,
                    stream=True,
                    # Given again, or requests would put its environment variables before conda's settings.
                    verify=self._session.verify,
                    **options,
                ) as response:
                    if response.status_code in (200, 201):
                        return read(response)
                    if response.status_code not in _BUSY:
                        raise self._refusal(response)
                    problem = ": ".join(filter(None, [_status_of(response), self._explanation(response)[0]]))
            except requests.exceptions.SSLError as error:
                if "CERTIFICATE_VERIFY_FAILED" in str(error):
                    raise ChannelsmithError(
                        f"the TLS certificate of {self.address.url} is not trusted",
                        "Name your site's CA file in conda's ssl_verify setting, or in REQUESTS_CA_BUNDLE.",
                    ) from error
                problem = "the TLS connection failed"
            except requests.RequestException as error:
                problem = (
                    "no answer in time" if isinstance(error, requests.Timeout) else "the connection failed"
                )
            if attempt < ATTEMPTS:
                log.warning("%s: %s; trying again", url, problem)
                time.sleep(FIRST_PAUSE_SECONDS * 2 ** (attempt - 1))
        raise ChannelsmithError(
            f"cannot {'read' if method == 'GET' else 'publish to'} {url}: {problem}, {ATTEMPTS} times",
            "It is safe to run the command again.",
        )

    def unexpected_answer(self) -> ChannelsmithError:
        return ChannelsmithError(f"{self.address.url} answered, but not as a channelsmith server does")

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self.address.token}"
        return request

    def _json_object(self, response: requests.Response) -> dict[str, Any]:
        with suppress(ValueError, RecursionError):
            if isinstance(answer := response.json(), dict):
                return answer
        raise self.unexpected_answer()

    def _explanation(self, response: requests.Response) -> tuple[str, str]:
        """An error's message, which indented lines continue, and its advice."""
        is_text = response.headers.get("content-type", "").startswith("text/plain")
        text = next(response.iter_content(MAX_ERROR_BYTES), b"").decode(errors="replace") if is_text else ""
        if self.address.token:
            text = text.replace(self.address.token, "<token>")
        message, *advice = re.split(r"\n(?! )", text.strip(), maxsplit=1)
        return message, "".join(advice)

    def _refusal(self, response: requests.Response) -> ChannelsmithError:
        url, status = self.address.url, _status_of(response)
        message, advice = self._explanation(response)
        if response.status_code in (404, 405) and VERSION_HEADER not in response.headers:
            return ChannelsmithError(
                f"{url} answered {status}: the server runs an older channelsmith, or has no such channel",
                "Check the address. If it is right, upgrade channelsmith on the server and restart 'serve'.",
            )
        if response.status_code == 401 and not self.address.token:
            advice = f"Put a write token into {TOKEN_VARIABLE}."
        return ChannelsmithError(f"{url} answered {status}{f': {message}' if message else ''}", advice)


def _status_of(response: requests.Response) -> str:
    """The status with its standard phrase. A proxy's own phrase may quote the request, token included."""
    with suppress(ValueError):
        return f"HTTP {response.status_code} {HTTPStatus(response.status_code).phrase}"
    return f"HTTP {response.status_code}"
