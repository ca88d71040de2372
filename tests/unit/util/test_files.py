import pytest
from hypothesis import given
from hypothesis import strategies as st

from channelsmith.util.errors import InputError
from channelsmith.util.files import decode_text, read_text, text_encoding

CODECS = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
# A leading NUL would make the mark of UTF-16 read as that of UTF-32.
LINES = st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r\n\0\ufeff"), min_size=1))


@given(LINES, st.sampled_from(CODECS), st.sampled_from(["\n", "\r\n", "\r"]))
def test_any_editors_file_gives_the_same_text(lines, codec, line_end):
    assert decode_text(("\ufeff" + line_end.join(lines)).encode(codec)) == "\n".join(lines)
    assert decode_text(line_end.join(lines).encode()) == "\n".join(lines)


@given(LINES, st.sampled_from(CODECS))
def test_text_can_be_written_back_as_it_came(lines, codec):
    raw = ("\ufeff" + "\r\n".join(lines)).encode(codec)
    mark, found = text_encoding(raw)
    assert mark + decode_text(raw, keep_line_ends=True).encode(found) == raw


@given(st.binary())
def test_lenient_decoding_takes_any_bytes_and_agrees_with_strict(raw):
    text = decode_text(raw, strict=False)
    try:
        assert decode_text(raw) == text
    except InputError:
        assert "\ufffd" in text


@pytest.mark.parametrize(
    "raw",
    [b"a\nb\ncaf\xe9", b"\xef\xbb\xbfa\r\nb\r\n\xe9", "\ufeff\u010a\nb\n".encode("utf-16-le") + b"\0\xdc"],
)
def test_strict_decoding_names_the_line(raw):
    with pytest.raises(InputError, match=r"^pins\.yaml:3: not UTF-8 text"):
        decode_text(raw, "pins.yaml")


def test_reading_a_file_is_bounded_and_names_the_cause(tmp_path):
    path = tmp_path / "setup.py"
    with pytest.raises(InputError, match="No such file"):
        read_text(path)
    path.write_bytes(b"# caf\xe9" + bytes(2**20))
    assert read_text(path, strict=False).startswith("# caf\ufffd")
    with pytest.raises(InputError, match="limit of 1 MiB"):
        read_text(path, 2**20, strict=False)
