"""One revision of a git repository, fetched into the cache."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from channelsmith.conda.download import UnreachableError, not_held
from channelsmith.conda.mirror_layout import checkout_file, checkout_name, site_mirror
from channelsmith.util.cache import cache_dir
from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.tree import unpack

# git waits minutes for a host that drops packets, so a quick question comes before the real transfer.
PROBE_SECONDS = 15


def fetch_revision(url: str, revision: str, *, offline: bool) -> Path:
    folder = cache_dir("git") / checkout_name(url, revision)
    if folder.is_dir():
        return folder
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        work = Path(scratch) / "checkout"
        if (mirror := site_mirror()) and (carried := mirror.root / checkout_file(url, revision)).is_file():
            unpack(carried, work)
        elif offline:
            raise UnreachableError(url, not_held())
        else:
            _check_out(url, revision, work)
        try:
            work.rename(folder)
        except OSError as error:
            if not folder.is_dir():
                raise ChannelsmithError(f"cannot keep the checkout of {url}: {error.strerror}") from error
    return folder


def _check_out(url: str, revision: str, work: Path) -> None:
    if not shutil.which("git"):
        raise UnreachableError(url, "git is not installed")
    work.mkdir()
    _git(url, work, "ls-remote", "--", url, "HEAD", timeout=PROBE_SECONDS)
    _git(url, work, "init")
    _git(url, work, "remote", "add", "--", "origin", url)
    _git(url, work, "fetch", "--depth=1", "--", "origin", revision)
    _git(url, work, "checkout", "FETCH_HEAD")
    _git(url, work, "submodule", "update", "--init", "--recursive", "--depth=1")


def _git(url: str, folder: Path, *arguments: str, timeout: int | None = None) -> None:
    try:
        result = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            env=os.environ | {"GIT_TERMINAL_PROMPT": "0"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
    except subprocess.TimeoutExpired as error:
        raise UnreachableError(url, "no answer in time") from error
    if result.returncode:
        raise UnreachableError(url, result.stderr.strip().partition("\n")[0].removeprefix("fatal: "))
