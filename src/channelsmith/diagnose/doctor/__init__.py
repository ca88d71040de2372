"""`doctor`: finds what is wrong in a Python environment and on this machine."""

from channelsmith.diagnose.doctor.examination import Examination, examine

__all__ = ["Examination", "examine"]
