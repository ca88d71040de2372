"""The packed environment that follows an installer's script."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Kind = Literal["constructor", "self-extracting"]


@dataclass(frozen=True)
class Payload:
    kind: Kind
    file: Path
    # The extra disk space needed while installing.
    working_bytes: int
    # Shell variables for this kind's script in shell/.
    variables: dict[str, str]
