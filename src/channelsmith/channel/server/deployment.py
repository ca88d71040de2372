"""Generates an nginx configuration and a systemd unit for serving one channel."""

import re
import sys
from pathlib import Path

from channelsmith.channel.companions import companion_folders
from channelsmith.channel.server.downloads import OFFLOAD_HEADER, offload_location
from channelsmith.channel.server.listener import ServerSettings, servable_name
from channelsmith.channel.server.templating import templates
from channelsmith.util.errors import InputError

_LISTEN = re.compile(r"(?:(?:[A-Za-z0-9.-]+|\[[0-9A-Fa-f:]+\]):)?\d{1,5}")
_HOST = re.compile(r"[A-Za-z0-9_.:-]+")
_USER = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]{0,31}")


def nginx_config(
    channel: Path, settings: ServerSettings, *, listen: str, server_name: str, access_log: Path | None
) -> str:
    """Text for nginx's `http` block. nginx handles TLS and sends the files; our server checks the tokens."""
    name = servable_name(channel)
    settings.check_tls_pair()
    return (
        templates()
        .get_template("nginx.conf")
        .render(
            name=name,
            # Unique for each channel on a machine, which a name with its dots and dashes removed is not.
            identifier=f"channelsmith_{settings.port}",
            port=settings.port,
            listen=_checked(listen, _LISTEN, "an address to listen on, such as 443 or 10.0.0.5:8443"),
            server_name=_checked(server_name, _HOST, "a host name"),
            access_log=_nginx_quoted(str((access_log or Path(f"/var/log/nginx/{name}.log")).absolute())),
            tls=[
                _nginx_quoted(str(file.absolute())) for file in (settings.tls_cert, settings.tls_key) if file
            ],
            offload_header=OFFLOAD_HEADER,
            offloaded={
                offload_location(companion): _nginx_quoted(f"{folder}/")
                for companion, folder in ({"": channel.resolve()} | companion_folders(channel)).items()
            },
        )
    )


def systemd_unit(channel: Path, settings: ServerSettings, *, user: str) -> str:
    name = servable_name(channel)
    settings.check_tls_pair()
    command = [sys.executable, "-P", "-m", "channelsmith", "serve", str(channel.absolute())]
    command += ["--host", _checked(settings.host, _HOST, "a host name"), "--port", str(settings.port)]
    command += ["--max-upload", str(settings.max_upload_bytes)]
    if settings.tls_cert and settings.tls_key:
        command += [
            "--tls-cert",
            str(settings.tls_cert.absolute()),
            "--tls-key",
            str(settings.tls_key.absolute()),
        ]
    return (
        templates()
        .get_template("systemd.service")
        .render(
            name=name,
            user=_checked(user, _USER, "a user name"),
            # Only a command line expands variables.
            command=" ".join(_systemd_quoted(word).replace("$", "$$") for word in command),
            root=_systemd_quoted(str(channel.resolve())),
            needs_low_port=settings.port < 1024,
        )
    )


def _checked(text: str, pattern: re.Pattern[str], what: str) -> str:
    if not pattern.fullmatch(text):
        raise InputError(f"{text!r} is not {what}")
    return text


def _quoted(text: str) -> str:
    if not text.isprintable():
        raise InputError(f"{text!r} holds a character that a configuration file cannot")
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _nginx_quoted(text: str) -> str:
    if "$" in text:
        raise InputError(f"nginx would read the $ in {text!r} as a variable", "Use a path without one.")
    return _quoted(text)


def _systemd_quoted(text: str) -> str:
    return _quoted(text).replace("%", "%%")
