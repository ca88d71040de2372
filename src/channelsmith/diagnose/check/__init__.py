"""`check`: finds out before a build starts whether its versions and its source can work together."""

from channelsmith.diagnose.check.combination import Combination
from channelsmith.diagnose.check.report import check_combination
from channelsmith.diagnose.check.source import check_source

__all__ = ["Combination", "check_combination", "check_source"]
