"""Finding a file of a Python package on the indexes that the user's pip is set to."""

from functools import cached_property
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

import requests
from packaging.utils import canonicalize_name

from channelsmith.conda.download import (
    TIMEOUT_SECONDS,
    UnreachableError,
    failure_reason,
    local_path,
    system_certificates,
)
from channelsmith.plan.sources.pip_settings import PipSettings


class _Links(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.targets: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a" and (target := dict(attrs).get("href")):
            self.targets.append(target)


class PackageIndex:
    """Looks files up in the simple indexes and find-links folders of the user's pip."""

    @cached_property
    def _settings(self) -> PipSettings:
        return PipSettings.of_user()

    def session(self, url: str) -> requests.Session:
        """A session with pip's certificates and proxy for this address."""
        settings = self._settings
        session = requests.Session()
        address = urlsplit(url)
        is_trusted = {address.hostname, f"{address.hostname}:{address.port}"} & set(settings.trusted_hosts)
        session.verify = False if is_trusted else settings.cert or system_certificates()
        session.cert = settings.client_cert
        if settings.proxy:
            session.proxies = dict.fromkeys(("http", "https"), settings.proxy)
        return session

    def pages(self, project: str) -> list[str]:
        """The addresses that may list the project's files."""
        settings = self._settings
        places = [
            *settings.find_links,
            *(f"{i.rstrip('/')}/{canonicalize_name(project)}/" for i in settings.indexes),
        ]
        return [place if "://" in place else Path(place).expanduser().absolute().as_uri() for place in places]

    def links(self, page: str) -> dict[str, str]:
        """The address of each file that a page lists, by name. An address keeps its checksum fragment."""
        if path := local_path(page):
            index = path / "index.html" if path.is_dir() else path
            if not index.is_file():
                return {file.name: file.as_uri() for file in path.glob("*")}
            base, text = index.as_uri(), index.read_text(errors="replace")
        else:
            try:
                response = self.session(page).get(
                    page, headers={"Accept": "text/html"}, timeout=TIMEOUT_SECONDS
                )
            except requests.RequestException as error:
                raise UnreachableError(page, failure_reason(error)) from error
            if response.status_code == 404:
                return {}
            if not response.ok:
                raise UnreachableError(page, f"HTTP {response.status_code} {response.reason}")
            base, text = response.url, response.text
        parser = _Links()
        parser.feed(text)
        urls = [urljoin(base, target) for target in parser.targets]
        return {unquote(urlsplit(url).path.rpartition("/")[2]): url for url in urls}

    def locate(self, project: str, file: str) -> str:
        """The address of one of the project's files."""
        failure = None
        for page in (pages := self.pages(project)):
            try:
                if url := self.links(page).get(file):
                    return urldefrag(url).url
            except UnreachableError as error:
                failure = failure or error
        raise failure or UnreachableError(file, f"it is not listed at {', '.join(pages) or 'any index'}")
