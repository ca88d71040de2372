import pytest
from hypothesis import given
from hypothesis import strategies as st

from channelsmith.package.audit.gpu_code import Image, architecture_list, images_named
from channelsmith.package.audit.mangling import torch_abis


@given(st.dictionaries(st.tuples(st.integers(30, 121), st.sampled_from(["", "a", "f"])), st.booleans()))
def test_architecture_lists_survive_a_round_trip(chosen):
    names = [f"{sm // 10}.{sm % 10}{suffix}" + "+PTX" * ptx for (sm, suffix), ptx in sorted(chosen.items())]
    assert architecture_list(images_named(names)) == names


def test_ptx_alone_is_not_reported_as_a_binary():
    assert architecture_list({Image(100), Image(90, is_ptx=True)}) == ["9.0 PTX", "10.0"]


@pytest.mark.parametrize(
    ("symbols", "abis"),
    [
        ([b"_ZN3c105ErrorC1ENS_14SourceLocationESs"], {False}),
        ([b"_ZN3c105ErrorC2ESsPKv"], {False}),
        ([b"_ZNK3c106Device3strB5cxx11Ev"], {True}),
        ([b"_ZN2at5isSsoEv", b"_ZN3c101fILi3EEEvS1_6SsName"], set()),
        ([b"_ZN5other1fESs"], set()),
        ([b"_ZN2at1fERKSs", b"_ZN2at1gB5cxx11Ev"], {False, True}),
    ],
)
def test_the_abi_is_read_from_types_and_not_from_names(symbols, abis):
    assert torch_abis(b"\0".join(symbols), links_torch=True) == abis
