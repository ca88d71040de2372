"""Downloads files into the cache, and checks them before they are kept."""

import shutil
import ssl
import time
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import requests

from channelsmith.conda.mirror_layout import MIRROR_VARIABLE, site_mirror
from channelsmith.util.cache import cache_dir
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.files import link_or_copy, replacing, sha256_of

TIMEOUT_SECONDS = (8, 120)
ATTEMPTS = 3
_BUSY = (429, 500, 502, 503, 504)


class UnreachableError(ChannelsmithError):
    """A URL could not be downloaded. `absent` is set if the file does not exist."""

    def __init__(self, url: str, reason: str, *, absent: bool = False) -> None:
        super().__init__(f"cannot fetch {url}: {reason}")
        self.absent = absent


def system_certificates() -> str | bool:
    """The CA file to give to requests, which reads neither the system's store nor SSL_CERT_FILE."""
    return ssl.get_default_verify_paths().cafile or True


def local_path(url: str) -> Path | None:
    """The path that a file:// URL names; None for any other URL."""
    parts = urlsplit(url)
    return Path(url2pathname(parts.path)) if parts.scheme == "file" else None


def failure_reason(error: requests.RequestException) -> str:
    if isinstance(error, requests.exceptions.SSLError):
        return "its TLS certificate is not trusted (name your site's CA file in your pip or conda settings)"
    if isinstance(error, requests.exceptions.ProxyError):
        return "the proxy did not pass the request on"
    return "no answer in time" if isinstance(error, requests.Timeout) else "the connection failed"


def download(session: requests.Session, url: str, target: Path) -> None:
    """Downloads `url` to `target`. It retries only after a busy server or a broken transfer."""
    if source := local_path(url):
        if not source.is_file():
            raise UnreachableError(url, "no such file", absent=True)
        shutil.copyfile(source, target)
        return
    for attempt in range(1, ATTEMPTS + 1):
        answered = False
        try:
            with session.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response:
                answered = True
                if response.ok:
                    with target.open("wb") as stream:
                        stream.writelines(response.iter_content(2**20))
                    return
                status = response.status_code
                if status not in _BUSY or attempt == ATTEMPTS:
                    raise UnreachableError(url, f"HTTP {status} {response.reason}", absent=status == 404)
        except requests.RequestException as error:
            if not answered or attempt == ATTEMPTS:
                raise UnreachableError(url, failure_reason(error)) from error
        time.sleep(attempt)


def cached_path(sha256: str, file: str) -> Path:
    return cache_dir("downloads") / sha256 / Path(file).name


def check_sha256(path: Path, expected: str, origin: str, advice: str = "") -> None:
    if (actual := sha256_of(path)) != expected:
        raise ChannelsmithError(
            f"wrong checksum for {origin}: expected sha256 {expected}, got {actual}",
            advice or "The file is damaged, or is not the one that was pinned. Nothing was built from it.",
        )


def held_copy(sha256: str, file: str) -> Path | None:
    """The cached copy of a file, if the cache has it or can take it from the site's mirror."""
    path = cached_path(sha256, file)
    if not path.exists() and (mirror := site_mirror()) and (mirrored := mirror.objects / sha256).is_file():
        with replacing(path) as scratch:
            link_or_copy(mirrored, scratch)
            check_sha256(scratch, sha256, f"{file} in {mirror.root}", "Import its archive again.")
    return path if path.exists() else None


def not_held() -> str:
    """The explanation for a file that --offline cannot find."""
    if mirror := site_mirror():
        return f"it is neither in the cache nor in {mirror.root}; export its stack with --with-build-inputs"
    return f"it is not in the cache, and --offline was given ({MIRROR_VARIABLE} can name a mirror)"


def fetch_pinned(
    session: requests.Session, url: str, sha256: str, file: str, *, offline: bool = False
) -> Path:
    """The cached copy of a file whose checksum is known, downloaded if need be."""
    path = cached_path(sha256, file)
    if not held_copy(sha256, file):
        if offline and not local_path(url):
            raise UnreachableError(url, not_held())
        with replacing(path) as scratch:
            download(session, url, scratch)
            check_sha256(scratch, sha256, url)
    return path
