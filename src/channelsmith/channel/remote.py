"""A channel on a server, as the destination of a run."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import requests

from channelsmith.channel.amend import Amendment
from channelsmith.channel.api import CATALOG_ROUTE, PROJECT_ROUTE, PROMOTE_ROUTE, YANK_ROUTE
from channelsmith.channel.catalog import Catalog
from channelsmith.channel.client_settings import ServedChannel
from channelsmith.channel.connection import Connection, ServerAddress
from channelsmith.channel.fetching import CHUNK_BYTES, save_checked
from channelsmith.channel.layout import EVIDENCE_ROUTE, STAGING, key_of
from channelsmith.channel.promote import Promotion
from channelsmith.channel.rules import ProjectUpdate
from channelsmith.channel.upload import upload_through
from channelsmith.package.evidence import Evidence, parse_evidence


class ServerDestination:
    def __init__(self, address: ServerAddress) -> None:
        self._connection = Connection(address)
        self.location = address.url

    def catalog(self) -> Catalog:
        raw = self._connection.request("GET", CATALOG_ROUTE, self._json_text)
        return Catalog.from_bytes(raw, f"the catalog of {self.location}")

    def evidence(self, sha256: str) -> Evidence | None:
        raw = self._connection.request("GET", f"{EVIDENCE_ROUTE}/{sha256}", self._json_text)
        return None if raw == b"null" else parse_evidence(raw, f"the evidence in {self.location}", sha256)

    def merge_evidence(self, evidence: Evidence) -> None:
        self._connection.json("POST", EVIDENCE_ROUTE, data=evidence.to_bytes())

    def fetch(self, path: str, label: str, sha256: str, target: Path) -> None:
        def save(response: requests.Response) -> None:
            save_checked(response.iter_content(CHUNK_BYTES), target, sha256, f"{path} in {self.location}")

        self._connection.request("GET", key_of(label, path), save)

    def update(self, update: ProjectUpdate) -> None:
        self._connection.json("POST", PROJECT_ROUTE, json=update.model_dump())

    def stage(self, packages: Sequence[Path], evidence_from: Path) -> None:
        upload_through(self._connection, packages, STAGING, evidence_from=evidence_from)

    def promote(self, paths: Sequence[str]) -> list[Promotion]:
        answer = self._connection.json("POST", PROMOTE_ROUTE, json={"paths": list(paths)})
        try:
            return [Promotion(each["path"], each["label"], each["changed"]) for each in answer["promotions"]]
        except (KeyError, TypeError) as error:
            raise self._connection.unexpected_answer() from error

    def yank(self, specs: Sequence[str], undo: bool, reason: str | None) -> list[Amendment]:
        request = {"specs": list(specs), "undo": undo, "reason": reason}
        answer = self._connection.json("POST", YANK_ROUTE, json=request)
        try:
            return [Amendment(each["path"], each["changed"]) for each in answer["packages"]]
        except (KeyError, TypeError) as error:
            raise self._connection.unexpected_answer() from error

    @contextmanager
    def served(self) -> Iterator[ServedChannel]:
        address = self._connection.address
        yield ServedChannel(address.name, address.base_url, address.token)

    def _json_text(self, response: requests.Response) -> bytes:
        if not response.headers.get("content-type", "").startswith("application/json"):
            raise self._connection.unexpected_answer()
        return response.content
