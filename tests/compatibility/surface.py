"""Describes the Python names, the commands and the plans of whichever channelsmith is installed.

write_fixtures.py runs this under a release's own Python. The tests run it on today's code and compare.
"""

import ast
import dataclasses
import functools
import importlib
import inspect
import logging
import textwrap
import typing
from pathlib import Path

import click
from pydantic import BaseModel

# The special methods that change what a caller may do with an object.
SPECIAL_METHODS = ("__call__", "__enter__", "__exit__", "__iter__", "__len__", "__getitem__", "__str__")
# What a caller may catch an object as, or use it as.
TELLING_BASES = ("Exception", "ChannelsmithError", "InputError", "BaseModel", "dict", "tuple", "str")
# No annotation leads to these: `Planner.ledger`, and the `smokekit` that a recipe's smoke.py imports.
UNANNOTATED = (
    "channelsmith.plan.ledger:Ledger",
    *(
        f"channelsmith.smoke.payload.smokekit:{name}"
        for name in ("Smoke", "WrongOriginError", "check", "loads")
    ),
)


def load(name):
    """What `from MODULE import ATTRIBUTE` gives, for "MODULE:ATTRIBUTE"."""
    module, _, attribute = name.partition(":")
    importlib.import_module(module)
    return getattr(__import__(module, fromlist=[attribute]), attribute)


def is_ours(value):
    return getattr(value, "__module__", "").startswith("channelsmith.")


def default_of(value):
    """Plain values as they are written. Any other default only counts as present."""
    is_plain = value is None or value == () or isinstance(value, (bool, int, float, str))
    return repr(value) if is_plain else "..."


def parameters_of(function):
    """A signature without its annotations, such as ["self", "job", "*", "offline=False"]."""
    words = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and not any(word.startswith("*") for word in words):
            words.append("*")
        stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
        default = "" if parameter.default is parameter.empty else f"={default_of(parameter.default)}"
        words.append(stars + parameter.name + default)
    return words


def own_classes(cls):
    return [base for base in cls.__mro__ if is_ours(base)]


def assigned_attributes(cls):
    """The names that the class's code assigns on `self`."""
    trees = [ast.parse(textwrap.dedent(inspect.getsource(base))) for base in own_classes(cls)]
    return {
        node.attr
        for tree in trees
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if getattr(node.value, "id", None) == "self"
    }


def members_of(cls):
    """The public members that our code gives the class: its methods by name, and its attributes' names."""
    members = {name: value for base in reversed(own_classes(cls)) for name, value in vars(base).items()}
    methods = {
        name: getattr(cls, name)
        for name, value in members.items()
        if inspect.isfunction(value) or isinstance(value, (classmethod, staticmethod))
        if not name.startswith("_") or name in SPECIAL_METHODS
    }
    annotated = {name for base in own_classes(cls) for name in inspect.get_annotations(base)}
    names = {*members, *annotated, *assigned_attributes(cls)} - {*methods, "model_config", "model_post_init"}
    methods.pop("model_post_init", None)
    return methods, sorted(name for name in names if not name.startswith("_"))


def constructor_of(cls):
    if issubclass(cls, BaseModel):
        fields = cls.model_fields.items()
        return ["*", *((f.alias or name) + ("" if f.is_required() else "=...") for name, f in fields)]
    if getattr(cls, "_is_protocol", False) or typing.is_typeddict(cls):
        return []
    return parameters_of(cls.__init__)[1:] if cls.__init__ is not object.__init__ else parameters_of(cls)


def describe(value):
    if inspect.ismodule(value):
        functions = inspect.getmembers(value, inspect.isfunction)
        own = {name: f for name, f in functions if f.__module__ == value.__name__ and name[0] != "_"}
        return {"kind": "module", "methods": {name: parameters_of(f) for name, f in own.items()}}
    if isinstance(value, click.Command):
        return {"kind": "command"}
    if inspect.isclass(value):
        methods, attributes = members_of(value)
        return {
            "kind": "protocol" if getattr(value, "_is_protocol", False) else "class",
            "bases": [base.__name__ for base in value.__mro__[1:] if base.__name__ in TELLING_BASES],
            "parameters": constructor_of(value),
            "methods": {name: parameters_of(method) for name, method in sorted(methods.items())},
            "attributes": attributes,
        }
    if callable(value):
        return {"kind": "function", "parameters": parameters_of(value)}
    if isinstance(value, logging.Logger):
        return {"kind": "logger", "value": value.name}
    return {"kind": "constant", "value": repr(value)}


