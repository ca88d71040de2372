"""Catches mistyped channel addresses, which would otherwise become new folders."""

import difflib
import os
import re
from pathlib import Path

from channelsmith.channel.layout import CATALOG_KEY, PRIVATE, SUBDIR
from channelsmith.util.errors import InputError
from channelsmith.util.redact import TOKEN, redact

_BROKEN_SCHEME = re.compile(r"(?P<scheme>https?|s3|file)(?::/?|//)(?P<rest>.*)", re.I | re.S)
_HOST = re.compile(
    r"(?:[^/]*@)?(?:(?:[\w.-]+|\[[0-9a-f:]+\]):\d+(?:/|$)"
    r"|(?:localhost|\d+(?:\.\d+){3}|(?:[a-z0-9-]+\.)+[a-z]{2,})/.|[\w.-]+/t/[^/]+/.)",
    re.I,
)
_SECRETS = re.compile(r"^[^/]*@|/t/[^/]+(?=/|$)")


def refuse_address_without_scheme(channel: Path | str) -> None:
    """Refuses a missing folder whose path reads as a server's address. No message shows its token."""
    text = str(channel)
    # A Path has lost the "./" by which a user says that a folder is meant.
    may_be_address = isinstance(channel, str) and not os.path.lexists(text.partition("/")[0] or "/")
    if may_be_address and (broken := _BROKEN_SCHEME.fullmatch(text)):
        scheme = broken["scheme"].lower()
        meant = f"{scheme}://{'/' if scheme == 'file' else ''}{_SECRETS.sub('', broken['rest'])}"
    elif may_be_address and _HOST.match(text):
        rest = _SECRETS.sub("", text)
        meant = f"{'http' if re.match(r'localhost|127[.]|.::1]', rest) else 'https'}://{rest}"
    elif TOKEN.search(text):
        raise InputError(
            "the channel's path holds a token, and no folder is named after one",
            "Did you mean a server's address? Start it with http:// or https://.",
        )
    else:
        return
    raise InputError(
        "the channel looks like an address, but does not start with a scheme and ://",
        f"Did you mean '{redact(meant)}'? For a folder of that name, start it with ./",
    )


def _is_channel(folder: Path) -> bool:
    return os.path.lexists(folder / PRIVATE)


def _enclosing(folder: Path) -> str | None:
    """Advice if `folder` is a place inside a channel, such as its noarch/ or label/staging/linux-64/."""
    full = Path(os.path.normpath(folder.absolute()))
    for parent in full.parents[:4]:
        parts = full.relative_to(parent).parts
        is_place = parts[0] in ("label", PRIVATE) or SUBDIR.fullmatch(parts[0])
        if os.path.lexists(parent / CATALOG_KEY) and (is_place or len(parts) == 1):
            shown = parent if folder.is_absolute() else os.path.relpath(parent)
            label = f", with the label '{parts[1]}'" if parts[0] == "label" and parts[1:] else ""
            return f"Did you mean '{shown}'{label}?"
    return f"Did you mean '{folder.parent}'?" if SUBDIR.fullmatch(full.name) else None


def refuse_part_of_channel(folder: Path) -> None:
    """Refuses to make a channel inside another one, or one that is named after a platform."""
    if not _is_channel(folder) and (advice := _enclosing(folder)):
        raise InputError(f"{folder} is a place inside a channel, not a channel", advice)


def refuse_part_of_bucket(url: str) -> None:
    place = re.fullmatch(rf"(s3://[^/]+/.+?)(?:/label/([^/]+))?(?:/(?:{SUBDIR.pattern}))?", url)
    if place and place[1] != url:
        label = f", with the label '{place[2]}'" if place[2] else ""
        raise InputError(
            f"{url} is a place inside a channel, not a channel", f"Did you mean '{place[1]}'{label}?"
        )


def likely_meant(folder: Path) -> str | None:
    """For a folder that is no channel, advice that names a channel around it, in it or spelt like it."""
    if _is_channel(folder):
        return None
    if advice := _enclosing(folder):
        return advice
    if folder.is_dir():
        close = sorted(filter(_is_channel, folder.glob("*/")))
    else:
        beside = {each.name: each for each in folder.parent.glob("*/") if _is_channel(each)}
        close = [beside[name] for name in difflib.get_close_matches(folder.name, beside, cutoff=0.65)]
    return f"Did you mean '{close[0]}'?" if close else None
