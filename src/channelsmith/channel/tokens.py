"""Access tokens. Only their hashes are stored; a token is 192 random bits, so a fast hash is enough."""

import hashlib
import os
import re
import secrets
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal, get_args

from pydantic import AwareDatetime, BaseModel, ValidationError

from channelsmith.channel.catalog import Event, local_user
from channelsmith.channel.folder import FolderStore, folder_at
from channelsmith.channel.layout import PRIVATE, TOKENS_KEY
from channelsmith.channel.mistyped import likely_meant
from channelsmith.channel.permissions import protect_tokens
from channelsmith.util.errors import ChannelsmithError, InputError, suggest
from channelsmith.util.files import read_versioned_json, replacing
from channelsmith.util.permissions import NotWritableError
from channelsmith.util.progress import log

FORMAT = 1
Scope = Literal["read", "write"]
SCOPES: tuple[Scope, ...] = get_args(Scope)
MAX_LIFETIME = timedelta(days=36500)

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}")


class Token(BaseModel):
    name: str
    scope: Scope
    sha256: str
    created_at: AwareDatetime
    created_by: str
    expires_at: AwareDatetime | None = None
    revoked_at: AwareDatetime | None = None
    revoked_by: str | None = None

    @property
    def status(self) -> Literal["active", "expired", "revoked"]:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= datetime.now(UTC) else "active"

    @property
    def is_temporary(self) -> bool:
        """Whether an earlier release made it for one smoke test."""
        lasts_a_day = self.expires_at == self.created_at + timedelta(days=1)
        return lasts_a_day and self.scope == "read" and bool(re.fullmatch(r"smoke-[0-9a-f]{8}", self.name))


class _TokenFile(BaseModel):
    format: int = FORMAT
    tokens: list[Token]


def add_token(channel: Path, name: str, scope: str, *, expires_in: timedelta | None = None) -> str:
    """Creates a token and returns its secret, which is not stored.

    The scope `write` includes `read`. No two active tokens share a name.
    """
    if not _NAME.fullmatch(name):
        raise InputError(f"{name!r} cannot name a token", "Use up to 64 letters, digits and any of . _ @ -")
    if scope not in SCOPES:
        raise InputError(f"unknown scope '{scope}'", suggest(scope, SCOPES))
    if expires_in is not None and not timedelta() < expires_in <= MAX_LIFETIME:
        raise InputError(f"a token's lifetime must be above zero, and at most {MAX_LIFETIME.days} days")
    # conda allows only letters, digits and dashes. The prefix lets redaction find a token anywhere.
    secret = f"cst-{secrets.token_hex(24)}"
    channel = folder_at(channel)
    is_new = not (channel / PRIVATE).is_dir()
    if is_new and (meant := likely_meant(channel)):
        raise InputError(
            f"{channel} is not a channel", f"{meant} For a new channel, make an empty folder first."
        )
    with FolderStore(channel).locked(recover=False):
        tokens = _tokens_to_change(channel)
        if any(token.name == name and token.status == "active" for token in tokens):
            raise ChannelsmithError(f"a token named '{name}' exists", "Revoke it, or choose another name.")
        now = datetime.now(UTC)
        token = Token(
            name=name,
            scope=scope,
            sha256=_hash(secret),
            created_at=now,
            created_by=local_user(),
            expires_at=now + expires_in if expires_in else None,
        )
        _save(channel, [*tokens, token])
    if is_new:
        log.warning("%s was not a channel, so this token is for a new, empty one", channel)
    return secret


def revoke_token(channel: Path, name: str) -> None:
    """Revokes a token. A running server refuses it from the next request on. Repeating it does nothing."""
    if name not in {token.name for token in _tokens_to_change(channel)}:
        advice = likely_meant(channel) or suggest(name, (token.name for token in list_tokens(channel)))
        raise ChannelsmithError(f"{channel} has no token named '{name}'", advice)
    with FolderStore(channel).locked(recover=False):
        tokens = _stored_tokens(channel)
        for token in tokens:
            if token.name == name and not token.revoked_at:
                token.revoked_at, token.revoked_by = datetime.now(UTC), local_user()
        _save(channel, tokens)


def list_tokens(channel: Path) -> list[Token]:
    """The tokens that people made, with the expired and the revoked."""
    return [token for token in _stored_tokens(channel) if not token.is_temporary]


def _tokens_to_change(channel: Path) -> list[Token]:
    if (path := _path(channel)).exists() and not os.access(path, os.R_OK, effective_ids=True):
        raise NotWritableError(path)
    return _stored_tokens(channel)


def _stored_tokens(channel: Path) -> list[Token]:
    path = _path(channel)
    if not path.exists():
        return []
    try:
        return _TokenFile.model_validate(read_versioned_json(path, FORMAT)).tokens
    except ValidationError as error:
        raise InputError(f"{path} is damaged: {error.errors()[0]['msg']}") from error


def token_events(channel: Path) -> list[Event]:
    """The tokens' part of the channel's log."""
    return [
        Event(at.isoformat(timespec="milliseconds"), who, action, [token.name], details=[token.scope])
        for token in list_tokens(channel)
        for action, at, who in (
            ("token-add", token.created_at, token.created_by),
            ("token-revoke", token.revoked_at, token.revoked_by),
        )
        if at and who
    ]


class TokenChecker:
    """Looks tokens up for a server, and notices at each request whether the file was replaced."""

    def __init__(self, channel: Path) -> None:
        self._channel = channel
        self._path = _path(channel)
        self._version: tuple[int, ...] | None = None
        self._by_hash: dict[str, Token] = {}

    def active(self, secret: str) -> Token | None:
        try:
            # Opening, unlike stat, makes NFS ask its server rather than its attribute cache.
            with self._path.open("rb", buffering=0) as stream:
                status = os.fstat(stream.fileno())
        except FileNotFoundError:
            return None
        version = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if version != self._version:
            self._by_hash = {token.sha256: token for token in _stored_tokens(self._channel)}
            self._version = version
        token = self._by_hash.get(_hash(secret))
        return token if token and token.status == "active" else None


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _path(channel: Path) -> Path:
    return channel / TOKENS_KEY


def _save(channel: Path, tokens: list[Token]) -> None:
    path = _path(channel)
    tokens = [token for token in tokens if not token.is_temporary or token.status == "active"]
    with replacing(path) as scratch:
        scratch.touch(mode=0o600)
        scratch.write_text(_TokenFile(tokens=tokens).model_dump_json(indent=1) + "\n", encoding="utf-8")
        protect_tokens(channel, scratch, path.stat() if path.exists() else None)
