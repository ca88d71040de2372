"""The build string of our packages: `<stack>_h<key>_<number>`, as in `cpu_h1a2b3c4d_0`."""

import re
from dataclasses import dataclass
from typing import Self

# Stands for the stack in a package that is the same on every stack.
ANY_STACK = "any"


@dataclass(frozen=True)
class BuildString:
    """The parts of a build string. Any text parses; in another tool's package, `stack` is its first word."""

    stack: str
    # Both None in the stack mutex, whose build string is the stack's bare name.
    key: str | None = None
    number: int | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        stack, *rest = text.split("_")
        has_number = bool(rest) and rest[-1].isascii() and rest[-1].isdigit() and len(rest[-1]) < 19
        number = int(rest.pop()) if has_number else None
        middle = "_".join(rest)
        return cls(stack, (middle[1:] or None) if middle.startswith("h") else None, number)

    @property
    def is_keyed(self) -> bool:
        """Whether it has the full form: a stack, a hexadecimal key and a number."""
        return self.number is not None and bool(re.fullmatch(r"[0-9a-f]+", self.key or ""))

    def __str__(self) -> str:
        parts = (self.stack, self.key and f"h{self.key}", self.number)
        return "_".join(str(part) for part in parts if part is not None)
