"""Installing as a user does: the project's channel served behind a token, and a conda set up for it."""

import json
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TypedDict

from channelsmith.channel.client_settings import ServedChannel as ServedChannel
from channelsmith.channel.client_settings import condarc_settings, label_names
from channelsmith.channel.server.background import served_folder
from channelsmith.conda import store_entry
from channelsmith.conda.client import isolated_environment
from channelsmith.conda.settings import CondaSettings
from channelsmith.conda.store import PackageStore
from channelsmith.conda.tools import build_tools
from channelsmith.project import Project
from channelsmith.smoke.store_requests import StoreRequests
from channelsmith.util.cache import cache_dir, cache_in_use
from channelsmith.util.process import run_logged
from channelsmith.util.progress import report_phase

_LAUNCHER = Path(__file__).with_name("launcher.py")


def served(project: Project) -> AbstractContextManager[ServedChannel]:
    """Serve the project's own channel on a loopback port, with a token that ends with the block."""
    return served_folder(project.channel)


def channel_options(channel: ServedChannel, labels: Sequence[str]) -> list[str]:
    """The arguments that make conda read these labels of the channel, in order."""
    return [word for name in label_names(channel.name, labels) for word in ("-c", name)]


class InstalledRecord(TypedDict):
    """The keys that we read from conda's record of an installed package, in conda-meta."""

    name: str
    build: str
    subdir: str
    fn: str
    channel: str
    url: str
    sha256: str


class Environment:
    """A new, empty conda environment. Every conda command runs with it activated."""

    def __init__(self, folder: Path, log_file: Path, requests: StoreRequests) -> None:
        self.prefix = folder / "env"
        self._folder = folder
        self._log_file = log_file
        self._requests = requests
        (self.prefix / "conda-meta").mkdir(parents=True)
        (self.prefix / "conda-meta" / "history").touch()

    def conda(
        self,
        arguments: Sequence[str],
        channel: ServedChannel,
        others: Sequence[str],
        overrides: Mapping[str, str],
    ) -> bool:
        """Run conda with the settings that users are given, and return whether it succeeded.

        `others` are the channels after ours, and `overrides` are environment variables.
        """
        report_phase("installing")
        tools, settings = build_tools(), CondaSettings.of_user()
        packages = self._folder / "packages"
        if not packages.exists():
            packages.mkdir()
            # Where conda keeps the channels' indexes.
            (packages / "cache").symlink_to(cache_dir("smoke", "indexes"))
        condarc = condarc_settings(channel.name, channel.base_url, channel.token) | {
            "channels": [address for other in others for address in settings.addresses(other)],
            "pkgs_dirs": [str(packages)],
            "always_yes": True,
            "quiet": True,
        }
        env = isolated_environment(self._folder / "home", tools, condarc) | dict(overrides)
        bypass = ",".join(filter(None, ["127.0.0.1", env.get("no_proxy") or env.get("NO_PROXY")]))
        env |= {"CONDA_PREFIX": str(self.prefix), "no_proxy": bypass, "NO_PROXY": bypass}
        store, launcher = PackageStore(), [tools / "bin" / "python", "-P", _LAUNCHER, store_entry.__file__]
        server = f"{channel.base_url}/"
        command = [*launcher, store.folder, server, self._requests.pipe, *arguments]
        if run_logged(list(map(str, command)), self._log_file, env=env, on_line=self._requests.read):
            return False
        store.take_from_conda(packages, server)
        return True

    def installed(self) -> dict[str, InstalledRecord]:
        """The installed packages, by name."""
        records = [json.loads(path.read_text()) for path in self.prefix.glob("conda-meta/*.json")]
        return {record["name"]: record for record in records}

    def variables(self) -> dict[str, str]:
        """Environment variables for a program in this environment, with none that point at another Python."""
        kept = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "CONDA"))}
        path = os.pathsep.join([str(self.prefix / "bin"), os.environ.get("PATH", os.defpath)])
        return kept | {"PATH": path, "CONDA_PREFIX": str(self.prefix)}


@contextmanager
def new_environment(log_file: Path, spared: Iterable[str] = ()) -> Iterator[Environment]:
    """Its packages may take the place of others in the store, but not of those whose sha256 is `spared`."""
    # In the cache, so that conda can link packages rather than copy them.
    with cache_in_use() as use, tempfile.TemporaryDirectory(dir=cache_dir("smoke")) as folder:
        yield Environment(Path(folder), log_file, StoreRequests(Path(folder), use, spared))
