import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from channelsmith.util.errors import InputError
from channelsmith.util.yamlio import Document, dump_yaml


@given(st.from_regex(r"[0-9]{1,3}(\.[0-9]{1,3}){0,3}", fullmatch=True))
def test_a_version_stays_as_typed_and_is_written_so_for_any_reader(version):
    data = Document(f"python: {version}\n", "f").data
    assert data == {"python": version}
    assert yaml.safe_load(dump_yaml(data)) == data


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_how_the_editor_saved_it_changes_nothing(tmp_path, encoding, line_end):
    path = tmp_path / "f.yaml"
    path.write_bytes("a:\n  - é\nb: |\n  x\n".replace("\n", line_end).encode(encoding))
    assert Document.read(path).data == {"a": ["é"], "b": "x\n"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3\n", "f:3: 'a' is given twice"),
        ("a:\n\t- b\n", "f:2: not valid YAML"),
        ("[" * 100_000, "nest"),
        ("a: &a [*a]\n", "32 levels"),
        (
            "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12)),
            "200000 values",
        ),
    ],
    ids=["duplicate", "tab", "deep", "circular", "expanding"],
)
def test_bad_yaml_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        Document(text, "f")


def test_an_oversized_file_is_refused(tmp_path):
    (tmp_path / "f").write_bytes(b"#" * (2**20 + 1))
    with pytest.raises(InputError, match="limit of 1 MiB"):
        Document.read(tmp_path / "f")


def test_no_break_spaces_from_a_web_page_are_spaces():
    assert Document("a:\n\xa0\xa0b:\xa0c\n", "f").data == {"a": {"b": "c"}}
