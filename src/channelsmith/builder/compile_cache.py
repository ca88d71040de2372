"""The environment variables that point a build at ccache and at the cache of precompiled headers."""

import os
from pathlib import Path

from channelsmith.conda.tools import installed_tool
from channelsmith.util.cache import cache_dir

# The user's own ccache settings are passed on, so that machines can share a cache.
_PASSED_ON = ("CCACHE_DIR", "CCACHE_MAXSIZE", "CCACHE_REMOTE_STORAGE", "CCACHE_UMASK")


def _header_cache() -> Path:
    folder = Path(os.environ.get("CHANNELSMITH_HEADER_CACHE") or cache_dir("headers")).expanduser().absolute()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def compile_cache_variables(*, offline: bool) -> dict[str, str]:
    return {
        "COMPILER_CACHE": str(installed_tool("ccache", offline=offline) / "bin" / "ccache"),
        "CCACHE_DIR": str(cache_dir("ccache")),
        "CCACHE_MAXSIZE": "5GiB",
        "PRECOMPILED_HEADERS": str(_header_cache()),
    } | {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
