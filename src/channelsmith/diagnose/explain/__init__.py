"""`explain`: finds the first real cause of a failure in the log of a build, an import or a run."""

from channelsmith.diagnose.explain.diagnosis import Explanation, explain_log, explain_stream, explain_text

__all__ = ["Explanation", "explain_log", "explain_stream", "explain_text"]
