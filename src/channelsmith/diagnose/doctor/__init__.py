"""What is wrong in the active environment and on this machine."""

from channelsmith.diagnose.doctor.examination import Examination, examine

__all__ = ["Examination", "examine"]
