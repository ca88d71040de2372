"""The token commands: add, list and revoke."""

import json
from pathlib import Path
from typing import Literal

import click

from channelsmith.channel import tokens
from channelsmith.channel.folder import folder_at
from channelsmith.cli.command import Group, argument, json_option
from channelsmith.cli.output import print_json, print_table, say, say_unredacted
from channelsmith.cli.own_channel import channel_option
from channelsmith.util.errors import InputError
from channelsmith.util.json_object import JsonObject, about
from channelsmith.util.units import parse_duration

_channel_option = channel_option("The channel's folder.", convert=folder_at)


@click.group(cls=Group)
def token() -> None:
    """Make, list and revoke the tokens of a served channel.

    A running server follows each change from its next request.
    """


class TokenAddOutput(JsonObject):
    """The token that was made."""

    name: str = about("Its name.")
    scope: str = about("What it allows: read or write.")
    token: str = about("The secret. It cannot be shown again.")


@token.command()
@argument("name", "NAME", "A name for the token. Logs show it in place of the secret.")
@channel_option("The channel's folder.", convert=folder_at, may_be_new=True)
@click.option(
    "--scope",
    type=click.Choice(tokens.SCOPES),
    default="read",
    show_default=True,
    help="What it allows. write includes read, and may publish under any label.",
)
@click.option(
    "--expires", metavar="DURATION", help="Its lifetime, such as 90d or 12h. By default, unlimited."
)
@json_option(TokenAddOutput)
def add(name: str, channel: Path, scope: str, expires: str | None, as_json: bool) -> None:
    """Make a token and print it.

    Only its hash is stored, so it cannot be shown again.
    """
    lifetime = None if expires is None else parse_duration(expires)
    secret = tokens.add_token(channel, name, scope, expires_in=lifetime)
    output = TokenAddOutput(name=name, scope=scope, token=secret)
    # Not through print_json or say, which would redact the token.
    say_unredacted(f"{json.dumps(output.to_dict()) if as_json else secret}\n")


class ListedToken(JsonObject):
    """A token, without its secret."""

    name: str = about("Its name.")
    scope: tokens.Scope = about("What it allows.")
    status: Literal["active", "expired", "revoked"] = about("Only an active token is accepted.")
    created_at: str = about("When it was made, in ISO 8601.")
    expires_at: str | None = about("When it expires, in ISO 8601. Null if it never does.")


class TokenListOutput(JsonObject):
    """A channel's tokens."""

    tokens: list[ListedToken] = about("Every token, including the expired and the revoked.")


@token.command(name="list")
@_channel_option
@json_option(TokenListOutput)
def list_(channel: Path, as_json: bool) -> None:
    """Show each token's name, scope, status and dates."""
    if not channel.is_dir():
        raise InputError(f"{channel} is not a folder")
    listed = [
        ListedToken(
            name=item.name,
            scope=item.scope,
            status=item.status,
            created_at=item.created_at.isoformat(timespec="seconds"),
            expires_at=item.expires_at.isoformat(timespec="seconds") if item.expires_at else None,
        )
        for item in tokens.list_tokens(channel)
    ]
    if as_json:
        print_json(TokenListOutput(tokens=listed))
    else:
        rows = [(t.name, t.scope, t.status, t.created_at, t.expires_at or "never") for t in listed]
        print_table(("NAME", "SCOPE", "STATUS", "CREATED", "EXPIRES"), rows)


class TokenRevokeOutput(JsonObject):
    """The token that was revoked."""

    name: str = about("Its name.")
    status: str = about("Always revoked.")


@token.command()
@argument("name", "NAME", "The token's name.")
@_channel_option
@json_option(TokenRevokeOutput)
def revoke(name: str, channel: Path, as_json: bool) -> None:
    """Revoke a token.

    A running server needs no restart.
    """
    tokens.revoke_token(channel, name)
    if as_json:
        print_json(TokenRevokeOutput(name=name, status="revoked"))
    else:
        say(f"revoked {name}")
