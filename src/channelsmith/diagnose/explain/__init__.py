"""The first real cause in a log of a build, an import or a run."""

from channelsmith.diagnose.explain.diagnosis import Explanation, explain_log, explain_stream, explain_text

__all__ = ["Explanation", "explain_log", "explain_stream", "explain_text"]
