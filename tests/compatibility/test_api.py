"""Today's code against the names, signatures, commands and finding ids that release b39f113 had."""

import subprocess
import sys

import pytest
from compatibility import surface
from compatibility.release import FIXTURES, recorded

from channelsmith.util.findings.catalogue import all_rules

API = recorded("api.json")
LISTED = (FIXTURES / "names.txt").read_text().split()
# Of the classes that are only reached, a program makes these itself. It is handed the others.
MADE_BY_CALLERS = [
    "channelsmith.build.maker:Order",
    "channelsmith.conda.record:Record",
    "channelsmith.conda.settings:CondaSettings",
    "channelsmith.evidence:EvidenceStore",
    "channelsmith.evidence:Proof",
    "channelsmith.project.policy:Policy",
    "channelsmith.smoke.client:ServedChannel",
    "channelsmith.smoke.tester:Venue",
]


def signature_breaks(old, new):
    """Why a call that suited the parameters `old` could fail or act otherwise with `new`."""

    def parsed(words):
        star = next((index for index, word in enumerate(words) if word.startswith("*")), len(words))
        pairs = [word.partition("=")[::2] for word in words]
        return [name for name, _ in pairs[:star]], {name: default for name, default in pairs if name != "*"}

    (old_order, old_defaults), (new_order, new_defaults) = parsed(old), parsed(new)
    breaks = []
    if new_order[: len(old_order)] != old_order:
        breaks.append(f"the positional parameters {old_order} are now {new_order}")
    for name, default in old_defaults.items():
        if name not in new_defaults:
            breaks.append(f"'{name}' is gone")
        elif default and (not new_defaults[name] or default not in ("...", new_defaults[name])):
            breaks.append(f"the default of '{name}' was {default}, and is {new_defaults[name] or 'gone'}")
    added = [name for name, default in new_defaults.items() if name not in old_defaults and not default]
    return breaks + [f"'{name}' is new and required" for name in added if not name.startswith("*")]


def name_breaks(name):
    old, value = API["names"][name], surface.load(name)
    new = surface.describe(value)
    if (new["kind"], new.get("value")) != (old["kind"], old.get("value")):
        return [f"it was {old}, and is {new}"]
    breaks = []
    if old["listed"] or old["kind"] == "function" or name in MADE_BY_CALLERS:
        breaks += signature_breaks(old.get("parameters", []), new.get("parameters", []))
    breaks += [f"it is no longer a {base}" for base in old.get("bases", []) if base not in new["bases"]]
    for method, parameters in old.get("methods", {}).items():
        if callable(found := getattr(value, method, None)):
            breaks += [
                f"{method}: {why}" for why in signature_breaks(parameters, surface.parameters_of(found))
            ]
        else:
            breaks.append(f"the method '{method}' is gone")
    breaks += [f"'{each}' is gone" for each in old.get("attributes", []) if each not in new["attributes"]]
    # Users implement a protocol, and their classes cannot gain what we add to it.
    if old["kind"] == "protocol" and (new["methods"] != old["methods"] or new["attributes"]):
        breaks.append(f"the protocol asked for {old['methods']}, and now asks for {new}")
    return breaks


@pytest.mark.parametrize(
    ("old", "new", "is_safe"),
    [
        ("a b=1", "a b=1 c=2 * d=3 **more", True),
        ("a * b=1", "a b=1", True),
        ("a", "a=None", True),
        ("* a b", "* b a", True),
        ("a b", "b a", False),
        ("a b", "a c", False),
        ("a b=1", "a * b=1", False),
        ("a b=1", "a b=2", False),
        ("a b=...", "a b", False),
        ("a", "a b", False),
        ("a", "a * b", False),
        ("a * b=1", "a", False),
        ("*parts", "parts", False),
    ],
)
def test_the_comparison_allows_only_what_breaks_no_caller(old, new, is_safe):
    assert (not signature_breaks(old.split(), new.split())) == is_safe


def test_the_record_covers_every_released_name():
    assert [name for name, facts in API["names"].items() if facts["listed"]] == LISTED
    assert set(MADE_BY_CALLERS) <= set(API["names"])


@pytest.mark.parametrize("name", API["names"])
def test_a_name_keeps_its_path_arguments_methods_and_attributes(name):
    assert name_breaks(name) == []


IMPORT_EACH_AFRESH = """
import os, sys
# Other projects' modules load once, here. Each child starts with none of ours.
import channelsmith.airgap.installer, channelsmith.channel.server.listener, channelsmith.builder.builder
for name in [name for name in sys.modules if name.startswith("channelsmith")]:
    del sys.modules[name]
sys.meta_path[:] = [f for f in sys.meta_path if not type(f).__module__.startswith("channelsmith")]
for program in sys.argv[1:]:
    if not os.fork():
        exec(program, {})
        os._exit(0)
    if os.wait()[1]:
        sys.exit(program)
"""


def test_each_old_module_can_be_the_first_that_a_program_imports():
    by_module = {}
    for module, _, name in (name.partition(":") for name in LISTED):
        by_module.setdefault(module, []).append(name)
    programs = []
    for module, names in by_module.items():
        parent, _, leaf = module.rpartition(".")
        programs.append(
            f"from {module} import {', '.join(names)}\n"
            f"import {module}\nfrom {parent} import {leaf} as module\n"
            + "".join(f"assert {name} is {module}.{name} is module.{name}\n" for name in names)
        )
    result = subprocess.run(
        [sys.executable, "-c", IMPORT_EACH_AFRESH, *programs], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr


@pytest.fixture(scope="module")
def commands():
    return surface.describe_commands(surface.load("channelsmith.cli.main:cli"))


# The release took only the last value of these, in silence. One value still works as it did.
NOW_REPEATABLE = {("channelsmith convert", "--platform")}


@pytest.mark.parametrize("command", API["commands"])
def test_a_command_keeps_its_arguments_and_flags(commands, command):
    old, new = API["commands"][command], commands[command]
    assert [name for name in old if name not in new] == []
    for name, now in new.items():
        before = old.get(name, {}) | ({"multiple": True} if (command, name) in NOW_REPEATABLE else {})
        assert before.get("required") or not now.get("required"), f"{name} is now required"
        if name in old:
            assert not now.get("choices") or set(now["choices"]) >= set(before.get("choices", [None])), name
            for fact in ("takes", "multiple", "default", "variable"):
                assert now.get(fact) == before.get(fact), f"{name}: {fact}"


@pytest.mark.parametrize(("reporters", "ids"), API["findings"].items(), ids=API["findings"])
def test_every_finding_keeps_its_id(reporters, ids):
    current = {rule.id for rule in all_rules() if rule.command in reporters}
    assert ids and set(ids) - current == set()
