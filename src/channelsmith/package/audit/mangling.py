"""Finds which libstdc++ ABI a binary uses to call PyTorch, from its mangled symbol names."""

import re

_TORCH_SYMBOL = re.compile(rb"_ZN[KRO]*(?:3c10|2at|5torch|6caffe2)[^\0]*")
# Digits stand for the length of a name, except inside substitutions, parameters, constructors and literals.
_TOKEN = re.compile(rb"S[0-9A-Z]*_|S[a-z]|T\d*_|[CD]\d|L[a-z]n?\d+E|A\d+_|(\d{1,6})")


def _takes_old_string(symbol: bytes) -> bool:
    """Whether `Ss`, the old std::string, appears as a type and not merely inside a name."""
    position = 0
    while token := _TOKEN.search(symbol, position):
        if token[0] == b"Ss":
            return True
        position = token.end() + int(token[1] or 0)
    return False


def torch_abis(symbol_names: bytes, links_torch: bool) -> frozenset[bool]:
    """The values of _GLIBCXX_USE_CXX11_ABI that a string table shows: none, one, or both."""
    abis = set()
    for match in _TORCH_SYMBOL.finditer(symbol_names):
        symbol = match[0]
        if b"7__cxx11" in symbol or b"B5cxx11" in symbol:
            abis.add(True)
        elif False not in abis and b"Ss" in symbol and _takes_old_string(symbol):
            abis.add(False)
    if links_torch and not abis:
        # No string is passed, but PyTorch's classes hold strings, so the layouts must still agree.
        is_new = b"St7__cxx1112basic_string" in symbol_names
        is_old = b"_ZNSs" in symbol_names or b"_ZNKSs" in symbol_names
        if is_new != is_old:
            abis.add(is_new)
    return frozenset(abis)
