"""Downloads files into the cache, and checks them before they are kept."""

import gzip
import hashlib
import shutil
import ssl
import tempfile
import time
import zlib
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import requests

from channelsmith.conda.mirror_layout import MIRROR_VARIABLE, SOURCES, Mirror, site_mirror
from channelsmith.conda.session import TIMEOUT_SECONDS as TIMEOUT_SECONDS
from channelsmith.util.cache import cache_dir
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.files import link_or_copy, replacing, sha256_of, write_text
from channelsmith.util.space import require_space

ATTEMPTS = 3
# For the connection, and for the first answer.
_PROBE_SECONDS = (8, 30)
_BUSY = (429, 500, 502, 503, 504)
_GZIP_MAGIC = b"\x1f\x8b"
# A checksum is given as hex digits, and their number tells its kind.
_ALGORITHMS = {64: "sha256", 40: "sha1", 32: "md5"}


class UnreachableError(ChannelsmithError):
    """A URL could not be downloaded. `absent`: there is no such file. `is_refusal`: the answer was 4xx."""

    def __init__(self, url: str, reason: str, *, absent: bool = False, status: int = 0) -> None:
        super().__init__(f"cannot fetch {url}: {reason}")
        self.absent = absent
        self.is_refusal = 400 <= status < 500 and status not in _BUSY


def system_certificates() -> str | bool:
    """The CA file to give to requests, which reads neither the system's store nor SSL_CERT_FILE."""
    return ssl.get_default_verify_paths().cafile or True


def local_path(url: str) -> Path | None:
    """The path that a file:// URL names; None for any other URL."""
    parts = urlsplit(url)
    return Path(url2pathname(parts.path)) if parts.scheme == "file" else None


def failure_reason(error: requests.RequestException) -> str:
    if isinstance(error, requests.exceptions.SSLError):
        if "CERTIFICATE_VERIFY_FAILED" not in str(error):
            return "the TLS connection failed (the server may want a client certificate, or another one)"
        return "its TLS certificate is not trusted (name your site's CA file in your pip or conda settings)"
    if isinstance(error, requests.exceptions.ProxyError):
        return "the proxy did not pass the request on"
    return "no answer in time" if isinstance(error, requests.Timeout) else "the connection failed"


def download(session: requests.Session, url: str, target: Path, checksum: str = "") -> None:
    """Downloads `url` to `target`. It retries only after a busy server or a broken transfer.

    `checksum` only tells whether a gzipped answer is the file itself. The caller still has to check it.
    """
    if source := local_path(url):
        if not source.is_file():
            raise UnreachableError(url, "no such file", absent=True)
        shutil.copyfile(source, target)
        return
    headers = {"Accept-Encoding": "gzip" if url.endswith(".json") else "identity"}
    timeout = getattr(session, "timeout", TIMEOUT_SECONDS)
    for attempt in range(1, ATTEMPTS + 1):
        answered = False
        try:
            with session.get(url, headers=headers, stream=True, timeout=timeout) as response:
                answered = True
                if response.ok:
                    _save(response, url, target, checksum)
                    return
                status = response.status_code
                if status not in _BUSY or attempt == ATTEMPTS:
                    reason = f"HTTP {status} {response.reason}"
                    raise UnreachableError(url, reason, absent=status == 404, status=status)
        except requests.RequestException as error:
            if not answered or attempt == ATTEMPTS:
                raise UnreachableError(url, failure_reason(error)) from error
        time.sleep(attempt)


def probe(session: requests.Session, url: str) -> None:
    """Raises UnreachableError unless `url` starts to answer soon. Its content is not downloaded."""
    if path := local_path(url):
        if not path.is_file():
            raise UnreachableError(url, "no such file", absent=True)
        return
    try:
        with session.get(url, stream=True, timeout=_PROBE_SECONDS) as response:
            if not response.ok:
                raise UnreachableError(url, f"HTTP {response.status_code} {response.reason}")
    except requests.RequestException as error:
        raise UnreachableError(url, failure_reason(error)) from error


def _save(response: requests.Response, url: str, target: Path, checksum: str) -> None:
    """Writes the file that a response holds.

    Servers send `Content-Encoding: gzip` both for a .tar.gz as it is, and for a file that they gzipped.
    """
    is_gzipped = response.headers.get("Content-Encoding", "").lower() in ("gzip", "x-gzip")
    if is_gzipped:
        # Or the body would be unpacked as it is read.
        del response.raw.headers["Content-Encoding"]
    if (size := response.headers.get("Content-Length", "")).isdecimal():
        require_space(target.parent, int(size), f"downloading {Path(urlsplit(url).path).name}")
    with target.open("wb") as stream:
        stream.writelines(response.iter_content(2**20))
    if not is_gzipped or (checksum and _has_checksum(target, checksum)):
        return
    try:
        with gzip.open(target) as content:
            is_named_gzip = urlsplit(url).path.endswith((".gz", ".tgz"))
            if not checksum and is_named_gzip and not content.peek(2).startswith(_GZIP_MAGIC):
                return
            with replacing(target) as plain, plain.open("wb") as stream:
                shutil.copyfileobj(content, stream)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UnreachableError(url, f"the server's gzipped answer is damaged ({error})") from error