def _classes_in(annotation):
    if inspect.isclass(annotation) and is_ours(annotation):
        yield annotation
    for argument in annotation if isinstance(annotation, list) else typing.get_args(annotation):
        yield from _classes_in(argument)


def classes_reached(value):
    """Our classes that a caller must pass to `value`, gets back from it, or finds in its attributes."""
    annotated = [value] if inspect.isfunction(value) else []
    if inspect.isclass(value):
        methods, attributes = members_of(value)
        members = [inspect.getattr_static(value, name, None) for name in attributes]
        annotated += [*methods.values(), value.__init__]
        annotated += [member.fget for member in members if isinstance(member, property)]
        annotated += [member.func for member in members if isinstance(member, functools.cached_property)]
        if dataclasses.is_dataclass(value) or issubclass(value, BaseModel):
            hints = typing.get_type_hints(value)
            yield from _classes_in([hints[name] for name in attributes if name in hints])
    for function in filter(is_ours, annotated):
        yield from _classes_in(list(typing.get_type_hints(function).values()))


def names_with_reached(names):
    """The names, then every class that a program reaches through them, by the path that defines it."""
    found = {name: load(name) for name in names}
    found |= {name: load(name) for name in UNANNOTATED}
    waiting = list(found.values())
    while waiting:
        for cls in classes_reached(waiting.pop()):
            if not any(cls is known for known in found.values()):
                found[f"{cls.__module__}:{cls.__qualname__}"] = cls
                waiting.append(cls)
    return found


def _describe_parameter(parameter):
    facts = parameter.to_info_dict()
    default = facts["default"]
    return {
        "required": facts["required"],
        "takes": 0 if facts.get("is_flag") or facts.get("count") else facts["nargs"],
        "multiple": facts["multiple"],
        "default": default if isinstance(default, (bool, int, float, str)) else None,
        "choices": list(facts["type"].get("choices", [])),
        "variable": facts["envvar"],
    }


def describe_commands(command, path="channelsmith"):
    """Each command's options by their flags, and its arguments by their position from 1."""
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    options = [each for each in command.params if isinstance(each, click.Option)]
    parameters = {str(position): each for position, each in enumerate(arguments, 1)}
    parameters |= {flag: each for each in options for flag in (*each.opts, *each.secondary_opts)}
    found = {
        path: {
            name: {key: value for key, value in _describe_parameter(each).items() if value}
            for name, each in parameters.items()
        }
    }
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            found |= describe_commands(command.get_command(context, name), f"{path} {name}")
    return found


def describe_api(names):
    """The names, the classes that they lead to, and the commands. Empty facts are left out."""
    described = {name: describe(value) for name, value in names_with_reached(names).items()}
    return {
        "names": {
            name: {key: value for key, value in facts.items() if value} | {"listed": name in names}
            for name, facts in described.items()
        },
        "commands": describe_commands(load("channelsmith.cli.main:cli")),
    }


def _jobs_of(folder):
    planner = load("channelsmith.cli.project:open_planner")(Path(folder))
    jobs = load("channelsmith.plan.jobs:select_jobs")(planner.project)
    jobs = load("channelsmith.plan.jobs:with_prerequisites")(jobs)
    return planner, {f"{job.name} {job.stack} {job.platform.subdir}": job for job in jobs}


def describe_inputs(folder):
    """The digests that decide whether each job of a project is rebuilt; None for a job with no lock."""
    planner, jobs = _jobs_of(folder)
    return {name: planner.inputs(job) for name, job in jobs.items()}


def describe_smoke_digests(folder):
    """The digest that decides whether each recipe's smoke test is run again."""
    subject = load("channelsmith.smoke.subjects:Subject")
    jobs = _jobs_of(folder)[1].values()
    return {job.name: subject(job, Path(), "").smoke_digest for job in jobs if job.recipe.smoke_file}
