"""Removes tokens and passwords from text that is printed or stored."""

import re

# The shape of the tokens that `token add` makes.
TOKEN = re.compile(r"cst-[0-9a-f]{48}")
# The user and password in the settings that we print. They are no secret, and the server ignores them.
PLACEHOLDER_LOGIN = "token:in-path"

_SECRETS = (
    (TOKEN, "<token>"),
    (re.compile(r"((?:://[^\s/]+(?:/[^\s/]+){0,8}?|(?<![\w/.-]))/t/)[A-Za-z0-9-]+"), r"\1<token>"),
    (re.compile(rf"(://)(?!{PLACEHOLDER_LOGIN}@[^\s/@]*/)[^\s/]+@"), r"\1<credentials>@"),
    (re.compile(r"(authorization['\"]?:\s*['\"]?(?:bearer|basic)\s+)[\w.~+/=-]+", re.I), r"\1<token>"),
)


def redact(text: str) -> str:
    for pattern, replacement in _SECRETS:
        text = pattern.sub(replacement, text)
    return text
