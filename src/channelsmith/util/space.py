"""Refuses work for which a disk has no room, before the work begins."""

import shutil
from pathlib import Path

from channelsmith.util.errors import ChannelsmithError
from channelsmith.util.units import format_size


def require_space(folder: Path, needed: int, what: str) -> None:
    """`what` starts a sentence, as in "unpacking 3 packages". The folder need not exist yet."""
    folder = next(each for each in (folder, *folder.parents) if each.exists())
    if (free := shutil.disk_usage(folder).free) < needed:
        raise ChannelsmithError(
            f"{what} needs {format_size(needed)} in {folder}, which has {format_size(free)} free",
            "Make room there. 'channelsmith clean' empties the cache, and CHANNELSMITH_CACHE moves it.",
        )
