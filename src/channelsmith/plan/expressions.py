"""The template language of recipe.yaml: `${{ ... }}`, `context`, and `if`/`then`/`else` in lists."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateError, Undefined, UndefinedError
from jinja2.sandbox import SandboxedEnvironment

from channelsmith.conda.platforms import known_platforms
from channelsmith.plan.build_keys import as_list
from channelsmith.util.errors import InputError, suggest
from channelsmith.util.yamlio import Document, Location

_WHOLE_EXPRESSION = re.compile(r"\$\{\{((?:(?!\}\}).)*)\}\}", re.DOTALL)
_OTHER_PLATFORMS = ("osx", "win", "arm64", "emscripten")


@cache
def _environment(strict: bool) -> SandboxedEnvironment:
    environment = SandboxedEnvironment(
        variable_start_string="${{",
        comment_start_string="#{{",
        comment_end_string="}}#",
        undefined=StrictUndefined if strict else Undefined,
        keep_trailing_newline=True,
        finalize=_text,
    )
    environment.filters["split"] = lambda text, separator=None: str(text).split(separator)
    environment.filters["version_to_buildstring"] = lambda text: "".join(_version_in(text).split(".")[:2])
    return environment


@cache
def _expression(text: str, strict: bool) -> Callable[..., Any]:
    return _environment(strict).compile_expression(text, undefined_to_none=False)


@cache
def _template(text: str) -> Template:
    return _environment(True).from_string(text)


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else "" if value is None else str(value)


def _version_in(pin: object) -> str:
    return str(pin).partition(" ")[0].removesuffix(".*")


def _match(pin: object, spec: str) -> bool:
    # Loaded late: few recipes need it, and planning should not wait for it.
    import rattler
    from rattler.exceptions import InvalidVersionError, InvalidVersionSpecError

    try:
        return rattler.VersionSpec(spec).matches(rattler.Version(_version_in(pin)))
    except (InvalidVersionError, InvalidVersionSpecError) as error:
        raise ValueError(str(error)) from error


class _Variables:
    def get(self, name: str, default: str | None = None) -> str:
        if (value := os.environ.get(name, default)) is None:
            raise ValueError(f"the environment variable {name} is not set")
        return value

    def exists(self, name: str) -> bool:
        return name in os.environ


class Evaluator:
    """Evaluates parts of one document. Like all our YAML, the result holds only text, lists and maps."""

    def __init__(self, document: Document, names: Mapping[str, Any]) -> None:
        self._document = document
        others = [
            *_OTHER_PLATFORMS,
            *(name for each in known_platforms().values() for name in each.selectors),
        ]
        self.names = dict.fromkeys(others, False) | {"match": _match, "env": _Variables()} | dict(names)

    def define(self, name: str, value: Any) -> None:
        """Add an entry of `context`, in which whole numbers and truth values are what they look like."""
        found = self.evaluate(value, ("context", name))
        if isinstance(found, str) and re.fullmatch(r"0|[1-9]\d{0,17}", found):
            found = int(found)
        self.names[name] = found == "true" if found in ("true", "false") else found

    def holds(self, condition: Any, location: Location) -> bool:
        with self._reporting(location):
            whole = _WHOLE_EXPRESSION.fullmatch(str(condition))
            return bool(_expression(whole[1] if whole else str(condition), False)(self.names))

    def evaluate(self, value: Any, location: Location) -> Any:
        if isinstance(value, dict) and "if" in value:
            if unknown := sorted(value.keys() - {"if", "then", "else"}):
                place = self._document.where(*location, unknown[0])
                raise InputError(f"{place}: unknown key '{unknown[0]}'", "An 'if' takes 'then' and 'else'.")
            branch = "then" if self.holds(value["if"], location) else "else"
            return self.evaluate(value.get(branch), (*location, branch))
        if isinstance(value, dict):
            items = {key: self.evaluate(item, (*location, key)) for key, item in value.items()}
            return {key: item for key, item in items.items() if item is not None}
        if isinstance(value, list):
            parts = [self.evaluate(item, (*location, index)) for index, item in enumerate(value)]
            return [item for part in parts for item in as_list(part)]
        if value is None or "${{" not in value:
            return value
        with self._reporting(location):
            if whole := _WHOLE_EXPRESSION.fullmatch(value):
                found = _expression(whole[1], True)(self.names)
                return list(map(_text, found)) if isinstance(found, list) else _text(found) or None
            return _template(value).render(self.names)

    @contextmanager
    def _reporting(self, location: Location) -> Iterator[None]:
        try:
            yield
        except UndefinedError as error:
            unknown = str(error).split("'")[1] if "'" in str(error) else ""
            raise InputError(
                f"{self._document.where(*location)}: {error}", suggest(unknown, self.names)
            ) from error
        except (TemplateError, TypeError, ValueError, ArithmeticError, RecursionError) as error:
            raise InputError(f"{self._document.where(*location)}: the expression fails: {error}") from error
