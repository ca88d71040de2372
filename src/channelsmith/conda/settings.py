"""Reads the user's conda settings for mirrors, proxies and certificates. They are never written."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import rattler
import requests

from channelsmith.conda.download import system_certificates
from channelsmith.conda.mirror_layout import site_mirror
from channelsmith.util.errors import InputError
from channelsmith.util.yamlio import Document


def _condarc_files() -> list[Path]:
    """The settings files on conda's search path, lowest priority first."""
    home = Path.home()
    folders = [
        "/etc/conda",
        "/var/lib/conda",
        os.environ.get("CONDA_ROOT"),
        Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config") / "conda",
        home / ".conda",
    ]

    def inside(folder: Path) -> list[Path]:
        return [folder / ".condarc", folder / "condarc", *sorted(folder.glob("condarc.d/*.y*ml"))]

    files = [path for folder in folders if folder for path in inside(Path(folder))]
    files += [home / ".condarc", home / ".mambarc"]
    if prefix := os.environ.get("CONDA_PREFIX"):
        files += inside(Path(prefix))
    if chosen := os.environ.get("CONDARC"):
        files.append(Path(chosen))
    return [path for path in files if os.access(path, os.R_OK) and path.is_file()]


def _verification(setting: str) -> bool | str:
    if setting.lower() in ("", "true", "yes", "truststore"):
        return system_certificates()
    return setting.lower() not in ("false", "no") and str(Path(setting).expanduser())


@dataclass(frozen=True)
class CondaSettings:
    channel_alias: str = ""
    channel_urls: dict[str, str] = field(default_factory=dict)
    proxies: dict[str, str] = field(default_factory=dict)
    ssl_verify: bool | str = True

    @classmethod
    def of_user(cls) -> "CondaSettings":
        merged: dict[str, Any] = {}
        for path in _condarc_files():
            data = Document.read(path).data or {}
            if not isinstance(data, dict):
                raise InputError(f"{path} is not a conda settings file: it holds no keys")
            for key, value in data.items():
                both_map = isinstance(value, dict) and isinstance(merged.get(key), dict)
                merged[key] = merged[key] | value if both_map else value
        for key in ("channel_alias", "ssl_verify"):
            merged[key] = os.environ.get(f"CONDA_{key.upper()}") or merged.get(key) or ""

        def table(key: str) -> dict[str, Any]:
            found = merged.get(key)
            return {name: value for name, value in found.items() if value} if isinstance(found, dict) else {}

        urls = {name: mirrors[0] for name, mirrors in table("mirrored_channels").items()}
        urls |= {name: f"{base.rstrip('/')}/{name}" for name, base in table("custom_channels").items()}
        # A mirror is often named by its address alone, in the list of channels.
        for entry in merged.get("channels") or ():
            if isinstance(entry, str) and "://" in entry:
                urls.setdefault(entry.rstrip("/").rpartition("/")[2], entry)
        urls = {name: os.path.expandvars(url) for name, url in urls.items()}
        if mirror := site_mirror():
            urls |= {folder.name: folder.as_uri() for folder in mirror.channels()}
        return cls(
            channel_alias=merged["channel_alias"],
            channel_urls=urls,
            proxies=table("proxy_servers"),
            ssl_verify=_verification(merged["ssl_verify"]),
        )

    def channel_url(self, channel: str) -> str:
        """The URL that this user's settings give for a channel's name, folder or address."""
        if "://" in channel:
            return channel.rstrip("/")
        if channel.startswith("/"):
            return Path(channel).as_uri()
        if channel in self.channel_urls:
            return self.channel_urls[channel].rstrip("/")
        if self.channel_alias:
            return f"{self.channel_alias.rstrip('/')}/{channel}"
        return rattler.Channel(channel).base_url.rstrip("/")

    def session(self) -> requests.Session:
        session = requests.Session()
        session.proxies.update(self.proxies)
        session.verify = self.ssl_verify
        return session

    def network_condarc(self) -> dict[str, Any]:
        """The user's proxy and TLS settings, for the conda that channelsmith runs."""
        return {"proxy_servers": self.proxies, "ssl_verify": self.ssl_verify}
