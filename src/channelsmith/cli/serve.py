"""serve, and serve-config for nginx and systemd."""

from contextlib import suppress
from pathlib import Path

import click

from channelsmith.channel.client_settings import TOKEN_VARIABLE, condarc_snippet
from channelsmith.channel.companions import companions_of
from channelsmith.channel.server import deployment
from channelsmith.channel.server.listener import DEFAULT_MAX_UPLOAD_BYTES, Listener, ServerSettings
from channelsmith.channel.tokens import list_tokens
from channelsmith.cli.output import json_option, print_json, say
from channelsmith.util.progress import log
from channelsmith.util.units import parse_size

DEFAULT_PORT = 8080

_channel_argument = click.argument("channel", type=Path)
_host_option = click.option(
    "--host", default="127.0.0.1", show_default=True, help="The address to listen on."
)
_cert_option = click.option(
    "--tls-cert", type=Path, metavar="FILE", help="A PEM certificate, with its chain."
)
_key_option = click.option("--tls-key", type=Path, metavar="FILE", help="The certificate's PEM key.")
_upload_option = click.option(
    "--max-upload",
    default=f"{DEFAULT_MAX_UPLOAD_BYTES >> 30}G",
    show_default=True,
    metavar="SIZE",
    callback=lambda context, parameter, value: parse_size(value),
    help="The largest package to take.",
)
_fixed_port_option = click.option(
    "--port", type=click.IntRange(1, 65535), default=DEFAULT_PORT, show_default=True, help="serve's port."
)


@click.command()
@_channel_argument
@click.option(
    "--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, show_default=True, help="0: any."
)
@_host_option
@_cert_option
@_key_option
@_upload_option
@json_option
def serve(
    channel: Path,
    port: int,
    host: str,
    tls_cert: Path | None,
    tls_key: Path | None,
    max_upload: int,
    as_json: bool,
) -> None:
    """Serve a channel folder to those who have a token."""
    with Listener(channel, ServerSettings(host, port, tls_cert, tls_key, max_upload)) as listener:
        if not any(token.status == "active" for token in list_tokens(channel)):
            log.warning("nobody can read it yet: run 'channelsmith token add NAME --channel %s'", channel)
        url = f"{listener.base_url}/{listener.name}/"
        snippet = condarc_snippet(listener.name, listener.base_url, companions_of(channel))
        if as_json:
            print_json({"url": url, "condarc": snippet})
        else:
            # All of it is YAML, so that it can be pasted whole.
            say(f"# Serving {url}\n# Put this in ~/.condarc, and a token in ${TOKEN_VARIABLE}:\n{snippet}")
        # Being stopped is how a server ends well.
        with suppress(KeyboardInterrupt):
            listener.run()


@click.group(name="serve-config")
def serve_config() -> None:
    """Print a configuration file for serving a channel."""


@serve_config.command()
@_channel_argument
@_fixed_port_option
@click.option("--listen", metavar="[ADDRESS:]PORT", help="By default 443 with TLS, and else 127.0.0.1:80.")
@click.option("--server-name", default="_", metavar="HOST", help="The name by which clients call it.")
@_cert_option
@_key_option
@click.option("--access-log", type=Path, metavar="FILE", help="By default in /var/log/nginx.")
def nginx(
    channel: Path,
    port: int,
    listen: str | None,
    server_name: str,
    tls_cert: Path | None,
    tls_key: Path | None,
    access_log: Path | None,
) -> None:
    """nginx in front of 'serve': it ends TLS and sends the files."""
    settings = ServerSettings(port=port, tls_cert=tls_cert, tls_key=tls_key)
    listen = listen or ("443" if tls_cert else "127.0.0.1:80")
    text = deployment.nginx_config(
        channel, settings, listen=listen, server_name=server_name, access_log=access_log
    )
    click.echo(text, nl=False)


@serve_config.command()
@_channel_argument
@_fixed_port_option
@_host_option
@_cert_option
@_key_option
@_upload_option
@click.option("--user", default="channelsmith", show_default=True, help="The account that runs the server.")
def systemd(
    channel: Path,
    port: int,
    host: str,
    tls_cert: Path | None,
    tls_key: Path | None,
    max_upload: int,
    user: str,
) -> None:
    """A unit that runs 'serve' with this installation of channelsmith."""
    settings = ServerSettings(host, port, tls_cert, tls_key, max_upload)
    click.echo(deployment.systemd_unit(channel, settings, user=user), nl=False)
