import pytest
from hypothesis import given
from hypothesis import strategies as st

from channelsmith.package.build_string import BuildString

STACKS = st.from_regex(r"[a-z][a-z0-9]{0,12}", fullmatch=True)
KEYS = st.from_regex(r"[0-9a-f]{8}", fullmatch=True)


@given(STACKS, KEYS, st.integers(0, 10**6))
def test_our_build_strings_survive_a_round_trip(stack, key, number):
    build = BuildString.parse(f"{stack}_h{key}_{number}")
    assert (build, build.is_keyed) == (BuildString(stack, key, number), True)
    assert str(build) == f"{stack}_h{key}_{number}"


@given(STACKS)
def test_the_mutex_has_the_bare_name_of_its_stack(stack):
    build = BuildString.parse(stack)
    assert (build, build.is_keyed, str(build)) == (BuildString(stack), False, stack)


@pytest.mark.parametrize(
    ("text", "stack", "number"),
    [
        ("py312h7900ff3_1", "py312h7900ff3", 1),
        ("cpu_mkl_py312_h1a2b3c4_100", "cpu", 100),
        ("cuda_11_0", "cuda", 0),
        ("2_gnu", "2", None),
        ("0", "0", None),
        ("cpu_\N{SUPERSCRIPT TWO}", "cpu", None),
        ("cpu_" + "9" * 5000, "cpu", None),
    ],
    ids=lambda value: str(value)[:30],
)
def test_other_build_strings_have_a_first_word_and_maybe_a_number(text, stack, number):
    build = BuildString.parse(text)
    assert (build.stack, build.number, build.is_keyed) == (stack, number, False)


@given(st.text())
def test_any_text_parses(text):
    stack = BuildString.parse(text).stack
    assert text.startswith(stack) and "_" not in stack
