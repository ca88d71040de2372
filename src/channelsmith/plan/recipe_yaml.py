"""Renders a recipe.yaml and translates it to meta.yaml's keys, so that later steps know only one format."""

import re
import shlex
from collections.abc import Callable, Mapping
from typing import Any

from channelsmith.plan.build_keys import as_list, renamed_keys, take_options
from channelsmith.plan.expressions import Evaluator
from channelsmith.plan.recipe import is_true
from channelsmith.util.errors import InputError, suggest
from channelsmith.util.tree import ARCHIVE_SUFFIXES
from channelsmith.util.yamlio import Document, Location

_SECTIONS = ("package", "source", "build", "requirements", "tests", "about", "extra")
_SCRIPT_KEYS = ("content", "file", "interpreter", "env", "secrets", "cwd")
_SCRIPT_FILE = re.compile(r"[\w./-]+\.(sh|py)")
_PIN_EXPRESSION = re.compile(r"x(\.x)*")
_CONTENT_PATTERNS = {
    "files": ["{}"],
    "bin": ["bin/{}"],
    "include": ["include/{}"],
    "lib": ["lib/{}", "lib/lib{}.so*"],
    "site_packages": [f"lib/python*/site-packages/{{}}{end}" for end in ("", ".py", "/__init__.py")],
}


def _own_pin(package: Mapping[str, str]) -> Callable[..., str]:
    def pin_subpackage(name: str, lower_bound: str = "x.x.x.x.x.x", upper_bound: str = "x") -> str:
        if name != package.get("name"):
            raise ValueError(f"pin_subpackage can name only the recipe's own package, not {name}")
        parts = package.get("version", "").split(".")
        if _PIN_EXPRESSION.fullmatch(lower_bound or ""):
            lower_bound = ".".join(parts[: lower_bound.count("x")])
        if _PIN_EXPRESSION.fullmatch(upper_bound or ""):
            *kept, last = [*parts, *"00000"][: upper_bound.count("x")]
            upper_bound = ".".join([*kept, str(int(re.split(r"\D", last)[0]) + 1), "0a0"])
        bounds = [sign + bound for sign, bound in ((">=", lower_bound), ("<", upper_bound)) if bound]
        return f"{name} {','.join(bounds)}".strip()

    return pin_subpackage


def _compatible_pin(in_meta: Callable[..., str]) -> Callable[..., str]:
    """recipe.yaml has one argument for a bound's version or pattern, where meta.yaml has two."""

    def pin_compatible(
        name: str, lower_bound: str = "x.x.x.x.x.x", upper_bound: str = "x", exact: bool = False
    ) -> str:
        bounds = {}
        for bound, pattern, version in ((lower_bound, "min_pin", "lower"), (upper_bound, "max_pin", "upper")):
            bounds[pattern if _PIN_EXPRESSION.fullmatch(bound or "x") else f"{version}_bound"] = bound
        return in_meta(name, exact=True) if exact else in_meta(name, **bounds)

    return pin_compatible


