"""The library calls behind `publish` and `yank`, which reach a folder, a bucket or a server."""

from collections.abc import Sequence
from pathlib import Path

from channelsmith.channel.amend import Amendment, yank
from channelsmith.channel.api import is_server_address
from channelsmith.channel.publish import Outcome, publish


def publish_to(
    packages: Sequence[Path],
    destination: Path | str,
    label: str | None = None,
    *,
    evidence_from: Path | None = None,
) -> list[Outcome]:
    """Add packages to the channel at `destination`, auditing those that have no audit on record."""
    if isinstance(destination, str) and is_server_address(destination):
        # Imported here, as the HTTP client is slow to load.
        from channelsmith.channel.upload import upload

        return upload(packages, destination, label, evidence_from=evidence_from, audit=True)
    return publish(packages, destination, label, evidence_from=evidence_from, audit=True)


def yank_from(
    channel: Path | str, specs: Sequence[str], *, undo: bool = False, reason: str | None = None
) -> list[Amendment]:
    """Hide packages from solvers, or list them again, wherever the channel is."""
    if isinstance(channel, str) and is_server_address(channel):
        from channelsmith.channel.connection import ServerAddress
        from channelsmith.channel.remote import ServerDestination

        return ServerDestination(ServerAddress.parse(channel)).yank(specs, undo, reason)
    return yank(channel, specs, undo=undo, reason=reason)
