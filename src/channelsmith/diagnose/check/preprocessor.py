"""Evaluates enough of the C preprocessor to tell whether a line of source is sure to be compiled."""

import re
from bisect import bisect_right
from enum import IntEnum
from functools import cached_property

_COMMENT_OR_STRING = re.compile(
    r"""^[ \t]*\#[ \t]*include[ \t]*["<][^\n">]*[">]|//(?:\\\n|[^\n])*|/\*.*?(?:\*/|\Z)"""
    r"""|R"(\w{0,16})\(.*?(?:\)\1"|\Z)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""",
    re.S | re.M,
)
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w+)((?:\\\n|[^\n])*)", re.M)
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^\n">]+)[">]', re.M)
_VERSION_TEST = re.compile(
    r"VERSION|__CUDA_ARCH__|__CUDACC_VER|__has_include|TORCH|__cplusplus|HIP|ROCM|_WIN|_MSC"
)
_CUDA_SWITCH = re.compile(r"(?:defined)?[\s(]*(?:WITH_CUDA|USE_CUDA|__CUDACC__|__NVCC__)[\s)]*")


class Reach(IntEnum):
    """How sure it is that a piece of code gets compiled."""

    # Switched off, or under a version test, where we trust that the author has handled each version.
    NEVER = 0
    MAYBE = 1
    SURELY = 2


class NativeFile:
    """A C, C++ or CUDA file, and which parts of it get compiled."""

    def __init__(self, text: str, *, with_cuda: bool) -> None:
        self.text = text
        self._with_cuda = with_cuda

    @cached_property
    def code(self) -> str:
        """The text with comments and strings blanked out. Line numbers do not change."""
        return _COMMENT_OR_STRING.sub(
            lambda match: (
                match[0] if match[0].lstrip().startswith("#") else " " + "\n" * match[0].count("\n")
            ),
            self.text,
        )

    def reach(self, offset: int) -> Reach:
        starts, reaches = self._regions
        return reaches[bisect_right(starts, offset) - 1]

    def includes(self) -> list[tuple[str, Reach]]:
        return [(match[1], self.reach(match.start())) for match in _INCLUDE.finditer(self.code)]

    @cached_property
    def _regions(self) -> tuple[list[int], list[Reach]]:
        """The offsets at which the reach may change, and the reach from each one on."""
        starts, reaches = [0], [Reach.SURELY]
        # For each open #if: the reach inside it, and the reach that its other branches have.
        stack: list[tuple[Reach, Reach]] = [(Reach.SURELY, Reach.SURELY)]
        for match in _DIRECTIVE.finditer(self.code):
            word, condition = match[1], match[2].strip()
            if word in ("if", "ifdef", "ifndef"):
                taken, other = self._branches(word, condition, match.end())
                stack.append((min(taken, stack[-1][0]), min(other, stack[-1][0])))
            elif word in ("else", "elif") and len(stack) > 1:
                other = stack[-1][1]
                if word == "elif":
                    other = min(other, Reach.NEVER if _VERSION_TEST.search(condition) else Reach.MAYBE)
                stack[-1] = (other, other)
            elif word == "endif" and len(stack) > 1:
                stack.pop()
            elif word == "define":
                # A macro's body counts only if the macro is used.
                starts.append(match.start())
                reaches.append(min(stack[-1][0], Reach.MAYBE))
            starts.append(match.end())
            reaches.append(stack[-1][0])
        return starts, reaches

    def _branches(self, word: str, condition: str, end: int) -> tuple[Reach, Reach]:
        """The reach of the first branch of an #if, and that of its other branches."""
        if _CUDA_SWITCH.fullmatch(condition):
            on = self._with_cuda != (word == "ifndef")
            return (Reach.SURELY, Reach.NEVER) if on else (Reach.NEVER, Reach.SURELY)
        if word == "ifndef" and self.code[end : end + 400].split()[:2] == ["#define", condition]:
            return Reach.SURELY, Reach.NEVER
        if condition == "0":
            return Reach.NEVER, Reach.SURELY
        if _VERSION_TEST.search(condition):
            return Reach.NEVER, Reach.NEVER
        return Reach.MAYBE, Reach.MAYBE
