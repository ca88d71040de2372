"""The committed schemas and reference pages are those that the code generates."""

import json
import re
import runpy
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

ROOT = Path(__file__).parents[3]
GENERATED = runpy.run_path(str(ROOT / "scripts/generate_reference.py"))["generated_files"]()
SCHEMAS = sorted(path for path in GENERATED if path.endswith(".json"))


@pytest.mark.parametrize("path", GENERATED)
def test_the_committed_file_is_current(path):
    read = json.loads if path in SCHEMAS else str
    assert read((ROOT / path).read_text()) == read(GENERATED[path]), (
        "run .venv/bin/python scripts/generate_reference.py"
    )


def test_no_schema_is_left_over():
    assert sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("schemas/**/*.json")) == SCHEMAS


def test_every_schema_is_valid():
    for path in SCHEMAS:
        Draft202012Validator.check_schema(json.loads(GENERATED[path]))


@pytest.mark.parametrize("page", sorted(set(GENERATED) - set(SCHEMAS)))
def test_every_link_of_a_page_leads_somewhere(page):
    links = re.findall(r"\]\(([^)#]*)#?([^)]*)\)", GENERATED[page])
    assert links
    for file, anchor in links:
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), file
        assert not anchor or f"# {anchor}\n" in target.read_text().replace(" ", "-").replace("#-", "# "), (
            anchor
        )
