"""The settings under which `conda install -c NAME ...` reaches our server and nobody else's."""

from typing import Any

from channelsmith.yamlio import dump_yaml

TOKEN_VARIABLE = "CHANNELSMITH_TOKEN"


def condarc_settings(channel_name: str, base_url: str, token: str) -> dict[str, Any]:
    """`base_url` is the server's address, without the channel's name. An empty token gives none."""
    base = base_url.rstrip("/") + (f"/t/{token}" if token else "")
    return {
        # Without this entry the name would lead to the public default host, where anybody may own it.
        "custom_channels": {channel_name: base},
        "channels": [channel_name, "conda-forge"],
        "channel_priority": "strict",
        "default_channels": [],
        # Or mamba 2.9 goes on using a sharded index, whatever Cache-Control says, and misses a yank.
        "repodata_shards_ttl": 0,
    }


def condarc_snippet(channel_name: str, base_url: str) -> str:
    """Text for ~/.condarc. It holds no secret: the client takes the token from its environment."""
    return dump_yaml(condarc_settings(channel_name, base_url, f"${{{TOKEN_VARIABLE}}}"))
