"""Bringing a source to this machine."""

from pathlib import Path

from channelsmith.conda.download import UnreachableError, fetch_pinned, held_copy
from channelsmith.conda.settings import CondaSettings
from channelsmith.plan.sources.git import fetch_revision
from channelsmith.plan.sources.pypi import PackageIndex
from channelsmith.plan.sources.source import Source
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.progress import log


class Fetcher:
    def __init__(self, *, offline: bool) -> None:
        self._offline = offline
        self._index = PackageIndex()

    def fetch(self, source: Source) -> Path:
        try:
            if source.urls:
                return self._download(source)
            return fetch_revision(source.entry["git_url"], source.revision, offline=self._offline)
        except UnreachableError as error:
            name = source.recipe_folder.name
            raise ChannelsmithError(
                f"the source of {name} is out of reach: {error.message}",
                f"Get it on another machine, and add --source {name}=PATH with a tarball or a checkout.",
            ) from error

    def _download(self, source: Source) -> Path:
        if path := held_copy(source.sha256, source.file):
            return path
        log.info("Fetching %s", source.file)
        if source.pypi_project and not self._offline:
            url = self._index.locate(source.pypi_project, source.urls[0].rpartition("/")[2])
            return fetch_pinned(self._index.session(url), url, source.sha256, source.file)
        session = CondaSettings.of_user().session()
        for url in source.urls[:-1]:
            try:
                return fetch_pinned(session, url, source.sha256, source.file, offline=self._offline)
            except UnreachableError as error:
                log.warning("%s", error.message)
        return fetch_pinned(session, source.urls[-1], source.sha256, source.file, offline=self._offline)
