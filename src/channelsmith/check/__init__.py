"""Why a build cannot work, said before it starts."""

from channelsmith.check.combination import Combination
from channelsmith.check.judge import check_combination
from channelsmith.check.source import check_source

__all__ = ["Combination", "check_combination", "check_source"]