class _Reader:
    def __init__(self, document: Document) -> None:
        self._document = document

    def meta(self, names: Mapping[str, Any]) -> dict[str, Any]:
        top = self._keys(
            self._document.data, (), (*_SECTIONS, "context", "schema_version", "outputs", "recipe")
        )
        if top.get("schema_version", "1") != "1":
            raise self._error(("schema_version",), "this release reads only schema_version 1")
        if "outputs" in top:
            return {"outputs": top["outputs"]}
        evaluator = Evaluator(self._document, names)
        for name, value in self._keys(top.get("context"), ("context",)).items():
            evaluator.define(name, value)
        top["build"] = self._keys(top.get("build"), ("build",))
        if any(evaluator.holds(each, ("build", "skip")) for each in as_list(top["build"].pop("skip", None))):
            return {"build": {"skip": "true"}}
        package = self._keys(evaluator.evaluate(top.get("package"), ("package",)), ("package",))
        evaluator.names["pin_subpackage"] = _own_pin(package)
        evaluator.names["pin_compatible"] = _compatible_pin(names["pin_compatible"])
        recipe = {name: evaluator.evaluate(top.get(name), (name,)) for name in _SECTIONS}
        build = take_options(recipe)
        requirements = self._renamed(recipe["requirements"], "requirements", ("requirements",))
        build |= self._build(recipe["build"], requirements)
        meta = {
            "package": package,
            "source": [self._source(entry) for entry in as_list(recipe["source"])],
            "build": build,
            "requirements": requirements,
            "test": self._test(as_list(recipe["tests"])),
            "about": self._renamed(recipe["about"], "about", ("about",)),
            "extra": self._keys(recipe["extra"], ("extra",)),
        }
        return {name: section for name, section in meta.items() if section}

    def _error(self, location: Location, message: str, advice: str = "") -> InputError:
        return InputError(f"{self._document.where(*location)}: {message}", advice)

    def _keys(self, value: Any, location: Location, known: tuple[str, ...] | None = None) -> dict[str, Any]:
        name = "/".join(part for part in location if isinstance(part, str))
        if not isinstance(value or {}, dict):
            raise self._error(location, f"'{name or 'a recipe'}' must hold keys")
        section = dict(value or {})
        for key in section:
            if known is not None and key not in known:
                message = f"the key '{name}{'/' * bool(name)}{key}' is unknown or not supported"
                raise self._error((*location, key), message, suggest(key, known))
        return section

    def _texts(self, value: Any, location: Location) -> list[str]:
        if not all(isinstance(item, str) for item in as_list(value)):
            raise self._error(location, f"'{location[-1]}' must be plain text, or a list of it")
        return as_list(value)

    def _renamed(self, value: Any, table: str, location: Location) -> dict[str, Any]:
        names = renamed_keys(table)
        section = self._keys(value, location, tuple(names))
        return {name: item for key, item in section.items() if item and (name := names[key])}

    def _source(self, entry: Any) -> dict[str, Any]:
        source = self._renamed(entry, "source", ("source",))
        if str(source.get("fn")).endswith(ARCHIVE_SUFFIXES):
            raise self._error(
                ("source", "file_name"),
                "file_name would keep an archive packed, which is not supported",
                "Remove it, or give a name with another ending.",
            )
        return source

    def _build(self, value: Any, requirements: dict[str, Any]) -> dict[str, Any]:
        """What take_options has left."""
        groups = {
            "python": (),
            "prefix_detection": ("force_file_type",),
            "dynamic_linking": ("overlinking_behavior", "overdepending_behavior"),
            # A script is handed each pin that it names, whatever these say.
            "variant": ("use_keys", "ignore_keys"),
        }
        section = self._keys(value, ("build",), ("number", "string", "script", *groups))
        left = {
            name: self._keys(section.pop(name, None), ("build", name), keys) for name, keys in groups.items()
        }
        for key, behaviour in left["dynamic_linking"].items():
            section[f"error_{key.removesuffix('_behavior')}"] = str(behaviour == "error").lower()
        script = self._script_keys(section.pop("script", None), ("build", "script"))
        variables = [f"{name}={text}" for name, text in script["env"].items()]
        section["script_env"] = [
            *variables,
            *self._texts(script.get("secrets"), ("build", "script", "secrets")),
        ]
        section["script"] = self._commands(script, ("build", "script"))
        if exports := requirements.pop("run_exports", None):
            by_kind = exports if isinstance(exports, dict) else {"weak": exports}
            section["run_exports"] = self._renamed(by_kind, "run_exports", ("requirements", "run_exports"))
        self._keys(requirements.pop("ignore_run_exports", None), ("requirements", "ignore_run_exports"), ())
        return {key: item for key, item in section.items() if item}

    def _script_keys(self, value: Any, location: Location) -> dict[str, Any]:
        if not isinstance(value, dict):
            value = {"file" if isinstance(value, str) and _SCRIPT_FILE.fullmatch(value) else "content": value}
        script = self._keys(value, location, _SCRIPT_KEYS)
        return script | {"env": self._keys(script.get("env"), (*location, "env"))}

    def _commands(
        self, script: Mapping[str, Any], location: Location, folder: str = "$RECIPE_DIR"
    ) -> list[str]:
        file = str(script.get("file", ""))
        interpreter = script.get("interpreter", "python" if file.endswith(".py") else "bash")
        if interpreter not in ("bash", "python"):
            raise self._error((*location, "interpreter"), "a script's interpreter must be bash or python")
        lines = self._texts(script.get("content"), location)
        if file:
            lines = [
                f'{"." if interpreter == "bash" else "python"} "{folder}"/{shlex.quote(_with_suffix(file))}'
            ]
        elif interpreter == "python":
            lines = [shlex.join(["python", "-c", "\n".join(lines)])]
        return [f"cd {shlex.quote(str(script['cwd']))}", *lines] if "cwd" in script else lines

    def _test(self, tests: list[Any]) -> dict[str, list[str]]:
        """All tests as one, since conda-build makes one environment for them."""
        merged: dict[str, list[str]] = {}
        for index, entry in enumerate(tests):
            at: Location = ("tests", index)
            test = self._keys(entry, at, ("script", "requirements", "files", "python", "package_contents"))
            parts = [self._script_test(test, at), self._python_test(test, at), self._contents_test(test, at)]
            for key, items in (item for part in parts for item in part.items()):
                merged.setdefault(key, []).extend(items)
        return {key: items for key, items in merged.items() if items}

    def _script_test(self, test: Mapping[str, Any], at: Location) -> dict[str, list[str]]:
        if "script" not in test:
            return {}
        script = self._script_keys(test["script"], (*at, "script"))
        needs = self._keys(test.get("requirements"), (*at, "requirements"), ("build", "run"))
        files = self._keys(test.get("files"), (*at, "files"), ("recipe", "source"))
        variables = [f"export {shlex.quote(f'{name}={text}')}" for name, text in script["env"].items()]
        own_file = [_with_suffix(str(script["file"]))] if "file" in script else []
        return {
            # In a subshell, so that its variables and folder do not reach the next test.
            "commands": ["\n".join(["(", *variables, *self._commands(script, (*at, "script"), "$PWD"), ")"])],
            "requires": [*as_list(needs.get("build")), *as_list(needs.get("run"))],
            "files": [*as_list(files.get("recipe")), *own_file],
            "source_files": as_list(files.get("source")),
        }

    def _python_test(self, test: Mapping[str, Any], at: Location) -> dict[str, list[str]]:
        if "python" not in test:
            return {}
        python = self._keys(test["python"], (*at, "python"), ("imports", "pip_check", "python_version"))
        # There is one test environment, so of several versions the first is taken.
        version = [f"python {each}" for each in as_list(python.get("python_version"))[:1]]
        checks = is_true(python.get("pip_check", "true"))
        return {
            "imports": as_list(python.get("imports")),
            "requires": [*version, *["pip"] * checks],
            "commands": ["python -m pip check"] * checks,
        }

    def _contents_test(self, test: Mapping[str, Any], at: Location) -> dict[str, list[str]]:
        at = (*at, "package_contents")
        commands = []
        for kind, names in self._keys(test.get("package_contents"), at, tuple(_CONTENT_PATTERNS)).items():
            for name in self._texts(names, (*at, kind)):
                is_module = kind == "site_packages" and not name.endswith(".py") and "/" not in name
                path = name.replace(".", "/") if is_module else name
                looks = [
                    f'compgen -G "$PREFIX"/{shlex.quote(p.format(path))}' for p in _CONTENT_PATTERNS[kind]
                ]
                commands.append(f"(shopt -s globstar; {' || '.join(looks)})")
        return {"commands": commands}


def _with_suffix(file: str) -> str:
    return file if "." in file.rpartition("/")[2] else f"{file}.sh"


def read_recipe_yaml(document: Document, names: Mapping[str, Any]) -> dict[str, Any]:
    """The recipe as a rendered meta.yaml. `names` are the variables that its templates may use."""
    meta = _Reader(document).meta(names)
    needs = meta.get("requirements", {})
    if needs.get("build") and not needs.get("host"):
        # conda-build alone would put them into the package's own prefix.
        meta.setdefault("build", {}).setdefault("merge_build_host", "false")
    return meta
