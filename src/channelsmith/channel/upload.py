"""Publishes packages to a channel's server over HTTP."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import requests

from channelsmith.channel.catalog import Catalog
from channelsmith.channel.client_settings import TOKEN_VARIABLE
from channelsmith.channel.inspection import check_file_name
from channelsmith.channel.layout import EVIDENCE_ROUTE, OFFER_ROUTE, SHA256_HEADER, key_of, merged_label
from channelsmith.channel.publish import Candidate, Outcome, check_packages
from channelsmith.conda.settings import CondaSettings
from channelsmith.util.errors import ChannelsmithError, InputError
from channelsmith.util.progress import log

ATTEMPTS = 4
FIRST_PAUSE_SECONDS = 0.5
# The server answers only once it has unpacked and checked the whole package.
TIMEOUT_SECONDS = (15, 1800)
PROGRESS_SECONDS = 2
_BUSY = (408, 429, 500, 502, 503, 504)
_ADDRESS = re.compile(
    r"(?P<before>.*?)(?:/t/(?P<token>[^/]+))?/(?P<name>[^/]+?)(?:/label/(?P<label>[^/]+))?/*"
)


@dataclass(frozen=True)
class _Address:
    """A channel's address with the token taken out, so that no message can hold it."""

    url: str
    token: str
    label: str | None

    @classmethod
    def parse(cls, text: str) -> "_Address":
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
        return cls(f"{parts.scheme}://{host}{match['before']}/{match['name']}", token, match["label"])


class _Body:
    """A file as a request body, read a piece at a time, anew for each attempt."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._size = file.stat().st_size

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[bytes]:
        reported = float("-inf")
        with self._file.open("rb") as stream:
            while chunk := stream.read(2**20):
                yield chunk
                if stream.tell() == self._size or time.monotonic() - reported >= PROGRESS_SECONDS:
                    reported = time.monotonic()
                    percent = 100 * stream.tell() // self._size
                    log.info("Uploading %s: %d%% of %.1f MB", self._file.name, percent, self._size / 1e6)


def upload(
    packages: Sequence[Path],
    url: str,
    label: str | None = None,
    *,
    evidence_from: Path | None = None,
    audit: bool = False,
) -> list[Outcome]:
    """Uploads packages. All are validated and offered to the server first, then each is published singly."""
    address = _Address.parse(url)
    label = merged_label(label, address.label)
    with CondaSettings.of_user().session() as session:
        server = _Server(session, address)
        # Sizes first: a package that is too large is refused before it is even read.
        for package in packages:
            check_file_name(package)
            server.request("POST", OFFER_ROUTE, json={"file": package.name, "size": package.stat().st_size})
        candidates = check_packages(packages, Catalog())
        wanted = [server.wants(candidate, label) for candidate in candidates]
        proven = [candidate.evidence(evidence_from, audit=audit) for candidate in candidates]
        outcomes = []
        for candidate, is_wanted, evidence in zip(candidates, wanted, proven, strict=True):
            unchanged = Outcome(candidate.path, candidate.sha256, "unchanged")
            outcomes.append(server.send(candidate, label) if is_wanted else unchanged)
            if evidence:
                server.request("POST", EVIDENCE_ROUTE, data=evidence.to_bytes())
    return outcomes


class _Server:
    def __init__(self, session: requests.Session, address: _Address) -> None:
        self._session = session
        self._address = address

    def wants(self, candidate: Candidate, label: str) -> bool:
        record = candidate.record
        offer = {"file": candidate.file.name, "label": label}
        offer |= {key: record[key] for key in ("size", "subdir", "sha256")}
        return bool(self.request("POST", OFFER_ROUTE, json=offer).get("wanted", True))

    def send(self, candidate: Candidate, label: str) -> Outcome:
        key = key_of(label, candidate.path)
        answer = self.request(
            "PUT", key, data=_Body(candidate.file), headers={SHA256_HEADER: candidate.sha256}
        )
        if answer.get("sha256") != candidate.sha256 or "status" not in answer:
            raise ChannelsmithError(f"{self._address.url} did not confirm that it holds {candidate.path}")
        return Outcome(candidate.path, candidate.sha256, answer["status"])

    def request(self, method: str, route: str, **options: Any) -> dict[str, Any]:
        """Sends a request, with retries. That is safe: sending the same bytes twice changes nothing."""
        url = f"{self._address.url}/{route}"
        for attempt in range(1, ATTEMPTS + 1):
            try:
                response = self._session.request(
                    method,
                    url,
                    auth=self._authorize if self._address.token else None,
                    timeout=TIMEOUT_SECONDS,
                    allow_redirects=False,
                    # Given again, or requests would put its environment variables before conda's settings.
                    verify=self._session.verify,
                    **options,
                )
            except requests.exceptions.SSLError as error:
                if "CERTIFICATE_VERIFY_FAILED" in str(error):
                    raise ChannelsmithError(
                        f"the TLS certificate of {self._address.url} is not trusted",
                        "Name your site's CA file in conda's ssl_verify setting, or in REQUESTS_CA_BUNDLE.",
                    ) from error
                problem = "the TLS connection failed"
            except requests.RequestException as error:
                problem = (
                    "no answer in time" if isinstance(error, requests.Timeout) else "the connection failed"
                )
            else:
                if response.status_code not in _BUSY:
                    return self._parse_response(response)
                problem = _status_of(response)
            if attempt < ATTEMPTS:
                log.warning("%s: %s; trying again", url, problem)
                time.sleep(FIRST_PAUSE_SECONDS * 2 ** (attempt - 1))
        raise ChannelsmithError(
            f"cannot publish to {url}: {problem}, {ATTEMPTS} times", "It is safe to run the command again."
        )

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._address.token}"
        return request

    def _parse_response(self, response: requests.Response) -> dict[str, Any]:
        if response.status_code in (200, 201):
            with suppress(ValueError):
                if isinstance(answer := response.json(), dict):
                    return answer
            raise ChannelsmithError(f"{self._address.url} answered, but not as a channelsmith server does")
        is_text = response.headers.get("content-type", "").startswith("text/plain")
        text = response.text[:2000] if is_text else ""
        if self._address.token:
            text = text.replace(self._address.token, "<token>")
        message, _, advice = text.strip().partition("\n")
        if response.status_code == 401 and not self._address.token:
            advice = f"Put a write token into {TOKEN_VARIABLE}."
        because = f": {message}" if message else ""
        raise ChannelsmithError(f"{self._address.url} answered {_status_of(response)}{because}", advice)


def _status_of(response: requests.Response) -> str:
    """The status with its standard phrase. A proxy's own phrase may quote the request, token included."""
    with suppress(ValueError):
        return f"HTTP {response.status_code} {HTTPStatus(response.status_code).phrase}"
    return f"HTTP {response.status_code}"
