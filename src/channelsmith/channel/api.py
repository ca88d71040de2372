"""The server's API, as both the server and its client know it. docs/reference/server.md describes it."""

from typing import Annotated

from pydantic import BaseModel, Field

# Every answer carries this header. A server of version 1 sent none, and took only packages and evidence.
VERSION_HEADER = "x-channelsmith-api"
VERSION = 2

# With this header, an upload starts with that many bytes of the package's Provenance.
PROVENANCE_HEADER = "x-channelsmith-provenance-bytes"

CATALOG_ROUTE = "api/v1/catalog"
PROJECT_ROUTE = "api/v1/project"
PROVENANCE_ROUTE = "api/v1/provenance"
PROMOTE_ROUTE = "api/v1/promote"
YANK_ROUTE = "api/v1/yank"


def is_server_address(address: str) -> bool:
    return address.lower().startswith(("http://", "https://"))


class PromoteRequest(BaseModel):
    paths: list[Annotated[str, Field(max_length=300)]]


class YankRequest(BaseModel):
    specs: list[Annotated[str, Field(max_length=300)]]
    undo: bool = False
    reason: Annotated[str, Field(max_length=2000)] | None = None
