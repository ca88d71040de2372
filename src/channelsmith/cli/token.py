"""token add, list and revoke."""

import json
from pathlib import Path

import click

from channelsmith.channel import tokens
from channelsmith.channel.folder import folder_at
from channelsmith.cli.output import json_option, print_json, print_table, say
from channelsmith.util.errors import InputError
from channelsmith.util.units import parse_duration

_channel_option = click.option(
    "--channel",
    required=True,
    metavar="CHANNEL",
    callback=lambda context, parameter, value: folder_at(value),
    help="The channel's folder.",
)


@click.group()
def token() -> None:
    """Make, list and revoke the tokens of a served channel."""


@token.command()
@click.argument("name")
@_channel_option
@click.option("--scope", type=click.Choice(tokens.SCOPES), default="read", show_default=True)
@click.option("--expires", metavar="DURATION", help="Such as 90d or 12h. By default, never.")
@json_option
def add(name: str, channel: Path, scope: str, expires: str | None, as_json: bool) -> None:
    """Print a new token. It cannot be shown again."""
    lifetime = None if expires is None else parse_duration(expires)
    secret = tokens.add_token(channel, name, scope, expires_in=lifetime)
    # The one output that is not redacted.
    click.echo(json.dumps({"name": name, "scope": scope, "token": secret}) if as_json else secret)


@token.command(name="list")
@_channel_option
@json_option
def list_(channel: Path, as_json: bool) -> None:
    """Show each token's name, scope and state."""
    if not channel.is_dir():
        raise InputError(f"{channel} is not a folder")
    rows = [
        {
            "name": item.name,
            "scope": item.scope,
            "status": item.status,
            "created_at": item.created_at.isoformat(timespec="seconds"),
            "expires_at": item.expires_at.isoformat(timespec="seconds") if item.expires_at else None,
        }
        for item in tokens.list_tokens(channel)
    ]
    if as_json:
        print_json({"tokens": rows})
    else:
        header = ("NAME", "SCOPE", "STATUS", "CREATED", "EXPIRES")
        print_table(header, [[value or "never" for value in row.values()] for row in rows])


@token.command()
@click.argument("name")
@_channel_option
@json_option
def revoke(name: str, channel: Path, as_json: bool) -> None:
    """End a token. A running server needs no restart."""
    tokens.revoke_token(channel, name)
    if as_json:
        print_json({"name": name, "status": "revoked"})
    else:
        say(f"revoked {name}")
