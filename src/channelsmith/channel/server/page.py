"""The web page's routes. Its links are relative, so it never repeats the token in its own address."""

import secrets
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from channelsmith.channel.client_settings import TOKEN_VARIABLE, condarc_snippet
from channelsmith.channel.companions import companions_of
from channelsmith.channel.folder import FolderStore
from channelsmith.channel.server import overview
from channelsmith.channel.server.templating import templates


class Pages:
    def __init__(self, root: Path, name: str) -> None:
        self._root = root
        self._name = name

    def matrix(self, request: Request) -> Response:
        store = FolderStore(self._root)
        base_url = f"{request.scope['scheme']}://{request.headers.get('host', 'HOST')}"
        return self._render(
            "matrix.html",
            matrix=overview.matrix(store, store.catalog(), self._name),
            settings=condarc_snippet(self._name, base_url, companions_of(self._root)),
            token_variable=TOKEN_VARIABLE,
        )

    def package(self, request: Request) -> Response:
        store, name = FolderStore(self._root), request.path_params["package"]
        catalog = store.catalog()
        builds, total = overview.builds_of(store, catalog, self._name, name)
        if not builds:
            raise HTTPException(404, "no such package in this channel")
        events = overview.events_by_path(catalog, builds)
        return self._render("package.html", name=name, builds=builds, total=total, events=events)

    def _render(self, template: str, **values: object) -> Response:
        nonce = secrets.token_urlsafe(16)
        html = templates().get_template(template).render(channel=self._name, nonce=nonce, **values)
        policy = (
            f"default-src 'none'; style-src 'nonce-{nonce}'; script-src 'nonce-{nonce}'; img-src data:; "
            "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
        )
        headers = {"content-security-policy": policy, "cache-control": "no-store"}
        return HTMLResponse(html.encode(errors="replace"), headers=headers)
