"""Why a build cannot work, said before it starts."""

from channelsmith.diagnose.check.combination import Combination
from channelsmith.diagnose.check.judge import check_combination
from channelsmith.diagnose.check.source import check_source

__all__ = ["Combination", "check_combination", "check_source"]
