"""The versions that a log shows, and what the compatibility tables add to them."""

import re
from collections.abc import Iterable

from channelsmith.diagnose.check.conflicts import span
from channelsmith.diagnose.check.tables import tables
from channelsmith.diagnose.check.versions import Version, numbers, show
from channelsmith.diagnose.explain.rules import grammar

Values = dict[str, str]

_TITLES = {"pytorch": "PyTorch", "cuda": "CUDA", "gcc": "GCC", "python": "Python"}
_OLD_STRING = re.compile(r"std::(?:string\b|basic_string<|list<|basic_o?stringstream<)")


def facts_in(texts: Iterable[str]) -> Values:
    """Each fact from the first text that shows it."""
    found: Values = {}
    for text in texts:
        for name, patterns in grammar().facts.items():
            if name not in found and (match := next(filter(None, (p.search(text) for p in patterns)), None)):
                found[name] = ".".join(match.groups())
    return found


def versions_shown(values: Values) -> str:
    return ", ".join(f"{title} {values[name]}" for name, title in _TITLES.items() if name in values)


def demangled(symbol: str) -> str:
    try:
        # It has no wheel for an old glibc, and the set-up then goes on without it.
        import pycxxfilt

        return (pycxxfilt.demangle(symbol) or symbol) if symbol.startswith("_Z") else symbol
    except (ImportError, ValueError):
        return symbol


def with_consequences(values: Values) -> Values:
    """Adds what follows from the values, for the wording to use. Nothing is added on a guess."""
    more: Values = {}
    if cuda := tables().cuda_release(_number(values, "cuda")):
        more["newest_gcc"] = str(cuda.gcc[1])
        more["cuda_architectures"] = span(list(cuda.architectures))
    gcc = _number(values, "gcc")
    if "newest_gcc" in values and gcc <= _number(values, "newest_gcc"):
        gcc = ()
    if gcc and (accepting := tables().cuda_for_gcc(gcc)):
        more["cuda_for_gcc"] = span(accepting)
    if digits := re.fullmatch(r"(\d+)\.?(\d)", values.get("sm", "")):
        architecture = (int(digits[1]), int(digits[2]))
        more["architecture"] = show(architecture)
        if able := tables().cuda_for_architecture(architecture):
            more["cuda_for_architecture"] = span(able)
    if pytorch := tables().pytorch_release(_number(values, "pytorch")):
        more["pytorch_pythons"] = span(list(pytorch.python))
    return more | _string_abi(values) | values


def _number(values: Values, name: str) -> Version:
    match = re.match(r"\d{1,5}(?:\.\d{1,5})*", values.get(name, ""))
    return numbers(match[0]) if match else ()


def _string_abi(values: Values) -> Values:
    """A missing symbol that takes a std::string points at the ABI, unless PyTorch has that same ABI."""
    name = values.get("name", "")
    wants_new = "__cxx11" in name or "abi:cxx11" in name
    if not wants_new and not _OLD_STRING.search(name):
        return {}
    release = tables().pytorch_release(_number(values, "pytorch"))
    is_makers = "+c" in values.get("pytorch", "") or "other_builder" not in values
    has_new = None
    if release and (release.cxx11_abi or is_makers) and not release.other_abi_with_cuda:
        has_new = release.cxx11_abi
    if "reported_abi" in values:
        has_new = values["reported_abi"] == "True"
    if has_new == wants_new:
        return {}
    return {"symbol_abi": str(int(wants_new)), "other_abi": str(int(not wants_new))}
