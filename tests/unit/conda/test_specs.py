from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from channelsmith.conda.specs import (
    Spec,
    SpecError,
    accepts_version,
    check_dependency,
    parse_dependencies,
    spec_name,
    versions_named,
)
from channelsmith.util.errors import InputError
from channelsmith.util.versions import format_version

VERSIONS = st.tuples(st.integers(0, 20), st.integers(0, 20))


def parsed(spec):
    return parse_dependencies(Path("demo.conda"), [spec])[0]


@pytest.mark.parametrize(
    "spec", ["pytorch", "PyTorch>=2", "pytorch=2.1=cpu_*", "main/linux-64::pytorch 2.*", "pytorch[build=cpu]"]
)
def test_the_name_is_found_in_every_form_of_spec(spec):
    assert spec_name(spec) == "pytorch"


def test_a_spec_is_split_into_its_parts():
    text = "main/linux-64::pytorch >=2 cpu_*"
    assert parsed(text) == Spec(text, "pytorch", ">=2", "cpu_*", "linux-64")
    assert parsed("numpy") == Spec("numpy", "numpy", "", "", "")


@pytest.mark.parametrize("spec", ["", ">=1", "py*", "python >=>3", "\ud800", "python\n"])
def test_a_bad_dependency_is_refused_in_printable_words(spec):
    with pytest.raises(SpecError, match="is not a conda package spec") as refusal:
        check_dependency(spec)
    assert refusal.value.message.isprintable()


def test_a_bad_dependency_of_a_package_names_the_package():
    with pytest.raises(InputError, match=r"demo\.conda: its dependency 'a >=>1'"):
        parsed("a >=>1")


@given(st.text(st.sampled_from("ab1.*=<>!~,|()[]:/ '\"^$#-_é")))
def test_any_text_is_a_spec_or_a_spec_error(text):
    try:
        assert spec_name(text) in text
    except SpecError as error:
        assert error.reason


@pytest.mark.parametrize(
    ("spec", "floor"),
    [
        ("__glibc >=2.17,<3.0.a0", (2, 17)),
        ("a <3,>=2.28", (2, 28)),
        ("a 2.28.*", (2, 28)),
        ("a=1.6.0=build_0", (1, 6, 0)),
        ("a >=12|8.5.*", (8, 5)),
        ("a >=12|<3", ()),
        ("a !=3", ()),
        ("a", ()),
    ],
)
def test_the_floor_of_a_spec(spec, floor):
    assert parsed(spec).floor == floor


@given(st.lists(st.lists(VERSIONS, min_size=1, max_size=3), min_size=1, max_size=3), VERSIONS)
def test_rattler_accepts_exactly_the_versions_from_the_floor_up(alternatives, version):
    bounds = (",".join(f">={format_version(bound)}" for bound in group) for group in alternatives)
    spec = f"__cuda {'|'.join(bounds)}"
    assert accepts_version(spec, format_version(version)) == (version >= parsed(spec).floor)


def test_named_versions_come_from_the_bounds_alone_and_are_in_numeric_order():
    assert versions_named(["__cuda >=9.2,<12.10", "__cuda 12.9.* h77", "py3"]) == ["9.2", "12.9", "12.10"]
