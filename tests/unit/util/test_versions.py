import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from channelsmith.util.versions import format_version, parse_version

TRIPLES = st.tuples(*[st.integers(0, 120)] * 3)


@pytest.mark.parametrize(
    ("text", "version"),
    [
        ("GLIBC_2.17", (2, 17)),
        ("2.8.0+cu129", (2, 8, 0)),
        ("1.6.0a0", (1, 6, 0)),
        ("12.*", (12,)),
        ("release 12.9, V12.9.86", (12, 9)),
        ("None", ()),
        ("", ()),
    ],
)
def test_the_first_dotted_number_is_the_version(text, version):
    assert parse_version(text) == version


@given(st.lists(st.integers(0, 10**17)).map(tuple))
def test_a_version_survives_formatting(version):
    assert parse_version(format_version(version)) == version


@given(TRIPLES, TRIPLES)
def test_versions_are_ordered_as_packaging_orders_them(first, second):
    one, other = format_version(first), format_version(second)
    assert (parse_version(one) < parse_version(other)) == (Version(one) < Version(other))


def test_more_digits_than_python_converts_are_no_error():
    assert parse_version("9" * 5000) > (9999,)
