"""The channel's log of who did what."""

from pathlib import Path

from channelsmith.channel.address import open_store
from channelsmith.channel.catalog import Event
from channelsmith.channel.folder import FolderStore
from channelsmith.channel.tokens import token_events
from channelsmith.util.errors import InputError
from channelsmith.util.progress import log


def history(channel: Path | str) -> list[Event]:
    """Every event, oldest first."""
    store = open_store(channel)
    events = store.catalog().log
    if isinstance(store, FolderStore):
        try:
            events += token_events(store.root)
        except InputError as error:
            log.warning("tokens are left out: %s", error.message)
    return sorted(events, key=lambda event: event.at)
