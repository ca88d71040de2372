"""What an installer carries after its script, whichever way it was made."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Kind = Literal["constructor", "self-extracting"]


@dataclass(frozen=True)
class Payload:
    kind: Kind
    file: Path
    # What the install takes at its peak, beyond the packages' own files.
    working_bytes: int
    # For the part of the script that is this kind's own.
    variables: dict[str, str]
