import re
import runpy
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from channelsmith.util.findings import Finding, catalogue
from channelsmith.util.findings.catalogue import SECTIONS, all_rules, fill, make_finding, rules

ROOT = Path(__file__).parents[3]
DATA = Path(catalogue.__file__).with_name("data")
PAGE = ROOT / "docs" / "reference" / "findings.md"


def test_the_page_is_current():
    generated = runpy.run_path(str(ROOT / "scripts" / "generate_findings.py"))["page"]()
    assert PAGE.read_text(encoding="utf-8") == generated, "Run: .venv/bin/python scripts/generate_findings.py"


def test_the_page_lists_each_rule_under_its_command():
    _, *chapters = PAGE.read_text(encoding="utf-8").split("\n## ")
    listed = {text.partition("\n")[0]: re.findall(r"(?m)^\| `([\w-]+)`", text) for text in chapters}
    commands = ("check", "explain", "doctor", "audit", "lint", "verify")
    assert listed == {command: list(rules(command)) for command in commands}


def test_every_data_file_is_in_the_catalogue():
    assert {str(path.relative_to(DATA).with_suffix("")) for path in DATA.rglob("*.yaml")} == set(SECTIONS)


def test_ids_are_unique_but_for_the_one_that_two_released_commands_share():
    commands = defaultdict(list)
    for rule in all_rules():
        commands[rule.id].append(rule.command)
    shared = {name: users for name, users in commands.items() if len(users) > 1}
    assert shared == {"library-missing": ["explain", "audit"]}


def test_every_template_can_be_filled():
    for rule in all_rules():
        names = re.findall(r"{(\w+)}", f"{rule.why} {rule.cause} {rule.fix}")
        finding = rule.finding(dict.fromkeys(names, "x"))
        assert not re.search(r"\[\[|\]\]|{\w+}", finding.cause + finding.fix + rule.what), rule.id


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"a": 1, "b": 0, "c": 3}, "1 (0.3)"),
        ({"a": 1, "b": 2}, "1"),
        ({"a": 1, "b": 2, "c": None}, "1"),
        ({"a": "[[{b}]] {c}"}, "[[{b}]] {c}"),
    ],
)
def test_an_optional_part_needs_all_its_values_and_values_stay_text(values, expected):
    assert fill("{a}[[ ({b}.{c})]]", values) == expected


def test_a_finding_takes_its_severity_and_wording_from_its_rule():
    assert make_finding("lint", "lint-no-stack", recipe="ops", channel="ours") == Finding(
        "lint-no-stack",
        "error",
        "ops: nothing ties it to its stack, so a solver may pair it with another PyTorch",
        "Add 'ours-devel * {{ stack }}_*' to its host requirements.",
    )


def test_an_uncertain_error_is_a_warning():
    assert rules("verify")["index-missing"].finding({"path": "a"}, certain=False).severity == "warning"


def test_secrets_in_values_are_redacted():
    finding = make_finding("verify", "catalog-damaged", reason="http://me:hunter2@127.0.0.1/x is damaged")
    assert finding.cause == "http://<credentials>@127.0.0.1/x is damaged"


def test_an_unknown_command_is_not_an_empty_catalogue():
    with pytest.raises(KeyError, match="chec"):
        rules("chec")


def test_check_reads_only_its_own_rules():
    program = """\
import sys
from channelsmith.diagnose.check import Combination, check_combination
sys.addaudithook(lambda event, args: event == "open" and print(args[0]))
check_combination(Combination.parse(cuda="11.8", gcc="13"))
"""
    opened = subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()
    assert [path for path in opened if path.startswith(str(DATA))] == [str(DATA / "check" / "versions.yaml")]
