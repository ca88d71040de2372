"""What a build is told of the caches for compiled objects and precompiled headers."""

import os

from channelsmith.cache import cache_dir
from channelsmith.conda.tools import tool_environment

# ccache's own settings, by which machines share a cache.
_PASSED_ON = ("CCACHE_DIR", "CCACHE_MAXSIZE", "CCACHE_REMOTE_STORAGE", "CCACHE_UMASK")


def compile_cache_variables(*, offline: bool) -> dict[str, str]:
    return {
        "COMPILER_CACHE": str(tool_environment("ccache", ["ccache"], offline=offline) / "bin" / "ccache"),
        "CCACHE_DIR": str(cache_dir("ccache")),
        "CCACHE_MAXSIZE": "5GiB",
        "PRECOMPILED_HEADERS": str(cache_dir("headers")),
    } | {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
