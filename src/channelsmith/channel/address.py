"""Opens a channel by its address."""

from pathlib import Path

from channelsmith.channel.folder import FolderStore, folder_at
from channelsmith.channel.store import Store


def open_store(channel: Path | str) -> Store:
    """Opens a channel given as a folder, a file:// address or an s3:// address."""
    if isinstance(channel, str) and channel.startswith("s3://"):
        # Loaded late: boto3 takes a while to import.
        from channelsmith.channel.bucket import BucketStore

        return BucketStore(channel)
    return FolderStore(folder_at(channel))