def cached_path(sha256: str, file: str) -> Path:
    return cache_dir("downloads") / sha256 / Path(file).name


def _digest(path: Path, algorithm: str) -> str:
    with path.open("rb") as stream:
        # A system in FIPS mode has md5 only with this flag.
        return hashlib.file_digest(stream, lambda: hashlib.new(algorithm, usedforsecurity=False)).hexdigest()


def _algorithm_of(checksum: str) -> str:
    return _ALGORITHMS.get(len(checksum), "sha256")


def _has_checksum(path: Path, checksum: str) -> bool:
    return _digest(path, _algorithm_of(checksum)) == checksum


def check_sha256(path: Path, expected: str, origin: str, advice: str = "") -> None:
    _check(path, "sha256", expected, origin, advice)


def _check(path: Path, algorithm: str, expected: str, origin: str, advice: str = "") -> None:
    if (actual := _digest(path, algorithm)) != expected:
        raise ChannelsmithError(
            f"wrong checksum for {origin}: expected {algorithm} {expected}, got {actual}",
            advice or "The file is damaged, or is not the one that was pinned. Nothing was built from it.",
        )


def _sha256_note(checksum: str) -> Path:
    """Where the cache notes the sha256 of the file that has this md5 or sha1."""
    return cache_dir("downloads", _algorithm_of(checksum)) / checksum


def known_sha256(checksum: str, file: str) -> str | None:
    """The sha256 of the file with this sha256, sha1 or md5. The last two need a copy that was checked."""
    if _algorithm_of(checksum) == "sha256":
        return checksum
    note = _sha256_note(checksum)
    if not note.exists() and (mirror := site_mirror()) and (source := _source_in(mirror, checksum, file)):
        write_text(note, sha256_of(source))
    return note.read_text() if note.exists() else None


def _source_in(mirror: Mirror, checksum: str, file: str) -> Path | None:
    # A mirror may have changed the name, so the others are tried too.
    sources = sorted(mirror.root.glob(f"{SOURCES}/{'[0-9a-f]' * 12}/*"), key=lambda path: path.name != file)
    return next((path for path in sources if _has_checksum(path, checksum)), None)


def held_copy(checksum: str, file: str) -> Path | None:
    """The cached copy of a file, if the cache has it or can take it from the site's mirror."""
    if not (sha256 := known_sha256(checksum, file)):
        return None
    path = cached_path(sha256, file)
    if not path.exists() and (mirror := site_mirror()) and (mirrored := mirror.objects / sha256).is_file():
        with replacing(path) as scratch:
            link_or_copy(mirrored, scratch)
            check_sha256(scratch, sha256, f"{file} in {mirror.root}", "Import its archive again.")
    return path if path.exists() else None


def is_held(checksum: str, file: str) -> bool:
    """Whether `held_copy` would find the file. This copies nothing."""
    if not checksum or not (sha256 := known_sha256(checksum, file)):
        return False
    mirror = site_mirror()
    return cached_path(sha256, file).exists() or bool(mirror and (mirror.objects / sha256).is_file())


def not_held() -> str:
    """The explanation for a file that --offline cannot find."""
    if mirror := site_mirror():
        return f"it is neither in the cache nor in {mirror.root}; export its stack with --with-build-inputs"
    return f"it is not in the cache, and --offline was given ({MIRROR_VARIABLE} can name a mirror)"


def fetch_pinned(
    session: requests.Session, url: str, checksum: str, file: str, *, offline: bool = False
) -> Path:
    """The cached copy of a file whose sha256, sha1 or md5 is known, downloaded if need be.

    `checksum` is in lower-case hex. Whichever kind it is, the copy lies at `cached_path` of its sha256.
    """
    if not checksum:
        raise ChannelsmithError(f"{file} has no checksum to be checked against")
    if path := held_copy(checksum, file):
        return path
    if offline and not local_path(url):
        raise UnreachableError(url, not_held())
    return fetch_into_cache(session, url, file, checksum)


def fetch_into_cache(session: requests.Session, url: str, file: str, checksum: str = "") -> Path:
    """Downloads a file to `cached_path` of its sha256. It must have `checksum`, if one is given."""
    algorithm = _algorithm_of(checksum)
    with tempfile.TemporaryDirectory(suffix=".partial", prefix=".", dir=cache_dir("downloads")) as folder:
        fetched = Path(folder, "file")
        download(session, url, fetched, checksum)
        if checksum:
            _check(fetched, algorithm, checksum, url)
        sha256 = checksum if checksum and algorithm == "sha256" else sha256_of(fetched)
        with replacing(path := cached_path(sha256, file)) as scratch:
            fetched.replace(scratch)
    if algorithm != "sha256":
        write_text(_sha256_note(checksum), sha256)
    return path
